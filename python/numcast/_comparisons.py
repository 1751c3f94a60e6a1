"""Comparisons and classes of real values. Operands have one type, and broadcast as in NumPy.

A Python number is compared by its own value.
"""

from numcast._elementwise import apply, compare, select
from numcast._kinds import Array
from numcast._options import keeps_kind


@keeps_kind
def equal(a: Array, b: Array, *, out: Array = None, threads: int | None = None) -> Array:
    """a == b.

    >>> numcast.equal([1.0, np.nan], [1.0, np.nan]).tolist()
    [True, False]
    """
    return compare("equal", a, b, out, threads)


@keeps_kind
def not_equal(a: Array, b: Array, *, out: Array = None, threads: int | None = None) -> Array:
    """a != b.

    >>> numcast.not_equal([1.0, np.nan], [1.0, np.nan]).tolist()
    [False, True]
    """
    return compare("not_equal", a, b, out, threads)


@keeps_kind
def greater(a: Array, b: Array, *, out: Array = None, threads: int | None = None) -> Array:
    """a > b.

    >>> numcast.greater([1, 2], 1).tolist()
    [False, True]
    """
    return compare("greater", a, b, out, threads)


@keeps_kind
def greater_equal(a: Array, b: Array, *, out: Array = None, threads: int | None = None) -> Array:
    """a >= b.

    >>> numcast.greater_equal([0, 1], 1).tolist()
    [False, True]
    """
    return compare("greater_equal", a, b, out, threads)


@keeps_kind
def less(a: Array, b: Array, *, out: Array = None, threads: int | None = None) -> Array:
    """a < b.

    >>> numcast.less([0, 1], 1).tolist()
    [True, False]
    """
    return compare("less", a, b, out, threads)


@keeps_kind
def less_equal(a: Array, b: Array, *, out: Array = None, threads: int | None = None) -> Array:
    """a <= b.

    >>> numcast.less_equal([1, 2], 1).tolist()
    [True, False]
    """
    return compare("less_equal", a, b, out, threads)


@keeps_kind
def isfinite(x: Array, *, out: Array = None, threads: int | None = None) -> Array:
    """Whether a float is neither infinite nor NaN.

    >>> numcast.isfinite([1.0, np.inf]).tolist()
    [True, False]
    """
    return apply("isfinite", (x,), out, threads, dtype="pred")


@keeps_kind
def isinf(x: Array, *, out: Array = None, threads: int | None = None) -> Array:
    """Whether a float is infinite.

    >>> numcast.isinf([np.nan, np.inf]).tolist()
    [False, True]
    """
    return apply("isinf", (x,), out, threads, dtype="pred")


@keeps_kind
def isnan(x: Array, *, out: Array = None, threads: int | None = None) -> Array:
    """Whether a float is NaN.

    >>> numcast.isnan([np.nan, np.inf]).tolist()
    [True, False]
    """
    return apply("isnan", (x,), out, threads, dtype="pred")


@keeps_kind
def signbit(x: Array, *, out: Array = None, threads: int | None = None) -> Array:
    """Whether a float's sign is set.

    >>> numcast.signbit([0.0, -0.0]).tolist()
    [False, True]
    """
    return apply("signbit", (x,), out, threads, dtype="pred")


def where(
    condition: Array,
    if_true: Array,
    if_false: Array,
    *,
    out: Array = None,
    threads: int | None = None,
) -> Array:
    """Chooses each value, and keeps its bits.

    A Python number is rounded to the type of the other values, and must lie within its range.

    >>> numcast.where([True, False], [1, 2], [3, 4]).tolist()
    [1, 4]
    """
    return select(condition, if_true, if_false, out, threads)
