"""Times the bitwise, relational and reduction functions beside their NumPy twins.

Arguments such as popcount or u16 choose functions and types; "cache" or "memory" chooses
one size.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

import numcast
import timing

Array: TypeAlias = npt.NDArray[Any]
UNSIGNED, SIGNED, FLOATS = "u8 u16 u32 u64", "s8 s16 s32 s64", "f8e4m3fn bf16 f16 f32 f64"
SIZES = {"cache": timing.IN_CACHE, "memory": timing.PAST_CACHE}


class Case(NamedTuple):
    """`operands` has a letter for each: x and y are values, n shift counts, 3 that one value, p
    random preds, and 0 and 1 preds that make any and all read to the end."""

    function: str
    twin: Callable[..., Any]
    operands: str
    types: str


def wide_sum(x: Array) -> Any:
    return np.add.reduce(x, dtype=None if x.dtype.kind in "biu" else np.float64)


def largest_magnitude(x: Array) -> Any:
    """Two passes, which beat the temporary array of abs(x).max()."""
    return max(np.maximum.reduce(x), -np.minimum.reduce(x))


CASES = [
    Case("popcount", np.bitwise_count, "x", UNSIGNED),
    Case("bitwise_and", np.bitwise_and, "xy", "pred u8 u64"),
    Case("bitwise_or", np.bitwise_or, "xy", "pred u32"),
    Case("bitwise_xor", np.bitwise_xor, "xy", "pred u32"),
    Case("bitwise_and", np.bitwise_and, "x3", "u8 u32"),
    Case("bitwise_not", np.invert, "x", "pred u8 u32"),
    *(
        Case(function, twin, operands, types)
        for operands in ("xn", "x3")
        for function, twin, types in (
            ("shift_left", np.left_shift, UNSIGNED),
            ("shift_right_logical", np.right_shift, UNSIGNED),
            ("shift_right_arithmetic", np.right_shift, SIGNED),
        )
    ),
    Case("equal", np.equal, "xy", f"pred {UNSIGNED} {FLOATS}"),
    Case("not_equal", np.not_equal, "xy", "s32 f32"),
    Case("less", np.less, "xy", f"u8 {SIGNED} {FLOATS}"),
    Case("less_equal", np.less_equal, "xy", "s32 f32"),
    Case("greater_equal", np.greater_equal, "xy", "u32 f64"),
    Case("greater", np.greater, "x3", "s8 s32 f32 f64"),
    Case("isnan", np.isnan, "x", FLOATS),
    Case("isinf", np.isinf, "x", "f32 f64"),
    Case("isfinite", np.isfinite, "x", "f32 f64"),
    Case("signbit", np.signbit, "x", "f16 f32 f64"),
    Case("where", np.where, "pxy", "u8 f32 f64"),
    Case("any", np.logical_or.reduce, "0", "pred"),
    Case("all", np.logical_and.reduce, "1", "pred"),
    Case("min", np.minimum.reduce, "x", "u8 s32 f32 f64"),
    Case("max", np.maximum.reduce, "x", f"{SIGNED} {FLOATS}"),
    Case("max_magnitude", largest_magnitude, "x", "bf16 f32 f64"),
    Case("sum", wide_sum, "x", f"pred {SIGNED} {FLOATS}"),
    Case("and", np.bitwise_and.reduce, "x", "u8 u64"),
    Case("or", np.bitwise_or.reduce, "x", "u32"),
    Case("xor", np.bitwise_xor.reduce, "x", "u8 u64"),
    Case("popcount", np.count_nonzero, "x", "pred"),
    Case("popcount", lambda x: np.bitwise_count(x).sum(), "x", "u64"),
]


def make_operand(letter: str, type_name: str, count: int) -> Array:
    random = np.random.default_rng(ord(letter))
    dtype = numcast.numpy_dtype(type_name)
    size = min(count, timing.IN_CACHE)
    if letter.isdigit():
        values, count = np.array([int(letter)]).astype(dtype), 1 if letter == "3" else count
    elif letter == "p" or type_name == "pred":
        values = random.random(size) < 0.5
    elif letter == "n":
        values = random.integers(8 * dtype.itemsize, size=size).astype(dtype)
    elif dtype.kind in "iu":
        # Two bits are the same throughout, so that neither and nor or can stop early.
        values = np.frombuffer(random.bytes(size * dtype.itemsize), dtype) | 1
        values &= ~dtype.type(2)
    else:
        values = random.normal(0, 10, size).astype(dtype)
    return timing.aligned(np.tile(values, count // values.size))


def contenders(case: Case, type_name: str, count: int) -> dict[str, timing.Call]:
    """Calls on the same buffers. NumPy's result is first checked against numcast's."""
    operands = [make_operand(letter, type_name, count) for letter in case.operands]
    expected = case.twin(*operands)
    out = timing.aligned(np.zeros_like(np.atleast_1d(expected)))
    if np.ndim(expected) == 0:
        ours = timing.bound(numcast.reduce, *operands, case.function)
    else:
        ours = timing.bound(getattr(numcast, case.function), *operands, out=out)
    # NumPy adds floats in another order.
    same = np.allclose if case.function == "sum" else np.array_equal
    if not same(np.asarray(ours()), expected):
        sys.exit(f"NumPy and numcast disagree on {case.function} of {type_name}")
    keywords = {"out": out} if isinstance(case.twin, np.ufunc) else {}
    return {"numcast": ours, "NumPy": functools.partial(case.twin, *operands, **keywords)}


def main(arguments: list[str]) -> None:
    timing.pin_to_one_core()
    print(f"numcast on {numcast.backend()}, NumPy {np.__version__}; ns an element")
    sizes = [name for name in SIZES if name in arguments] or list(SIZES)
    timing.print_header("Function", "Type", *(t for size in sizes for t in (size, "Speed-up")))
    types = [name for name in numcast.TYPES if name in arguments] or numcast.TYPES
    for case in [case for case in CASES if case.function in arguments] or CASES:
        for type_name in (name for name in case.types.split() if name in types):
            cells = []
            for size in sizes:
                # Past the cache, an operand of any type has as many bytes as one of f32.
                width = numcast.numpy_dtype(type_name).itemsize if size == "memory" else 4
                make = functools.partial(contenders, case, type_name)
                ns = timing.ns_per_element(make, SIZES[size] * 4 // width)
                cells += [ns["numcast"], ns["NumPy"] / ns["numcast"]]
            label = case.function + (" with one value" if "3" in case.operands else "")
            timing.print_row([label, type_name, *cells])


if __name__ == "__main__":
    main(sys.argv[1:])
