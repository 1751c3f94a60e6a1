"""Checks the shapes of the parts of a quantized array, of which the library sees only counts."""

import itertools
import math
import operator

from numcast._kinds import Shape


def _cuts(shape: Shape) -> set[int]:
    """Into how many pieces the leading axes cut the items: {2, 6} for the shape (2, 3, 8)."""
    return set(itertools.accumulate(shape, operator.mul)) - {1, math.prod(shape)}


def check_shape(name: str, given: Shape, expected: Shape) -> None:
    """Takes the expected shape with axes joined, or with axes split: neither moves an item."""
    if given == expected or math.prod(given) == 0:
        return
    own, wanted = _cuts(given), _cuts(expected)
    is_permuted = sorted(given) == sorted(expected)
    if is_permuted or not (own <= wanted or wanted <= own):
        raise ValueError(f"the {name} have the shape {given}, and need {expected}")
