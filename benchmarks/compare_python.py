"""Times whole calls from Python, each of which allocates its result. Nothing is subtracted."""

import functools
import itertools
import warnings
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from torchao.prototype.mx_formats import mx_tensor, nvfp4_tensor

import numcast
import timing

CLASSIC = "f64 f32 f16 bf16 s64 s32 s16 s8 u8 pred".split()
VALUES = np.random.default_rng(1).normal(0, 10, 1_000_000).astype(np.float32)


def torch_dtype(name: str) -> Any:
    return getattr(torch, numcast.numpy_dtype(name).name)


def print_contest(work: str, peer: str, ours: timing.Call, theirs: timing.Call) -> None:
    times = timing.best_seconds({"numcast": ours, peer: theirs}, rounds=20)
    cells = [times["numcast"] * 1e6, peer, times[peer] * 1e6, times[peer] / times["numcast"]]
    timing.print_row([work, *cells])


def repeated(function: Callable[..., object], *arguments: object) -> timing.Call:
    """A thousand calls, for one that is too short for the clock."""
    return lambda: [function(*arguments) for _ in range(1000)]


def torchao_nvfp4(matrix: Any) -> object:
    scale = nvfp4_tensor.per_tensor_amax_to_scale(matrix.abs().max())
    return nvfp4_tensor.nvfp4_quantize(matrix, 16, scale)


def compare_narrow_formats() -> None:
    timing.print_header("Work", "numcast, µs", "Peer", "µs", "Speed-up")
    tensor, bind = torch.from_numpy(VALUES), functools.partial
    for name in ("f8e4m3fn", "f8e5m2"):
        work, dtype = f"A million f32 to {name}", numcast.numpy_dtype(name)
        print_contest(
            work, "ml_dtypes", bind(numcast.cast, VALUES, dtype), bind(VALUES.astype, dtype)
        )
        dtype = torch_dtype(name)
        print_contest(work, "PyTorch", bind(numcast.cast, tensor, dtype), bind(tensor.to, dtype))
    peers: dict[str, Callable[[Any], object]] = {
        "mxfp4": lambda matrix: mx_tensor.to_mx(matrix, torch.float4_e2m1fn_x2, 32),
        "nvfp4": torchao_nvfp4,
    }
    for (scheme, peer), source in itertools.product(peers.items(), ("f32", "bf16")):
        matrix = torch.randn(1024, 1024).to(torch_dtype(source))
        ours = bind(numcast.quantize, matrix, scheme)
        print_contest(f"1024 x 1024 {source} to {scheme}", "torchao", ours, bind(peer, matrix))
    short = VALUES[:16].copy()
    for name in ("f16", "f64"):
        dtype = numcast.numpy_dtype(name)
        calls = repeated(numcast.cast, short, dtype), repeated(short.astype, dtype)
        print_contest(f"16 f32 to {name}, a thousand times", "NumPy", *calls)


def compare_classic_pairs() -> None:
    """Each pair is timed in three passes, since much depends on where its arrays come to lie."""
    runs: dict[str, list[dict[str, float]]] = {}
    for source, target in 3 * [*itertools.permutations(CLASSIC, 2)]:
        tensor, dtype = torch.from_numpy(abs(VALUES)).to(torch_dtype(source)), torch_dtype(target)
        calls: timing.Calls = {
            "numcast": functools.partial(numcast.cast, tensor, dtype),
            "PyTorch": functools.partial(tensor.to, dtype),
        }
        runs.setdefault(f"{source} to {target}", []).append(timing.best_seconds(calls))
    speed_ups = {
        pair: min(run["PyTorch"] for run in own) / min(run["numcast"] for run in own)
        for pair, own in runs.items()
    }
    timing.print_header(
        f"A million values, {len(speed_ups)} classic pairs", "Speed-up over PyTorch"
    )
    timing.print_row(["Geometric mean", float(np.exp(np.mean(np.log([*speed_ups.values()]))))])
    for pair in sorted(speed_ups, key=speed_ups.__getitem__)[:5]:
        timing.print_row([pair, speed_ups[pair]])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    timing.pin_to_one_core()
    print(
        ", ".join(f"{name} {version(name)}" for name in ("numpy", "ml_dtypes", "torch", "torchao"))
    )
    compare_narrow_formats()
    compare_classic_pairs()
