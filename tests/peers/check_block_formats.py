"""Compares the block formats with gfloat and torchao, as docs/quantization.md reports it.

Outside its listed differences a peer must give numcast's codes, and each difference must occur.
"""

import collections
import importlib.metadata
import itertools
import warnings

import gfloat
import gfloat.formats
import numpy as np
import torch
from torchao.prototype.mx_formats import config, constants, mx_tensor, nvfp4_tensor

import numcast

RULES = ("floor", "even", "ceil", "rceil")
GFLOAT_FORMATS = {
    "mxfp8e4m3": gfloat.formats.format_info_mxfp8_e4m3,
    "mxfp8e5m2": gfloat.formats.format_info_mxfp8_e5m2,
    "mxfp6e2m3": gfloat.formats.format_info_mxfp6_e2m3,
    "mxfp6e3m2": gfloat.formats.format_info_mxfp6_e3m2,
    "mxfp4": gfloat.formats.format_info_mxfp4_e2m1,
    "mxint8": gfloat.formats.format_info_mxint8,
}
GFLOAT_MODES = {
    "nearest-even": gfloat.RoundMode.TiesToEven,
    "nearest-away": gfloat.RoundMode.TiesToAway,
    "toward-zero": gfloat.RoundMode.TowardZero,
    "up": gfloat.RoundMode.TowardPositive,
    "down": gfloat.RoundMode.TowardNegative,
}
TORCHAO_ELEMENTS = {
    "mxfp8e4m3": torch.float8_e4m3fn,
    "mxfp8e5m2": torch.float8_e5m2,
    "mxfp6e2m3": constants.DTYPE_FP6_E2M3,
    "mxfp6e3m2": constants.DTYPE_FP6_E3M2,
    "mxfp4": torch.float4_e2m1fn_x2,
}
random = np.random.default_rng(1)


def make_blocks(count, size, exponents):
    """One block a row: noise, or ties. Half the maxima lie on or beside an edge of a scale rule."""
    values = random.uniform(-1, 1, (count, size))
    values[::3] = np.round(values[::3] * 64) / 64
    edges = np.array([1, 1.5, 1.75, 1.875, 1.9375, 2]) * np.array([[1], [1 + 2**-23], [1 - 2**-23]])
    values[::2, 0] = random.choice(np.append(edges, -edges), len(values[::2]))
    values = np.ldexp(values, random.choice(exponents, (count, 1))).astype(np.float32)
    values[0] = 0
    return values


def with_non_finite(values):
    values[1:3, 5] = np.inf, np.nan
    return values


def quantize(name, values, **options):
    """The codes of each block, the scale first, and the values that they stand for."""
    q = numcast.quantize(values, numcast.Scheme(name, packing="one-per-byte"), **options)
    return np.column_stack([q.scales.view(np.uint8), q.elements.view(np.uint8)]), q.dequantize()


def torchao_codes(scales, elements, values):
    codes = elements.view(torch.uint8).numpy()
    if codes.size < values.size:
        codes = np.stack([codes & 15, codes >> 4], -1)
    return np.column_stack([scales.view(torch.uint8).numpy().flat, codes.reshape(values.shape)])


# Each of these yields (the case, numcast's codes, the peer's, the blocks that each cause explains).
def gfloat_cases():
    values = make_blocks(150, 32, range(-149, 127))
    for (name, info), rounding in itertools.product(GFLOAT_FORMATS.items(), GFLOAT_MODES):
        ours, back = quantize(name, values, rounding=rounding)
        theirs = []
        for block in values.astype(np.float64):
            scale = gfloat.compute_scale_amax(info.etype.emax, block)
            theirs.append(
                [*gfloat.encode_block(info, scale, block / scale, GFLOAT_MODES[rounding])]
            )
        decoded = [[*gfloat.decode_block(info, row)] for row in ours.tolist()]
        assert np.array(decoded, np.float32).tobytes() == back.tobytes(), name
        theirs = np.array(theirs)
        symmetric = np.column_stack([theirs[:, 0], theirs[:, 1:] + (theirs[:, 1:] == 0x80)])
        causes = {"MXINT8 reaches -128": (name == "mxint8") & (symmetric == ours).all(1)}
        yield f"{name}, {rounding}", ours, theirs, causes


def torchao_mx_cases():
    values = with_non_finite(make_blocks(20000, 32, range(-149, 127)))
    maxima = abs(values).max(1).astype(np.float64)
    for (name, element), rule in itertools.product(TORCHAO_ELEMENTS.items(), RULES):
        ours, back = quantize(name, values, scale_rule=rule)
        mode = config.ScaleCalculationMode(rule)
        scales, elements = mx_tensor.to_mx(torch.from_numpy(values), element, 32, mode)
        theirs = torchao_codes(scales, elements, values)
        decoded = mx_tensor.to_dtype(elements, scales, element, 32, torch.float32).numpy()
        same = (ours == theirs).all(1)
        assert np.array_equal(decoded[same], back[same], equal_nan=True), (name, rule)
        excess = np.log2(maxima / GFLOAT_FORMATS[name].etype.max) % 1
        causes = {
            "the least scale": (ours[:, 0] == 0) & (theirs[:, 0] == 0),
            "infinity": np.isinf(maxima),
            "elements under the NaN scale": np.isnan(maxima) & (theirs[:, 0] == 0xFF),
            "rceil takes a logarithm in f32": (rule == "rceil") & (excess > 0) & (excess < 2**-16),
        }
        yield f"{name}, {rule}", ours, theirs, causes


def near_a_tie(quotients, element):
    """Whether f32's rounding errors can move a quotient across a midpoint."""
    low, high = (
        gfloat.round_ndarray(element, quotients * (1 + e), sat=True) for e in (-3e-7, 3e-7)
    )
    return low != high


def torchao_nvfp4_cases():
    e4m3, e2m1 = gfloat.formats.format_info_ocp_e4m3, gfloat.formats.format_info_ocp_e2m1
    values = make_blocks(20000, 16, range(-16, 4))
    computed = numcast.quantize(values, "nvfp4")
    their_scale = nvfp4_tensor.per_tensor_amax_to_scale(torch.from_numpy(values).abs().max())
    assert computed.tensor_scale == their_scale.item()
    with_non_finite(values)
    # Blocks of elements and their midpoints, times a scale that is exact.
    ties = random.integers(-24, 25, (2000, 16)) / 4
    ties[:, 0] = 6
    ties *= random.integers(8, 16, (len(ties), 1))
    for scale in (torch.tensor(1.0), their_scale):
        values[-len(ties) :] = ties * scale.item()
        maxima = abs(values).max(1).astype(np.float64)
        ours, _ = quantize("nvfp4", values, tensor_scale=scale.item())
        result = nvfp4_tensor.nvfp4_quantize(torch.from_numpy(values), 16, scale)
        theirs = torchao_codes(*result, values)
        quanta = gfloat.decode_ndarray(e4m3, ours[:, :1].astype(int)) * scale.item()
        causes = {
            "infinity": np.isinf(maxima),
            "elements under the NaN scale": np.isnan(maxima) & (theirs[:, 0] & 0x7F == 0x7F),
            "no subnormal scales": (ours[:, 0] < 8) & (theirs[:, 0] == 8),
            "the scale is rounded three times": near_a_tie(maxima / 6 / scale.item(), e4m3),
            "elements are multiplied by a reciprocal": near_a_tie(values / quanta, e2m1).any(1),
        }
        yield f"tensor scale {scale.item():.3g}", ours, theirs, causes


def check_peer(peer, cases):
    found = collections.Counter()
    total = 0
    for case, ours, theirs, causes in cases:
        total += len(ours)
        wrong = (ours != theirs).any(1)
        for cause, explained in causes.items():
            found[cause] += np.count_nonzero(wrong & explained)
            wrong &= ~explained
        assert not wrong.any(), f"{peer}, {case}:\n{theirs[wrong][0]}, not\n{ours[wrong][0]}"
    print(f"{peer}: {total:,} blocks agree, but for these")
    for cause, count in found.items():
        print(f"  {cause}: {count:,}")
    assert all(found.values()), peer


warnings.simplefilter("ignore")
print(", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("gfloat", "torchao")))
check_peer("gfloat", gfloat_cases())
check_peer("torchao, MX", torchao_mx_cases())
check_peer("torchao, NVFP4", torchao_nvfp4_cases())
