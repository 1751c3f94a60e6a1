from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

_Array: TypeAlias = npt.NDArray[Any]
_Storage: TypeAlias = _Array | tuple[_Array, str]
_Name: TypeAlias = str | None
_Threads: TypeAlias = int | None
_Part: TypeAlias = tuple[str, bool, int, int]
_FrameworkDtype: TypeAlias = tuple[str, int | None, str, bool, int]
_Tensor: TypeAlias = tuple[str, str, tuple[int, ...], int]

VERSION: str
TYPES: tuple[str, ...]
SCHEMES: tuple[str, ...]
FRAMEWORKS: tuple[str, ...]

class Scheme:
    def __init__(self, row: object, codebook: _Array | None, /) -> None: ...
    def as_converted(self, layout: str, dense: str, /) -> tuple[str, str] | None: ...
    def top_step(self, scale_rule: _Name, /) -> float: ...
    def layout(
        self, shape: tuple[int, ...], axis: int, /
    ) -> tuple[tuple[_Part, _Part, _Part], int, bool]: ...
    parts: int
    has_offset: bool
    has_tiles_in_each_matrix: bool
    is_transposed: bool
    has_scales_for_each_row: bool
    has_scales_in_rows: bool

def cast_into(
    x: _Storage, out: _Storage, rounding: _Name, overflow: _Name, seed: int, threads: _Threads, /
) -> None: ...
def cast_to_new(
    x: _Array,
    dtype: np.dtype[Any],
    rounding: _Name,
    overflow: _Name,
    seed: int,
    threads: _Threads,
    /,
) -> _Array: ...
def cast_capsules(
    x: object, out: object, rounding: _Name, overflow: _Name, seed: int, threads: _Threads, /
) -> None: ...
def encode_into(
    x: _Array,
    format: object,
    out: _Array,
    rounding: _Name,
    overflow: _Name,
    seed: int,
    threads: _Threads,
    /,
) -> None: ...
def decode_into(codes: _Array, format: object, out: _Array, threads: _Threads, /) -> None: ...
def round_trip_into(
    x: _Array,
    through: object,
    out: _Array,
    rounding: _Name,
    overflow: _Name,
    seed: int,
    threads: _Threads,
    /,
) -> None: ...
def format_properties(format: object, /) -> dict[str, Any]: ...
def format_fields(name: str, /) -> dict[str, Any]: ...
def is_p3109_name(text: str, /) -> bool: ...
def parse_nans(text: str, /) -> str: ...
def from_dlpack(capsule: object, /) -> _Storage: ...
def apply(
    name: str, operands: Sequence[_Array], out: _Array, rounding: _Name, threads: _Threads, /
) -> None: ...
def reduce(name: str, x: _Array, out: _Array, /) -> None: ...
def check_parts(parts: list[Any], /) -> None: ...
def quantize_into(
    x: _Array,
    parts: list[Any],
    has_scales: bool,
    scale_rule: _Name,
    rounding: _Name,
    seed: int,
    ggml_encoder: _Name,
    importance: _Array | None,
    scale_bounds: tuple[float | None, float | None],
    threads: _Threads,
    /,
) -> float | None: ...
def dequantize_into(
    parts: list[Any],
    out: _Array,
    rounding: _Name,
    overflow: _Name,
    seed: int,
    threads: _Threads,
    /,
) -> None: ...
def linear(
    quantizes: bool,
    x: _Array,
    scales: _Array,
    zero_points: _Array | None,
    out: _Storage,
    settings: tuple[int | None, int, str, bool],
    threads: _Threads,
    /,
) -> None: ...
def measure_loss(
    x: _Array,
    other: _Array | list[Any],
    is_result: bool,
    rounding: _Name,
    overflow: _Name,
    threads: _Threads,
    /,
) -> dict[str, Any]: ...
def convert(
    source: bytes,
    target: bytes,
    keywords: Mapping[str, Any],
    progress: Callable[[int, int], object] | None,
    /,
) -> tuple[str, list[str]]: ...
def describe(
    path: bytes, keywords: Mapping[str, Any], /
) -> list[tuple[str, str, dict[str, str], list[_Tensor], list[str]]]: ...
def backend() -> str: ...
def parse_type(text: str, /) -> str: ...
def parse_target(text: str, /) -> str: ...
def parse_rounding(name: _Name, /) -> str: ...
def type_of(dtype: np.dtype[Any], /) -> str: ...
def numpy_dtype(name: str, /) -> np.dtype[Any]: ...
def properties(name: str, /) -> dict[str, Any]: ...
def keeps_every_value(source: str, target: str, /) -> bool: ...
def common_type(a: str, b: str, /) -> str | None: ...
def dtype_for(framework: str, name: str, /) -> _FrameworkDtype: ...
def dtype_from_name(framework: str, name: str, /) -> _FrameworkDtype: ...
def dtype_from_code(framework: str, code: int, /) -> _FrameworkDtype: ...
def onnx_cast_options(name: str, saturate: bool, round_mode: str, /) -> tuple[str, str]: ...
