"""Times GGUF mixes beside llama-quantize, and draws their divergence beside that of --bits.

Both programs have one thread and the same importance. With a folder as the argument, the models and
llama-quantize's figures are kept there, since they take minutes to make.
"""

import hashlib
import json
import resource
import sys
import tempfile
from pathlib import Path
from typing import Any

import gguf
import matplotlib.pyplot as plt

import gguf_models
import timing
from gguf_models import run

MIXES = ("Q2_K", "Q3_K_M", "IQ4_XS", "Q4_K_M", "Q5_K_S")
TITLES = {"gpt2": "GPT-2", "smollm2": "SmolLM2-135M-Instruct"}


def seconds_of(*command: Any) -> float:
    """Of the processor, so that a busy machine does not count."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def size_and_digest(path: Path) -> tuple[float, str]:
    """Bits a value, and a hash of the tensors."""
    tensors, digest = gguf.GGUFReader(path).tensors, hashlib.sha256()
    for tensor in tensors:
        digest.update(tensor.data.tobytes())
    bits = 8 * sum(int(t.n_bytes) for t in tensors) / sum(int(t.n_elements) for t in tensors)
    return bits, digest.hexdigest()


class Model:
    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder, self.output = name, folder, folder / "out.gguf"
        self.source, self.matrix = gguf_models.prepare(name, folder)

    def divergence(self) -> float:
        return gguf_models.divergence(self.output, self.source)

    def theirs(self, mix: str) -> Any:
        record = self.folder / f"{self.name}.{mix}.json"
        if not record.exists():
            files = self.matrix, self.source, self.output
            seconds = seconds_of("llama-quantize", "--imatrix", *files, mix, 1)
            record.write_text(
                json.dumps([seconds, *size_and_digest(self.output), self.divergence()])
            )
        return json.loads(record.read_text())

    def convert(self, *target: object) -> float:
        options = "--importance", self.matrix, "--threads", 1
        return seconds_of("numcast", "convert", self.source, self.output, *options, *target)


def compare_times(model: Model) -> None:
    timing.print_header("Mix", "Seconds", "llama-quantize", "Speed-up")
    for mix in MIXES:
        theirs, _, digest, _ = model.theirs(mix)
        ours = model.convert("--to", mix)
        assert size_and_digest(model.output)[1] == digest, mix
        timing.print_row([f"`{mix}`", ours, theirs, theirs / ours])


def compare_divergences(models: list[Model]) -> None:
    timing.print_header("Model", "Mix", "Bits a value", "Divergence", "With `--bits`", "Change")
    figure, panels = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
    for model, axes in zip(models, panels, strict=True):
        points = []
        for mix in MIXES:
            _, bits, _, theirs = model.theirs(mix)
            model.convert("--bits", bits)
            ours = model.divergence()
            points.append((bits, theirs, ours))
            timing.print_row(
                [TITLES[model.name], f"`{mix}`", bits, theirs, ours, f"{ours / theirs - 1:+.0%}"]
            )
            axes.annotate(mix, (bits, theirs), (4, 4), textcoords="offset points", size=8)
        sizes, *curves = zip(*sorted(points), strict=True)
        for curve, label in zip(
            curves, ("llama-quantize, or numcast --to", "numcast --bits"), strict=True
        ):
            axes.plot(sizes, curve, "-o", label=label)
        axes.set(title=TITLES[model.name], xlabel="Bits a value", yscale="log")
        axes.margins(0.22, 0.15)
    panels[0].set_ylabel("Divergence, in nats a token")
    panels[0].legend()
    figure.savefig(Path(__file__).parent.parent / "docs/images/mixes.png", dpi=110)


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(sys.argv[1] if sys.argv[1:] else temporary)
        models = [Model(name, folder) for name in TITLES]
        compare_times(models[0])
        compare_divergences(models)


if __name__ == "__main__":
    main()
