"""What the numcast program does with files and models."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from numcast import _core
from numcast._casts import cast
from numcast._kinds import Array, read_dense
from numcast._options import Overflow, Rounding, ScaleRule
from numcast._types import DType, target_name, type_name

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]

_LISTS_OF_TEXT = (
    "include",
    "exclude",
    "unscaled",
    "tensor_type",
    "include_weights",
    "exclude_weights",
    "override_kv",
)


def _path(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError(f"the path {path!r} holds a null byte")
    return encoded


def _patterns(patterns: str | Iterable[str]) -> list[bytes]:
    return [
        text.encode(errors="surrogateescape")
        for text in ([patterns] if isinstance(patterns, str) else patterns)
    ]


def _optional_path(path: Path | None) -> bytes | None:
    return None if path is None else _path(path)


def _importance_entries(importance: Mapping[str, Array]) -> list[tuple[bytes, bytes, int]]:
    if not importance:
        raise ValueError("importance matches no tensor, since it is empty")
    entries = []
    for name, array in importance.items():
        weights = read_dense(array)
        if weights.ndim not in (1, 2) or weights.dtype.kind == "c":
            raise ValueError(
                f"the importance of {name!r} is {weights.dtype} of shape {weights.shape}, and"
                " needs real weights of shape (columns,) or (experts, columns)"
            )
        floats = cast(weights, out=np.empty(weights.shape, np.float32))
        matrices = weights.shape[0] if weights.ndim == 2 else 1
        entries.append((name.encode(errors="surrogateescape"), floats.tobytes(), matrices))
    return entries


def convert(
    source: Path,
    target: Path | None,
    to: DType = None,
    *,
    importance: Path | Mapping[str, Array] | None = None,
    rounding: Rounding | None = None,
    overflow: Overflow | None = None,
    seed: int = 0,
    scale_rule: ScaleRule | None = None,
    include: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    overrides: Mapping[str, DType] | None = None,
    unscaled: str | Iterable[str] = (),
    source_tile: str | None = None,
    layout: str | None = None,
    activations: bool = False,
    loader: str | Iterable[str] | None = None,
    like: str | None = None,
    bits: float | None = None,
    pure: bool = False,
    output_tensor_type: DType = None,
    token_embedding_type: DType = None,
    tensor_type: str | Iterable[str] = (),
    tensor_type_file: Path | None = None,
    leave_output_tensor: bool = False,
    include_weights: str | Iterable[str] = (),
    exclude_weights: str | Iterable[str] = (),
    keep_split: bool = False,
    prune_layers: Iterable[int] = (),
    override_kv: str | Iterable[str] = (),
    allow_loss: bool = False,
    dry_run: bool = False,
    measure: bool = True,
    progress: Callable[[int, int], object] | None = None,
    threads: int | None = None,
    format: str | None = None,
    byte_order: str | None = None,
    packing: str | None = None,
    source_type: DType = None,
    source_byte_order: str | None = None,
    source_packing: str | None = None,
    count: int | None = None,
) -> dict[str, Any]:
    """Converts a model's folder, or a safetensors, GGUF, .npy, .npz or raw file.

    The keywords are the options of `numcast convert`; `overrides` maps patterns to targets, as its
    --for does, and `source_tile` is its --from-tile, such as "128x128". The result is its JSON
    report, with the member "notes". Without `measure` the call is quicker, but the report lists no
    tensors and its losses are only bounds.

    `importance` is what `collect_importance` returns, a safetensors file of that, or an importance
    matrix of llama.cpp. For a GGUF model, `bits` can take the place of `to`.

    `progress` gets the bytes that are done and their total. An exception from it, Ctrl-C or any
    error leaves the target as it was.

    >>> np.save("weights.npy", np.ones((4, 32), np.float32))
    >>> report = numcast.convert("weights.npy", "halves.npy", to="f16")
    >>> report["bytes_after"], report["relative_error"]
    (256, 0.0)
    """
    keywords = dict(locals())
    if to is None and bits is None:
        raise TypeError("convert() needs a target: give to=, or bits= for a GGUF model")
    for name in ("to", "output_tensor_type", "token_embedding_type"):
        keywords[name] = None if keywords[name] is None else target_name(keywords[name])
    for name in _LISTS_OF_TEXT:
        keywords[name] = _patterns(keywords[name])
    if isinstance(importance, Mapping):
        keywords.update(importance=_importance_entries(importance), importance_file=None)
    else:
        keywords.update(importance=(), importance_file=_optional_path(importance))
    keywords.update(
        bits=None if bits is None else float(bits),
        tensor_type_file=_optional_path(tensor_type_file),
        loader=_patterns(() if loader is None else loader),
        like=_patterns(() if like is None else [like]),
        overrides=[(*_patterns(key), target_name(own)) for key, own in (overrides or {}).items()],
        source_type=None if source_type is None else type_name(source_type),
    )
    paths = _path(source), b"" if target is None else _path(target)
    report, notes = _core.convert(*paths, keywords, progress)
    return {**json.loads(report), "notes": notes}


class TensorInfo(NamedTuple):
    name: str
    format: str  # A type or a scheme.
    shape: tuple[int, ...]
    nbytes: int


class FileInfo(NamedTuple):
    name: str
    container: str  # "safetensors", "gguf", "npy", "npz" or "raw"
    metadata: dict[str, str]
    tensors: list[TensorInfo]
    notes: list[str]


def info(path: Path, *, source_type: DType = None) -> list[FileInfo]:
    """Describes a file, or each file of a model, from the headers alone.

    >>> np.save("weights.npy", np.ones((4, 32), np.float32))
    >>> numcast.info("weights.npy")[0].tensors[0][1:]
    ('f32', (4, 32), 512)
    """
    keywords: dict[str, Any] = dict.fromkeys(("source_byte_order", "source_packing", "count"))
    keywords["source_type"] = None if source_type is None else type_name(source_type)
    files = _core.describe(_path(path), keywords)
    return [
        FileInfo(name, container, metadata, [TensorInfo(*tensor) for tensor in tensors], notes)
        for name, container, metadata, tensors, notes in files
    ]
