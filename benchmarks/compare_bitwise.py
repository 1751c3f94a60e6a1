"""Times the bitwise, relational and reduction functions beside their NumPy twins and a plain move.

Arguments such as PopulationCount or u16 choose functions and types; "cache" or "memory" chooses
one size.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import ml_dtypes
import numpy as np
import numpy.typing as npt

import bridge
import timing

Array: TypeAlias = npt.NDArray[Any]
DTYPES: dict[str, Any] = {
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"s{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "pred": "bool",
    "bf16": ml_dtypes.bfloat16,
    "f8e4m3fn": ml_dtypes.float8_e4m3fn,
}
NAMES = {np.dtype(dtype): name for name, dtype in DTYPES.items()}
UNSIGNED, SIGNED, FLOATS = "u8 u16 u32 u64", "s8 s16 s32 s64", "f8e4m3fn bf16 f16 f32 f64"
SIZES = {"cache": timing.IN_CACHE, "memory": timing.PAST_CACHE}
MOVED = ("PopulationCount", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseNot")


class Case(NamedTuple):
    """`operands` has a letter for each: x and y are values, n shift counts, 3 that one value, p
    random preds, and 0 and 1 preds that make Any and All read to the end."""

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
    Case("PopulationCount", np.bitwise_count, "x", UNSIGNED),
    Case("BitwiseAnd", np.bitwise_and, "xy", "pred u8 u64"),
    Case("BitwiseOr", np.bitwise_or, "xy", "pred u32"),
    Case("BitwiseXor", np.bitwise_xor, "xy", "pred u32"),
    Case("BitwiseAnd", np.bitwise_and, "x3", "u8 u32"),
    Case("BitwiseNot", np.invert, "x", "pred u8 u32"),
    *(
        Case(function, twin, operands, types)
        for operands in ("xn", "x3")
        for function, twin, types in (
            ("ShiftLeft", np.left_shift, UNSIGNED),
            ("ShiftRightLogical", np.right_shift, UNSIGNED),
            ("ShiftRightArithmetic", np.right_shift, SIGNED),
        )
    ),
    Case("IsEqual", np.equal, "xy", f"pred {UNSIGNED} {FLOATS}"),
    Case("IsNotEqual", np.not_equal, "xy", "s32 f32"),
    Case("IsLess", np.less, "xy", f"u8 {SIGNED} {FLOATS}"),
    Case("IsLessEqual", np.less_equal, "xy", "s32 f32"),
    Case("IsGreaterEqual", np.greater_equal, "xy", "u32 f64"),
    Case("IsGreater", np.greater, "x3", "s8 s32 f32 f64"),
    Case("IsNaN", np.isnan, "x", FLOATS),
    Case("IsInf", np.isinf, "x", "f32 f64"),
    Case("IsFinite", np.isfinite, "x", "f32 f64"),
    Case("SignBit", np.signbit, "x", "f16 f32 f64"),
    Case("Select", lambda no, yes, condition: np.where(condition, yes, no), "xyp", "u8 f32 f64"),
    Case("Any", np.logical_or.reduce, "0", "pred"),
    Case("All", np.logical_and.reduce, "1", "pred"),
    Case("ReduceMin", np.minimum.reduce, "x", "u8 s32 f32 f64"),
    Case("ReduceMax", np.maximum.reduce, "x", f"{SIGNED} {FLOATS}"),
    Case("ReduceMaxMagnitude", largest_magnitude, "x", "bf16 f32 f64"),
    Case("ReduceSum", wide_sum, "x", f"pred {SIGNED} {FLOATS}"),
    Case("ReduceAnd", np.bitwise_and.reduce, "x", "u8 u64"),
    Case("ReduceOr", np.bitwise_or.reduce, "x", "u32"),
    Case("ReduceXor", np.bitwise_xor.reduce, "x", "u8 u64"),
    Case("CountSetBits", np.count_nonzero, "x", "pred"),
    Case("CountSetBits", lambda x: np.bitwise_count(x).sum(), "x", "u64"),
]


def make_operand(letter: str, type_name: str, count: int) -> Array:
    random = np.random.default_rng(ord(letter))
    dtype = np.dtype(DTYPES[type_name])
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


def view(array: Array) -> bridge.Array:
    return bridge.Array(array, NAMES[array.dtype])


def contenders(case: Case, type_name: str, moves: bool, count: int) -> dict[str, timing.Call]:
    """Calls on the same buffers. NumPy's result is first checked against numcast's."""
    operands = [make_operand(letter, type_name, count) for letter in case.operands]
    expected = np.atleast_1d(case.twin(*operands))
    out = timing.aligned(np.zeros_like(expected))
    out_view = (
        bridge.Array(out, "u64")
        if case.function == "ReduceSum" and type_name == "pred"
        else view(out)
    )
    calls = {"numcast": bridge.bind(f"Bridge{case.function}", *map(view, operands), out_view)}
    # NumPy adds floats in another order.
    same = np.allclose if out.dtype == np.float64 and out.size == 1 else np.array_equal
    if not same(out, expected):
        sys.exit(f"NumPy and numcast disagree on {case.function} of {type_name}")
    keywords = {"out": out} if isinstance(case.twin, np.ufunc) else {}
    calls["NumPy"] = functools.partial(case.twin, *operands, **keywords)
    if moves:
        # One buffer that is as long as all the operands stands for them.
        arrays = [operand for operand in operands if operand.size == count]
        source = arrays[0] if len(arrays) == 1 else timing.aligned(np.concatenate(arrays))
        calls["move"] = bridge.bind("BridgeMove", view(source), out_view, 0)
        calls["streaming move"] = bridge.bind("BridgeMove", view(source), out_view, 1)
    return calls


def main(arguments: list[str]) -> None:
    timing.pin_to_one_core()
    print(f"numcast on {bridge.backend()}, NumPy {np.__version__}; ns an element")
    cases = [case for case in CASES if case.function in arguments] or CASES
    types = [name for name in DTYPES if name in arguments] or DTYPES
    for size in [name for name in SIZES if name in arguments] or SIZES:
        timing.print_header(size, "Type", "Elements", "numcast", "NumPy", "Speed-up", "Time / move")
        for case in cases:
            for type_name in (name for name in case.types.split() if name in types):
                moves = size == "memory" and case.function in MOVED
                # Past the cache, an operand of any type has as many bytes as one of f32.
                count = (
                    SIZES[size] * 4 // np.dtype(DTYPES[type_name]).itemsize
                    if size == "memory"
                    else SIZES[size]
                )
                ns = timing.ns_per_element(
                    functools.partial(contenders, case, type_name, moves), count
                )
                ours = ns["numcast"]
                ratio = ours / min(ns["move"], ns["streaming move"]) if moves else ""
                label = case.function + (" with one value" if "3" in case.operands else "")
                timing.print_row(
                    [label, type_name, f"{count:,}", ours, ns["NumPy"], ns["NumPy"] / ours, ratio]
                )


if __name__ == "__main__":
    main(sys.argv[1:])
