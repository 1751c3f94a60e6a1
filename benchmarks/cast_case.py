"""The two buffers of a cast, which numcast and its peers share."""

from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
import numpy.typing as npt

import bridge
import timing

_FLOATS = (
    "f8e5m2 f8e4m3 f8e4m3fn f8e4m3b11fnuz f8e5m2fnuz f8e4m3fnuz f8e3m4 f8e8m0fnu "
    "f8e5m3fnu f6e2m3fn f6e3m2fn f4e2m1fn"
).split()
_WIDTHS = (1, 2, 4, 8, 16, 32, 64)
_NUMPY_NAMES = {
    "pred": "bool",
    **{f"s{bits}": f"int{bits}" for bits in _WIDTHS},
    **{f"u{bits}": f"uint{bits}" for bits in _WIDTHS},
    **{"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64"},
    **{name: f"float{name[1]}_{name[2:]}" for name in _FLOATS},
    **{f"c{bits}": f"complex{bits}" for bits in (32, 64, 128)},
    "bc32": "bcomplex32",
}
DTYPES = {ours: np.dtype(getattr(ml_dtypes, name, name)) for ours, name in _NUMPY_NAMES.items()}
FP4 = "f4e2m1fn"


def ordinary_values(source: str, count: int) -> npt.NDArray[Any]:
    """Values that no peer gets wrong: exact in f32, and in the range of s8 and of every fp8."""
    values = np.random.default_rng(1).normal(0, 10, min(count, 4096)).astype(np.float32)
    return np.resize(values.astype(DTYPES[source]), count)


@dataclass
class Buffer:
    """`count` values on a cache line. fp4 is packed; every other type is stored as NumPy does."""

    type: str
    count: int
    storage: npt.NDArray[np.uint8]

    @classmethod
    def of(cls, type_name: str, values: npt.NDArray[Any]) -> "Buffer":
        storage = values.view(np.uint8)
        if type_name == FP4:
            storage = storage[::2] | storage[1::2] << 4
        return cls(type_name, values.size, timing.aligned(storage))

    @property
    def address(self) -> int:
        return int(self.storage.ctypes.data)

    def values(self) -> npt.NDArray[Any]:
        """A view of the storage, or an unpacked copy for fp4."""
        storage = self.storage
        if self.type == FP4:
            storage = np.stack([storage & 15, storage >> 4], axis=1).ravel()
        return storage.view(DTYPES[self.type])

    def view(self, big_endian: bool = False) -> bridge.Array:
        return bridge.Array(self.storage, self.type, self.count, bridge.Packing.DEFAULT, big_endian)


@dataclass
class Case:
    source: Buffer
    target: Buffer

    @classmethod
    def of(cls, source: str, target: str, values: npt.NDArray[Any]) -> "Case":
        zeros = np.zeros(values.size, DTYPES[target])
        return cls(Buffer.of(source, values), Buffer.of(target, zeros))

    @classmethod
    def ordinary(cls, source: str, target: str, count: int) -> "Case":
        return cls.of(source, target, ordinary_values(source, count))

    def numcast(self, rounding: int = 0, overflow: int = 0) -> timing.Call:
        return bridge.bind("BridgeCast", self.source.view(), self.target.view(), rounding, overflow)

    def move(self, streaming: bool) -> timing.Call:
        return bridge.bind("BridgeMove", self.source.view(), self.target.view(), streaming)
