"""SmolLM2 in 4 bits, with and without calibration, by numcast and by llmcompressor's methods.

The times are CPU seconds on one thread. They include the calibration, and no imports.
"""

import os
import resource
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import save_file

import models
import numcast
from compare_models import print_row, print_titles

Contender = Callable[[Path, Path, str], float]

SCHEMES = ("int4-g64", "nvfp4")
PEER_METHODS = {
    "default": "llmcompressor's default",
    "search": "llmcompressor's search",
    "importance": "llmcompressor's importance",
    "gptq": "llmcompressor's GPTQ",
    "awq": "llmcompressor's AWQ",
}


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def convert(source: Path, output: Path, scheme: str, calibration: Path | None = None) -> float:
    start = cpu_seconds()
    options = ["--threads", "1"]
    if calibration is not None:
        importance = calibration.with_name("importance.safetensors")
        batches = torch.load(calibration).split(1)
        save_file(numcast.collect_importance(models.load(source), batches), importance)
        options += ["--importance", str(importance)]
    models.convert(source, output, scheme, *options)
    return cpu_seconds() - start


def contenders(calibration: Path) -> dict[str, Contender]:
    peer = models.Llmcompressor()
    runs: dict[str, Contender] = {"numcast": convert}
    runs["numcast with importance"] = partial(convert, calibration=calibration)
    for method, title in PEER_METHODS.items():
        runs[title] = partial(peer.calibrate, method=method, tokens=calibration)
    return runs


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    source = models.download(models.SMOL)
    original = models.load(source)
    tokens = models.sample(original, 12, 128)
    expected = models.predictions(original, tokens)
    with tempfile.TemporaryDirectory() as folder:
        output, calibration = Path(folder) / "out", Path(folder) / "tokens.pt"
        torch.save(models.sample(original, 32, 128, seed=1), calibration)
        print_titles("Method", *(title for name in SCHEMES for title in (f"`{name}`", "Seconds")))
        for title, run in contenders(calibration).items():
            cells = []
            for scheme in SCHEMES:
                seconds = run(source, output, scheme)
                found = models.predictions(models.load(output), tokens)
                cells += [models.divergence(expected, found), seconds]
                shutil.rmtree(output)
            print_row(title, *cells)


if __name__ == "__main__":
    main()
