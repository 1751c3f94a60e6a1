"""NumPy's masked arrays. A call that honours a mask takes it off first; the others refuse it."""

import sys
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

# True where a value is hidden. It is None for an array that is not a masked one.
Mask: TypeAlias = npt.NDArray[np.bool_] | None


def is_masked(x: object) -> bool:
    # Importing numpy.ma takes time, and whoever has such an array has done it.
    return isinstance(x, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ()))


def take_off(x: Any) -> tuple[Any, Mask]:
    """All the values, hidden or not, and the mask."""
    if type(x) is np.ndarray or not is_masked(x):
        return x, None
    return np.asarray(x), np.ma.getmaskarray(x)


def either(*masks: Mask) -> Mask:
    union = None
    for mask in masks:
        if mask is not None:
            union = mask if union is None else union | mask
    return union


def hides_any(mask: Mask) -> bool:
    return mask is not None and bool(mask.any())


def refuse(x: npt.NDArray[Any]) -> None:
    """Also knows the masked arrays of other libraries, where they derive from NumPy's array."""
    if x.dtype.names is None and np.any(getattr(x, "mask", False)):
        raise ValueError("this argument cannot have masked values; pass its filled(0), or the like")
