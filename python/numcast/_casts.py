"""Casts from any type to any other."""

from typing import TYPE_CHECKING, Any, TypedDict, overload

import numpy as np

from numcast import _core, _masks
from numcast._kinds import (
    PLAIN_TENSORS,
    Array,
    NumpyArray,
    Result,
    dtype_of,
    is_python_data,
    read,
    shape_of,
)
from numcast._numbers import stand_in_for
from numcast._options import Overflow, Rounding, Tensor, seed_for
from numcast._tracing import operators_for
from numcast._types import DType, numpy_dtype

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Keywords(TypedDict, total=False):
    rounding: Rounding | None
    overflow: Overflow | None
    seed: int | None
    threads: int | None


@overload
def cast(
    x: Array, dtype: DType = None, *, out: Tensor, **keywords: "Unpack[_Keywords]"
) -> Tensor: ...
@overload
def cast(
    x: NumpyArray, dtype: DType, *, out: None = None, **keywords: "Unpack[_Keywords]"
) -> NumpyArray: ...
@overload
def cast(
    x: Tensor, dtype: DType, *, out: None = None, **keywords: "Unpack[_Keywords]"
) -> Tensor: ...
@overload
def cast(
    x: Array, dtype: DType = None, *, out: Array = None, **keywords: "Unpack[_Keywords]"
) -> Array: ...
def cast(
    x: Array,
    dtype: DType = None,
    *,
    rounding: Rounding | None = None,
    overflow: Overflow | None = None,
    seed: int | None = None,
    out: Array = None,
    threads: int | None = None,
) -> Array:
    """Converts each value, rounded once, and returns the same kind of array as `x`.

    dtype: numcast's name or any framework's own object. It can be left out with `out`.
    rounding: "nearest-even" (the default for floats), "toward-zero" (that for integers),
        "nearest-away", "up", "down", "to-odd" or "stochastic".
    seed: Fixes the noise of stochastic rounding. Without it each call gets new noise, which for a
        tensor follows torch.manual_seed.
    overflow: "saturate", "saturate-unsigned-nan", which also drops the sign of a NaN, or "wrap".
        By default a float overflows to infinity, else to NaN, else to its largest value; an
        integer is clamped from a float, and wraps from an integer.
    out: An array of any framework, with the shape of `x`. It is returned.
    threads: The most to use. The default is all cores, and the bits are the same for any number.

    In PyTorch and JAX, a cast between floats passes the gradient on, as their own casts do.

    >>> numcast.cast(np.array([0.1, 1000]), "f8e4m3fn", overflow="saturate").tolist()
    [0.1015625, 448.0]
    """
    if type(x) is not np.ndarray and out is None:
        operators = operators_for(x, seed)
        if operators is not None:
            return operators.cast(x, dtype, rounding, overflow, seed, threads)
    return cast_values(x, dtype, rounding, overflow, seed, out, threads)


def cast_values(
    x: Array, dtype: DType, rounding: Any, overflow: Any, seed: int | None, out: Array, threads: Any
) -> Array:
    """The cast of an array that has values, and is not being traced."""
    if seed is None:
        seed = 0 if rounding is None else seed_for(rounding, seed, x)
    # Short arrays would spend most of their time below.
    if type(x) is np.ndarray:
        if out is None:
            return _core.cast_to_new(x, numpy_dtype(dtype), rounding, overflow, seed, threads)
        if dtype is None and type(out) is np.ndarray:
            _core.cast_into(x, out, rounding, overflow, seed, threads)
            return out
    elif out is None and (torch := PLAIN_TENSORS.get(type(x))):
        if (tensor := torch.cast_quickly(x, dtype, rounding, overflow, seed, threads)) is not None:
            return tensor
    x, mask = _masks.take_off(x)
    stand_in = None
    if is_python_data(x):
        has_own_type = dtype is None and out is not None
        target = dtype_of(read(_masks.take_off(out)[0])) if has_own_type else numpy_dtype(dtype)
        stand_in = stand_in_for(target, rounding)
    values = read(x, stand_in)
    result = Result(x, shape_of(values), dtype, out, keeps_order=True, mask=mask, sources=(x,))
    _core.cast_into(values, result.storage, rounding, overflow, seed, threads)
    return result.finish()
