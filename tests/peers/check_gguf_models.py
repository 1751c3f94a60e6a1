"""llama.cpp runs GPT-2 and SmolLM2 in each mix."""

import tempfile
from pathlib import Path

import gguf_models
from gguf_models import MIXES, run

PROMPT = "one two three four five. " * 2 + "one two three"
# Models this small may lose count in these, or after one word in those.
TOO_COARSE = ("IQ1", "TQ", "Q1")
COARSE = ("IQ2", "IQ3", "Q2")


def check(source, matrix, output, *target):
    run("numcast", "convert", source, output, "--importance", matrix, *target)
    options = ["-n", 2, "--temp", 0, "-no-cnv", "--no-warmup", "--ignore-eos", "-c", 256]
    log = run("llama-completion", "-m", output, "-p", PROMPT, *options)
    assert log.startswith(PROMPT), log
    text = log[len(PROMPT) :].splitlines()[0]
    print(f"{source.stem}, {target[1]}: {text!r}", flush=True)
    expected = " four" if target[1].startswith(COARSE) else " four five"
    assert text.startswith(expected) or target[1].startswith(TOO_COARSE)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for model in gguf_models.MODELS:
            files = *gguf_models.prepare(model, folder), folder / "out.gguf"
            for mix in MIXES:
                check(*files, "--to", mix)
            check(*files, "--bits", "5")
            for kind in ("mxfp4", "nvfp4"):
                # The embeddings are the output too, which does not bear 4 bits.
                check(*files, "--to", kind, "--token-embedding-type", "q8_0")


if __name__ == "__main__":
    main()
