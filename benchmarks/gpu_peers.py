"""Reads the output of gpu.cc, times the same work in PyTorch, and prints one table.

With the argument "cpu", PyTorch runs on a small matrix there, which only tries out this script.
"""

import importlib.util
import sys
import time
from collections.abc import Callable
from typing import Any

DEVICE = "cpu" if sys.argv[1:] == ["cpu"] else "cuda"
SHAPE = (65536, 4096) if DEVICE == "cuda" else (256, 256)
DTYPES = {
    "f64": "float64",
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "f8e4m3fn": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
    "s8": "int8",
    "s64": "int64",
}
# Rows and columns, where 0 is all of them.
TILES = {"tensor": (0, 0), "row": (1, 0), "g128": (1, 128), "128x128": (128, 128)}
# Compiling takes seconds for each, and scripts/check-gpu has eight minutes.
DEADLINE = time.monotonic() + 110
CALLS_IN_GRAPH = 100

torch: Any = importlib.import_module("torch") if importlib.util.find_spec("torch") else None


def quantizer(element: str, tile: tuple[int, int], is_transposed: bool) -> Callable[[Any], Any]:
    top = 127.0 if element == "int8" else 448.0

    def quantize(x: Any) -> Any:
        x = x.T if is_transposed else x
        rows, columns = (side or whole for side, whole in zip(tile, x.shape, strict=True))
        tiles = x.reshape(-1, rows, x.shape[1] // columns, columns)
        scales = tiles.abs().amax((1, 3), keepdim=True).float() / top
        quotients = tiles / scales
        if element == "int8":
            return quotients.round().to(torch.int8).contiguous(), scales
        return quotients.to(torch.float8_e4m3fn).contiguous(), scales

    return quantize


def in_torch(work: str) -> tuple[Callable[[Any], Any], str] | None:
    """The function, and the type of its input."""
    kind, *words = work.split()
    if "stochastic" in words:
        return None
    if kind == "cast" and set(words) <= DTYPES.keys() and words[0] != words[1]:
        target = getattr(torch, DTYPES[words[1]])
        return (lambda x: x.to(target)), words[0]
    if kind == "quantize" and (names := words[0].split("-"))[-1] in TILES:
        return quantizer(names[0], TILES[names[1]], "transposed" in words), "bf16"
    return None


def best_seconds(function: Callable[[Any], Any], x: Any) -> float:
    times = []
    for _ in range(4):
        getattr(torch, DEVICE).synchronize()
        start = time.perf_counter()
        for _ in range(10):
            function(x)
        getattr(torch, DEVICE).synchronize()
        times.append((time.perf_counter() - start) / 10)
    return min(times)


def seconds_in_graph(function: Callable[[Any], Any], x: Any) -> float:
    function(x)  # Compiling cannot be captured.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS_IN_GRAPH):
            function(x)
    return best_seconds(lambda _: graph.replay(), x) / CALLS_IN_GRAPH


def peers(work: str) -> list[float]:
    if torch is None or (found := in_torch(work)) is None:
        return []
    function, source = found
    rows = work.partition("in a graph, rows: ")[2]
    shape = (int(rows), SHAPE[1]) if rows else SHAPE
    seconds = seconds_in_graph if rows and DEVICE == "cuda" else best_seconds
    x = torch.randn(shape, device=DEVICE).to(getattr(torch, DTYPES[source]))
    times = [seconds(function, x)]
    if time.monotonic() < DEADLINE:
        torch.compiler.reset()
        times.append(seconds(torch.compile(function, dynamic=False), x))
    return times


def main() -> None:
    rows = [line.split("\t") for line in sys.stdin]
    copy = int(rows[0][1]) / float(rows[0][2])
    print(f"PyTorch {torch.__version__}" if torch else "PyTorch is not installed")
    print("| Work | µs | GB/s | Of the copy | Speed-up over PyTorch, eager | Compiled |")
    print("| --- | --- | --- | --- | --- | --- |")
    for work, size, seconds in rows:
        speed = int(size) / float(seconds)
        ratios = [f"{theirs / float(seconds):.2f}" for theirs in peers(work)] + ["", ""]
        ours = f"{float(seconds) * 1e6:.1f} | {speed / 1e9:.0f} | {speed / copy:.0%}"
        print(f"| {work} | {ours} | {ratios[0]} | {ratios[1]} |", flush=True)


if __name__ == "__main__":
    main()
