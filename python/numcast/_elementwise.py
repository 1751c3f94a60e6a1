"""Runs the library's elementwise functions and reductions on arrays of any kind."""

from typing import Any

import numpy as np

from numcast import _core, _masks, _numbers
from numcast._kinds import Array, NumpyArray, Result, Shape, dense, read_dense
from numcast._masks import Mask
from numcast._numbers import Number, is_number
from numcast._types import DType, numpy_dtype, type_info, type_name

_F64 = np.dtype(np.float64)


class _Operands:
    """The arrays of a call, dense and without masks. Python's numbers stay as they are."""

    def __init__(self, operands: tuple[Array, ...], threads: int | None) -> None:
        self.operands, self.threads = operands, threads
        self.values: list[Any] = []
        self.masks: list[Mask] = []
        self.like: Array = None
        for operand in operands:
            x, mask = _masks.take_off(operand)
            self.masks.append(mask)
            self.values.append(x if is_number(x) else read_dense(x, threads))
            if self.like is None and not is_number(x):
                self.like, self.dtype = x, self.values[-1].dtype
        if self.like is None:
            self.like, self.dtype = operands[0], _type_of_numbers(operands)

    def result(self, dtype: DType, out: Array, mask: Mask) -> Result:
        shapes = {x.shape for x in self.values if isinstance(x, np.ndarray)}
        self.shape: Shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
        own = dtype if out is None else None
        return Result(self.like, self.shape, own, out, mask=mask, sources=self.operands)

    def run(
        self, name: str, arrays: list[NumpyArray], out: NumpyArray, rounding: str | None = None
    ) -> None:
        arrays = [a if a.size == 1 or a.shape == self.shape else self.broadcast(a) for a in arrays]
        _core.apply(name, arrays, out, rounding, self.threads)

    def broadcast(self, array: NumpyArray) -> NumpyArray:
        return dense(np.broadcast_to(array, self.shape), self.threads)


def _type_of_numbers(numbers: tuple[Number, ...]) -> np.dtype[Any]:
    """That of the first, unless it is an integer type that does not hold them all."""
    dtype = read_dense(numbers[0]).dtype
    if dtype == _F64 or all(_numbers.exactly(x, dtype) is not None for x in numbers):
        return dtype
    return read_dense(numbers).dtype


def _held(x: NumpyArray | Number, dtype: np.dtype[Any]) -> NumpyArray:
    if isinstance(x, np.ndarray):
        return x
    if (array := _numbers.exactly(x, dtype)) is None:
        way_out = "; round it yourself, as with float()" if dtype == _F64 else ""
        raise ValueError(f"{type_name(dtype)} cannot hold {_numbers.shown(x)}{way_out}")
    return array


def apply(
    name: str, operands: tuple[Array, ...], out: Array, threads: int | None, dtype: DType = None
) -> Array:
    """The result has the kind of the first array, and its type unless `dtype` gives one."""
    call = _Operands(operands, threads)
    arrays = [_held(x, call.dtype) for x in call.values]
    result = call.result(dtype or type_name(call.dtype), out, _masks.either(*call.masks))
    call.run(name, arrays, result.dense())
    return result.finish()


def compute(
    name: str, operands: tuple[Array, ...], out: Array, threads: int | None, rounding: str | None
) -> Array:
    """Arithmetic. It goes through f64 where the arrays' type does not hold a Python number."""
    call = _Operands(operands, threads)
    own = type_name(call.dtype)
    result = call.result(own, out, _masks.either(*call.masks))
    target = result.dense()
    held = [
        x if isinstance(x, np.ndarray) else _numbers.exactly(x, call.dtype) for x in call.values
    ]
    arrays = [array for array in held if array is not None]
    if len(arrays) == len(held):
        call.run(name, arrays, target, rounding)
    elif own not in ("f16", "bf16", "f32", "f64"):
        raise ValueError(f"{name} takes f16, bf16, f32 or f64, not {own}")
    elif others := {type_name(array.dtype) for array in (*arrays, target)} - {own}:
        raise ValueError(f"the operands and out need one type, not {own} and {others.pop()}")
    else:
        wide = [
            _core.cast_to_new(x, _F64, None, None, 0, threads)
            if isinstance(x, np.ndarray)
            else _held(x, _F64)
            for x in call.values
        ]
        results = np.empty(target.shape)
        # Rounding twice in one direction, or first to odd, is the same as rounding once.
        is_nearest = _core.parse_rounding(rounding) in ("default", "nearest-even", "nearest-away")
        call.run(name, wide, results, "to-odd" if is_nearest else rounding)
        _core.cast_into(results, target, rounding, None, 0, threads)
    return result.finish()


def compare(name: str, a: Array, b: Array, out: Array, threads: int | None) -> Array:
    """A Python number that the array's type lacks gives way to a neighbour that the type has."""
    call = _Operands((a, b), threads)
    result = call.result("pred", out, _masks.either(*call.masks))
    arrays = list(call.values)
    for index, number in enumerate(call.values):
        if isinstance(number, np.ndarray):
            continue
        arrays[index] = near = _numbers.neighbour(number, call.dtype)
        number = _numbers.comparable(number)
        if near.item() == number:
            continue
        if number != number or name in ("equal", "not_equal"):
            # All results are the same, as they are when a finite value is compared with itself.
            name = "equal" if name == "not_equal" else "not_equal"
            arrays = [_numbers.neighbour(0, call.dtype)] * 2
            break
        # With a neighbour n below the number, x < number and x <= number both mean x <= n.
        order = name.removesuffix("_equal")
        is_array_lower = (order == "less") == (index == 1)
        name = f"{order}_equal" if (near.item().real < number) == is_array_lower else order
    call.run(name, arrays, result.dense())
    return result.finish()


def select(
    condition: Array, if_true: Array, if_false: Array, out: Array, threads: int | None
) -> Array:
    """The condition has a type of its own, and the values decide that of the result."""
    call = _Operands((if_false, if_true), threads)
    condition, own_mask = _masks.take_off(condition)
    if is_number(call.like):
        call.like = condition
    call.values.append(choice := read_dense(condition, threads))
    arrays = [
        x if isinstance(x, np.ndarray) else _numbers.rounded(x, call.dtype) for x in call.values
    ]
    mask = None
    if any(own is not None for own in call.masks):
        # A mask of integers chooses by its top bit.
        is_true = choice if choice.dtype == bool else _is_top_bit_set(choice)
        if_clear, if_set = (False if own is None else own for own in call.masks)
        mask = np.where(is_true, if_set, if_clear)
    result = call.result(type_name(call.dtype), out, _masks.either(mask, own_mask))
    call.run("select", arrays, result.dense())
    return result.finish()


def _is_top_bit_set(integers: NumpyArray) -> Array:
    return apply("count_leading_zeros", (integers,), None, 1, "u8") == 0


def reduce(x: Array, operation: str) -> Any:
    """Reduces all of an array to a NumPy scalar, on one thread.

    operation: "min", "max", "max_magnitude", "sum", "and", "or", "xor", "popcount", "any" or "all".
    A sum has 64 bits, and its terms are added in the same order on every CPU. "any" and "all" look
    at the top bit of an integer. Masked values are left out. If all are, the result is masked.

    >>> int(numcast.reduce(np.int8([3, -128]), "max_magnitude"))
    128
    """
    x, mask = _masks.take_off(x)
    values = read_dense(x if mask is None else x[~mask])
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
    return np.ma.masked if values.size == 0 and _masks.hides_any(mask) else result[()]
