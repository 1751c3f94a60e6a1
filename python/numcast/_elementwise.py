"""Runs the library's elementwise functions and reductions on arrays of any kind."""

from typing import Any

import numpy as np

from numcast import _core
from numcast._kinds import Array, NumpyArray, Result, dense, read_dense
from numcast._types import DType, numpy_dtype, type_info, type_name

_NUMBERS = (bool, int, float)


def _as_operand(number: float, dtype: np.dtype[Any]) -> NumpyArray:
    """A Python number takes the arrays' type, and an integer type must hold it."""
    is_float = type_info(dtype).kind in ("float", "complex")
    exact = np.asarray(number)
    exact = exact.astype(float) if exact.dtype == object else exact
    operand = _core.cast_to_new(exact, dtype, None, None, 0, 1)
    if not is_float and operand.item() != number:
        raise ValueError(f"{type_name(dtype)} cannot hold {number}")
    return operand


def apply(
    name: str,
    operands: tuple[Array, ...],
    out: Array,
    threads: int | None,
    rounding: str | None = None,
    dtype: DType = None,
) -> Array:
    """The result has the kind of the first array, and its type unless `dtype` gives one."""
    values = operands[:2] if name == "select" else operands  # The condition has a type of its own.
    like = next((x for x in values if type(x) not in _NUMBERS), operands[0])
    first = read_dense(like, threads)
    arrays = [
        first
        if x is like
        else _as_operand(x, first.dtype)
        if type(x) in _NUMBERS
        else read_dense(x, threads)
        for x in values
    ] + [read_dense(x, threads) for x in operands[len(values) :]]
    if type(like) in _NUMBERS:
        like = operands[-1]
    shape = first.shape
    if any(array.shape != shape for array in arrays):
        shape = np.broadcast_shapes(*(array.shape for array in arrays))
        arrays = [a if a.size == 1 else dense(np.broadcast_to(a, shape), threads) for a in arrays]
    if out is None:
        result = Result(like, shape, type_name(first.dtype) if dtype is None else dtype)
    else:
        result = Result(like, shape, None, out)
    _core.apply(name, arrays, result.dense(), rounding, threads)
    return result.finish()


def reduce(x: Array, operation: str) -> Any:
    """Reduces all of an array to a NumPy scalar, on one thread.

    operation: "min", "max", "max_magnitude", "sum", "and", "or", "xor", "popcount", "any" or "all".
    A sum has 64 bits, and its terms are added in the same order on every CPU. "any" and "all" look
    at the top bit of an integer.

    >>> int(numcast.reduce(np.int8([3, -128]), "max_magnitude"))
    128
    """
    values = read_dense(x)
    info = type_info(values.dtype)
    is_signed_integer = info.kind == "integer" and info.has_sign
    sums = {"float": "f64", "complex": "c128"}
    name = {
        "sum": sums.get(info.kind, "s64" if is_signed_integer else "u64"),
        "max_magnitude": f"u{info.bits}" if is_signed_integer else info.name,
        "popcount": "u64",
        "any": "pred",
        "all": "pred",
    }.get(operation, info.name)
    result = np.empty((), numpy_dtype(name))
    _core.reduce(operation, values, result)
    return result[()]
