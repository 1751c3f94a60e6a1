"""The two buffers of a cast, which numcast and its peers share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

import numcast
import timing

DTYPES = {name: numcast.numpy_dtype(name) for name in numcast.TYPES}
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

    def view(self, swapped: bool = False) -> Any:
        if self.type == FP4:
            return numcast.Packed(self.storage, FP4)
        dtype = DTYPES[self.type]
        return self.storage.view(dtype.newbyteorder() if swapped else dtype)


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

    def numcast(self, rounding: str | None = None, overflow: str | None = None) -> timing.Call:
        source, out = self.source.view(), self.target.view()
        return timing.bound(numcast.cast, source, rounding=rounding, overflow=overflow, out=out)
