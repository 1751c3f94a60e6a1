"""Inputs on and beside the midpoints of a float type's values, with their nearest-even results.

The results follow from how the inputs are built, so no library's rounding is trusted.
"""

from typing import Any

import ml_dtypes
import numpy as np
import numpy.typing as npt

from cast_case import DTYPES


def codes_of(values: npt.NDArray[Any]) -> npt.NDArray[Any]:
    return values.view(f"u{values.itemsize}")


def hard_inputs(source: str, target: str) -> tuple[npt.NDArray[Any], npt.NDArray[Any]]:
    """Inputs of both signs within the target's range, and the results. Their number is even."""
    dtype = DTYPES[target]
    largest = int(codes_of(np.array([ml_dtypes.finfo(dtype).max], dtype))[0])
    # Every code of a narrow type, and an odd stride through those of f32.
    low_codes = np.arange(0, largest, largest >> 15 | 1, dtype=f"u{dtype.itemsize}")
    low, high = ((low_codes + step).view(dtype).astype(np.float64) for step in (0, 1))
    middle = (low + high) / 2

    with np.errstate(all="ignore"):
        near = codes_of(middle.astype(DTYPES[source]))
        candidates = np.stack([near - 1, near, near + 1]).view(DTYPES[source])
        is_integer = candidates.dtype.kind == "i"
        exact = (candidates if is_integer else candidates.astype(np.float64)).astype(np.longdouble)
        inside = (low <= exact) & (exact <= high) & (exact > 0)
        goes_up = (exact > middle) | ((exact == middle) & (low_codes % 2 == 1))
    inputs, first = np.unique(codes_of(candidates[inside]), return_index=True)
    inputs = inputs.view(DTYPES[source])
    results = (low_codes + goes_up)[inside][first].view(dtype)
    return np.concatenate([inputs, -inputs]), np.concatenate([results, -results])
