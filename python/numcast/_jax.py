"""cast and round_trip under JAX's transformations, as calls back to the host.

This module is imported only for a tracer, whose owner has imported JAX.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from numcast._casts import cast_values
from numcast._kinds import Array, kind_of
from numcast._round_trip import Settings, Target, simulate
from numcast._types import DType, numpy_dtype


def _result_itself(x: Array, result: Array, clipped: Array) -> Array:
    return result


def _pass_tangent(primals: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Array, Array]:
    _, result, clipped = primals
    tangent = tangents[0] if jnp.iscomplexobj(result) else jnp.real(tangents[0])
    tangent = tangent if clipped is None else jnp.where(clipped, 0, tangent)
    return _with_gradient_of(*primals), tangent.astype(result.dtype)


_with_gradient_of = jax.custom_jvp(_result_itself)
_with_gradient_of.defjvp(_pass_tangent)


def _on_host(
    run: Callable[[Array, Array, Any], tuple[Array, Array]],
    x: Array,
    dtype: DType,
    importance: Array,
    seed: Array,
    finds_clipped: bool = False,
) -> Array:
    """run(x, importance, seed) gives the result and, if asked, where it clips."""
    x = jnp.asarray(x)
    # An error in a callback would come late, and wrapped in one of JAX's.
    kind_of(x).allocate((), dtype)
    run(np.zeros((0,) * x.ndim, x.dtype), None, 0)

    def callback(x: Array, importance: Array, traced_seed: Array) -> tuple[Array, Array]:
        own_seed = seed_number if traced_seed is None else np.asarray(traced_seed).item()
        return run(np.asarray(x), importance, own_seed)

    is_traced = isinstance(seed, jax.core.Tracer)
    seed_number = None if is_traced else seed
    operands = (
        x,
        None if importance is None else jnp.asarray(importance),
        seed if is_traced else None,
    )
    clipped_shape = jax.ShapeDtypeStruct(x.shape, bool) if finds_clipped else None
    result, clipped = jax.pure_callback(
        callback,
        (jax.ShapeDtypeStruct(x.shape, dtype), clipped_shape),
        *jax.lax.stop_gradient(operands),
        vmap_method="sequential",
    )
    if jnp.issubdtype(x.dtype, jnp.inexact) and jnp.issubdtype(dtype, jnp.inexact):
        return _with_gradient_of(x, result, clipped)
    return result


def cast(x: Array, dtype: DType, rounding: Any, overflow: Any, seed: Array, threads: Any) -> Array:
    def run(values: Array, _: None, own_seed: int | None) -> tuple[Array, None]:
        return cast_values(values, dtype, rounding, overflow, own_seed, None, threads), None

    return _on_host(run, x, numpy_dtype(dtype), None, seed)


def round_trip(x: Array, to: Target, how: Settings, importance: Array, seed: Array) -> Array:
    def run(values: Array, weights: Array, own_seed: int | None) -> tuple[Array, Array]:
        return simulate(values, to, how, weights, own_seed)

    return _on_host(run, x, jnp.result_type(x), importance, seed, how.finds_clipped)
