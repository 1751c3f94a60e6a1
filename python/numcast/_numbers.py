"""Puts Python's numbers into arrays. No value changes on the way, or else the call is refused."""

import math
import sys
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from numcast import _core
from numcast._types import numpy_dtype, type_info

Number: TypeAlias = int | float | Fraction | Decimal
# Gives an f64 that leads to the same result as a number that no f64 holds.
StandIn: TypeAlias = Callable[[Number], float]

_MOST_AXES = 64  # As in NumPy.
_LEAST_INEXACT_INTEGER = 2**53 + 1  # Of f64.


def is_number(x: object) -> bool:
    """NumPy's scalars do not count, since they have a type of their own."""
    return isinstance(x, (int, float, Fraction, Decimal)) and not isinstance(x, np.generic)


def comparable(number: Number) -> Number:
    """The same value. A Decimal's NaN would raise in a comparison."""
    return math.nan if isinstance(number, Decimal) and number.is_nan() else number


def shown(number: Number) -> str:
    """For a message. Python refuses to print thousands of digits."""
    is_long = isinstance(number, (int, Fraction)) and (
        max(abs(number.numerator), number.denominator).bit_length() > 256
    )
    return "a number of over 256 bits" if is_long else str(number)


def to_nearest(number: Number) -> float:
    """The nearest f64, but finite for a finite number."""
    if number != number or number in (math.inf, -math.inf):
        return float(number)
    return float(min(max(number, -sys.float_info.max), sys.float_info.max))


def to_odd(number: Number) -> float:
    """The f64 that any mode rounds to a narrower float as it would round the number."""
    near = to_nearest(number)
    if near == number or near != near or near / math.ulp(near) % 2 == 1:
        return near
    return math.nextafter(near, math.inf if number > near else -math.inf)


def stand_in_for(dtype: np.dtype[Any], rounding: str | None) -> StandIn | None:
    """For numbers that are about to be cast to `dtype`."""
    info = type_info(dtype)
    if info.kind != "float":
        return None
    if info.bits < 64:
        return to_odd
    return _to_f64 if _core.parse_rounding(rounding) in ("default", "nearest-even") else None


def _to_f64(number: Number) -> float:
    if abs(near := to_nearest(number)) == sys.float_info.max and near != number:
        raise ValueError(f"f64 cannot hold {shown(number)}")
    return near


def exactly(number: Number, dtype: np.dtype[Any]) -> npt.NDArray[Any] | None:
    """An array of no axes, if the type holds the number."""
    number = comparable(number)
    held = neighbour(number, dtype)
    value = held.item()
    return held if value == number or (value != value and number != number) else None


def neighbour(number: Number, dtype: np.dtype[Any]) -> npt.NDArray[Any]:
    """A value of the type, with no other between it and the number. For floats it is the nearest.

    NaN gives NaN if the type has one.
    """
    info, number = type_info(dtype), comparable(number)
    if number == number and not (info.has_infinity and number in (math.inf, -math.inf)):
        number = min(max(number, info.lowest), info.max)
    wide: npt.NDArray[Any]
    if info.kind in ("float", "complex"):
        wide = np.array(to_nearest(number) if info.name in ("f64", "c128") else to_odd(number))
    else:
        whole = math.floor(number) if number == number else 0
        wide = np.array(whole, np.int64 if info.has_sign else np.uint64)
    return _core.cast_to_new(wide, numpy_dtype(info.name), None, None, 0, 1)


def rounded(number: Number, dtype: np.dtype[Any]) -> npt.NDArray[Any]:
    """The number as a result of that type. Only a float may round it, and only within its range."""
    info, number = type_info(dtype), comparable(number)
    if (held := exactly(number, dtype)) is not None:
        return held
    if info.kind in ("float", "complex") and number == number and info.lowest <= number <= info.max:
        return neighbour(number, dtype)
    raise ValueError(f"{info.name} cannot hold {shown(number)}")


def _with_arrays_read(
    x: Any, read: Callable[[Any], npt.NDArray[Any]], kinds: set[Any], depth: int = 0
) -> Any:
    """Nested lists whose arrays are NumPy's. Adds the types of all values to `kinds`."""
    if is_number(x) or isinstance(x, (complex, np.generic, str, bytes)):
        kinds.add(type(x))
        return x
    if not isinstance(x, Sequence) or hasattr(x, "itemsize"):
        array = read(x)
        kinds.add(array.dtype.type)
        return array
    if depth == _MOST_AXES:
        raise ValueError(f"the lists are nested more than {_MOST_AXES} deep")
    if (own := set(map(type, x))) <= {bool, int, float}:
        kinds |= own
        return x
    return [_with_arrays_read(item, read, kinds, depth + 1) for item in x]


def array_of(
    x: Any, read: Callable[[Any], npt.NDArray[Any]], stand_in: StandIn | None = None
) -> npt.NDArray[Any]:
    """For a number, or nested lists. `read` takes the arrays in them."""
    kinds: set[Any] = set()
    x = _with_arrays_read(x, read, kinds)
    array = np.asarray(x)
    is_of_one_type = len(kinds) == 1 and kinds != {int} and array.dtype != object
    if is_of_one_type or array.dtype.kind in "biuSU":
        return array
    if array.dtype in (float, complex) and not (abs(array) >= _LEAST_INEXACT_INTEGER).any():
        return array
    # NumPy's common type may have rounded some values, or there is none.
    items = np.array(x, object).flat
    values = [v.item() if isinstance(v, (np.generic, np.ndarray)) else v for v in items]
    if not all(is_number(value) or isinstance(value, complex) for value in values):
        raise TypeError("numcast has no type for some of the values in the list")
    values = [comparable(value) for value in values]
    return _in_one_type(values, stand_in).reshape(array.shape)


def _in_one_type(values: list[Any], stand_in: StandIn | None) -> npt.NDArray[Any]:
    reals = [value for value in values if not isinstance(value, complex)]
    inexact = [value for value in reals if value == value and to_nearest(value) != value]
    if len(reals) == len(values) and (inexact or all(isinstance(v, int) for v in values)):
        for dtype in (np.int64, np.uint64):
            limits = np.iinfo(dtype)
            if all(_is_integer_in(value, limits.min, limits.max) for value in values):
                return np.array([int(value) for value in values], dtype)
    if inexact and stand_in is None:
        raise ValueError(
            f"no type holds {shown(inexact[0])}{' and the other values' * (len(values) > 1)} "
            "exactly; make an array of the type that you mean"
        )
    convert = stand_in or to_nearest
    return np.array([value if isinstance(value, complex) else convert(value) for value in values])


def _is_integer_in(number: Number, lowest: int, highest: int) -> bool:
    is_negative_zero = number == 0 and math.copysign(1, number) < 0
    return lowest <= number <= highest and number == int(number) and not is_negative_zero
