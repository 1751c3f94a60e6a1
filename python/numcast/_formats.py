"""Float formats that the user defines."""

import dataclasses
import json
import operator
import types
from typing import TYPE_CHECKING, Any

from numcast import _core, _masks
from numcast._kinds import Array, Result, read_dense
from numcast._options import NanCodes, Overflow, Rounding, Saturation, seed_for
from numcast._tracing import constant, fixed
from numcast._types import DType, type_info, type_name


@constant
def _checked(
    exponent_bits: int,
    mantissa_bits: int,
    bias: int | None,
    has_sign: bool,
    has_subnormals: bool | None,
    has_zero: bool,
    has_infinity: bool | None,
    nans: str,
) -> tuple[Any, ...]:
    """The fields with their defaults filled in, and then all of them as text."""
    for name, number in (("exponent_bits", exponent_bits), ("mantissa_bits", mantissa_bits)):
        if not hasattr(number, "__index__"):
            raise TypeError(f"{name} is a whole number, not {number!r}")
    if bias is None:
        bias = 2 ** (operator.index(exponent_bits) - 1) - 1 if 0 < exponent_bits < 32 else 0
    elif not hasattr(bias, "__index__"):
        raise TypeError(f"bias is a whole number, not {bias!r}")
    if not isinstance(nans, str):
        raise TypeError(f"nans is a name such as 'ieee' or 'none', not {nans!r}")
    nans = _core.parse_nans(nans)
    fields = {
        "exponent_bits": operator.index(exponent_bits),
        "mantissa_bits": operator.index(mantissa_bits),
        "bias": operator.index(bias),
        "has_sign": has_sign,
        "has_subnormals": has_zero if has_subnormals is None else has_subnormals,
        "has_zero": has_zero,
        "has_infinity": nans == "ieee" if has_infinity is None else has_infinity,
        "nans": nans,
    }
    for name in ("has_sign", "has_zero", "has_subnormals", "has_infinity"):
        if fields[name] not in (False, True):
            raise TypeError(f"{name} is True or False, not {fields[name]!r}")
        fields[name] = bool(fields[name])
    _core.format_properties(types.SimpleNamespace(**fields))
    return (*fields.values(), json.dumps(fields))


@dataclasses.dataclass(frozen=True)
class FloatFormat:
    """A binary float format of up to 32 bits, whose values f64 holds. It is IEEE-like by default.

    `round_trip` and `type_info` take one, and it can be the element of a Scheme.

    exponent_bits, mantissa_bits: The widths, without the sign and the implicit leading bit.
    bias: A normal value is 1.mantissa * 2^(exponent - bias). The default is IEEE's.
    has_sign: Without a sign, a negative value becomes NaN, or else the least value.
    has_subnormals: Without them, a small value rounds to zero or to the least normal one.
    has_zero: Without a zero, the codes of the lowest exponent are normal numbers too.
    has_infinity: It is the largest magnitude that is not NaN. By default only "ieee" has it.
    nans: Which codes are NaN: "ieee" for the rest of the top exponent, "all-ones" for the largest
        magnitude, "negative-zero" for the code of -0, or "none".

    >>> e3m2 = numcast.FloatFormat(3, 2)
    >>> numcast.round_trip([0.3, 20], e3m2).tolist()
    [0.3125, inf]
    >>> e3m2.encode([0.3]).tolist(), e3m2.decode(np.uint8([5])).tolist()
    ([5], [0.3125])
    >>> numcast.FloatFormat(2, 1, nans="none") == numcast.FloatFormat.of("f4e2m1fn")
    True
    """

    exponent_bits: int
    mantissa_bits: int
    _: dataclasses.KW_ONLY
    bias: int | None = None
    has_sign: bool = True
    has_subnormals: bool | None = None
    has_zero: bool = True
    has_infinity: bool | None = None
    nans: NanCodes = "ieee"

    if TYPE_CHECKING:
        _text: str = dataclasses.field(init=False)  # How an operator of PyTorch gets the format.

    def __post_init__(self) -> None:
        values = _checked(*[fixed(getattr(self, name)) for name in _FIELDS])
        for name, value in zip((*_FIELDS, "_text"), values, strict=True):
            object.__setattr__(self, name, value)

    @staticmethod
    def of(name: DType) -> "FloatFormat":
        """The format with a name of P3109, such as "binary8p4se", or that of a float type."""
        return _format_of(name)

    @property
    def bits(self) -> int:
        return self.has_sign + self.exponent_bits + self.mantissa_bits

    def encode(
        self,
        x: Array,
        *,
        rounding: Rounding | None = None,
        overflow: Overflow | Saturation | None = None,
        seed: int | None = None,
        out: Array = None,
        threads: int | None = None,
    ) -> Array:
        """The code of each rounded value, as u8, u16 or u32. The keywords are as in round_trip."""
        x, mask = _masks.take_off(x)
        values = read_dense(x, threads)
        own = "u8" if self.bits <= 8 else "u16" if self.bits <= 16 else "u32"
        result = Result(x, values.shape, own if out is None else None, out, mask=mask)
        seed = seed_for(rounding, seed, x)
        _core.encode_into(values, self, result.dense(), rounding, overflow, seed, threads)
        return result.finish()

    def decode(
        self, codes: Array, dtype: DType = None, *, out: Array = None, threads: int | None = None
    ) -> Array:
        """The value of each code. The default type is f32 if that holds them all, and else f64."""
        codes, mask = _masks.take_off(codes)
        stored = read_dense(codes, threads)
        if stored.dtype.kind == "i":
            stored = stored.view(stored.dtype.str.replace("i", "u"))
        if type_info(stored.dtype).kind == "integer" and stored.size:
            shown = stored if mask is None else stored[~mask]
            if self.bits < 8 * stored.itemsize and int(shown.max(initial=0)) >> self.bits:
                raise ValueError(
                    f"the codes of a format of {self.bits} bits are 0 to {2**self.bits - 1}"
                )
        if dtype is None and out is None:
            own, f32 = type_info(self), type_info("f32")
            least_place = own.min_normal / 2**self.mantissa_bits
            fits = self.mantissa_bits <= 23 and f32.min_positive <= least_place
            dtype = "f32" if fits and own.max <= f32.max else "f64"
        result = Result(codes, stored.shape, dtype, out, mask=mask)
        _core.decode_into(stored, self, result.dense(), threads)
        return result.finish()


_FIELDS = tuple(field.name for field in dataclasses.fields(FloatFormat))


@constant
def _format_of(name: DType) -> FloatFormat:
    return FloatFormat(**_core.format_fields(name if isinstance(name, str) else type_name(name)))
