"""The shapes and types of the parts of a quantized array, and its pickles."""

import dataclasses
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import numcast
from helpers import assert_same_bits, normal


@pytest.mark.parametrize(
    ("scheme", "part"),
    [
        *(("uint4-g32", part) for part in ("elements", "scales", "zero_points")),
        *((scheme, "scales") for scheme in ("int4-g32", "int8-row", "int8-column", "fp8-16x32")),
        ("nvfp4", "scales"),
        ("q8_0", "elements"),
        (numcast.Scheme("int8-g16", transposed=True), "elements"),
    ],
)
def test_a_transposed_part_is_refused(scheme, part):
    q = numcast.quantize(normal(64, 256), scheme)
    array = getattr(q, part)
    with pytest.raises(ValueError, match=f"the {part} have the shape"):
        dataclasses.replace(q, **{part: array.T})
    for shape in (-1, (1, *array.shape), (*array.shape, 1)):
        reshaped = dataclasses.replace(q, **{part: array.reshape(shape)})
        assert_same_bits(reshaped.dequantize(), q.dequantize())


def test_axes_may_be_joined_or_split_but_not_swapped():
    q = numcast.quantize(normal(2, 3, 64), "mxfp4")
    blocks = dataclasses.replace(q, elements=q.elements.reshape(2, 3, 2, 16))
    assert_same_bits(blocks.dequantize(), q.dequantize())
    rows = dataclasses.replace(q, scales=q.scales.reshape(6, 2))
    assert_same_bits(rows.dequantize(), q.dequantize())
    with pytest.raises(ValueError, match="shape"):
        dataclasses.replace(q, scales=q.scales.swapaxes(0, 1))
    with pytest.raises(ValueError, match="shape"):
        dataclasses.replace(q, shape=(6, 64), scales=q.scales.reshape(4, 3))
    with pytest.raises(ValueError, match="packed values of s4, not of f4e2m1fn"):
        dataclasses.replace(q, elements=numcast.Packed(q.elements, "s4"))


def test_scales_of_tiles_that_cross_rows():
    q = numcast.quantize(normal(8, 256), "nf4")
    by_row = q.scales.reshape(8, 4)
    assert_same_bits(dataclasses.replace(q, scales=by_row).dequantize(), q.dequantize())
    with pytest.raises(ValueError, match="shape"):
        dataclasses.replace(q, scales=by_row.T)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, s: numcast.quantize(x, "int8-g4", scales=s.T),
        lambda x, s: numcast.quantize(x, "int8-g4", scales=s, zero_points=s.T),
        lambda x, s: numcast.quantize(x, "int8-row", scales=x.max(0, keepdims=True)),
        lambda x, s: numcast.quantize_linear(x, s.T, axis=1, block_size=4),
        lambda x, s: numcast.quantize_linear(x, s, np.uint8(s.T), axis=-1, block_size=4),
        lambda x, s: numcast.quantize_linear(x, s[:, :1], axis=1),
        lambda x, s: numcast.dequantize_linear(np.int8(x), s, axis=0, block_size=4),
    ],
)
def test_given_scales_of_the_wrong_shape(call):
    with pytest.raises(ValueError, match="have the shape"):
        call(normal(8, 8), np.ones((8, 2), np.float32))


def test_linear_scales_of_the_right_shape():
    x = np.full((2, 4), 8.0)
    assert numcast.quantize_linear(x, [[2.0], [4.0]], axis=0).tolist() == [[4] * 4, [2] * 4]
    blocks = numcast.quantize_linear(x, [[1.0, 2], [4, 8]], axis=1, block_size=3)
    assert blocks.tolist() == [[8, 8, 8, 4], [2, 2, 2, 1]]


def test_the_tensor_scale_is_the_one_in_use():
    q = dataclasses.replace(numcast.quantize([6.0], "nvfp4", tensor_scale=1), tensor_scale=0.1)
    assert q.dequantize("f64").tolist() == [6 * q.tensor_scale]


def test_a_pickle_of_an_earlier_release():
    pairs = pickle.loads((Path(__file__).parent / "data/quantized-0.2.pickle").read_bytes())
    assert len(pairs) == 5
    for q, values in pairs:
        assert q.dequantize().ravel().tolist() == values
        assert pickle.loads(pickle.dumps(q)).dequantize().ravel().tolist() == values
    schemes = [q.scheme for q, _ in pairs if isinstance(q.scheme, numcast.Scheme)]
    (changed,) = (scheme for scheme in schemes if not scheme.as_one_matrix)
    assert changed == numcast.Scheme("int4-g64", offset_binary=True)


def test_a_pickled_scheme_gets_the_defaults_of_later_fields():
    scheme = object.__new__(numcast.Scheme)
    vars(scheme).update(name="int4-g64")
    assert vars(pickle.loads(pickle.dumps(scheme))) == vars(numcast.Scheme("int4-g64"))


def test_scales_of_a_type_that_ml_dtypes_lacks():
    code = """if True:
        import pickle, sys, ml_dtypes, numpy as np
        vars(ml_dtypes).pop("float8_e5m3fnu", None)  # As in ml_dtypes 0.5.
        np.sctypeDict.pop("float8_e5m3fnu", None)
        import numcast
        sys.stdout.buffer.write(pickle.dumps(numcast.quantize([6.0, -3], "nvfp4-e5m3")))
    """
    q = pickle.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert q.scales.dtype == np.uint8
    assert q.dequantize().tolist() == pytest.approx([6, -3])
