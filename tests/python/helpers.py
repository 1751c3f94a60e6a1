"""An oracle in exact fractions, and ways to make arrays."""

import bisect
import functools
import json
import struct
from fractions import Fraction
from pathlib import Path

import ml_dtypes
import numpy as np

MODES = ["nearest-even", "nearest-away", "toward-zero", "up", "down", "to-odd"]
SMALL_FLOATS = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f8e4m3fn": ml_dtypes.float8_e4m3fn,
    "f8e5m2": ml_dtypes.float8_e5m2,
    "f8e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
    "f6e2m3fn": ml_dtypes.float6_e2m3fn,
    "f4e2m1fn": ml_dtypes.float4_e2m1fn,
}


@functools.cache
def magnitudes(name):
    """A float's finite values from zero up. Each one's index is its code."""
    dtype = np.dtype(SMALL_FLOATS[name])
    codes = np.arange(2 ** (ml_dtypes.finfo(dtype).bits - 1), dtype=f"u{dtype.itemsize}")
    with np.errstate(invalid="ignore"):
        values = codes.view(dtype).astype(np.float64)
    return [Fraction(value) for value in values[np.isfinite(values)]]


def rounded(value, name, mode):
    """Saturating."""
    table, size, sign = magnitudes(name), abs(value), -1 if value < 0 else 1
    code = bisect.bisect_right(table, size) - 1
    if code + 1 < len(table) and table[code] != size:
        middle = (table[code] + table[code + 1]) / 2
        code += {
            "nearest-even": size > middle or (size == middle and code % 2 == 1),
            "nearest-away": size >= middle,
            "toward-zero": False,
            "up": sign > 0,
            "down": sign < 0,
            "to-odd": code % 2 == 0,
        }[mode]
    return float(sign * table[code])


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(1).standard_normal(shape, np.float32).astype(dtype)


def save(path, tensors):
    header, data = {"__metadata__": {"by": "é"}}, b""
    for name, x in tensors.items():
        ends = [len(data), len(data) + x.nbytes]
        header[name] = {"dtype": "F32", "shape": x.shape, "data_offsets": ends}
        data += x.tobytes()
    text = json.dumps(header).encode()
    Path(path).write_bytes(struct.pack("<Q", len(text)) + text + data)


def load(path, name, dtype):
    data = Path(path).read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    record = json.loads(data[8:start])[name]
    first, end = record["data_offsets"]
    return np.frombuffer(data[start + first : start + end], dtype).reshape(record["shape"])


def assert_same_bits(a, b):
    assert (a.dtype, a.shape) == (b.dtype, b.shape)
    different = a.tobytes() != b.tobytes()  # pytest would take minutes to explain a long one.
    assert not different, (a, b)


class OnlyDlpack:
    """A tensor of a library that numcast does not know."""

    def __init__(self, array, has_versions=True):
        self.array, self.has_versions = array, has_versions

    def __dlpack__(self, **keywords):
        if keywords and not self.has_versions:
            raise TypeError("unexpected keyword")
        return self.array.__dlpack__(**keywords)


def needed_options(scheme, columns):
    """The options without which quantizing in the scheme is refused."""
    needs_importance = scheme in ("iq1_s", "iq2_xxs", "iq2_xs")
    return {"importance": np.ones(columns, np.float32)} if needs_importance else {}
