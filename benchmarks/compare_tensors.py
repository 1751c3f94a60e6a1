"""Times casts of strided tensors beside PyTorch, and beside numcast's flat cast."""

import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import torch

import numcast
import timing

Values: TypeAlias = npt.NDArray[Any]
# The view, the source's shape, and the types. The target is dense.
CASES: list[tuple[str, Callable[[Values], Values], tuple[int, ...], str, str]] = [
    ("contiguous", lambda x: x, (4096, 4096), "f32", "bf16"),
    ("transposed", lambda x: x.T, (4096, 4096), "f32", "bf16"),
    ("transposed", lambda x: x.T, (4000, 4100), "f32", "bf16"),
    ("transposed", lambda x: x.T, (256, 256), "f32", "bf16"),
    ("transposed", lambda x: x.T, (4096, 4096), "bf16", "f32"),
    ("transposed", lambda x: x.T, (4096, 4096), "f32", "f32"),
    ("transposed", lambda x: x.T, (4096, 4096), "f32", "f8e4m3fn"),
    ("heads first", lambda x: x.transpose(0, 2, 1, 3), (4, 1024, 32, 64), "f32", "bf16"),
    ("HWC to CHW", lambda x: x.transpose(2, 0, 1), (1080, 1920, 3), "u8", "f32"),
    ("CHW to HWC", lambda x: x.transpose(1, 2, 0), (3, 1080, 1920), "f32", "f16"),
    ("NCHW to NHWC", lambda x: x.transpose(0, 2, 3, 1), (32, 64, 56, 56), "f32", "f16"),
    ("every other column", lambda x: x[:, ::2], (4096, 4096), "f32", "bf16"),
    ("left half", lambda x: x[:, :2048], (4096, 4096), "f32", "bf16"),
]


def as_torch(values: Values) -> Any:
    return torch.from_numpy(values.view(f"i{values.itemsize}")).view(
        getattr(torch, values.dtype.name)
    )


def time_case(storage: Values, view: Values, target: str) -> list[float]:
    out = timing.aligned(np.zeros(view.shape, numcast.numpy_dtype(target)))
    torch_view, torch_out = as_torch(view), as_torch(out)
    torch_out.copy_(torch_view)
    expected = out.tobytes()
    out.fill(0)
    strided = timing.bound(numcast.cast, view, out=out)
    assert out.tobytes() == expected
    flat = timing.bound(numcast.cast, storage.ravel()[: out.size], out=out.ravel())
    calls = {"strided": strided, "flat": flat, "torch": lambda: torch_out.copy_(torch_view)}
    return [seconds * 1e9 / out.size for seconds in timing.best_seconds(calls).values()]


def main() -> None:
    torch.set_num_threads(1)
    timing.pin_to_one_core()
    print(f"ns per element; numcast on {numcast.backend()}, PyTorch {torch.__version__}")
    timing.print_header("View", "Source", "Cast", "numcast", "Flat cast", "PyTorch", "Speed-up")
    random = np.random.default_rng(0)
    for name, make_view, shape, source, target in CASES:
        if sys.argv[1:] and name not in sys.argv[1:]:
            continue
        storage = timing.aligned(numcast.cast(random.random(shape, np.float32) * 255, source))
        ours, flat, theirs = time_case(storage, make_view(storage), target)
        size = " x ".join(map(str, shape))
        timing.print_row([name, size, f"{source} to {target}", ours, flat, theirs, theirs / ours])


if __name__ == "__main__":
    main()
