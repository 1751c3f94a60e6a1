"""Casts a NumPy array through the C API: python cast_numpy.py path/to/libnumcast.so"""

import ctypes
import sys
from ctypes import byref, c_char_p, c_int32, c_size_t, c_void_p

import numpy as np


class Encoding(ctypes.Structure):
    _fields_ = [("type", c_int32), ("order", c_int32), ("packing", c_int32)]


class Array(ctypes.Structure):  # numcast_array and numcast_mutable_array
    _fields_ = [("encoding", Encoding), ("data", c_void_p), ("size", c_size_t), ("count", c_size_t)]


library = ctypes.CDLL(sys.argv[1])
library.numcast_last_error.restype = c_char_p


def check(status):
    if status != 0:
        raise ValueError(library.numcast_last_error().decode())


def view(array, descriptor):
    encoding = Encoding()
    check(library.numcast_parse_numpy_descriptor(descriptor.encode(), 0, byref(encoding)))
    return Array(encoding, array.ctypes.data, array.nbytes, array.size)


def cast(values, descriptor, storage):
    """`values` as the type that `descriptor` names, in an array of the dtype `storage`."""
    values = np.asarray(values, order="C")
    result = np.empty(values.shape, storage)
    source, target = view(values, values.dtype.str), view(result, descriptor)
    check(library.numcast_cast(byref(source), byref(target), None))
    return result


# Rounding the last value to f32 first would make it a tie, and give 38.
codes = cast(np.array([1, -2.5, 448, 1.0625 + 1e-12], ">f8"), "float8_e4m3fn", np.uint8)
print("f8e4m3fn:", codes.tobytes().hex(" "))
