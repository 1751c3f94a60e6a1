import ctypes
import subprocess
import sys
import tracemalloc
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import numcast
from helpers import MODES, SMALL_FLOATS, OnlyDlpack, assert_same_bits, normal, rounded


@given(
    st.lists(st.floats(-1e5, 1e5) | st.floats(-8, 8, width=16), max_size=70),
    st.sampled_from(sorted(SMALL_FLOATS)),
    st.sampled_from(MODES),
)
def test_each_mode_rounds_as_exact_fractions_do(values, name, mode):
    result = numcast.cast(np.array(values), name, rounding=mode, overflow="saturate")
    assert result.dtype == SMALL_FLOATS[name]
    assert result.astype(float).tolist() == [rounded(Fraction(v), name, mode) for v in values]


@st.composite
def views(draw, dtype):
    base = normal(*draw(arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=9))) * 20
    base = np.asarray(base).astype(np.dtype(dtype).newbyteorder(draw(st.sampled_from("<>"))))
    view = base[(*(draw(st.slices(size)) for size in base.shape), ...)]
    return view.transpose(draw(st.permutations(range(view.ndim))))


@given(
    views(np.float32) | views(np.int16) | views(np.float64), st.sampled_from(["<f2", ">f4", "<i4"])
)
def test_any_strides_and_byte_order(view, dtype):
    assert_same_bits(numcast.cast(view, dtype), view.astype(dtype))
    out = np.zeros((*view.shape, 2), dtype)
    assert numcast.cast(view, out=out[..., 1]).base is out
    assert_same_bits(out[..., 1], view.astype(dtype))
    assert not out[..., 0].any()


@pytest.mark.parametrize("name", numcast.TYPES)
def test_every_type_has_a_dtype_that_numpy_reads(name):
    value = -1 if name == "s1" else 1
    result = numcast.cast(np.full(3, value), name)
    assert result.astype(np.complex128).tolist() == [value] * 3
    assert numcast.type_name(result.dtype) == name
    assert numcast.cast(result, np.int8).tolist() == [value] * 3


@pytest.mark.parametrize(
    "dtype", ["bf16", "BF16", " bfloat16 ", ml_dtypes.bfloat16, np.dtype(ml_dtypes.bfloat16)]
)
def test_spellings_of_a_dtype(dtype):
    assert_same_bits(numcast.cast(normal(5), dtype), normal(5).astype(ml_dtypes.bfloat16))


def test_our_names_count_bits_and_descriptors_bytes():
    assert numcast.cast([1], "u8").dtype == np.uint8
    assert numcast.cast([1], np.dtype("u8")).dtype == numcast.cast([1], "<u8").dtype == np.uint64


def test_fields_of_a_structure():
    records = np.zeros(5, "u1,f4,f2")
    records["f1"] = normal(5)
    numcast.cast(records["f1"], out=records["f2"])
    assert_same_bits(records["f2"], normal(5).astype(np.float16))


def test_keeps_the_kind_and_the_order():
    masked = numcast.cast(np.ma.array([1.0, 2.0], mask=[False, True]), "f16")
    assert masked.tolist() == [1, None]
    assert numcast.cast(normal(3, 4).T, "f16").flags.f_contiguous
    assert type(numcast.cast(0.1, "f16")) is np.float16


def test_copies_nothing():
    x, out = normal(1000, 1000), np.empty((500, 1000), ml_dtypes.bfloat16)
    tracemalloc.start()
    numcast.cast(x.T[::2].view(">f4"), out=out)
    numcast.cast(OnlyDlpack(x.T[::2]), out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000


@pytest.mark.parametrize("has_versions", [False, True])
def test_dlpack(has_versions):
    x = normal(6, 70)[::-1, ::3]
    assert_same_bits(numcast.cast(OnlyDlpack(x, has_versions), "f16"), x.astype(np.float16))
    assert numcast.cast(OnlyDlpack(x[:0], has_versions), "f16").shape == (0, 24)
    out = OnlyDlpack(np.zeros(x.shape))
    assert numcast.cast(x, out=out) is out
    assert_same_bits(out.array, x.astype(float))


def test_dlpack_lets_go_of_the_tensor():
    x = normal(4)
    before = sys.getrefcount(x)
    numcast.cast(OnlyDlpack(x), "f16")
    assert sys.getrefcount(x) == before


def test_a_gpu_tensor_is_refused():
    class OnAGpu:
        def __dlpack__(self, **_):
            capsule = normal(4).__dlpack__()
            get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
            tensor = get(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
            ctypes.c_int32.from_address(tensor + ctypes.sizeof(ctypes.c_void_p)).value = 2
            return capsule

    with pytest.raises(ValueError, match="copy the tensor to the host"):
        numcast.cast(OnAGpu(), "f16")


def test_packed_values():
    packed = numcast.Packed(np.zeros((2, 4), np.uint8)[:, 1:3], "f4e2m1fn")
    values = np.array([[0.5, 1, 1.5, 2], [3, 4, 6, -1]])
    numcast.cast(values, out=packed)
    assert packed.bytes.base.tolist() == [[0, 0x21, 0x43, 0], [0, 0x65, 0xA7, 0]]
    assert_same_bits(numcast.cast(packed, "f64"), values)


def test_stochastic_rounding_follows_the_seed():
    x = np.full(100_000, 1.25, np.float32)
    first, again, other = (numcast.cast(x, "s8", rounding="stochastic", seed=s) for s in (1, 1, 2))
    assert_same_bits(first, again)
    assert (first != other).any() and abs(first.mean() - 1.25) < 0.01


def read_only(array):
    array.flags.writeable = False
    return array


X = normal(8)


@pytest.mark.parametrize(
    ("arguments", "keywords", "kind", "message"),
    [
        ((X, "f9"), {}, ValueError, "'f9' names no type"),
        ((X, "f4"), {}, ValueError, "ambiguous"),
        ((X,), {}, TypeError, "name a dtype"),
        ((X, object), {}, TypeError, "no type for"),
        ((["a"], "f32"), {}, TypeError, "no type for"),
        ((X, "f16"), {"rounding": "sideways"}, ValueError, "nearest-even"),
        ((X, "f16"), {"rounding": 1}, TypeError, "rounding takes a name"),
        ((X, "f16"), {"overflow": "wrap"}, ValueError, "wrap"),
        ((X, "f16"), {"seed": -1}, ValueError, "seed"),
        ((X, "f16"), {"threads": 0}, ValueError, "threads"),
        ((X,), {"out": read_only(np.empty(8))}, ValueError, "read-only"),
        ((X,), {"out": OnlyDlpack(read_only(np.empty(8)))}, ValueError, "read-only"),
        ((X,), {"out": np.empty((2, 4))}, ValueError, "shape"),
        ((X, "f16"), {"out": np.empty(8)}, TypeError, "f64, not f16"),
        ((X,), {"out": [0] * 8}, TypeError, "must be an array"),
        ((X[1:],), {"out": X[:-1]}, ValueError, "overlap"),
        ((numcast.Packed(X, "u4"), "f32"), {}, TypeError, "uint8"),
        ((numcast.Packed(np.zeros(4, np.uint8), "f6e2m3fn"), "f32"), {}, ValueError, "whole"),
    ],
)
def test_errors(arguments, keywords, kind, message):
    with pytest.raises(kind, match=message):
        numcast.cast(*arguments, **keywords)
    assert_same_bits(X, normal(8))


def test_imports_no_framework():
    code = "import sys, numcast; numcast.quantize([1.0], 'nvfp4').dequantize(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numcast" in modules and not {"torch", "jax"} & set(modules)
