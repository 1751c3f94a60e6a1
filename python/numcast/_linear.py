"""ONNX's QuantizeLinear and DequantizeLinear, which take scales along any axis."""

import math

from numcast import _core, _masks
from numcast._kinds import Array, NumpyArray, Result, Shape, read_dense
from numcast._options import keeps_kind
from numcast._shapes import check_shape
from numcast._types import DType, type_name


def _scale_shape(shape: Shape, axis: int, block_size: int) -> Shape:
    sizes = list(shape) if block_size else [1] * len(shape)
    sizes[axis] = -(-shape[axis] // (block_size or 1))
    return tuple(sizes)


def _checked_axis(
    shape: Shape, scales: NumpyArray, zeros: NumpyArray | None, axis: int | None, block_size: int
) -> int | None:
    """The given axis, or the one that the scales' shape shows. The library sees only their count.

    It is the library that refuses a wrong axis, block size or count.
    """
    if block_size < 0 or (axis is not None and not -len(shape) <= axis < len(shape)):
        return axis
    if axis is None:
        shapes = [_scale_shape(shape, own, block_size) for own in range(len(shape))]
        fitting = [own for own, sizes in enumerate(shapes) if math.prod(sizes) == scales.size]
        # Scales in the shape for ONNX's default axis settle it. In another, they may be transposed.
        if len(fitting) != 1 and shapes[1:2] != [scales.shape]:
            return None
        axis = fitting[0] if len(fitting) == 1 else 1
    expected = _scale_shape(shape, axis, block_size)
    for name, part in (("scales", scales), ("zero_points", zeros)):
        if part is None or part.ndim < 2 or part.size != math.prod(expected):
            continue
        given = (1,) * (len(shape) - part.ndim) + part.shape
        if not block_size and part.size > 1 and given != expected:
            raise ValueError(
                f"the {name} have the shape {part.shape}, and need {(part.size,)} for axis={axis}"
            )
        check_shape(name, part.shape, expected)
    return axis


@keeps_kind
def quantize_linear(
    x: Array,
    scales: Array,
    zero_points: Array = None,
    dtype: DType = None,
    *,
    axis: int | None = None,
    block_size: int = 0,
    precision: DType = "f32",
    saturate: bool = True,
    out: Array = None,
    threads: int | None = None,
) -> Array:
    """round(x / scale) + zero point. The type is by default that of the zero points, or else u8.

    `axis` may be left out where the scales fit only one axis.

    >>> numcast.quantize_linear([0.0, 3.0, 1000.0], 2.0, np.uint8(128))
    array([128, 130, 255], dtype=uint8)
    """
    x, mask = _masks.take_off(x)
    values, factors = read_dense(x), read_dense(scales)
    zeros = None if zero_points is None else read_dense(zero_points)
    axis = _checked_axis(values.shape, factors, zeros, axis, block_size)
    if dtype is None and out is None:
        dtype = "u8" if zeros is None else zeros.dtype
    result = Result(x, values.shape, dtype, out, mask=mask, sources=(x, scales, zero_points))
    settings = axis, block_size, type_name(precision), bool(saturate)
    _core.linear(True, values, factors, zeros, result.dense(), settings, threads)
    return result.finish()


@keeps_kind
def dequantize_linear(
    x: Array,
    scales: Array,
    zero_points: Array = None,
    dtype: DType = None,
    *,
    axis: int | None = None,
    block_size: int = 0,
    out: Array = None,
    threads: int | None = None,
) -> Array:
    """(x - zero point) * scale. The type is by default that of the scales.

    >>> numcast.dequantize_linear(np.uint8([128, 130]), np.float32(2), np.uint8(128))
    array([0., 4.], dtype=float32)
    """
    x, mask = _masks.take_off(x)
    values, factors = read_dense(x), read_dense(scales)
    zeros = None if zero_points is None else read_dense(zero_points)
    axis = _checked_axis(values.shape, factors, zeros, axis, block_size)
    if dtype is None and out is None:
        dtype = factors.dtype
    result = Result(x, values.shape, dtype, out, mask=mask, sources=(x, scales, zero_points))
    settings = axis, block_size, "f32", True
    _core.linear(False, values, factors, zeros, result.dense(), settings, threads)
    return result.finish()
