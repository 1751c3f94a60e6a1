"""The names that options take, the types of results, and the seed of a call."""

import operator
import os
import sys
from collections.abc import Callable
from typing import Any, Concatenate, Literal, ParamSpec, Protocol, TypeAlias, TypeVar, overload

import numpy.typing as npt

from numcast import _core

# The calls also take other spellings, such as "RNE", which a type checker does not know.
Rounding: TypeAlias = Literal[
    "default", "nearest-even", "nearest-away", "toward-zero", "up", "down", "to-odd", "stochastic"
]
Overflow: TypeAlias = Literal["default", "saturate", "wrap", "saturate-unsigned-nan"]
Saturation: TypeAlias = Literal["sat-none", "sat-propagate", "sat-finite"]
NanCodes: TypeAlias = Literal["ieee", "all-ones", "negative-zero", "none"]
ScaleRule: TypeAlias = Literal[
    "floor", "even", "ceil", "rceil", "search", "nearest", "finite-even", "finite-rceil"
]
ZeroPoint: TypeAlias = Literal["none", "element", "offset"]
Quotient: TypeAlias = Literal["exact", "onnx", "reciprocal"]
Packing: TypeAlias = Literal["default", "one-per-byte", "low-first", "high-first"]
ScaleOrder: TypeAlias = Literal[
    "row-major", "128x4", "column-major", "padded-columns", "packed-columns"
]
GgmlEncoder: TypeAlias = Literal["file", "x86"]
Gradient: TypeAlias = Literal["straight-through", "clipped"]


class _FrameworkArray(Protocol):
    def __dlpack__(self) -> Any: ...


# A tensor of PyTorch or an array of JAX.
Tensor = TypeVar("Tensor", bound=_FrameworkArray)
_Rest = ParamSpec("_Rest")


class KeepsKind(Protocol[_Rest]):
    """A function whose result is the same kind of array as its first argument."""

    @overload
    def __call__(  # type: ignore[overload-overlap, unused-ignore]
        self, x: npt.NDArray[Any], /, *args: _Rest.args, **kwargs: _Rest.kwargs
    ) -> npt.NDArray[Any]: ...
    @overload
    def __call__(self, x: Tensor, /, *args: _Rest.args, **kwargs: _Rest.kwargs) -> Tensor: ...
    @overload
    def __call__(self, x: Any = ..., *args: _Rest.args, **kwargs: _Rest.kwargs) -> Any: ...


def keeps_kind(function: Callable[Concatenate[Any, _Rest], Any]) -> KeepsKind[_Rest]:
    """Changes only what a type checker sees."""
    return function  # type: ignore[return-value]


def seed_for(rounding: str | None, seed: int | None, like: object = None) -> int:
    """The given seed, or a new one. PyTorch's generator draws that of a call on a tensor."""
    if seed is not None:
        return seed
    if rounding is None or _core.parse_rounding(rounding) != "stochastic":
        return 0
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(like, torch.Tensor):
        return operator.index(draw_seed(torch))
    return int.from_bytes(os.urandom(8), "little")


def draw_seed(torch: Any) -> Any:
    return torch.randint(2**62, (), dtype=torch.int64, device="cpu")
