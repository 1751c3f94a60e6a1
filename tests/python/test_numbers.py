"""Python's numbers and lists keep their values. The oracle is Python's own exact arithmetic."""

import math
import operator
from decimal import Decimal
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import numcast
from helpers import MODES, assert_same_bits, rounded

COMPARISONS = {
    numcast.equal: operator.eq,
    numcast.not_equal: operator.ne,
    numcast.less: operator.lt,
    numcast.less_equal: operator.le,
    numcast.greater: operator.gt,
    numcast.greater_equal: operator.ge,
}
NUMBERS = [0, -0.0, 1, True, 1000, -1000, 0.1, 2.5, -1e-300, 448.5, 2**53 + 1, 2**63, 2**64 - 1]
NUMBERS += [2**64, -(2**63) - 1, 10**400, Fraction(1, 3), Decimal("0.1"), 1 + Fraction(1, 2**80)]
NUMBERS += [math.inf, -math.inf, math.nan]
REAL_TYPES = "pred s4 u8 s64 u64 f4e2m1fn f8e4m3fn f8e4m3fnuz f8e8m0fnu f8e5m2 f16 bf16 f32 f64"


def test_a_number_beyond_the_range_of_the_array():
    assert numcast.less(np.array([1], ml_dtypes.float8_e4m3fn), 1000).tolist() == [True]
    assert_same_bits(numcast.divide(np.float16([60000]), 100000), np.float16([0.6]))


@pytest.mark.parametrize("name", REAL_TYPES.split())
def test_comparisons_are_exact(name):
    floats = np.array([float(n) for n in NUMBERS if n != 10**400])
    sources = floats, np.uint64([2**53, 2**53 + 1, 2**63 - 1, 2**64 - 1])
    x = np.concatenate(
        [numcast.cast(s, name, rounding=mode) for s in sources for mode in ("up", "down")]
    )
    for function, exact in COMPARISONS.items():
        for number in NUMBERS:
            own = Fraction(number) if isinstance(number, Decimal) else number
            assert function(x, number).tolist() == [exact(v, own) for v in x.tolist()], number
            assert function(number, x).tolist() == [exact(own, v) for v in x.tolist()], number


@given(
    st.sampled_from(
        [("add", operator.add), ("multiply", operator.mul), ("divide", operator.truediv)]
    ),
    st.floats(-1000, 1000, width=16),
    st.floats(-30, 30) | st.integers(-60000, 60000),
    st.sampled_from(MODES),
    st.booleans(),
)
def test_arithmetic_rounds_once(operation, value, number, mode, is_number_first):
    assume(value != 0 and number != 0)
    order = slice(None, None, -1 if is_number_first else 1)
    exact = operation[1](*(Fraction(value), Fraction(number))[order])
    assume(abs(exact) <= 65504)
    result = getattr(numcast, operation[0])(*(np.float16([value]), number)[order], rounding=mode)
    assert result.dtype == np.float16 and result.tolist() == [rounded(exact, "f16", mode)]


def test_edges_of_arithmetic_with_a_number():
    # The sum in f64 is a tie of f16, and the exact sum is above it.
    assert numcast.fma(np.float16([2**-24]), 2.0**-60, 2049).tolist() == [2050]
    assert numcast.multiply(np.float32([2**-100]), 2**200).tolist() == [2.0**100]
    assert numcast.subtract(np.float16([1]), Fraction(4099, 2)).tolist() == [-2048]
    for mode, sign in (("floor", -1), (None, 1)):
        (zero,) = numcast.fma(np.float16([683]), 3, -2049, rounding=mode)
        assert (zero, math.copysign(1, zero)) == (0, sign)
    assert numcast.add(1, 2.5) == 3.5


def test_where_rounds_a_number_once():
    above_a_tie = 2049 + Fraction(1, 2**70)
    assert numcast.where([True, False], above_a_tie, np.float16([1, 2])).tolist() == [2050, 2]
    assert numcast.where([True, False], -math.inf, np.float16([1, 2])).tolist() == [-math.inf, 2]
    assert numcast.where([True, False], 0.5, 1).tolist() == [0.5, 1]


@pytest.mark.parametrize(
    ("values", "name", "expected"),
    [
        ([2**63 + 1, 1], "u64", [2**63 + 1, 1]),
        (((2**63 + 1,), (True,)), "u64", [[2**63 + 1], [1]]),
        ([2**53 + 1, -1.0], "s64", [2**53 + 1, -1]),
        ([np.uint64(2**63 + 1), np.int8(1)], "u64", [2**63 + 1, 1]),
        ([np.int64([2**53 + 1]), np.float32([2])], "s64", [[2**53 + 1], [2]]),
        ([2**60 + 2**36 + 1, 0.5], "f32", [2.0**60 + 2.0**37, 0.5]),
        ([2**63 + 1, 0.5], "f64", [2.0**63, 0.5]),
        ([2**80 + 2**56 + 1, -(10**400)], "f32", [2.0**80 + 2.0**57, -math.inf]),
        ([2049 + Fraction(1, 2**70), Decimal("0.5")], "f16", [2050, 0.5]),
        (Fraction(1, 3), "f64", 1 / 3),
        ([2**70, 1j], "c128", [2.0**70, 1j]),
    ],
)
def test_lists_are_rounded_once(values, name, expected):
    assert numcast.cast(values, name).tolist() == expected
    out = np.empty(np.shape(expected), numcast.numpy_dtype(name))
    assert numcast.cast(values, out=out).tolist() == expected


def test_lists_in_other_calls():
    assert numcast.reduce([2**63 + 1, 1], "max") == 2**63 + 1
    assert numcast.equal([2**63 + 1, 1], 2**63).tolist() == [False, False]
    assert numcast.measure_loss([2**63 + 1, 1], np.uint64([2**63, 1])).error_norm == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: numcast.cast([2**63 + 1, -1], "u64"), "no type holds 9223372036854775809"),
        (lambda: numcast.cast(2**64 + 1, "f64", rounding="up"), "no type holds"),
        (lambda: numcast.cast(10**5000, "f64"), "f64 cannot hold"),
        (lambda: numcast.quantize([Fraction(1, 3)], "int8-row"), "no type holds 1/3"),
        (lambda: numcast.add(np.float64([1]), 2**53 + 1), "f64 cannot hold"),
        (lambda: numcast.add(np.float16([1]), Fraction(1, 3)), r"float\(\)"),
        (lambda: numcast.add(np.float16([1]), 0.1, rounding="stochastic"), "stochastic"),
        (lambda: numcast.add(np.float16([1]), 0.1, out=np.ones(1)), "one type"),
        (lambda: numcast.fma(np.float16([1]), np.ones(1), 0.1), "one type"),
        (lambda: numcast.add(np.int8([1]), 0.1), "not s8"),
        (lambda: numcast.where([True], -1e9, np.float16([1])), "f16 cannot hold"),
        (lambda: numcast.where([True], math.nan, np.int8([1])), "s8 cannot hold"),
        (lambda: numcast.bitwise_or(np.uint64([1]), 2**64), "u64 cannot hold"),
        (lambda: numcast.quantize([1.0], "nvfp4", tensor_scale=1e-60), "too small"),
        (lambda: numcast.quantize([1.0], "nvfp4", tensor_scale=1e60), "f32 cannot hold"),
    ],
)
def test_what_would_change_a_number_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_list_that_holds_itself():
    values = []
    values.append(values)
    with pytest.raises(ValueError, match="nested"):
        numcast.cast(values, "f32")
