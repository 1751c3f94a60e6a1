"""Quantization schemes, the round trip through a format, and what either loses."""

import dataclasses
import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from numcast import _core, _masks, _numbers
from numcast._casts import cast
from numcast._kinds import (
    NUMPY,
    Array,
    NumpyArray,
    Result,
    Shape,
    Torch,
    dense,
    dtype_of,
    kind_of,
    read,
    read_dense,
    shape_of,
)
from numcast._parts import Layout
from numcast._types import DType, numpy_dtype, target_name, type_name


@dataclasses.dataclass(frozen=True)
class Scheme:
    """A named scheme with changes. Wherever a call takes one, it also takes a name alone.

    >>> scheme = numcast.Scheme("int4-g128", scale_type="f16", offset_binary=True)
    >>> numcast.quantize(np.ones((2, 128)), scheme).scales.dtype
    dtype('float16')
    """

    name: str
    _: dataclasses.KW_ONLY
    scale_type: DType = None
    zero_point: str | None = None  # "none", "element" or "offset"
    zero_point_type: DType = None
    quotient: str | None = None  # "exact", "onnx" or "reciprocal"
    element_range: tuple[int, int] | None = None
    packing: str | None = None  # "low-first", "high-first" or "one-per-byte"
    offset_binary: bool = False
    pads_zero_point_rows: bool = False
    transposed: bool = False
    scale_order: str | None = None  # "row-major" or "128x4"
    as_one_matrix: bool = False  # Tiles run through the matrices of a stack.

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise TypeError(f"a scheme is a name such as 'nvfp4', or a Scheme, not {self.name!r}")
        object.__setattr__(self, "name", _core.parse_target(self.name))
        for field in ("scale_type", "zero_point_type"):
            if (dtype := getattr(self, field)) is not None:
                object.__setattr__(self, field, type_name(dtype))
        if self.element_range is not None:
            object.__setattr__(self, "element_range", tuple(self.element_range))

    def __setstate__(self, fields: dict[str, Any]) -> None:
        # An earlier release's pickle lacks the fields that came later, which get their defaults.
        Scheme.__init__(self, **fields)


@functools.lru_cache(maxsize=256)
def _prepared(scheme: str | Scheme, adds_zero_points: bool) -> tuple[str | Scheme, _core.Scheme]:
    """The scheme in its shortest spelling, and the library's own."""
    row = scheme if isinstance(scheme, Scheme) else Scheme(scheme)
    if adds_zero_points and row.zero_point is None and _core.Scheme(row).parts < 3:
        row = dataclasses.replace(row, zero_point="element")
    return row.name if row == Scheme(row.name) else row, _core.Scheme(row)


@functools.lru_cache(maxsize=256)
def _layout(scheme: str | Scheme, shape: Shape, axis: int) -> Layout:
    is_one_matrix = isinstance(scheme, Scheme) and bool(scheme.as_one_matrix)
    return Layout(_prepared(scheme, False)[1], shape, axis, is_one_matrix)


def _bytes_or_values(part: Array) -> NumpyArray | None:
    if part is None:
        return None
    storage = read(part)
    return dense(storage[0] if isinstance(storage, tuple) else storage)


def _picklable(part: Array) -> tuple[Array, DType]:
    """PyTorch cannot unpickle its newer types, such as fp8 and uint16, so only the bits go."""
    kind = kind_of(part)
    if not isinstance(kind, Torch):
        return part, None
    kind.check(part)
    bits = getattr(kind.torch, f"int{8 * part.element_size()}")
    return part.resolve_neg().view(bits), part.dtype


def _tensor_scale(given: Array) -> float | None:
    """The f32 that is stored."""
    if given is None:
        return None
    number = _numbers.comparable(given if _numbers.is_number(given) else read_dense(given).item())
    stored = float(_numbers.rounded(number, numpy_dtype("f32")))
    if stored == 0 and number != 0:
        raise ValueError(f"the tensor scale is an f32, and {_numbers.shown(number)} is too small")
    return stored


def _unpickled(
    scheme: str | Scheme,
    shape: Shape,
    parts: list[tuple[Array, DType]],
    tensor_scale: float | None,
    axis: int | None = None,
) -> "Quantized":
    """Pickles name this function and its module, so both names and these arguments must stay."""
    if axis is None:
        # A pickle of release 0.2 has no axis, and its tiles run through the matrices of a stack.
        axis = -1
        if _layout(scheme, shape, axis).cuts_tiles:
            row = scheme if isinstance(scheme, Scheme) else Scheme(scheme)
            scheme = dataclasses.replace(row, as_one_matrix=True)
    elements, scales, zero_points = (x if dtype is None else x.view(dtype) for x, dtype in parts)
    return Quantized(scheme, shape, elements, scales, zero_points, tensor_scale, axis)


@dataclasses.dataclass(frozen=True, eq=False)
class Quantized:
    """The parts of a quantized array. Call the class to rebuild one from them.

    Packed parts, and those whose type the framework lacks, are arrays of uint8. A part has the
    shape that `quantize` gives it, or that shape with axes joined or split.

    >>> q = numcast.quantize(np.arange(64.0).reshape(2, 32), "mxfp4")
    >>> q
    Quantized('mxfp4', shape=(2, 32), nbytes=34)
    >>> q.elements.shape, q.scales.tolist()
    ((2, 16), [[4.0], [8.0]])
    >>> numcast.Quantized(q.scheme, q.shape, q.elements, q.scales).dequantize()[1, :3]
    array([32., 32., 32.], dtype=float32)
    """

    scheme: str | Scheme
    shape: Shape
    elements: Array
    scales: Array = None
    zero_points: Array = None
    tensor_scale: float | None = None
    axis: int = -1

    def __post_init__(self) -> None:
        shape = tuple(map(operator.index, self.shape))
        if any(size < 0 for size in shape) or math.prod(size or 1 for size in shape) >= 2**63:
            raise ValueError(f"{shape} is not a shape")
        object.__setattr__(self, "shape", shape)
        object.__setattr__(self, "scheme", _prepared(self.scheme, self.zero_points is not None)[0])
        object.__setattr__(self, "tensor_scale", _tensor_scale(self.tensor_scale))
        layout = _layout(self.scheme, shape, operator.index(self.axis))
        object.__setattr__(self, "axis", layout.axis)
        _core.check_parts(self._parts())
        layout.check((self.elements, self.scales, self.zero_points))

    def _parts(self) -> list[Any]:
        arrays = map(_bytes_or_values, (self.elements, self.scales, self.zero_points))
        layout = _layout(self.scheme, self.shape, self.axis)
        return [layout.scheme, layout.shape, layout.axis, *arrays, self.tensor_scale]

    @property
    def nbytes(self) -> int:
        """Of all parts."""
        arrays: list[NumpyArray | None] = self._parts()[3:6]
        return sum(a.nbytes for a in arrays if a is not None) + 4 * (self.tensor_scale is not None)

    @property
    def bits_per_value(self) -> float:
        return 8 * self.nbytes / max(math.prod(self.shape), 1)

    def __repr__(self) -> str:
        axis = "" if self.axis == -1 else f", axis={self.axis}"
        return f"Quantized({self.scheme!r}, shape={self.shape}{axis}, nbytes={self.nbytes})"

    def __reduce__(self) -> tuple[Any, ...]:
        parts = [_picklable(part) for part in (self.elements, self.scales, self.zero_points)]
        return _unpickled, (self.scheme, self.shape, parts, self.tensor_scale, self.axis)

    def dequantize(
        self,
        dtype: DType = None,
        *,
        rounding: str | None = None,
        overflow: str | None = None,
        seed: int = 0,
        out: Array = None,
        threads: int | None = None,
    ) -> Array:
        """Casts the exact value that each element stands for. The default type is f32.

        The result is the same kind of array as the elements, and the keywords are those of `cast`.

        >>> numcast.quantize([127.0, -50.5], "int8-row").dequantize("f16")
        array([127., -50.], dtype=float16)
        """
        default = "f32" if out is None else None
        result = Result(self.elements, self.shape, default if dtype is None else dtype, out)
        _core.dequantize_into(self._parts(), result.dense(), rounding, overflow, seed, threads)
        return result.finish()


dequantize = Quantized.dequantize


def _weights(importance: Array, layout: Layout) -> NumpyArray:
    """As aligned f32, after a check of the shape."""
    weights = read_dense(importance)
    shapes = layout.importance_shapes()
    if weights.shape not in shapes:
        wanted = " or ".join(map(str, dict.fromkeys(shapes)))
        raise ValueError(f"importance has the shape {weights.shape}, and needs {wanted}")
    if weights.dtype.kind == "c":
        raise TypeError("importance has real weights, not complex ones")
    aligned: NumpyArray = cast(weights, out=np.empty(weights.shape, np.float32))
    return aligned


def quantize(
    x: Array,
    scheme: str | Scheme,
    *,
    axis: int = -1,
    scale_rule: str | None = None,
    rounding: str | None = None,
    seed: int = 0,
    scales: Array = None,
    zero_points: Array = None,
    tensor_scale: float | None = None,
    ggml_encoder: str | None = None,
    importance: Array = None,
    threads: int | None = None,
) -> Quantized:
    """Quantizes an array as a stack of matrices. Tiles start anew with each matrix.

    scheme: One of SCHEMES, ELEMENT-TILE such as "int4-g128" or "fp8-row", or a Scheme.
    axis: The one along which rows run. The parts are those of the array with that axis moved to
        the end, where the last two axes make the matrices.
    scale_rule: "search" for the least error; for MX formats also "floor", "even", "ceil", "rceil",
        "finite-even" or "finite-rceil", and for the others "nearest". The default is the scheme's.
    rounding: Of each quotient to an element, as in `cast`. The default is nearest-even.
    scales, zero_points, tensor_scale: Used in place of computed ones. The tensor scale is stored
        as an f32.
    ggml_encoder: "x86" gives q8_0, q8_1 and iq4_nl the bytes of the code that ggml runs on x86 for
        activations and its cache. The default, "file", gives those of llama-quantize.
    importance: How much an error at each place along `axis` counts, also for each matrix of a
        stack. It weights ggml's encoders, and the search, which is then the default rule.

    >>> q = numcast.quantize(np.array([[127, -50.5, 3], [0.5, 1, -63.5]]), "int8-row")
    >>> q.elements.tolist(), q.scales.tolist()
    ([[127, -50, 3], [1, 2, -127]], [[1.0], [0.5]])
    """
    if zero_points is not None and scales is None:
        raise ValueError("zero_points can be given only with scales")
    if importance is not None and scales is not None:
        raise ValueError("importance is for computing scales, so it does not go with given ones")
    values = read_dense(x, threads)
    scheme = _prepared(scheme, zero_points is not None)[0]
    layout = _layout(scheme, values.shape, operator.index(axis))
    like = x if kind_of(x) is not NUMPY else None
    results = layout.allocate(like, 3 if scales is None else 1)
    given = [] if scales is None else [scales, zero_points]
    arrays = [part and part.storage for part in results] + [*map(_bytes_or_values, given)]
    parts = [layout.scheme, layout.shape, layout.axis, *arrays, _tensor_scale(tensor_scale)]
    weights = None if importance is None else _weights(importance, layout)
    tensor_scale = _core.quantize_into(
        values, parts, bool(given), scale_rule, rounding, seed, ggml_encoder, weights, threads
    )
    elements, scales, zero_points = [part and part.finish() for part in results] + given
    return Quantized(scheme, values.shape, elements, scales, zero_points, tensor_scale, axis)


def _with_zeros(values: NumpyArray, mask: NumpyArray, scheme: str | Scheme) -> NumpyArray:
    """Zeros in place of masked values. They move no scale where a tile's range always has zero."""
    prepared = _prepared(scheme, False)[1]
    if prepared.has_offset or prepared.parts == 1:
        raise ValueError(f"{scheme} cannot leave out masked values; pass x.filled(0), or the like")
    # f8e8m0fnu has no zero, and its code 0 is its least value.
    return np.where(mask, np.zeros((), values.dtype), values)


def round_trip(
    x: Array,
    to: DType | Scheme,
    *,
    axis: int = -1,
    rounding: str | None = None,
    overflow: str | None = None,
    scale_rule: str | None = None,
    importance: Array = None,
    seed: int = 0,
    out: Array = None,
    threads: int | None = None,
) -> Array:
    """What is left of the values in a type or scheme, as an array of the kind and type of `x`.

    The keywords apply on the way there. The way back rounds to nearest-even. Masked values stay
    masked, and have no effect on the scales.

    >>> numcast.round_trip(np.array([0.3, 2.4, 7.0]), "f4e2m1fn")
    array([0.5, 2. , 6. ])
    """
    x, mask = _masks.take_off(x)
    values = read(x)
    result = Result(x, shape_of(values), dtype_of(values) if out is None else None, out, mask=mask)
    if isinstance(to, Scheme) or target_name(to) not in _core.TYPES:
        if overflow is not None:
            raise ValueError("overflow is for plain types; a scheme always saturates")
        options: dict[str, Any] = {"rounding": rounding, "seed": seed, "threads": threads}
        if mask is not None and mask.any():
            values = _with_zeros(dense(values, threads), mask, to)
        options |= {"axis": axis, "scale_rule": scale_rule, "importance": importance}
        q = quantize(dense(values, threads), to, **options)
        _core.dequantize_into(q._parts(), result.dense(), "nearest-even", None, 0, threads)
    else:
        if scale_rule is not None or importance is not None:
            keyword = "importance" if scale_rule is None else "scale_rule"
            raise ValueError(f"{keyword} is for schemes, and {target_name(to)} has no scales")
        there = np.empty(shape_of(values), numpy_dtype(to))
        _core.cast_into(values, there, rounding, overflow, seed, threads)
        cast(there, rounding="nearest-even", out=result.dense(), threads=threads)
    return result.finish()


@dataclasses.dataclass(frozen=True)
class Loss:
    """The norms are over the values that are finite on both sides, and the rest are counts."""

    relative_error: float
    error_norm: float
    source_norm: float
    overflowed: int
    clipped: int
    became_zero: int
    became_nan: int
    lost_nans: int
    lost_infinities: int
    lost_imaginary: int


def measure_loss(
    source: Array | Quantized,
    result: Array | Quantized,
    *,
    rounding: str | None = None,
    overflow: str | None = None,
    threads: int | None = None,
) -> Loss:
    """What a cast or a quantization lost. The keywords are those that made the result.

    Between two arrays, a value that either one masks is left out.

    >>> x = np.array([1.0, 1e-9, 1e6])
    >>> loss = numcast.measure_loss(x, numcast.cast(x, "f16"))
    >>> loss.became_zero, loss.overflowed
    (1, 1)
    """
    decodes = isinstance(source, Quantized)
    masks: Sequence[_masks.Mask] = ()
    if not decodes and not isinstance(result, Quantized):
        (source, result), masks = zip(*map(_masks.take_off, (source, result)), strict=True)
    plain, other = (result, source) if decodes else (source, result)
    if isinstance(plain, Quantized):
        raise TypeError("only one side can be Quantized; dequantize the source to f64")
    values = read_dense(plain, threads)
    other = other if isinstance(other, Quantized) else read_dense(other, threads)
    if values.shape != other.shape:
        raise ValueError(f"the shapes {values.shape} and {other.shape} differ")
    if (mask := _masks.either(*masks)) is not None and not isinstance(other, Quantized):
        values, other = values[~mask], other[~mask]
    if isinstance(other, Quantized) and other.axis != -1:
        # The library compares the values in the order of the elements.
        values = dense(np.moveaxis(values, other.axis, -1), threads)
        other = dataclasses.replace(other, shape=values.shape, axis=-1)
    parts = other._parts() if isinstance(other, Quantized) else other
    return Loss(**_core.measure_loss(values, parts, decodes, rounding, overflow, threads))
