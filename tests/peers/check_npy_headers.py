"""Compares numcast's .npy headers and buffer formats with real NumPy's."""

import ctypes
import io
import itertools

import ml_dtypes
import numpy as np

import bridge

NUMPY_CODES = "b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()
SHAPES = [(), (0,), (7,), (2, 3), (2, 0, 3), (1234, 1, 2), *((1,) * rank for rank in range(1, 65))]


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def rewritten(array, version=None, hint=""):
    """The file that NumPy saves, with its header parsed and written again by numcast."""
    file = saved(array, version)
    out = bridge.Array(np.zeros(4096, np.uint8), "u8")
    source = bridge.Array(np.frombuffer(file, np.uint8), "u8")
    bridge.bind("BridgeRewriteNpyHeader", source, hint.encode(), out)
    return out.storage[: out.count].tobytes() + file[len(file) - array.nbytes :]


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
        answer = bridge.function("BridgeDtypeFromName")(b"numpy", name.encode()).decode()
        if answer.startswith("INVALID"):
            continue
        hint = answer.split("|")[2].split()[0]
        array = np.arange(6, dtype=f"u{np.dtype(name).itemsize}").view(name).reshape(2, 3).T
        back = np.load(io.BytesIO(rewritten(array, hint=hint)))
        assert (back.dtype, back.shape) == (array.dtype, array.shape), name
        assert back.tobytes() == array.tobytes(), name
        loaded.append(name)
    assert len(loaded) == 19, loaded
    swapped = np.ones(3, np.dtype(ml_dtypes.bfloat16).newbyteorder(">"))
    assert rewritten(swapped) == saved(swapped)
    print(f"{len(loaded)} types of ml_dtypes: np.load keeps the type of numcast's files")


def check_buffer_formats():
    def parsed(buffer):
        return bridge.function("BridgeParseBufferFormat")(
            memoryview(buffer).format.encode()
        ).decode()

    for code, prefix in itertools.product(NUMPY_CODES, "<>"):
        dtype = np.dtype(prefix + code)
        name = "pred" if code == "b1" else f"{code[0].replace('i', 's')}{dtype.itemsize * 8}"
        expected = name if dtype.isnative else f"{name} big-endian"
        assert parsed(np.ones(2, dtype)) == expected, dtype
    assert parsed((ctypes.c_long * 2)()) == f"s{ctypes.sizeof(ctypes.c_long) * 8}"
    assert "structure" in parsed(np.ones(2, "f4,i2"))
    print("The buffer formats that NumPy and ctypes export are read as their types")


check_numpy_types()
check_ml_dtypes()
check_buffer_formats()
