"""Times round trips through a FloatFormat, beside a built-in type and two simulators."""

import warnings
from importlib.metadata import version

import gfloat
import numpy as np
import pychop

import numcast
import timing

VALUES = np.random.default_rng(1).normal(size=1_000_000).astype(np.float32)
# The widths of each IEEE-like format, and the nearest built-in type.
FORMATS = {(3, 2): "f6e3m2fn", (5, 2): "f8e5m2", (6, 9): "f16", (8, 10): "bf16"}


def compare(exponent_bits: int, mantissa_bits: int, built_in: str) -> None:
    own = numcast.FloatFormat(exponent_bits, mantissa_bits)
    name = numcast.type_info(own).name
    theirs = gfloat.FormatInfo(
        name,
        own.bits,
        mantissa_bits + 1,
        bias=own.bias,
        is_signed=True,
        domain=gfloat.Domain.Extended,
        has_nz=True,
        num_high_nans=2**mantissa_bits - 1,
        has_subnormals=True,
        is_twos_complement=False,
    )
    ours: timing.Calls = {
        "format": timing.bound(numcast.round_trip, VALUES, own, threads=1),
        "type": timing.bound(numcast.round_trip, VALUES, built_in, threads=1),
    }
    # With its default chunks of 800 values, pychop takes over ten times as long.
    chop = pychop.Chop(exponent_bits, mantissa_bits, chunk_size=65536)
    peers: timing.Calls = {
        "gfloat": timing.bound(gfloat.round_ndarray, theirs, VALUES),
        "pychop": timing.bound(chop, VALUES),
    }
    # Apart, since the peers' temporary arrays would push the values out of the cache.
    seconds = timing.best_seconds(ours, rounds=20) | timing.best_seconds(peers, rounds=3)
    times = [time * 1e9 / VALUES.size for time in seconds.values()]
    timing.print_row([name, times[0], f"`{built_in}`", *times[1:]])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    timing.pin_to_one_core()
    print(", ".join(f"{name} {version(name)}" for name in ("numpy", "gfloat", "pychop")))
    timing.print_header("Format", "ns a value", "Nearest type", "ns", "gfloat, ns", "pychop, ns")
    for widths, nearest in FORMATS.items():
        compare(*widths, nearest)
