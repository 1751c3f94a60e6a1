"""A mask is honoured, or the call is refused."""

import numpy as np
import pytest

import numcast
from helpers import normal


@pytest.fixture
def x():
    return np.ma.masked_array([1, 2, 1e20, 4], [0, 0, 1, 0])


@pytest.mark.parametrize("scale_rule", [None, "search"])
@pytest.mark.parametrize("scheme", ["int8-row", "uint4-row", "fp8-tensor", "nvfp4", "mxfp4", "nf4"])
def test_a_hidden_value_moves_no_scale(x, scheme, scale_rule):
    result = numcast.round_trip(x, scheme, scale_rule=scale_rule).tolist()
    assert result.pop(2) is None
    assert result == numcast.round_trip([1.0, 2, 4], scheme, scale_rule=scale_rule).tolist()


def test_reductions_and_losses_leave_out_hidden_values(x):
    assert [numcast.reduce(x, name) for name in ("max", "sum")] == [4, 7]
    assert numcast.reduce(x[2:3], "min") is np.ma.masked
    assert numcast.measure_loss(x, [1, 2, 0, 5]).error_norm == 1
    assert numcast.measure_loss([1, 2, 0, 5], x).error_norm == 1


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda x, **k: numcast.cast(x, "f16", **k), [1, 2, None, 4]),
        (lambda x, **k: numcast.round_trip(x, "bf16", **k), [1, 2, None, 4]),
        (lambda x, **k: numcast.add(x, 1, **k), [2, 3, None, 5]),
        (lambda x, **k: numcast.add(np.ones((2, 1)), x, **k), [[2, 3, None, 5]] * 2),
        (lambda x, **k: numcast.fma(x, 2, x[::-1], **k), [6, None, None, 9]),
        (lambda x, **k: numcast.less(1.5, x, **k), [False, True, None, True]),
        (lambda x, **k: numcast.isnan(x, **k), [False, False, None, False]),
        (lambda x, **k: numcast.popcount(numcast.cast(x, "u8"), **k), [1, 1, None, 1]),
        (lambda x, **k: numcast.where(x > 1, 1.0, 0.0, **k), [0, 1, None, 1]),
        (lambda x, **k: numcast.where([True] * 3 + [False], x, x[::-1], **k), [1, 2, None, 1]),
        (lambda x, **k: numcast.where([1, 1, -1, -1], x, x[::-1], **k), [4, None, None, 4]),
        (lambda x, **k: numcast.quantize_linear(x, 0.5, **k), [2, 4, None, 8]),
        (
            lambda x, **k: numcast.dequantize_linear(numcast.cast(x, "u8"), 2.0, **k),
            [2, 4, None, 8],
        ),
    ],
)
def test_the_result_is_masked(x, call, expected):
    result = call(x)
    assert result.tolist() == expected and not np.shares_memory(result.mask, x.mask)
    out = np.ma.masked_all(result.shape, result.dtype)
    assert call(x, out=out) is out and out.tolist() == expected
    plain = np.zeros(result.shape, result.dtype)
    with pytest.raises(ValueError, match="out must be a masked array"):
        call(x, out=plain)
    assert not plain.any()


def test_out_loses_its_old_mask(x):
    assert numcast.cast([5, 6, 7, 8], out=x.copy()).tolist() == [5, 6, 7, 8]
    q = numcast.quantize([127.0, 1, 2, 3], "int8-row")
    assert q.dequantize(out=x.copy()).tolist() == [127, 1, 2, 3]
    assert numcast.add(x, x[::-1], out=x).tolist() == [5, None, None, 5]


def test_a_mask_that_hides_nothing_stops_no_call():
    values = np.ma.masked_invalid(normal(2, 32))
    expected = numcast.round_trip(values.data, "q4_1").tolist()
    assert numcast.quantize(values, "q4_1").dequantize().tolist() == expected
    assert numcast.round_trip(values, "q4_1", out=np.empty((2, 32), "f4")).tolist() == expected


@pytest.mark.parametrize(
    "call",
    [
        lambda x: numcast.quantize(x, "int8-row"),
        lambda x: numcast.quantize(normal(4, 2), "int8-row", scales=x),
        lambda x: numcast.quantize(normal(4, 2), "int8-row", scales=x.data, zero_points=x),
        lambda x: numcast.quantize(normal(4, 2), "nvfp4", tensor_scale=x[2]),
        lambda x: numcast.Quantized("int8-row", (4,), numcast.cast(x, "s8"), [1.0]),
        lambda x: numcast.round_trip(np.ma.concatenate([x] * 8), "q4_1"),
        lambda x: numcast.round_trip(x, numcast.Scheme("uint8-row", zero_point="offset")),
        lambda x: numcast.quantize_linear(normal(2, 4), x),
        lambda x: numcast.dequantize_linear(np.ones((2, 4), "u1"), x.data, numcast.cast(x, "u8")),
        lambda x: numcast.measure_loss(x, numcast.quantize(x.data, "int8-row")),
        lambda x: numcast.cast([x, x], "f32"),
        lambda x: numcast.cast([1.0, np.ma.masked], "f32"),
        lambda x: numcast.cast(numcast.Packed(numcast.cast(x, "u8"), "u4"), "f32"),
        lambda x: numcast.cast(np.ones(8), out=numcast.Packed(numcast.cast(x, "u8"), "u4")),
        lambda x: numcast.cast(np.ones(4), out=x.harden_mask()),
        lambda x: numcast.cast(type("Variable", (), {"__array__": lambda *_, **k: x})(), "f32"),
    ],
)
def test_where_a_mask_has_no_place_it_is_refused(x, call):
    with pytest.raises(ValueError, match="mask"):
        call(x)
