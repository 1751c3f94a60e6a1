"""Calls numcast from Python, through the library that benchmarks/bridge/ builds."""

import ctypes
import functools
import os
from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy.typing as npt

Rounding = IntEnum(
    "Rounding", "DEFAULT NEAREST_EVEN NEAREST_AWAY TOWARD_ZERO UP DOWN TO_ODD STOCHASTIC", start=0
)
Overflow = IntEnum("Overflow", "DEFAULT SATURATE WRAP", start=0)
Packing = IntEnum("Packing", "DEFAULT ONE_PER_BYTE LOW_FIRST HIGH_FIRST", start=0)


class Array(ctypes.Structure):
    """A numcast view of a contiguous NumPy array's bytes, which it keeps alive."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
        ("count", ctypes.c_size_t),
        ("type", ctypes.c_char_p),
        ("order", ctypes.c_int),
        ("packing", ctypes.c_int),
    )

    def __init__(
        self,
        storage: npt.NDArray[Any],
        type_name: str,
        count: int | None = None,
        packing: Packing = Packing.ONE_PER_BYTE,
        big_endian: bool = False,
    ) -> None:
        count = storage.size if count is None else count
        super().__init__(
            storage.ctypes.data, storage.nbytes, count, type_name.encode(), big_endian, packing
        )
        self.storage = storage


@functools.cache
def function(name: str) -> Any:
    """A bridge function. Each returns a C string or null."""
    found = getattr(ctypes.CDLL(os.environ["NUMCAST_BRIDGE"]), name)
    found.restype = ctypes.c_char_p
    return found


def bind(name: str, *arguments: object) -> Callable[[], object]:
    """Runs a bridge function once, raising if it fails, and returns the call for timing."""
    passed = [ctypes.byref(a) if isinstance(a, ctypes.Structure) else a for a in arguments]
    call = functools.partial(function(name), *passed)
    if message := call():
        raise RuntimeError(message.decode())
    return call


def backend() -> str:
    return str(function("BridgeBackend")().decode())
