"""Types: their names, properties, and dtypes in each framework."""

import dataclasses
import functools
import operator
import sys
import types
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from numcast import _core

# numcast's name for a type, or any framework's own object.
DType: TypeAlias = Any


def _is_float_format(dtype: DType) -> bool:
    # The class's module imports this one.
    return hasattr(dtype, "mantissa_bits") and hasattr(dtype, "nans")


def is_torch_dtype(dtype: DType) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(dtype, torch.dtype)


@functools.lru_cache(maxsize=1024, typed=True)
def numpy_dtype(dtype: DType) -> np.dtype[Any]:
    """The dtype of NumPy or ml_dtypes, which gives each narrow value a byte.

    >>> numcast.numpy_dtype("bf16").name
    'bfloat16'
    """
    if dtype is None:
        raise TypeError("name a dtype, such as 'bf16'")
    if _is_float_format(dtype):
        raise TypeError("no array has a FloatFormat as its type; use round_trip, or its encode")
    if isinstance(dtype, str) and not dtype.startswith(tuple("<>=|")):
        return _core.numpy_dtype(dtype)
    if is_torch_dtype(dtype):
        return _core.numpy_dtype(from_framework("torch", str(dtype)).type)
    # The attribute is TensorFlow's.
    found: np.dtype[Any] = np.dtype(getattr(dtype, "as_numpy_dtype", dtype))
    _core.type_of(found)
    return found


@functools.lru_cache(maxsize=1024, typed=True)
def type_name(dtype: DType) -> str:
    """numcast's name for a type.

    >>> numcast.type_name(np.float32), numcast.type_name("torch.float8_e5m2")
    ('f32', 'f8e5m2')
    """
    if isinstance(dtype, str) and not dtype.startswith(tuple("<>=|")):
        return _core.parse_type(dtype)
    return _core.type_of(numpy_dtype(dtype))


def target_name(target: DType) -> str:
    """Of a type or of a scheme."""
    return _core.parse_target(target) if isinstance(target, str) else type_name(target)


@dataclasses.dataclass(frozen=True)
class TypeInfo:
    """A type's properties. From `exponent_bits` on, those of a complex type are its parts'."""

    name: str
    kind: str  # "bool", "integer", "float" or "complex"
    bits: int
    exponent_bits: int
    mantissa_bits: int
    exponent_bias: int
    has_sign: bool
    has_infinity: bool
    has_nan: bool
    has_negative_zero: bool
    lowest: int | float
    max: int | float
    min_normal: int | float
    min_positive: int | float


@functools.lru_cache(maxsize=1024, typed=True)
def type_info(dtype: DType) -> TypeInfo:
    """The widths, special values and limits of a type, a FloatFormat or a name of P3109.

    >>> numcast.type_info("f8e4m3fn").max
    448.0
    """
    if isinstance(dtype, str) and _core.is_p3109_name(dtype):
        dtype = types.SimpleNamespace(**_core.format_fields(dtype))
    elif not _is_float_format(dtype):
        return TypeInfo(**_core.properties(type_name(dtype)))
    return TypeInfo(**_core.format_properties(dtype))


def keeps_every_value(source: DType, target: DType) -> bool:
    """Whether a cast changes no value.

    >>> numcast.keeps_every_value("u8", "bf16"), numcast.keeps_every_value("f16", "bf16")
    (True, False)
    """
    return _core.keeps_every_value(type_name(source), type_name(target))


def common_type(a: DType, b: DType) -> str | None:
    """The narrowest type that keeps every value of both, if there is one.

    >>> numcast.common_type("f16", "bf16")
    'f32'
    """
    return _core.common_type(type_name(a), type_name(b))


class FrameworkDtype(NamedTuple):
    """A row of a framework's table of dtypes."""

    name: str
    code: int | None
    type: str  # numcast's name
    is_packed: bool
    values_per_element: int  # 2 for PyTorch's fp4, whose shapes count bytes


def to_framework(framework: str, dtype: DType) -> FrameworkDtype:
    """What one of FRAMEWORKS calls a type.

    >>> numcast.to_framework("onnx", "bf16")[:2]
    ('BFLOAT16', 16)
    """
    return FrameworkDtype(*_core.dtype_for(framework, type_name(dtype)))


def from_framework(framework: str, name_or_code: str | int) -> FrameworkDtype:
    """What a framework means by a name or a code.

    >>> numcast.from_framework("safetensors", "F8_E4M3").type
    'f8e4m3fn'
    """
    if isinstance(name_or_code, str):
        return FrameworkDtype(*_core.dtype_from_name(framework, name_or_code))
    return FrameworkDtype(*_core.dtype_from_code(framework, operator.index(name_or_code)))


def onnx_cast_options(to: DType, saturate: bool = True, round_mode: str = "up") -> dict[str, Any]:
    """The keywords with which `cast` follows ONNX's Cast operator.

    >>> numcast.cast([1000.0], "f8e4m3fn", **numcast.onnx_cast_options("f8e4m3fn")).tolist()
    [448.0]
    """
    rounding, overflow = _core.onnx_cast_options(type_name(to), bool(saturate), round_mode)
    return {"rounding": rounding, "overflow": overflow}


def backend() -> str:
    """The instruction set in use, which the environment variable NUMCAST_ISA can cap.

    >>> numcast.backend() in ("scalar", "portable", "avx2", "avx512", "reference")
    True
    """
    return _core.backend()
