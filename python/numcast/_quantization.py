"""Quantization schemes, and what a cast or a quantization loses."""

import dataclasses
import functools
import json
import math
import operator
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from numcast import _core, _masks, _numbers
from numcast._casts import cast
from numcast._formats import FloatFormat
from numcast._kinds import (
    NUMPY,
    Array,
    NumpyArray,
    Result,
    Shape,
    Torch,
    dense,
    kind_of,
    read,
    read_dense,
)
from numcast._options import (
    GgmlEncoder,
    Overflow,
    Packing,
    Quotient,
    Rounding,
    ScaleOrder,
    ScaleRule,
    ZeroPoint,
    seed_for,
)
from numcast._parts import Layout
from numcast._tracing import constant, fixed
from numcast._types import DType, numpy_dtype, type_name


@dataclasses.dataclass(frozen=True)
class Scheme:
    """A named scheme with changes. Wherever a call takes one, it also takes a name alone.

    A field that is None or False keeps what the name says.

    name: One of SCHEMES, or ELEMENT-TILE such as "int3-g64" or "fp4-g16".
    element: A FloatFormat of 2 to 8 bits with a sign and a zero, or the ELEMENT of a name. Those
        that no type has are stored in 4 or 8 bits.
    tile: The values that share a scale: a number of them in a row, or (rows, columns), where None
        is all of them.
    codebook: The 16 ascending values that elements of 4 bits stand for, as in "nf4".
    scale_type: A float type that has a NaN. With "f8e8m0fnu" the scales are powers of two.
    zero_point: With "element" a value is (element - zero point) * scale, with "offset" it is
        element * scale + zero point, and with "none" it is element * scale.
    zero_point_type: The default is the elements' type, or for offsets that of the scales.
    quotient: What is rounded to an element: the "exact" value / scale, that quotient in f32 as in
        "onnx", or the f32 product with the scale's "reciprocal".
    element_range: The least and the greatest element, if not those of the type.
    packing: The order of narrow elements in a byte: "low-first", "high-first" or "one-per-byte".
    offset_binary: A signed integer of n bits is stored plus 2^(n - 1).
    pads_zero_point_rows: Each row of packed zero points starts on a byte.
    transposed: The scheme applies to the transpose of the matrix.
    scale_order: "row-major", or an order in which GPUs read scales: "128x4", "column-major",
        "padded-columns" or "packed-columns". The scales are then a flat array.
    as_one_matrix: Tiles run through the matrices of a stack, and do not start anew with each.

    >>> scheme = numcast.Scheme("int4-g128", scale_type="f16", offset_binary=True)
    >>> numcast.quantize(np.ones((2, 128)), scheme).scales.dtype
    dtype('float16')
    """

    name: str
    _: dataclasses.KW_ONLY
    element: FloatFormat | str | None = None
    tile: int | tuple[int | None, int | None] | None = None
    codebook: Array = None
    scale_type: DType = None
    zero_point: ZeroPoint | None = None
    zero_point_type: DType = None
    quotient: Quotient | None = None
    element_range: tuple[int, int] | None = None
    packing: Packing | None = None
    offset_binary: bool = False
    pads_zero_point_rows: bool = False
    transposed: bool = False
    scale_order: ScaleOrder | None = None
    as_one_matrix: bool = False

    if TYPE_CHECKING:
        _text: str = dataclasses.field(init=False)  # How an operator of PyTorch gets the scheme.

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise TypeError(f"a scheme is a name such as 'nvfp4', or a Scheme, not {self.name!r}")
        if self.element is not None and not isinstance(self.element, (FloatFormat, str)):
            raise TypeError(f"element is a FloatFormat or a name, not {self.element!r}")
        if self.element is not None and self.codebook is not None:
            raise ValueError("a codebook has elements of its own, so it does not go with element")
        for field, respell in _SPELLINGS.items():
            if (given := getattr(self, field)) is not None:
                object.__setattr__(self, field, respell(fixed(given)))
        values = [getattr(self, name) for name in _FIELDS]
        texts = [value._text if isinstance(value, FloatFormat) else value for value in values]
        object.__setattr__(self, "_text", _as_text(*texts))

    def __repr__(self) -> str:
        changes = [(name, getattr(self, name)) for name in _FIELDS[1:]]
        shown = [f"{name}={value!r}" for name, value in changes if value not in (None, False)]
        return f"Scheme({', '.join([repr(self.name), *shown])})"

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _FIELDS}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        # An earlier release's pickle lacks the fields that came later, which get their defaults.
        Scheme.__init__(self, **fields)


@constant
def _as_text(*values: Any) -> str:
    return json.dumps(values, default=lambda value: getattr(value, "item", value.__repr__)())


@constant
def _spelled_name(name: str) -> str:
    return _core.parse_target(name)


@constant
def _spelled_type(dtype: DType) -> str:
    return type_name(dtype)


@constant
def _spelled_tile(tile: Any) -> tuple[int | None, ...]:
    sides = tuple(tile) if isinstance(tile, Sequence) else (1, tile)
    if len(sides) != 2 or not all(side is None or hasattr(side, "__index__") for side in sides):
        raise TypeError(f"tile is a number of values or (rows, columns), not {tile!r}")
    return tuple(None if side is None else operator.index(side) for side in sides)


@constant
def _spelled_codebook(codebook: Array) -> tuple[float, ...]:
    entries = read_dense(codebook)
    if entries.ndim != 1 or entries.dtype.kind == "c":
        raise TypeError("a codebook is one row of real numbers")
    return tuple(cast(entries, "f32").tolist())


_FIELDS = tuple(field.name for field in dataclasses.fields(Scheme))
_SPELLINGS: dict[str, Callable[[Any], Any]] = {
    "name": _spelled_name,
    "tile": _spelled_tile,
    "codebook": _spelled_codebook,
    "scale_type": _spelled_type,
    "zero_point_type": _spelled_type,
    "element_range": tuple,
}


def _own(row: Scheme) -> _core.Scheme:
    return _core.Scheme(row, None if row.codebook is None else np.array(row.codebook, np.float32))


@functools.lru_cache(maxsize=256)
def _prepared(scheme: str | Scheme, adds_zero_points: bool) -> tuple[str | Scheme, _core.Scheme]:
    """The scheme in its shortest spelling, and the library's own."""
    row = scheme if isinstance(scheme, Scheme) else Scheme(scheme)
    if adds_zero_points and row.zero_point is None and _own(row).parts < 3:
        row = dataclasses.replace(row, zero_point="element")
    return row.name if row == Scheme(row.name) else row, _own(row)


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


def _as_f32(given: Array, role: str = "the tensor scale") -> float | None:
    if given is None:
        return None
    number = _numbers.comparable(given if _numbers.is_number(given) else read_dense(given).item())
    stored = float(_numbers.rounded(number, numpy_dtype("f32")))
    if stored == 0 and number != 0:
        raise ValueError(f"{role} is an f32, and {_numbers.shown(number)} is too small")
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
        object.__setattr__(self, "tensor_scale", _as_f32(self.tensor_scale))
        layout = _layout(self.scheme, shape, operator.index(self.axis))
        object.__setattr__(self, "axis", layout.axis)
        _core.check_parts(self._parts())
        layout.check((self.elements, self.scales, self.zero_points))

    def _parts(self) -> list[Any]:
        arrays = map(_bytes_or_values, (self.elements, self.scales, self.zero_points))
        layout = _layout(self.scheme, self.shape, self.axis)
        return [layout.scheme, layout.shape, layout.axis, *arrays, self.tensor_scale]

    def _sources(self) -> list[Array]:
        """The tensors that may need the gradient of the dequantized values."""
        sources = [self.elements, self.scales, self.zero_points]
        if (values := vars(self).get("_values")) is not None:
            # The reference is weak, so that quantizing a model can free it.
            x = values()
            stand_in = self.elements.new_empty(0).float().requires_grad_()
            sources.append(stand_in if x is None else x)
        return sources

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
        rounding: Rounding | None = None,
        overflow: Overflow | None = None,
        seed: int | None = None,
        out: Array = None,
        threads: int | None = None,
    ) -> Array:
        """Casts the exact value that each element stands for. The default type is f32.

        The result is the same kind of array as the elements, and the keywords are those of `cast`.

        >>> numcast.quantize([127.0, -50.5], "int8-row").dequantize("f16")
        array([127., -50.], dtype=float16)
        """
        default = "f32" if out is None else None
        own = default if dtype is None else dtype
        result = Result(self.elements, self.shape, own, out, sources=self._sources())
        seed = seed_for(rounding, seed, self.elements)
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
    return real_weights(weights)


def real_weights(weights: NumpyArray) -> NumpyArray:
    if weights.dtype.kind == "c":
        raise TypeError("importance has real weights, not complex ones")
    aligned: NumpyArray = cast(weights, out=np.empty(weights.shape, np.float32))
    return aligned


def quantize(
    x: Array,
    scheme: str | Scheme,
    *,
    axis: int = -1,
    scale_rule: ScaleRule | None = None,
    rounding: Rounding | None = None,
    seed: int | None = None,
    scales: Array = None,
    zero_points: Array = None,
    tensor_scale: float | None = None,
    min_scale: float | None = None,
    max_scale: float | None = None,
    ggml_encoder: GgmlEncoder | None = None,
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
    min_scale, max_scale: A floor and a ceiling for each computed scale, before any tensor scale.
        They are rounded to f32, and then inward to the scales' type. They do not go with ggml's
        types, zero points, the search or importance.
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
    bounds = _as_f32(min_scale, "min_scale"), _as_f32(max_scale, "max_scale")
    if bounds != (None, None) and scales is not None:
        raise ValueError("min_scale and max_scale bound computed scales, not given ones")
    values = read_dense(x, threads)
    scheme = _prepared(scheme, zero_points is not None)[0]
    layout = _layout(scheme, values.shape, operator.index(axis))
    like = x if kind_of(x) is not NUMPY else None
    results = layout.allocate(like, 3 if scales is None else 1)
    given = [] if scales is None else [scales, zero_points]
    arrays = [part and part.storage for part in results] + [*map(_bytes_or_values, given)]
    parts = [layout.scheme, layout.shape, layout.axis, *arrays, _as_f32(tensor_scale)]
    weights = None if importance is None else _weights(importance, layout)
    seed = seed_for(rounding, seed, x)
    tensor_scale = _core.quantize_into(
        values,
        parts,
        bool(given),
        scale_rule,
        rounding,
        seed,
        ggml_encoder,
        weights,
        bounds,
        threads,
    )
    elements, scales, zero_points = [part and part.finish() for part in results] + given
    q = Quantized(scheme, values.shape, elements, scales, zero_points, tensor_scale, axis)
    if isinstance(kind := kind_of(x), Torch) and kind.needing_gradient([x]):
        object.__setattr__(q, "_values", weakref.ref(x))
    return q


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
    rounding: Rounding | None = None,
    overflow: Overflow | None = None,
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
    if isinstance(other, Quantized) and isinstance(row := other.scheme, Scheme) and row.transposed:
        values = dense(values.reshape(_layout(row, other.shape, -1).shape).T, threads)
        upright = dataclasses.replace(row, transposed=False)
        other = dataclasses.replace(other, scheme=upright, shape=values.shape)
    parts = other._parts() if isinstance(other, Quantized) else other
    return Loss(**_core.measure_loss(values, parts, decodes, rounding, overflow, threads))
