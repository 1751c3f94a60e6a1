"""Compares every P3109 format of 3 to 8 bits with gfloat: all codes, and rounding in its modes."""

import itertools

import gfloat
import numpy as np
from gfloat.formats import format_info_p3109

import numcast

MODES = {
    "nearest-even": gfloat.RoundMode.TiesToEven,
    "nearest-away": gfloat.RoundMode.TiesToAway,
    "toward-zero": gfloat.RoundMode.TowardZero,
    "up": gfloat.RoundMode.TowardPositive,
    "down": gfloat.RoundMode.TowardNegative,
}
SIGNS = {"s": gfloat.Signedness.Signed, "u": gfloat.Signedness.Unsigned}
DOMAINS = {"e": gfloat.Domain.Extended, "f": gfloat.Domain.Finite}


def check(bits: int, precision: int, sign: str, domain: str) -> int:
    name = f"binary{bits}p{precision}{sign}{domain}"
    theirs = format_info_p3109(bits, precision, SIGNS[sign], DOMAINS[domain])
    codes = np.arange(2**bits, dtype=np.uint8)
    values = numcast.FloatFormat.of(name).decode(codes, "f64")
    expected = [gfloat.decode_float(theirs, int(code)).fval for code in codes]
    np.testing.assert_array_equal(values, expected, name)

    sizes = np.unique(abs(values[np.isfinite(values)]))
    points = np.concatenate(
        [sizes, (sizes[1:] + sizes[:-1]) / 2, sizes[-1] * np.arange(1, 3, 2**-9)]
    )
    x = np.concatenate([points, np.nextafter(points, 0), points * (1 + 2**-50), [np.inf]])
    # gfloat returns a negative value unchanged if the format has no sign.
    x = np.concatenate([x, -x]) if sign == "s" else x
    # Unsaturated, gfloat overflows a finite format to NaN, as numcast's default policy does.
    for (mode, their_mode), saturates in itertools.product(MODES.items(), (False, True)):
        ours = numcast.round_trip(
            x, name, rounding=mode, overflow="sat-finite" if saturates else None
        )
        expected = gfloat.round_ndarray(theirs, x, their_mode, saturates)
        np.testing.assert_array_equal(ours, expected, f"{name}, {mode}, {saturates=}")
    return 2 * len(MODES) * x.size


if __name__ == "__main__":
    counts = [
        check(bits, precision, sign, domain)
        for bits, sign, domain in itertools.product(range(3, 9), SIGNS, DOMAINS)
        for precision in range(1, bits + (sign == "u"))
    ]
    print(f"{len(counts)} formats and {sum(counts)} roundings agree with gfloat")
