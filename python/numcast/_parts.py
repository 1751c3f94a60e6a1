"""The shapes and types that the parts of a quantized array have."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from numcast import _core
from numcast._kinds import NUMPY, Array, Numpy, Result, Shape, kind_of, read
from numcast._shapes import check_shape
from numcast._types import numpy_dtype, type_info


def _part_shape(lead: Sequence[int], items: int, is_in_rows: bool) -> Shape:
    rows = math.prod(lead)
    return (*lead, items // rows) if is_in_rows and rows and items % rows == 0 else (items,)


def _dtype_of_part(kind: Numpy, name: str, is_packed: bool) -> np.dtype[Any]:
    bits = type_info(name).bits
    if bits > 8:
        return numpy_dtype(name)
    # Only NumPy gives each narrow value a byte.
    if not is_packed and (bits == 8 or kind is NUMPY):
        with contextlib.suppress(TypeError):  # This ml_dtypes lacks the type.
            if kind.holds(dtype := numpy_dtype(name)):
                return dtype
    return numpy_dtype("u8")


class Layout:
    """Of an array in a scheme. `shape` and `axis` are what the library gets for it."""

    def __init__(self, scheme: _core.Scheme, shape: Shape, axis: int, is_one_matrix: bool) -> None:
        rank = max(len(shape), 1)
        if not -rank <= axis < rank:
            raise ValueError(f"the shape {shape} has no axis {axis}")
        along = axis % rank
        is_one_matrix |= scheme.is_transposed
        if is_one_matrix and along != rank - 1:
            raise ValueError("a scheme with transposed or as_one_matrix takes only the last axis")
        matrix = math.prod(shape[:-1]), math.prod(shape[-1:])
        self.scheme = scheme
        self.shape: Shape = matrix if is_one_matrix else shape
        self.axis = -1 if along == rank - 1 else along
        self.sizes, self.scale_rows, self.cuts_tiles = scheme.layout(self.shape, self.axis)

        # The axes before the last, of the elements and of the scales and zero points.
        self.lead = matrix[1:] if scheme.is_transposed else shape[:along] + shape[along + 1 :]
        stack = self.lead[:-1] if scheme.has_tiles_in_each_matrix and not is_one_matrix else ()
        self.scale_lead = (*stack, self.scale_rows // max(math.prod(stack), 1))
        if scheme.has_scales_for_each_row:
            self.scale_lead = self.lead

    def importance_shapes(self) -> tuple[Shape, Shape]:
        """With one weight for each column, and with those for each matrix."""
        columns = self.shape[0 if self.scheme.is_transposed else self.axis] if self.shape else 1
        return (columns,), (*self.lead[:-1], columns) if len(self.shape) > 2 else (columns,)

    def allocate(self, like: Array, count: int) -> list[Result | None]:
        """Room for the first `count` of the elements, scales and zero points."""
        parts: list[Result | None] = [None] * count
        for index in range(min(count, self.scheme.parts)):
            name, is_packed, values, size = self.sizes[index]
            dtype = _dtype_of_part(kind_of(like), name, is_packed)
            has_rows = not is_packed or values * type_info(name).bits == 8 * size
            has_rows &= index == 0 or self.scheme.has_scales_in_rows
            lead = self.scale_lead if index else self.lead
            parts[index] = Result(like, _part_shape(lead, size // dtype.itemsize, has_rows), dtype)
        return parts

    def check(self, parts: Sequence[Array]) -> None:
        """For parts whose counts are right: refuses another order, or another packed type."""
        for index, name in enumerate(("elements", "scales", "zero_points")):
            if parts[index] is None:
                continue
            array = read(parts[index])
            if isinstance(array, tuple):
                array, own = array
                if own != (wanted := self.sizes[index][0]):
                    raise ValueError(f"the {name} are packed values of {own}, not of {wanted}")
            if index == 0:
                check_shape(name, array.shape, _part_shape(self.lead, array.size, True))
            elif self.scheme.has_scales_in_rows:
                self._check_tiles(name, array.shape)

    def _check_tiles(self, name: str, given: Shape) -> None:
        count = math.prod(given)
        expected = _part_shape(self.scale_lead, count, True)
        if self.cuts_tiles and len(given) == 2:
            raise ValueError(
                f"the {name} have the shape {given}, and need {expected}; if their tiles run "
                "through the matrices of the stack, use a Scheme with as_one_matrix=True"
            )
        check_shape(name, given, expected)
        if self.scale_rows == 1 and count not in given:
            # Tiles that cross rows have one row of scales, which callers fold to the values' rows.
            check_shape(name, given, _part_shape(self.lead, count, True))
