"""GGUF files have the bytes of `llama-quantize --pure`, and run."""

import filecmp
import subprocess
import tempfile
from pathlib import Path

import gguf
import numpy as np
from safetensors.numpy import load_file

import models

TYPES = "q4_0 q4_1 q5_0 q5_1 q8_0 q4_k q5_k q6_k iq4_nl bf16 f32".split()
PROMPT = "one two three four five. " * 2 + "one two three"


def main():
    with tempfile.TemporaryDirectory() as folder:
        source, ours, theirs = (Path(folder) / f"{name}.gguf" for name in ("f16", "ours", "theirs"))
        models.write_gguf(source)
        for kind in TYPES:
            models.convert(source, ours, kind)
            models.timed(models.llama_cpp("llama-quantize"), "--pure", source, theirs, kind)
            assert filecmp.cmp(ours, theirs, shallow=False), kind
            print(f"{kind}: the file equals llama-quantize's", flush=True)

        models.convert(source, ours, "q4_k")
        plain = Path(folder) / "f32.safetensors"
        models.convert(ours, plain, "f32")
        found = load_file(plain)
        for tensor in gguf.GGUFReader(ours).tensors:
            assert np.array_equal(
                found[tensor.name], gguf.dequantize(tensor.data, tensor.tensor_type)
            )
        print("q4_k: as safetensors it has the gguf package's values")

        for kind in ("q4_k", "mxfp4", "nvfp4"):
            # GPT-2's embedding is its output head too, and does not bear 4 bits.
            models.convert(source, ours, kind, "--for", "token_embd.weight=q8_0")
            options = ["-m", ours, "-n", "4", "--temp", "0", "-no-cnv", "-p", PROMPT]
            run = [models.llama_cpp("llama-completion"), *options]
            text = subprocess.run(run, capture_output=True, text=True, check=True).stdout
            print(f"{kind}: {text.strip()!r}")
            assert text.startswith(PROMPT + " four five")


if __name__ == "__main__":
    main()
