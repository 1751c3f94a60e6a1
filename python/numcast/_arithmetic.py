"""Arithmetic in f16, bf16, f32 and f64: the exact result, rounded once in any mode but stochastic.

Operands have one type and broadcast as in NumPy. A Python number keeps its own value.
"""

from numcast._elementwise import compute
from numcast._kinds import Array
from numcast._options import Rounding, keeps_kind


@keeps_kind
def add(
    a: Array,
    b: Array,
    *,
    rounding: Rounding | None = None,
    out: Array = None,
    threads: int | None = None,
) -> Array:
    """a + b, rounded once.

    >>> numcast.add(np.float16([2048]), 1, rounding="up").tolist()
    [2050.0]
    """
    return compute("add", (a, b), out, threads, rounding)


@keeps_kind
def subtract(
    a: Array,
    b: Array,
    *,
    rounding: Rounding | None = None,
    out: Array = None,
    threads: int | None = None,
) -> Array:
    """a - b, rounded once.

    >>> numcast.subtract(np.float16([4096]), 1, rounding="down").tolist()
    [4094.0]
    """
    return compute("subtract", (a, b), out, threads, rounding)


@keeps_kind
def multiply(
    a: Array,
    b: Array,
    *,
    rounding: Rounding | None = None,
    out: Array = None,
    threads: int | None = None,
) -> Array:
    """a * b, rounded once.

    >>> numcast.multiply(np.float16([683]), 3, rounding="up").tolist()
    [2050.0]
    """
    return compute("multiply", (a, b), out, threads, rounding)


@keeps_kind
def divide(
    a: Array,
    b: Array,
    *,
    rounding: Rounding | None = None,
    out: Array = None,
    threads: int | None = None,
) -> Array:
    """a / b, rounded once.

    >>> numcast.divide(np.float16([1]), 3, rounding="up").tolist()
    [0.33349609375]
    """
    return compute("divide", (a, b), out, threads, rounding)


@keeps_kind
def fma(
    a: Array,
    b: Array,
    c: Array,
    *,
    rounding: Rounding | None = None,
    out: Array = None,
    threads: int | None = None,
) -> Array:
    """a * b + c, rounded once.

    >>> numcast.fma(np.float16([683]), 3, -2048).tolist()
    [1.0]
    """
    return compute("fma", (a, b, c), out, threads, rounding)


@keeps_kind
def sqrt(
    x: Array, *, rounding: Rounding | None = None, out: Array = None, threads: int | None = None
) -> Array:
    """The square root, rounded once.

    >>> numcast.sqrt(np.float16([2]), rounding="up").tolist()
    [1.4150390625]
    """
    return compute("sqrt", (x,), out, threads, rounding)


@keeps_kind
def reciprocal(
    x: Array, *, rounding: Rounding | None = None, out: Array = None, threads: int | None = None
) -> Array:
    """1 / x, rounded once.

    >>> numcast.reciprocal(np.float16([3]), rounding="down").tolist()
    [0.333251953125]
    """
    return compute("reciprocal", (x,), out, threads, rounding)
