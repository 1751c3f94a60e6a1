"""ONNX's QuantizeLinear and DequantizeLinear, which take scales along any axis."""

from numcast import _core
from numcast._kinds import Array, Result, read_dense
from numcast._types import DType, type_name


def quantize_linear(
    x: Array,
    scales: Array,
    zero_points: Array = None,
    dtype: DType = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    precision: DType = "f32",
    saturate: bool = True,
    out: Array = None,
) -> Array:
    """round(x / scale) + zero point. The type is by default that of the zero points, or else u8.

    >>> numcast.quantize_linear([0.0, 3.0, 1000.0], 2.0, np.uint8(128))
    array([128, 130, 255], dtype=uint8)
    """
    values = read_dense(x)
    zeros = None if zero_points is None else read_dense(zero_points)
    if dtype is None and out is None:
        dtype = "u8" if zeros is None else zeros.dtype
    result = Result(x, values.shape, dtype, out)
    settings = axis, block_size, type_name(precision), bool(saturate)
    _core.linear(True, values, read_dense(scales), zeros, result.dense(), settings)
    return result.finish()


def dequantize_linear(
    x: Array,
    scales: Array,
    zero_points: Array = None,
    dtype: DType = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    out: Array = None,
) -> Array:
    """(x - zero point) * scale. The type is by default that of the scales.

    >>> numcast.dequantize_linear(np.uint8([128, 130]), np.float32(2), np.uint8(128))
    array([0., 4.], dtype=float32)
    """
    values, factors = read_dense(x), read_dense(scales)
    zeros = None if zero_points is None else read_dense(zero_points)
    result = Result(x, values.shape, factors.dtype if dtype is None and out is None else dtype, out)
    _core.linear(False, values, factors, zeros, result.dense(), (axis, block_size, "f32", True))
    return result.finish()
