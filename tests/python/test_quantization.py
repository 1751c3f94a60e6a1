import pickle
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import numcast
from helpers import assert_same_bits, needed_options, normal, rounded

PLAIN = ["int8-row", "fp8-tensor", "fp8-128x128", "uint4-g32", "int2-column"]
WEIGHTS = st.floats(-100, 100, width=16)


@given(arrays.arrays(np.float32, arrays.array_shapes(max_dims=3, max_side=7), elements=WEIGHTS))
def test_int8_rows_follow_their_definition(x):
    x[..., 0] += 300
    q = numcast.quantize(x, "int8-row")
    scales = abs(x).max(-1, keepdims=True) / np.float32(127)
    assert_same_bits(q.scales, scales)
    assert_same_bits(q.elements, np.rint(x.astype(float) / scales).astype(np.int8))
    assert_same_bits(q.dequantize(), q.elements * scales)


@given(arrays.arrays(np.float32, (2, 32), elements=WEIGHTS))
def test_mxfp4_follows_its_definition(x):
    x[:, 5] += 101
    scales = 2.0 ** (np.floor(np.log2(abs(x).max(1, keepdims=True), dtype=float)) - 2)
    elements = [[rounded(Fraction(v), "f4e2m1fn", "nearest-even") for v in r] for r in x / scales]
    q = numcast.quantize(x, "mxfp4")
    assert q.scales.astype(float).tolist() == scales.tolist()
    assert numcast.cast(numcast.Packed(q.elements, "f4e2m1fn"), "f64").tolist() == elements
    assert numcast.round_trip(x, "mxfp4").tolist() == (elements * scales).tolist()


@pytest.mark.parametrize("scheme", [*numcast.SCHEMES, *PLAIN])
def test_every_scheme_rebuilds_pickles_and_measures(scheme):
    x = normal(2, 3, 256)
    options = needed_options(scheme, 256)
    q = numcast.quantize(x, scheme, **options)
    back = q.dequantize()
    assert (q.scheme, q.shape) == (scheme, x.shape)
    error = np.linalg.norm(back.astype(float) - x) / np.linalg.norm(x.astype(float))
    is_coarse = scheme == "int2-column" or q.bits_per_value < 4
    is_ternary = scheme in ("tq1_0", "tq2_0", "q2_0")
    assert 0 < error < (0.9 if is_ternary else 0.65 if is_coarse else 0.13)
    assert numcast.measure_loss(x, q).relative_error == pytest.approx(error, rel=1e-4)
    assert numcast.measure_loss(q, q.dequantize("f64")).relative_error == 0
    rebuilt = numcast.Quantized(
        scheme, x.shape, q.elements, q.scales, q.zero_points, q.tensor_scale
    )
    assert_same_bits(numcast.dequantize(rebuilt), back)
    assert_same_bits(pickle.loads(pickle.dumps(q)).dequantize(), back)
    foreign = np.asfortranarray(x, ">f4")
    assert_same_bits(numcast.quantize(foreign, scheme, **options).elements, q.elements)
    assert numcast.quantize(x[:0], scheme, **options).dequantize().shape == (0, 3, 256)


def test_a_type_that_needs_importance_says_so():
    with pytest.raises(ValueError, match="iq2_xs needs importance"):
        numcast.quantize(normal(2, 256), "iq2_xs")


@pytest.mark.parametrize(
    ("scheme", "nbytes"),
    [("nvfp4", 4 * 256 * 4.5 / 8 + 4), ("q8_0", 32 * 34), ("uint4-g32", 512 + 32 * 4.5)],
)
def test_size(scheme, nbytes):
    assert numcast.quantize(normal(4, 256), scheme).nbytes == nbytes


@pytest.mark.parametrize("scheme", ["mxfp4", "nvfp4", "int4-g32", "nf4"])
def test_the_search_lowers_the_error(scheme):
    x = normal(16, 256)
    usual, searched = (numcast.quantize(x, scheme, scale_rule=rule) for rule in (None, "search"))
    assert numcast.measure_loss(x, searched).error_norm < numcast.measure_loss(x, usual).error_norm


@pytest.mark.parametrize(("rule", "scale"), [("floor", 1), ("even", 1), ("ceil", 2), ("rceil", 2)])
def test_scale_rules(rule, scale):
    assert float(numcast.quantize(np.full(32, 6.5), "MXFP4", scale_rule=rule).scales[0]) == scale


def test_given_scales_and_zero_points():
    x = np.array([[1.0, 2, 3], [4, 8, -400]])
    q = numcast.quantize(x, "int8-row", scales=[0.5, 2.0], zero_points=[10, -10])
    assert q.elements.tolist() == [[12, 14, 16], [-8, -6, -128]]
    assert q.dequantize().tolist() == [[1, 2, 3], [4, 8, -236]]


def test_a_changed_scheme():
    scheme = numcast.Scheme("int4-row", offset_binary=True, scale_type=ml_dtypes.bfloat16)
    q = numcast.quantize([[7.0, -7, 0, 1]], scheme)
    assert (q.scheme, q.elements.tolist(), q.scales.tolist()) == (scheme, [[0x1F, 0x98]], [[1]])
    x = normal(3, 40)
    transposed = numcast.quantize(x, numcast.Scheme("int8-row", transposed=True))
    assert_same_bits(transposed.elements, numcast.quantize(x.T, "int8-row").elements)


def test_odd_rows_of_packed_elements_are_flat():
    q = numcast.quantize(np.full((3, 3), 7.0), "int4-row")
    assert q.elements.tolist() == [0x77] * 4 + [0x07]


def test_round_trip_keeps_the_type_and_works_in_place():
    x = normal(4, 64, dtype=ml_dtypes.bfloat16)
    expected = x.astype(ml_dtypes.float8_e5m2).astype(x.dtype)
    assert_same_bits(numcast.round_trip(x, "f8e5m2"), expected)
    expected = numcast.quantize(x.T, "int8-row").dequantize("bf16")
    numcast.round_trip(x.T, "int8-row", out=x.T)
    assert_same_bits(x.T, expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, q: numcast.quantize(x, "nvfp5"), "unknown type or scheme"),
        (lambda x, q: numcast.quantize(x, "bf16"), "use cast"),
        (lambda x, q: numcast.quantize(x, "q4_k"), "256"),
        (lambda x, q: numcast.quantize(x, "nvfp4", scale_rule="floor"), "floor"),
        (lambda x, q: numcast.quantize(x, "int8-row", scales=[1.0]), "need 2 scales"),
        (lambda x, q: numcast.Quantized("nvfp4", x.shape, q.elements), "needs scales"),
        (lambda x, q: numcast.Quantized("nvfp4", x.shape, q.elements, q.scales), "tensor"),
        (lambda x, q: numcast.Quantized("nvfp4", (2, 64), q.elements, q.scales), "128 elements"),
        (lambda x, q: numcast.Quantized("nvfp4", (-2, -32), q.elements, q.scales), "not a shape"),
        (lambda x, q: q.dequantize(out=x.T), "shape"),
        (lambda x, q: numcast.measure_loss(x[0], q), "differ"),
    ],
)
def test_errors(call, message):
    x = normal(2, 32)
    with pytest.raises(ValueError, match=message):
        call(x, numcast.quantize(x, "nvfp4"))


def test_tiles_start_anew_with_each_matrix():
    x = np.random.default_rng(0).normal(size=(2, 192, 128)).astype(np.float32)
    x[0] *= 1e6
    for name in ("fp8-128x128", "int8-column"):
        q = numcast.quantize(x, name)
        apart = [numcast.quantize(matrix, name) for matrix in x]
        np.testing.assert_array_equal(q.scales, [own.scales for own in apart])
        np.testing.assert_array_equal(q.dequantize(), [own.dequantize() for own in apart])
    assert numcast.quantize(x, "fp8-tensor").scales.shape == (1, 1)


@pytest.mark.parametrize("name", ["int8-row", "uint4-g32", "fp8-4x64", "nvfp4", "q4_k", "nf4"])
@pytest.mark.parametrize("axis", [0, 1, -2])
def test_an_axis_gives_the_parts_of_the_moved_array(name, axis):
    moved = np.random.default_rng(1).normal(size=(3, 5, 256)).astype(np.float32)
    x = np.ascontiguousarray(np.moveaxis(moved, -1, axis))
    q, expected = numcast.quantize(x, name, axis=axis), numcast.quantize(moved, name)
    for part in ("elements", "scales", "zero_points", "tensor_scale"):
        np.testing.assert_array_equal(getattr(q, part), getattr(expected, part))
    values = np.moveaxis(expected.dequantize(), -1, axis)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(q)).dequantize(), values)
    np.testing.assert_array_equal(numcast.round_trip(x, name, axis=axis), values)
    assert numcast.measure_loss(x, q) == numcast.measure_loss(moved, expected)
    with pytest.raises(ValueError, match="has no axis 3"):
        numcast.quantize(x, name, axis=3)


def test_tiles_that_ran_through_a_stack_still_open():
    x = np.random.default_rng(2).normal(size=(2, 100, 128)).astype(np.float32)
    flat = numcast.quantize(x.reshape(200, 128), "fp8-128x128")
    elements = flat.elements.reshape(x.shape)
    # Release 0.2 pickled these four arguments.
    parts = [(elements, None), (flat.scales, None), (None, None)]
    old = numcast._quantization._unpickled("fp8-128x128", x.shape, parts, None)
    np.testing.assert_array_equal(old.dequantize(), flat.dequantize().reshape(x.shape))
    with pytest.raises(ValueError, match="as_one_matrix=True"):
        numcast.Quantized("fp8-128x128", x.shape, elements, flat.scales)


def test_a_linear_call_needs_its_axis_only_where_the_scales_leave_a_choice():
    x = np.full((2, 2), 12, np.float32)
    with pytest.raises(ValueError, match="give the axis"):
        numcast.quantize_linear(x, np.float32([1, 2]))
    with pytest.raises(ValueError, match="give the axis"):
        numcast.quantize_linear(x, np.float32([[1, 2]]), block_size=2)
    blocks = numcast.quantize_linear(x, np.float32([[1], [2]]), block_size=2)
    assert blocks.tolist() == [[12, 12], [6, 6]]
    assert numcast.quantize_linear(x[:1], np.float32([1, 2])).tolist() == [[12, 6]]


def test_threads_change_no_byte_of_transposed_and_linear_calls():
    x = np.random.default_rng(3).normal(size=(1500, 1100)).astype(np.float32)
    scales = np.linspace(0.01, 0.02, 1100, dtype=np.float32)
    results = [
        (
            numcast.quantize(x, numcast.Scheme("uint4-g32", transposed=True), threads=n).elements,
            numcast.quantize(x, "int8-row", axis=0, threads=n).dequantize(threads=n),
            numcast.quantize_linear(x, scales, dtype="s8", threads=n),
        )
        for n in (1, 3)
    ]
    for one, three in zip(*results, strict=True):
        np.testing.assert_array_equal(one, three)


def test_importance_moves_the_error_to_the_columns_that_count_less():
    x, weights = normal(3, 8, 128), np.exp(3 * normal(3, 128)).astype(float)

    def error(**options):
        return (weights[:, None] * (numcast.round_trip(x, "int4-g64", **options) - x) ** 2).sum()

    assert error(importance=weights) < 0.8 * error(scale_rule="search")
    stack = numcast.round_trip(x, "int4-g64", importance=weights)
    along = numcast.round_trip(x[1].T, "int4-g64", axis=0, importance=weights[1].tolist())
    assert_same_bits(stack[1], along.T)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"importance": np.ones(4)}, r"has the shape \(4,\), and needs \(64,\)"),
        ({"importance": np.ones((4, 64))}, r"needs \(64,\)"),
        ({"importance": []}, r"needs \(64,\)"),
        ({"importance": -np.ones(64)}, "weight 0 is -1"),
        ({"importance": np.ones(64), "scale_rule": "nearest"}, "rule nearest"),
        ({"importance": np.ones(64), "scales": np.ones((4, 1))}, "given ones"),
    ],
)
def test_importance_that_makes_no_sense_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        numcast.quantize(normal(4, 64), "int8-row", **options)


@pytest.mark.parametrize("scheme", ["q4_0", "q2_k", "q3_k", "iq4_xs"])
def test_ggmls_searches_lower_the_error_that_importance_weights(scheme):
    x = normal(64, 512)
    importance = np.where(np.arange(512) % 16 == 0, 1000, 1).astype(np.float32)
    plain, weighted = (
        (importance * (numcast.quantize(x, scheme, importance=given).dequantize() - x) ** 2).sum()
        for given in (None, importance)
    )
    assert weighted < 0.7 * plain


def test_ggmls_x86_encoder_sends_ties_to_even():
    x = np.float32([127, 0.5, 1.5, -2.5] + [0] * 28)
    for encoder, expected in (("file", [127, 1, 2, -3]), ("x86", [127, 0, 2, -2])):
        assert (
            numcast.quantize(x, "q8_0", ggml_encoder=encoder).dequantize()[:4].tolist() == expected
        )


def test_scales_by_columns_are_deepgemms():
    x = normal(5, 6 * 128)
    scales = numcast.quantize(x, "fp8-g128").scales
    for order, rows in ("column-major", 5), ("padded-columns", 8):
        q = numcast.quantize(x, numcast.Scheme("fp8-g128", scale_order=order))
        assert_same_bits(q.scales, np.pad(scales, ((0, rows - 5), (0, 0))).T.ravel())

    plain = numcast.quantize(x, numcast.Scheme("fp8-g128", scale_type="f8e8m0fnu"))
    packed = numcast.quantize(
        x, numcast.Scheme("fp8-g128", scale_type="f8e8m0fnu", scale_order="packed-columns")
    )
    words = np.pad(plain.scales.view(np.uint8), ((0, 3), (0, 2))).view("<u4")
    assert_same_bits(packed.scales.view("<u4"), words.T.ravel())
    assert_same_bits(packed.dequantize(), plain.dequantize())


def test_scales_keep_between_their_bounds():
    x = np.float32([[0, 0], [127, -3], [1270, 100]])
    q = numcast.quantize(x, "int8-row", min_scale=0.5, max_scale=4)
    assert q.scales.tolist() == [[0.5], [1], [4]]
    assert q.elements.tolist() == [[0, 0], [127, -3], [127, 25]]
    q = numcast.quantize(x, "mxfp4", min_scale=0.3, max_scale=100)
    assert q.scales.tolist() == [[0.5], [16], [64]]
    with pytest.raises(ValueError, match="not given ones"):
        numcast.quantize(x, "int8-row", scales=np.ones((3, 1), np.float32), min_scale=1)
    with pytest.raises(ValueError, match="positive and finite"):
        numcast.quantize(x, "int8-row", min_scale=-1)


@pytest.mark.parametrize("name", ["fp8-128x128", "int8-column", "int8-2x2"])
@pytest.mark.parametrize("shape", [(200, 400), (400, 200), (3, 8)])
def test_a_transposed_scheme_has_the_tiles_of_the_transpose(name, shape):
    x = normal(*shape)
    q, upright = (
        numcast.quantize(x, numcast.Scheme(name, transposed=True)),
        numcast.quantize(x.T, name),
    )
    assert_same_bits(q.dequantize(), upright.dequantize().T)
    assert numcast.measure_loss(x, q) == numcast.measure_loss(x.T, upright)


def test_a_stack_of_empty_matrices_takes_its_importance():
    assert numcast.quantize(np.ones((2, 0, 8)), "int8-row", importance=np.ones((2, 8))).nbytes == 0
