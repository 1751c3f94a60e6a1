"""Bit operations on integers of 1 to 64 bits. Operands have one type, and broadcast as in NumPy."""

from numcast._elementwise import apply
from numcast._kinds import Array
from numcast._options import keeps_kind


@keeps_kind
def popcount(x: Array, *, out: Array = None, threads: int | None = None) -> Array:
    """The stored bits that are set, as u8. `out` may also have the type of `x`.

    >>> numcast.popcount(np.int8([7, -1])).tolist()
    [3, 8]
    """
    return apply("popcount", (x,), out, threads, dtype="u8")


@keeps_kind
def count_leading_zeros(x: Array, *, out: Array = None, threads: int | None = None) -> Array:
    """The zeros above the highest set bit, as u8.

    >>> numcast.count_leading_zeros(np.uint16([1, 0])).tolist()
    [15, 16]
    """
    return apply("count_leading_zeros", (x,), out, threads, dtype="u8")


@keeps_kind
def count_trailing_zeros(x: Array, *, out: Array = None, threads: int | None = None) -> Array:
    """The zeros below the lowest set bit, as u8.

    >>> numcast.count_trailing_zeros(np.uint16([8, 0])).tolist()
    [3, 16]
    """
    return apply("count_trailing_zeros", (x,), out, threads, dtype="u8")


@keeps_kind
def bitwise_and(a: Array, b: Array, *, out: Array = None, threads: int | None = None) -> Array:
    """a & b, also of bools.

    >>> numcast.bitwise_and(np.uint8([12]), 10).tolist()
    [8]
    """
    return apply("bitwise_and", (a, b), out, threads)


@keeps_kind
def bitwise_or(a: Array, b: Array, *, out: Array = None, threads: int | None = None) -> Array:
    """a | b, also of bools.

    >>> numcast.bitwise_or(np.uint8([12]), 10).tolist()
    [14]
    """
    return apply("bitwise_or", (a, b), out, threads)


@keeps_kind
def bitwise_xor(a: Array, b: Array, *, out: Array = None, threads: int | None = None) -> Array:
    """a ^ b, also of bools.

    >>> numcast.bitwise_xor(np.uint8([12]), 10).tolist()
    [6]
    """
    return apply("bitwise_xor", (a, b), out, threads)


@keeps_kind
def bitwise_not(x: Array, *, out: Array = None, threads: int | None = None) -> Array:
    """~x, also of bools.

    >>> numcast.bitwise_not(np.uint8([12])).tolist()
    [243]
    """
    return apply("bitwise_not", (x,), out, threads)


@keeps_kind
def shift_left(x: Array, counts: Array, *, out: Array = None, threads: int | None = None) -> Array:
    """A count that is negative, or at least the width, shifts every bit out.

    >>> numcast.shift_left(np.uint8([1, 1]), np.uint8([7, 8])).tolist()
    [128, 0]
    """
    return apply("shift_left", (x, counts), out, threads)


@keeps_kind
def shift_right_logical(
    x: Array, counts: Array, *, out: Array = None, threads: int | None = None
) -> Array:
    """Fills with zeros, also in a signed type.

    >>> numcast.shift_right_logical(np.int8([-128]), 1).tolist()
    [64]
    """
    return apply("shift_right_logical", (x, counts), out, threads)


@keeps_kind
def shift_right_arithmetic(
    x: Array, counts: Array, *, out: Array = None, threads: int | None = None
) -> Array:
    """Fills with the top bit, also in an unsigned type.

    >>> numcast.shift_right_arithmetic(np.uint8([128]), 1).tolist()
    [192]
    """
    return apply("shift_right_arithmetic", (x, counts), out, threads)


@keeps_kind
def rotate_left(x: Array, counts: Array, *, out: Array = None, threads: int | None = None) -> Array:
    """The count is taken modulo the width.

    >>> numcast.rotate_left(np.uint8([129]), 1).tolist()
    [3]
    """
    return apply("rotate_left", (x, counts), out, threads)


@keeps_kind
def rotate_right(
    x: Array, counts: Array, *, out: Array = None, threads: int | None = None
) -> Array:
    """The count is taken modulo the width.

    >>> numcast.rotate_right(np.uint8([3]), 1).tolist()
    [129]
    """
    return apply("rotate_right", (x, counts), out, threads)
