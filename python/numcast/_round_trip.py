"""The round trip through a type, a float format or a scheme."""

import dataclasses
import functools
import json
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypedDict, overload

import numpy as np

from numcast import _core, _masks
from numcast._formats import FloatFormat
from numcast._kinds import Array, NumpyArray, Result, dense, dtype_of, read, shape_of
from numcast._options import Gradient, Overflow, Rounding, Saturation, ScaleRule, Tensor, seed_for
from numcast._quantization import Quantized, Scheme, _prepared, quantize
from numcast._tracing import operators_for
from numcast._types import DType, target_name, type_info, type_name

if TYPE_CHECKING:
    from typing_extensions import Unpack

Target: TypeAlias = DType | FloatFormat | Scheme


class Settings(NamedTuple):
    """The keywords of round_trip that are no arrays."""

    axis: int
    rounding: Any
    overflow: Any
    scale_rule: Any
    like_convert: str | None
    finds_clipped: bool
    threads: int | None


@functools.lru_cache(maxsize=256)
def target_of_text(text: str) -> Target:
    """From a name, or from the `_text` of a format or a scheme."""
    if text.startswith("{"):
        return FloatFormat(**json.loads(text))
    if not text.startswith("["):
        return text
    names = [field.name for field in dataclasses.fields(Scheme)]
    fields: dict[str, Any] = dict(zip(names, json.loads(text), strict=True))
    fields["element"] = fields["element"] and target_of_text(fields["element"])
    return Scheme(**fields)


@functools.lru_cache(maxsize=256)
def _named(name: str) -> str | FloatFormat:
    return FloatFormat.of(name) if _core.is_p3109_name(name) else target_name(name)


def _with_zeros(values: NumpyArray, mask: NumpyArray, scheme: str | Scheme) -> NumpyArray:
    """Zeros in place of masked values. They move no scale where a tile's range always has zero."""
    prepared = _prepared(scheme, False)[1]
    if prepared.has_offset or prepared.parts == 1:
        raise ValueError(f"{scheme} cannot leave out masked values; pass x.filled(0), or the like")
    # f8e8m0fnu has no zero, and its code 0 is its least value.
    return np.where(mask, np.zeros((), values.dtype), values)


def _as_converted(scheme: str | Scheme, layout: str, dtype: DType) -> tuple[str | Scheme, Any]:
    """The scheme with convert's scale type, and convert's scale rule."""
    scheme, prepared = _prepared(scheme, False)
    if (found := prepared.as_converted(layout, type_name(dtype))) is None:
        return scheme, None
    row = scheme if isinstance(scheme, Scheme) else Scheme(scheme)
    return dataclasses.replace(row, scale_type=found[1]), found[0]


def _beyond(values: NumpyArray, low: Array, high: Array, below: Array, above: Array) -> NumpyArray:
    wide = _core.cast_to_new(values, np.dtype(np.float64), None, None, 0, None)
    return np.asarray((low - wide > below) | (wide - high > above))


def _clipped_by_type(values: NumpyArray, to: str | FloatFormat) -> NumpyArray:
    info = type_info(to)
    half_step = 0.5
    if info.kind not in ("integer", "bool"):
        binade = 2.0 ** (np.frexp(max(info.max, info.min_normal))[1].item() - 1)
        half_step = binade / 2 ** (info.mantissa_bits + 1)
    below = half_step if info.has_sign or info.kind != "float" else 0
    return _beyond(values, float(info.lowest), float(info.max), below, half_step)


def _clipped_by_scheme(values: NumpyArray, q: Quantized, scale_rule: Any) -> NumpyArray:
    """The limits of each tile are what the largest values become under its scale."""
    prepared = _prepared(q.scheme, False)[1]
    if prepared.parts == 1:
        raise ValueError(f"{q.scheme} keeps its scales to itself, so it has no clipped gradient")
    given: dict[str, Any] = {"scales": q.scales, "zero_points": q.zero_points}
    given |= {"tensor_scale": q.tensor_scale, "axis": q.axis, "scale_rule": scale_rule}
    wide = np.float64 if values.itemsize == 8 else np.float32
    top = np.full(values.shape, np.finfo(wide).max, wide)
    low, high = (quantize(end, q.scheme, **given).dequantize("f64") for end in (-top, top))
    half_step = (high - low) * (prepared.top_step(scale_rule) / 2)
    return _beyond(values, low, high, half_step, half_step)


def _through_scheme(
    values: NumpyArray,
    to: str | Scheme,
    out: NumpyArray,
    how: Settings,
    importance: Array,
    seed: int,
) -> NumpyArray | None:
    if how.overflow is not None:
        raise ValueError("overflow is for plain types; a scheme always saturates")
    scale_rule = how.scale_rule
    if importance is not None:
        scale_rule = scale_rule or (None if _prepared(to, False)[1].parts == 1 else "search")
    if how.like_convert is not None:
        to, best_rule = _as_converted(to, how.like_convert, values.dtype)
        scale_rule = scale_rule or best_rule
    options: dict[str, Any] = {"rounding": how.rounding, "seed": seed, "threads": how.threads}
    q = quantize(values, to, axis=how.axis, scale_rule=scale_rule, importance=importance, **options)
    clipped = _clipped_by_scheme(values, q, scale_rule) if how.finds_clipped else None
    _core.dequantize_into(q._parts(), out, "nearest-even", None, 0, how.threads)
    return clipped


def simulate(
    x: Array, to: Target, how: Settings, importance: Array, seed: int | None, out: Array = None
) -> tuple[Array, NumpyArray | None]:
    """The round trip of an array that has values, and with `finds_clipped` where it clips."""
    x, mask = _masks.take_off(x)
    stored = read(x)
    own = dtype_of(stored) if out is None else None
    result = Result(x, shape_of(stored), own, out, mask=mask, sources=(x,))
    values, seed = dense(stored, how.threads), seed_for(how.rounding, seed, x)
    if not isinstance(to, (FloatFormat, Scheme)):
        to = _named(to) if isinstance(to, str) else type_name(to)
    if not isinstance(to, FloatFormat) and to not in _core.TYPES:
        if mask is not None and mask.any():
            values = _with_zeros(values, mask, to)
        clipped = _through_scheme(values, to, result.dense(), how, importance, seed)
        return result.finish(), clipped
    extras = {"scale_rule": how.scale_rule, "importance": importance}
    for keyword, given in (extras | {"like_convert": how.like_convert}).items():
        if given is not None:
            raise ValueError(f"{keyword} is for schemes, and {type_info(to).name} has no scales")
    clipped = _clipped_by_type(values, to) if how.finds_clipped else None
    target = result.dense()
    is_in_place = values.ctypes.data == target.ctypes.data and values.itemsize == target.itemsize
    if out is not None and not is_in_place and np.may_share_memory(values, target):
        values = values.copy()
    _core.round_trip_into(values, to, target, how.rounding, how.overflow, seed, how.threads)
    return result.finish(), clipped


class _Keywords(TypedDict, total=False):
    axis: int
    rounding: Rounding | None
    overflow: Overflow | Saturation | None
    scale_rule: ScaleRule | None
    importance: Array
    like_convert: bool | str
    gradient: Gradient
    seed: int | None
    threads: int | None


@overload
def round_trip(x: Array, to: Target, *, out: Tensor, **keywords: "Unpack[_Keywords]") -> Tensor: ...
@overload
def round_trip(
    x: NumpyArray, to: Target, *, out: None = None, **keywords: "Unpack[_Keywords]"
) -> NumpyArray: ...
@overload
def round_trip(
    x: Tensor, to: Target, *, out: None = None, **keywords: "Unpack[_Keywords]"
) -> Tensor: ...
@overload
def round_trip(
    x: Array, to: Target, *, out: Array = None, **keywords: "Unpack[_Keywords]"
) -> Array: ...
def round_trip(
    x: Array,
    to: Target,
    *,
    axis: int = -1,
    rounding: Rounding | None = None,
    overflow: Overflow | Saturation | None = None,
    scale_rule: ScaleRule | None = None,
    importance: Array = None,
    like_convert: bool | str = False,
    gradient: Gradient = "straight-through",
    seed: int | None = None,
    out: Array = None,
    threads: int | None = None,
) -> Array:
    """What is left of the values in a type, format or scheme, in the kind and type of `x`.

    The keywords of `cast` and `quantize` apply on the way there. The way back rounds to
    nearest-even. Masked values stay masked, and have no effect on the scales.

    to: A type, a FloatFormat, a name of P3109 such as "binary8p4se", or a scheme.
    overflow: As in `cast`, or one of P3109's "sat-none", "sat-propagate" and "sat-finite".
    like_convert: True takes the scale rule and the scale type that `convert` uses for a model's
        folder whose weights have the type of `x`. A name takes those of that layout, such as
        "numcast" for a single file.
    gradient: In PyTorch and JAX, the result's gradient goes to `x` unchanged. With "clipped" it is
        zero for a value that lies over half a step beyond the range of the format, or of its tile.

    >>> numcast.round_trip(np.array([0.3, 2.4, 7.0]), "f4e2m1fn")
    array([0.5, 2. , 6. ])
    """
    if gradient not in ("straight-through", "clipped"):
        raise ValueError(f"unknown gradient {gradient!r}; use straight-through or clipped")
    layout = "compressed-tensors" if like_convert is True else like_convert or None
    operators = operators_for(x, seed) if out is None else None
    finds_clipped = gradient == "clipped" and operators is not None
    how = Settings(axis, rounding, overflow, scale_rule, layout, finds_clipped, threads)
    if operators is not None:
        return operators.round_trip(x, to, how, importance, seed)
    return simulate(x, to, how, importance, seed, out)[0]
