from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import numcast
from helpers import MODES, assert_same_bits, normal, rounded

HALVES = st.floats(-100, 100, width=16)
EXACT = {
    numcast.add: lambda a, b: a + b,
    numcast.subtract: lambda a, b: a - b,
    numcast.multiply: lambda a, b: a * b,
    numcast.divide: lambda a, b: a / b,
    numcast.fma: lambda a, b, c: a * b + c,
    numcast.reciprocal: lambda a: 1 / a,
}


@given(st.sampled_from(list(EXACT)), st.tuples(HALVES, HALVES, HALVES), st.sampled_from(MODES))
def test_arithmetic_rounds_the_exact_result(function, values, mode):
    assume(all(abs(value) > 0.01 for value in values))
    values = values[: EXACT[function].__code__.co_argcount]
    result = function(*(np.float16([value]) for value in values), rounding=mode)
    assert result.tolist() == [rounded(EXACT[function](*map(Fraction, values)), "f16", mode)]


@given(arrays.arrays(arrays.integer_dtypes() | arrays.unsigned_integer_dtypes(), 9))
def test_counts(x):
    bits = [format(int(v) % 2 ** (8 * x.itemsize), f"0{8 * x.itemsize}b") for v in x]
    assert numcast.popcount(x).tolist() == [b.count("1") for b in bits]
    assert numcast.count_leading_zeros(x).tolist() == [len(b) - len(b.lstrip("0")) for b in bits]
    assert numcast.count_trailing_zeros(x).tolist() == [len(b) - len(b.rstrip("0")) for b in bits]
    assert numcast.reduce(x, "popcount") == "".join(bits).count("1")
    assert numcast.reduce(x, "max_magnitude") == max(abs(int(v)) for v in x)


def test_broadcasting_and_a_strided_out():
    a, b, out = normal(3, 1), normal(8)[::2], np.zeros((4, 3), np.float32).T
    assert numcast.divide(a, b, out=out) is out
    assert_same_bits(out, a / b)
    assert_same_bits(numcast.divide(1, b), 1 / b)


def test_where_takes_its_type_from_the_values():
    assert_same_bits(numcast.where(np.array([True, False]), 1.0, 0.0), np.array([1.0, 0.0]))
    assert_same_bits(numcast.where(True, normal(2), 0), normal(2))


def test_types_of_ml_dtypes():
    nibbles = np.array([-1, 5], ml_dtypes.int4)
    assert numcast.popcount(nibbles).tolist() == [4, 2]
    assert numcast.rotate_left(nibbles, 1).tolist() == [-1, -6]
    assert numcast.less(np.array([1, 3], ml_dtypes.float4_e2m1fn), 2).tolist() == [True, False]


def test_errors():
    with pytest.raises(ValueError, match="f64"):
        numcast.add(normal(2), np.ones(2))
    with pytest.raises(ValueError, match="u8 cannot hold 256"):
        numcast.bitwise_and(np.uint8([1]), 256)
    with pytest.raises(ValueError, match="broadcast"):
        numcast.add(normal(2), normal(3))
    with pytest.raises(ValueError, match="max_magnitude"):
        numcast.reduce(normal(2), "mean")


@pytest.mark.parametrize("name", [n for n in numcast.TYPES if n[0] == "f" or n == "bf16"])
def test_properties_of_floats(name):
    ours, theirs = numcast.type_info(name), ml_dtypes.finfo(numcast.numpy_dtype(name))
    assert (ours.bits, ours.exponent_bits, ours.mantissa_bits) == (
        theirs.bits,
        theirs.nexp,
        theirs.nmant,
    )
    assert (ours.max, ours.min_positive) == (float(theirs.max), float(theirs.smallest_subnormal))


def test_dtype_mapping():
    assert numcast.type_info("u64").max == 2**64 - 1
    assert (
        numcast.to_framework("safetensors", numcast.from_framework("onnx", 17).type).name
        == "F8_E4M3"
    )
    with pytest.raises(ValueError, match="STRING"):
        numcast.from_framework("onnx", 8)
