"""Finds the calls that must go through a framework's operators, to be traced or differentiated."""

import operator
import sys
from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])


def constant(function: _Function) -> _Function:
    """torch.compiler.assume_constant_result, without importing PyTorch.

    The compiler runs such a function while it traces. Its arguments are numbers and text.
    """
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


def fixed(value: Any) -> Any:
    """The compiler makes a symbol of an int that has changed. This has it compile for each int."""
    if type(value) in (tuple, list):
        return tuple(fixed(item) for item in value)
    return operator.index(value) if type(value) is int else value


def operators_for(x: object, seed: object = None) -> Any:
    """The module _torch or _jax if the call needs it, and else None.

    PyTorch's compiler carries out an import that it meets, so the operators are registered in time.
    """
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(x, torch.Tensor):
        if not torch.compiler.is_compiling() and not (x.requires_grad and torch.is_grad_enabled()):
            return None
        import numcast._torch as torch_operators

        return torch_operators
    jax = sys.modules.get("jax")
    if jax is not None and (isinstance(x, jax.core.Tracer) or isinstance(seed, jax.core.Tracer)):
        import numcast._jax as jax_operators

        return jax_operators
    return None
