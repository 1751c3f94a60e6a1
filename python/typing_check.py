"""What a type checker must make of the package. mypy reads this file, and nothing runs it."""

from typing import Any

import numpy as np
import numpy.typing as npt
from typing_extensions import assert_type

import numcast


class Tensor:
    def __dlpack__(self) -> object:
        return self


def check(array: npt.NDArray[np.float32], tensor: Tensor) -> None:
    assert_type(numcast.cast(array, "bf16", rounding="up"), npt.NDArray[Any])
    assert_type(numcast.cast(tensor, "bf16"), Tensor)
    assert_type(numcast.cast(array, out=tensor), Tensor)
    assert_type(numcast.round_trip(array, "mxfp4"), npt.NDArray[Any])
    assert_type(numcast.round_trip(tensor, numcast.FloatFormat(3, 2), overflow="sat-none"), Tensor)
    assert_type(numcast.add(tensor, 1, rounding="down"), Tensor)
    assert_type(numcast.isnan(array), npt.NDArray[Any])

    # Each of these must be an error, since mypy reports a comment that silences none.
    numcast.cast(array, "bf16", rounding="nearest-evn")  # type: ignore[call-overload]
    numcast.round_trip(tensor, "mxfp4", gradient="cliped")  # type: ignore[call-overload]
    numcast.add(tensor, 1, rounding="dwn")  # type: ignore[call-overload]
    numcast.quantize(array, "mxfp4", scale_rule="serch")  # type: ignore[arg-type]
    numcast.Scheme("int4-g32", zero_point="ofset")  # type: ignore[arg-type]
