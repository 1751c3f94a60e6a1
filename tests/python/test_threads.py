import concurrent.futures
import multiprocessing
import sys
import threading

import numpy as np
import pytest

import numcast
from helpers import assert_same_bits, normal

Scheme = numcast.Scheme
LARGE = normal(1301, 3072)
STOCHASTIC = {"rounding": "stochastic", "seed": 5}


@pytest.mark.parametrize("options", [{}, STOCHASTIC])
@pytest.mark.parametrize(
    "x", [LARGE, LARGE.T, LARGE[::-1, 1:], LARGE.reshape(1, 2, -1)[..., 3:], LARGE.ravel()[::-1]]
)
def test_casts(x, options):
    one, many = (numcast.cast(x, "f8e4m3fn", threads=n, **options) for n in (1, 7))
    assert_same_bits(one, many)
    packed = numcast.Packed(np.zeros((1301, 1536), np.uint8), "f4e2m1fn")
    if x.size == LARGE.size:
        values = x.T.reshape(LARGE.shape)
        numcast.cast(values, out=packed, threads=7, **options)
        expected = numcast.cast(values, "f4e2m1fn", threads=1, **options)
        assert_same_bits(numcast.cast(packed, "f4e2m1fn", threads=1), expected)


@pytest.mark.parametrize(
    ("scheme", "columns", "options"),
    [
        *((name, 3072, {}) for name in ("nvfp4", "mxfp6e2m3", "q6_k", "int8-row", "fp8-tensor")),
        *(
            (name, 3071, {})
            for name in ("nf4", "uint4-g32", "fp8-128x128", "uint4-column", "nvfp4")
        ),
        ("uint8-tensor", 3071, {}),
        ("int4-tensor", 3071, {"scale_rule": "search"}),
        ("nvfp4", 3072, {"scale_rule": "search"}),
        ("mxfp4", 3072, STOCHASTIC),
        ("int4-row", 3071, STOCHASTIC),
        (Scheme("uint8-tensor", zero_point="offset"), 3072, {}),
        (Scheme("mxfp4", scale_order="128x4"), 3040, {}),
        (Scheme("uint4-g1024", pads_zero_point_rows=True), 3072, {}),
        (Scheme("fp8-row", transposed=True), 3072, {}),
    ],
)
@pytest.mark.parametrize("special", [1000, np.inf])
def test_quantization(scheme, columns, options, special):
    x = LARGE[:, :columns].copy()
    x[1200, 7] = special
    one, many = (numcast.quantize(x, scheme, threads=n, **options) for n in (1, 7))
    assert one.tensor_scale == many.tensor_scale
    for part in ("elements", "scales", "zero_points"):
        if getattr(one, part) is not None:
            assert_same_bits(getattr(one, part), getattr(many, part))
    assert_same_bits(*(one.dequantize("bf16", threads=n, **STOCHASTIC) for n in (1, 7)))
    assert numcast.measure_loss(x, one, threads=1) == numcast.measure_loss(x, one, threads=7)


def test_elementwise():
    assert_same_bits(numcast.divide(LARGE, 3, threads=7), LARGE / np.float32(3))


def test_an_overlap_between_pieces_is_refused():
    x = LARGE.ravel().copy()
    half = x.size // 2
    for call in (numcast.cast, numcast.sqrt):
        with pytest.raises(ValueError, match="overlap"):
            call(x[: half + 1], out=x[half - 1 :], threads=7)
    repeated = np.lib.stride_tricks.as_strided(x, (2, half), (0, 4))
    with pytest.raises(ValueError, match="overlap"):
        numcast.cast(LARGE.reshape(2, -1), out=repeated, threads=2)
    assert_same_bits(x, LARGE.ravel())


def test_another_thread_runs_during_a_call():
    may_start, steps = threading.Event(), []
    other = threading.Thread(target=lambda: (may_start.wait(), steps.append("other")))
    out = np.empty(LARGE.shape[::-1], np.float16)
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # So that only a call can hand over the GIL.
    try:
        may_start.set()
        for _ in range(500):
            if not steps:
                numcast.cast(LARGE.T, out=out, threads=1)
        assert steps
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_worker_processes(method):
    expected = numcast.quantize(LARGE, "nvfp4", threads=4)
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        result = pool.submit(numcast.quantize, LARGE, "nvfp4", threads=4).result(timeout=300)
    assert_same_bits(result.dequantize(), expected.dequantize())
