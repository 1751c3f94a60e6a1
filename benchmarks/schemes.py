"""Quantizes a matrix in any scheme, through bridge/scheme_bridge.cc."""

import ctypes
from typing import Any

import numpy as np
import numpy.typing as npt

import bridge
import timing
from quantization import RULES, view

QUOTIENTS = ("exact", "onnx", "reciprocal")
ZERO_POINTS = ("none", "element", "offset")


def number(choices: tuple[str, ...], choice: str | None) -> int:
    return -1 if choice is None else choices.index(choice)


class Matrix(ctypes.Structure):
    """The quantized parts of `values`, as bytes. `quantize` makes them again, for timing."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("scale_type", ctypes.c_char_p),
        ("scale_rule", ctypes.c_int),
        ("quotient", ctypes.c_int),
        ("zero_point", ctypes.c_int),
        ("is_offset_binary", ctypes.c_bool),
        ("rows", ctypes.c_size_t),
        ("columns", ctypes.c_size_t),
        ("tensor_scale", ctypes.c_float),
        ("data", ctypes.c_void_p * 3),
        ("sizes", ctypes.c_size_t * 3),
    )

    def __init__(
        self,
        name: str,
        values: npt.NDArray[Any],
        scale_type: str = "",
        rule: str | None = None,
        quotient: str | None = None,
        zero_point: str | None = None,
        is_offset_binary: bool = False,
    ) -> None:
        super().__init__(
            name.encode(),
            scale_type.encode(),
            number((*RULES, "search"), rule),
            number(QUOTIENTS, quotient),
            number(ZERO_POINTS, zero_point),
            is_offset_binary,
            *values.shape,
        )
        bridge.bind("BridgeSizes", self)
        parts = [timing.aligned(np.zeros(size, np.uint8)) for size in self.sizes]
        self.elements, self.scales, self.zero_points = parts
        self.data[:] = [part.ctypes.data for part in parts]
        self.quantize = bridge.bind("BridgeQuantize", view(values), self)

    def bits_a_value(self) -> float:
        return 8 * sum(self.sizes) / (self.rows * self.columns)

    def dequantized(self) -> npt.NDArray[np.float32]:
        values = np.empty((self.rows, self.columns), np.float32)
        bridge.bind("BridgeDequantize", self, view(values))
        return values
