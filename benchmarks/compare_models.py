"""Models quantized by numcast and by its peers: size, divergence and time, on every core.

Arguments choose sections: quality, rules and speed.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import models

SCHEMES = (
    "fp8-tensor",
    "fp8-row",
    "fp8-128x128",
    "int8-row",
    "mxfp8",
    "int4-g64",
    "mxfp4",
    "nvfp4",
)
RULES = {
    **dict.fromkeys(("fp8-row", "fp8-128x128", "int8-row", "int4-g64", "nvfp4"), "nearest search"),
    **dict.fromkeys(("mxfp8", "mxfp6e2m3", "mxfp4"), "floor even rceil search"),
}


def print_row(*cells: object) -> None:
    words = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(words)} |", flush=True)


def print_titles(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def best_times(output: Path, *runs: Callable[[], float]) -> list[float]:
    """The contenders take turns of two runs: a virtual machine is slow to hand out memory that has
    been free for a while. Removing an old output is not their work."""
    times: list[list[float]] = [[] for _ in runs]
    for _, (own, run), _ in product(range(2), zip(times, runs, strict=True), range(2)):
        shutil.rmtree(output, ignore_errors=True)
        output.mkdir()
        own.append(run())
    return [min(own) for own in times]


def compare_quality(source: Path, output: Path, sections: list[str]) -> None:
    original = models.load(source)
    tokens = models.sample(original, 12, 128)
    expected = models.predictions(original, tokens)

    def measure() -> tuple[float, float]:
        size = (output / "model.safetensors").stat().st_size / 1e6
        found = models.predictions(models.load(output), tokens)
        shutil.rmtree(output)
        return size, models.divergence(expected, found)

    if "quality" in sections:
        peer = models.Llmcompressor()
        print_titles("Scheme", "MB", "Divergence", "llmcompressor's", "Ratio")
        for scheme in SCHEMES:
            models.convert(source, output, scheme)
            size, ours = measure()
            peer.convert(source, output, scheme)
            theirs = measure()[1]
            print_row(scheme, size, ours, theirs, ours / theirs)
    if "rules" in sections:
        print_titles("Scheme", "Rule", "Divergence")
        for scheme, rules in RULES.items():
            for rule in rules.split():
                models.convert(source, output, scheme, "--scale-rule", rule)
                print_row(scheme, rule, measure()[1])


def compare_speed(source: Path, output: Path) -> None:
    peer = models.Llmcompressor()
    print_titles("Scheme", "Seconds", "llmcompressor", "Speed-up", "Without the search")
    for scheme in SCHEMES:
        runs = [partial(run, source, output, scheme) for run in (models.convert, peer.convert)]
        if "nearest" in RULES.get(scheme, ""):
            runs.append(partial(runs[0], "--scale-rule", "nearest"))
        ours, theirs, *plain = best_times(output, *runs)
        print_row(scheme, ours, theirs, theirs / ours, theirs / plain[0] if plain else "")


def main() -> None:
    sections = sys.argv[1:] or ["quality", "rules", "speed"]
    source = models.download(models.SMOL)
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "out"
        if {"quality", "rules"} & set(sections):
            compare_quality(source, output, sections)
        if "speed" in sections:
            compare_speed(source, output)


if __name__ == "__main__":
    main()
