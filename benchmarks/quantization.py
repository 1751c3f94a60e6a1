"""The arguments of the functions in bridge/scaled_bridge.cc."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

import timing
from bridge import Array, Packing, Rounding

RULES = ("floor", "even", "ceil", "rceil")
ELEMENTS = {
    "mxfp8e4m3": "f8e4m3fn",
    "mxfp8e5m2": "f8e5m2",
    "mxfp6e2m3": "f6e2m3fn",
    "mxfp6e3m2": "f6e3m2fn",
    "mxfp4": "f4e2m1fn",
    "mxint8": "s8",
    "nvfp4": "f4e2m1fn",
}


def view(array: npt.NDArray[Any]) -> Array:
    """Of a contiguous array of a real dtype of NumPy or ml_dtypes."""
    name = array.dtype.name.replace("float", "f").replace("uint", "u").replace("int", "s")
    return Array(array, name.replace("_", ""))


class Blocks(ctypes.Structure):
    """Room for `count` values in a block format."""

    _fields_ = (
        ("format", ctypes.c_char_p),
        ("elements", Array),
        ("scales", Array),
        ("rule", ctypes.c_int),
        ("rounding", ctypes.c_int),
        ("tensor_scale", ctypes.c_float),
    )

    def __init__(
        self,
        name: str,
        count: int,
        rule: str = "floor",
        rounding: Rounding = Rounding.DEFAULT,
        packing: Packing = Packing.LOW_FIRST,
    ) -> None:
        size, scale = (16, "f8e4m3fn") if name == "nvfp4" else (32, "f8e8m0fnu")
        self.element_bytes = timing.aligned(np.zeros(count, np.uint8))
        self.scale_codes = np.zeros(count // size, np.uint8)
        elements = Array(self.element_bytes, ELEMENTS[name], count, packing)
        scales = Array(self.scale_codes, scale)
        super().__init__(name.encode(), elements, scales, RULES.index(rule), rounding, 1)


class Linear(ctypes.Structure):
    """The scales, zero points and options of linear quantization."""

    _fields_ = (
        ("scales", Array),
        ("zero_points", ctypes.POINTER(Array)),
        ("shape", Array),
        ("axis", ctypes.c_int),
        ("block_size", ctypes.c_size_t),
        ("precision", ctypes.c_char_p),
        ("saturate", ctypes.c_bool),
    )

    def __init__(
        self,
        shape: Sequence[int],
        scales: npt.NDArray[Any],
        zero_points: npt.NDArray[Any] | None = None,
        axis: int = 1,
        block_size: int = 0,
        saturate: bool = True,
    ) -> None:
        self.arrays = view(scales), view(np.array(shape, np.int64))
        pointer = None if zero_points is None else ctypes.pointer(view(zero_points))
        super().__init__(
            self.arrays[0], pointer, self.arrays[1], axis, block_size, b"f32", saturate
        )
