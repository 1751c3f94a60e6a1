"""Compares numcast's .npy headers and buffer formats with real NumPy's."""

import ctypes
import io
import itertools
import json
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np

import numcast

NUMPY_CODES = "b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()
SHAPES = [(), (0,), (7,), (2, 3), (2, 0, 3), (1234, 1, 2), *((1,) * rank for rank in range(1, 65))]


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def rewritten(array, version=None):
    """The file that NumPy saves, read and written again by numcast."""
    order = {">": "big", "<": "little"}.get(array.dtype.byteorder)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "array.npy")
        path.write_bytes(saved(array, version))
        numcast.convert(path, path, array.dtype, source_type=array.dtype, byte_order=order)
        return path.read_bytes()


def check_numpy_types():
    count = 0
    for code, prefix, shape, order in itertools.product(NUMPY_CODES, "<>", SHAPES, "CF"):
        array = np.ones(shape, prefix + code, order)
        for version in (1, 0), (2, 0), (3, 0):
            assert rewritten(array, version) == saved(array), (array.dtype, shape, order, version)
            count += 1
    print(f"{count} files of versions 1 to 3: numcast writes np.save's bytes")


def check_ml_dtypes():
    loaded = []
    for name in ml_dtypes.__all__:
        if name not in {numcast.numpy_dtype(ours).name for ours in numcast.TYPES}:
            continue
        array = (np.arange(6, dtype=f"u{np.dtype(name).itemsize}") % 2).view(name).reshape(2, 3).T
        back = np.load(io.BytesIO(rewritten(array)))
        assert (back.dtype, back.shape) == (array.dtype, array.shape), name
        assert back.tobytes() == array.tobytes(), name
        loaded.append(name)
    assert len(loaded) == 21, loaded
    swapped = np.ones(3, np.dtype(ml_dtypes.bfloat16).newbyteorder(">"))
    assert rewritten(swapped) == saved(swapped)
    print(f"{len(loaded)} types of ml_dtypes: np.load keeps the type of numcast's files")


def check_buffer_formats():
    """The unit tests hold ParseBufferFormat to this table."""
    table = Path(__file__).parents[1] / "interop/data/buffer_formats.tsv"
    rows = [line.split("\t") for line in table.read_text().splitlines()[1:]]
    descriptors = {json.loads(text): descriptor for text, descriptor, *_ in rows}
    arrays = [np.ones(2, prefix + code) for code in NUMPY_CODES for prefix in "<>"]
    for buffer in (*arrays, (ctypes.c_long * 2)()):
        assert descriptors[memoryview(buffer).format] == np.asarray(buffer).dtype.str, buffer
    print("The buffer formats that NumPy and ctypes export are in the tests' table")


check_numpy_types()
check_ml_dtypes()
check_buffer_formats()
