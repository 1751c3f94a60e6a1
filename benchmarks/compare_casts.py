"""Times casts beside NumPy with ml_dtypes, PyTorch and a plain move of the same bytes.

Arguments such as f32:bf16 choose pairs; "cache" or "memory" chooses one size.
"""

import functools
import sys
from typing import Any

import ml_dtypes
import numpy as np
import numpy.typing as npt
import torch

import bridge
import timing

DTYPES: dict[str, tuple[Any, Any]] = {
    "f64": (np.float64, torch.float64),
    "f32": (np.float32, torch.float32),
    "f16": (np.float16, torch.float16),
    "bf16": (ml_dtypes.bfloat16, torch.bfloat16),
    "s8": (np.int8, torch.int8),
    "s64": (np.int64, torch.int64),
    "f8e4m3fn": (ml_dtypes.float8_e4m3fn, torch.float8_e4m3fn),
    "f8e5m2": (ml_dtypes.float8_e5m2, torch.float8_e5m2),
}
PAIRS = (
    "f32:bf16 bf16:f32 f32:f16 f16:f32 f32:s8 s8:f32 f64:f32 f32:f8e4m3fn f8e4m3fn:f32 "
    "f32:f8e5m2 bf16:f8e4m3fn f8e4m3fn:bf16 f64:bf16 s64:f32 bf16:f16"
).split()
SIZES = {"cache": timing.IN_CACHE, "memory": timing.PAST_CACHE}


def as_tensor(array: npt.NDArray[Any], type_name: str) -> Any:
    return torch.from_numpy(array.view(np.uint8)).view(DTYPES[type_name][1])


def contenders(source: str, target: str, count: int) -> dict[str, timing.Call]:
    """Calls on the same two buffers. Each peer's output is first checked against numcast's."""
    # f32 values, so that the peers that round twice agree too, and all in the range of s8.
    values = np.random.default_rng(1).normal(0, 10, min(count, 4096)).astype(np.float32)
    inputs = timing.aligned(np.resize(values.astype(DTYPES[source][0]), count))
    outputs = timing.aligned(np.zeros(count, DTYPES[target][0]))
    views = bridge.Array(inputs, source), bridge.Array(outputs, target)
    calls: dict[str, timing.Call] = {
        "numcast": bridge.bind("BridgeCast", *views, 0, 0),
        "NumPy": functools.partial(np.copyto, outputs, inputs, "unsafe"),
        "PyTorch": functools.partial(as_tensor(outputs, target).copy_, as_tensor(inputs, source)),
    }
    expected = outputs.view(np.uint8).copy()
    for peer in ("NumPy", "PyTorch"):
        outputs.view(np.uint8).fill(0)
        calls[peer]()
        if not np.array_equal(outputs.view(np.uint8), expected):
            sys.exit(f"{peer} and numcast disagree on {source} to {target}")
    calls["move"] = bridge.bind("BridgeMove", *views, 0)
    calls["streaming move"] = bridge.bind("BridgeMove", *views, 1)
    return calls


def main(arguments: list[str]) -> None:
    torch.set_num_threads(1)
    timing.pin_to_one_core()
    print(
        f"numcast on {bridge.backend()}, NumPy {np.__version__}, ml_dtypes {ml_dtypes.__version__},"
        f" PyTorch {torch.__version__}; ns an element"
    )
    for size in [name for name in SIZES if name in arguments] or SIZES:
        timing.print_header(
            f"{SIZES[size]:,} elements",
            *("numcast", "NumPy", "PyTorch", "Move", "Speed-up over faster peer", "Time / move"),
        )
        for pair in [word for word in arguments if ":" in word] or PAIRS:
            source, target = pair.split(":")
            ns = timing.ns_per_element(functools.partial(contenders, source, target), SIZES[size])
            ours, move = ns["numcast"], min(ns["move"], ns["streaming move"])
            peers = ns["NumPy"], ns["PyTorch"]
            timing.print_row(
                [f"{source} to {target}", ours, *peers, move, min(peers) / ours, ours / move]
            )


if __name__ == "__main__":
    main(sys.argv[1:])
