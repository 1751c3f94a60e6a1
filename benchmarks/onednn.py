"""oneDNN's reorder between two flat arrays, through its C interface."""

import ctypes
import functools
import os
from typing import Any

import timing

# dnnl_data_type_t. It has no 64-bit integers.
TYPES = {
    **{"f16": 1, "bf16": 2, "f32": 3, "s8": 5, "f64": 7},
    **{"f8e5m2": 9, "f8e4m3fn": 10, "f4e2m1fn": 14},
}
CPU_ENGINE, IN_ORDER_STREAM = 1, 1
SOURCE_ARGUMENT, TARGET_ARGUMENT = 1, 17


class Argument(ctypes.Structure):
    _fields_ = (("role", ctypes.c_int), ("memory", ctypes.c_void_p))


@functools.cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL(os.environ["NUMCAST_PEERS_PREFIX"] + "/lib/libdnnl.so")


def create(what: str, *arguments: Any) -> ctypes.c_void_p:
    handle = ctypes.c_void_p()
    if status := library()[f"dnnl_{what}"](ctypes.byref(handle), *arguments):
        raise NotImplementedError(f"dnnl_{what} returned {status}")
    return handle


def reorder(count: int, *ends: tuple[str, int]) -> timing.Call:
    """`ends` are the type and the address of the source, then those of the target."""
    engine = create("engine_create", CPU_ENGINE, ctypes.c_size_t(0))
    shape = (ctypes.c_int64 * 12)(count)
    layouts = [create("memory_desc_create_with_strides", 1, shape, TYPES[t], None) for t, _ in ends]
    arguments = (Argument * 2)(
        *(
            Argument(role, create("memory_create", layout, engine, ctypes.c_void_p(address)))
            for role, layout, (_, address) in zip(
                (SOURCE_ARGUMENT, TARGET_ARGUMENT), layouts, ends, strict=True
            )
        )
    )
    plan = create("reorder_primitive_desc_create", layouts[0], engine, layouts[1], engine, None)
    return functools.partial(
        library().dnnl_primitive_execute,
        create("primitive_create", plan),
        create("stream_create", engine, IN_ORDER_STREAM),
        2,
        arguments,
    )
