"""cast and round_trip as PyTorch's operators, which its autograd and its compiler understand.

This module is imported only for a tensor, whose owner has imported PyTorch. The operators take
their seed as a tensor, so they are pure functions, and PyTorch's generator draws the noise.
"""

from typing import Any

import torch

from numcast import _core
from numcast._casts import cast_values
from numcast._formats import FloatFormat
from numcast._kinds import Array, Torch, kind_of, lacks, read_dense
from numcast._options import draw_seed
from numcast._quantization import Scheme, real_weights
from numcast._round_trip import Settings, Target, simulate, target_of_text
from numcast._tracing import constant
from numcast._types import DType, numpy_dtype, type_name


def _number(seed: Array) -> int:
    return 0 if seed is None else int(seed) % 2**64


def _cast(x: Array, dtype: Any, rounding: Any, overflow: Any, seed: Array, threads: Any) -> Array:
    return cast_values(x.detach(), dtype, rounding, overflow, _number(seed), None, threads)


def _round_trip(x: Array, to: str, importance: Array, seed: Array, *settings: Any) -> Array:
    how = Settings(*settings)
    result, clipped = simulate(x.detach(), target_of_text(to), how, importance, _number(seed))
    return result, x.new_empty(0, dtype=torch.bool) if clipped is None else torch.tensor(clipped)


def _fake_cast(x: Array, dtype: Any, *_: Any) -> Array:
    return torch.empty_like(x, dtype=dtype)


def _fake_round_trip(x: Array, to: str, importance: Array, seed: Array, *settings: Any) -> Array:
    clipped_shape = x.shape if Settings(*settings).finds_clipped else 0
    return x.new_empty(x.shape), x.new_empty(clipped_shape, dtype=torch.bool)


def _save_type(ctx: Any, inputs: tuple[Any, ...], output: Array) -> None:
    ctx.dtype = inputs[0].dtype


def _cast_back(ctx: Any, gradient: Array) -> tuple[Array, ...]:
    if gradient.is_complex() and not ctx.dtype.is_complex:
        gradient = gradient.real
    return (gradient.to(ctx.dtype), *[None] * 5)


def _save_clipped(ctx: Any, inputs: tuple[Any, ...], output: Array) -> None:
    ctx.save_for_backward(output[1] if Settings(*inputs[4:]).finds_clipped else None)


def _pass_back(ctx: Any, gradient: Array, _: Array) -> tuple[Array, ...]:
    (clipped,) = ctx.saved_tensors
    return (gradient if clipped is None else gradient.masked_fill(clipped, 0), *[None] * 10)


_cast_operator = torch.library.custom_op(
    "numcast::cast",
    _cast,
    mutates_args=(),
    schema="(Tensor x, ScalarType dtype, str? rounding, str? overflow, Tensor? seed, int? threads)"
    " -> Tensor",
)
_cast_operator.register_fake(_fake_cast)
_cast_operator.register_autograd(_cast_back, setup_context=_save_type)

_round_trip_operator = torch.library.custom_op(
    "numcast::round_trip",
    _round_trip,
    mutates_args=(),
    schema="(Tensor x, str to, Tensor? importance, Tensor? seed, int axis, str? rounding,"
    " str? overflow, str? scale_rule, str? like_convert, bool finds_clipped, int? threads)"
    " -> (Tensor, Tensor)",
)
_round_trip_operator.register_fake(_fake_round_trip)
_round_trip_operator.register_autograd(_pass_back, setup_context=_save_clipped)


@constant
def _is_stochastic(rounding: str | None) -> bool:
    return _core.parse_rounding(rounding) == "stochastic"


def _seed_tensor(rounding: str | None, seed: Array) -> Array:
    if not _is_stochastic(rounding):
        return None
    if seed is None:
        return draw_seed(torch)
    if isinstance(seed, torch.Tensor):
        return seed
    if not 0 <= seed < 2**64:
        raise ValueError(f"seed takes a whole number from 0 to 2^64 - 1, not {seed!r}")
    return torch.tensor(seed - 2**64 if seed >= 2**63 else seed, dtype=torch.int64, device="cpu")


@constant
def _name_of(dtype: DType) -> str:
    return type_name(dtype)


@constant
def _torch_dtype(dtype: DType) -> Any:
    """None for a type whose tensors have another shape than their values."""
    kind = kind_of(torch.empty(0, device="meta"))
    assert isinstance(kind, Torch)
    own = kind.dtypes.get(numpy_dtype(dtype))
    if own is None:
        raise lacks("PyTorch", numpy_dtype(dtype))
    return None if own in kind.narrow and kind.narrow[own].is_packed else own


def _refuse_transforms() -> None:
    """PyTorch's own error would ask the caller to change the operator."""
    if torch._C._are_functorch_transforms_active():
        raise TypeError("the tensor has no memory of its own; call numcast outside torch.func")


def cast(x: Array, dtype: DType, rounding: Any, overflow: Any, seed: Array, threads: Any) -> Array:
    _refuse_transforms()
    own = _torch_dtype(dtype)
    if own is None or _torch_dtype(x.dtype) is None:
        return cast_values(x, dtype, rounding, overflow, seed, None, threads)
    return _cast_operator(x, own, rounding, overflow, _seed_tensor(rounding, seed), threads)


def round_trip(x: Array, to: Target, how: Settings, importance: Array, seed: Array) -> Array:
    _refuse_transforms()
    if isinstance(to, (FloatFormat, Scheme)):
        to = to._text
    elif not isinstance(to, str):
        to = _name_of(to)
    if isinstance(importance, torch.Tensor):
        importance = importance.detach()
    elif importance is not None and torch.compiler.is_compiling():
        importance = torch.tensor(importance, device="cpu")
    elif importance is not None:
        importance = torch.from_numpy(real_weights(read_dense(importance)))
    return _round_trip_operator(x, to, importance, _seed_tensor(how.rounding, seed), *how)[0]
