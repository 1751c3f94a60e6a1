"""Sees each framework's arrays as NumPy's, without copying, and makes results of the same kind.

A framework is never imported here: whoever has one of its arrays has imported it.
"""

import dataclasses
import functools
import math
import sys
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from numcast import _core, _masks
from numcast._masks import Mask
from numcast._numbers import StandIn, array_of, is_number
from numcast._types import DType, from_framework, numpy_dtype, to_framework, type_info, type_name

# An array of any framework, or whatever NumPy can make one of.
Array: TypeAlias = Any
NumpyArray: TypeAlias = npt.NDArray[Any]
# What _core takes: an array, or packed bytes with the name of their type.
Storage: TypeAlias = NumpyArray | tuple[NumpyArray, str]
Shape: TypeAlias = tuple[int, ...]


@dataclasses.dataclass(frozen=True, eq=False)
class Packed:
    """Values of under 8 bits, packed from the lowest bit along the last axis of an array of uint8.

    >>> numcast.cast(numcast.Packed(np.array([0x21], np.uint8), "u4"), "f32")
    array([1., 2.], dtype=float32)
    """

    bytes: Array
    dtype: DType


def shape_of(storage: Storage) -> Shape:
    if not isinstance(storage, tuple):
        return storage.shape
    array, name = storage
    return (*array.shape[:-1], *(size * 8 // type_info(name).bits for size in array.shape[-1:]))


def dtype_of(storage: Storage) -> np.dtype[Any]:
    return numpy_dtype(storage[1]) if isinstance(storage, tuple) else storage.dtype


def dense(storage: Storage, threads: int | None = None) -> NumpyArray:
    """The same values, contiguous and unpacked."""
    if not isinstance(storage, tuple) and storage.flags.c_contiguous:
        return storage
    copy = np.empty(shape_of(storage), dtype_of(storage))
    _core.cast_into(storage, copy, None, None, 0, threads)
    return copy


def lacks(framework: str, dtype: np.dtype[Any], more: str = "") -> TypeError:
    name = type_name(dtype) if dtype.isnative else dtype.str
    return TypeError(
        f"{framework} has no array of {name}; {more}pass "
        f"out=numpy.empty(x.shape, numcast.numpy_dtype({name!r})) for a NumPy array, "
        "or call round_trip to get the values back in their own type"
    )


def is_python_data(x: Array) -> bool:
    """A number or a list. Sequences with an item size, such as memoryview, have a type."""
    return is_number(x) or (isinstance(x, Sequence) and not hasattr(x, "itemsize"))


def refuse_collection(x: object) -> None:
    if isinstance(x, Mapping):
        raise TypeError(
            f"numcast takes one array, not a {type(x).__name__}; pass each of its values in turn, "
            "or give a file to numcast.convert"
        )
    if callable(getattr(x, "named_parameters", None)):
        raise TypeError(
            f"numcast takes one array, not a {type(x).__name__}; pass a tensor such as its .weight "
            "or each of its .parameters(), or give a saved model's folder to numcast.convert"
        )


class Numpy:
    """Also the kind of lists and numbers, and of other libraries' DLPack tensors."""

    def read(self, x: Array) -> Storage:
        if type(x) is np.ndarray:
            return x
        if is_python_data(x):
            return array_of(x, read_dense)
        refuse_collection(x)
        if isinstance(x, np.ndarray) or not hasattr(x, "__dlpack__"):
            array = np.asanyarray(x)
            _masks.refuse(array)
            return np.asarray(array)
        try:
            return _core.from_dlpack(x.__dlpack__(max_version=(1, 1)))
        except TypeError:  # The protocol's way to find that a producer has no versions.
            return _core.from_dlpack(x.__dlpack__())

    def write(self, out: Array) -> Storage:
        if not isinstance(out, np.ndarray) and not hasattr(out, "__dlpack__"):
            raise TypeError(f"out must be an array, not {type(out).__name__}")
        return self.read(out)

    def holds(self, dtype: np.dtype[Any]) -> bool:
        return True

    def allocate(self, shape: Shape, dtype: np.dtype[Any], like: Array = None) -> Array:
        """An array for `write` and then `finish`. Its strides are in the order of `like`'s."""
        if isinstance(like, np.ndarray):
            return np.empty_like(like, dtype)
        return np.empty(shape, dtype)

    def finish(self, result: Array, like: Array) -> Array:
        return result[()] if is_number(like) or isinstance(like, (complex, np.generic)) else result


class Torch(Numpy):
    def __init__(self, torch: Any) -> None:
        self.torch, self.export = torch, torch.utils.dlpack.to_dlpack
        self.can_trace = hasattr(getattr(torch, "jit", None), "trace")  # Not from PyTorch 2.16 on.
        self.dtypes: dict[np.dtype[Any], Any] = {}
        for dtype in {value for value in vars(torch).values() if isinstance(value, torch.dtype)}:
            try:
                row = from_framework("torch", str(dtype))
                if row.code == to_framework("torch", row.type).code:
                    self.dtypes[numpy_dtype(row.type)] = dtype
            except (TypeError, ValueError):  # A type that numcast or this ml_dtypes lacks.
                continue
        # These go through their bytes, since PyTorch's DLPack lacks some of them.
        self.narrow = {
            dtype: from_framework("torch", str(dtype))
            for dtype in self.dtypes.values()
            if type_name(dtype) == "f8e5m3fnu"
            or (dtype != torch.bool and type_info(dtype).bits < 8)
        }
        self.exported = set(self.dtypes.values()) - self.narrow.keys()
        PLAIN_TENSORS.update(dict.fromkeys((torch.Tensor, torch.nn.Parameter), self))

    def cast_quickly(
        self,
        x: Array,
        dtype: DType,
        rounding: str | None,
        overflow: str | None,
        seed: int,
        threads: int | None,
    ) -> Array:
        """The usual case in few steps, and else None."""
        torch, own = self.torch, self.dtypes.get(numpy_dtype(dtype))
        is_plain = x.is_cpu and x.layout is torch.strided and not x.is_nested
        if not is_plain or own not in self.exported or x.dtype not in self.exported:
            return None
        if x.is_conj() or x.is_neg() or self.is_in_dispatch_mode():
            return None
        self.check_memory(x)
        result = torch.empty_like(x, dtype=own)
        if result.data_ptr() == 0:  # It is empty, or a transform has wrapped it.
            return None
        _core.cast_capsules(self.export(x), self.export(result), rounding, overflow, seed, threads)
        return result

    def needing_gradient(self, sources: Sequence[Array]) -> list[Array]:
        if not self.torch.is_grad_enabled():
            return []
        return [x for x in sources if isinstance(x, self.torch.Tensor) and x.requires_grad]

    @functools.cached_property
    def no_gradient(self) -> Any:
        """Its apply([result], *sources) gives the result, with a backward pass that fails."""

        def fail(ctx: Any, gradient: Array) -> None:
            raise RuntimeError(
                "of numcast's calls, only round_trip and cast have a gradient; use one of those, "
                "or detach the tensor that you passed to the other call"
            )

        methods = {"forward": staticmethod(lambda ctx, results, *sources: results[0])}
        base = self.torch.autograd.Function
        return type("NumcastHasNoGradient", (base,), methods | {"backward": staticmethod(fail)})

    def is_in_dispatch_mode(self) -> bool:
        return bool(self.torch.utils._python_dispatch._is_in_torch_dispatch_mode)

    def check_memory(self, x: Array) -> None:
        """PyTorch exports a tensor without a look at whether its storage has the values."""
        # A trace would record the allocation of the result, and not what fills it.
        if self.can_trace and self.torch.jit.is_tracing():
            raise TypeError("numcast cannot be traced; call it outside torch.jit.trace")
        forward = self.torch.autograd.forward_ad
        if forward._current_level >= 0 and forward.unpack_dual(x).tangent is not None:
            raise TypeError("numcast has no gradient in forward mode; pass the tensor's primal")
        if (count := x.numel()) == 0:
            return
        if not x.is_contiguous():
            count = 1 + sum((n - 1) * step for n, step in zip(x.shape, x.stride(), strict=True))
        try:
            storage = x.untyped_storage()
            size = storage.nbytes() if storage.data_ptr() else 0
        except RuntimeError:
            raise TypeError(
                "the tensor has no memory of its own; call numcast outside torch.func's transforms"
            ) from None
        if size < (needed := (x.storage_offset() + count) * x.element_size()):
            raise ValueError(f"the tensor needs {needed} bytes, and its storage has {size}")

    def check(self, x: Array) -> None:
        torch = self.torch
        if type(x).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            raise TypeError(f"a {type(x).__name__} has no memory of its own; pass a plain tensor")
        if not x.is_cpu:
            raise ValueError(f"the tensor is on {x.device}, and numcast needs it on the CPU")
        if x.layout != torch.strided or x.is_quantized or x.is_nested:
            raise ValueError("numcast takes no sparse, nested or quantized tensor of PyTorch")
        tracer = sys.modules.get("torch.fx.experimental.proxy_tensor")
        if tracer is not None and self.is_in_dispatch_mode() and tracer.get_proxy_mode():
            raise TypeError("numcast cannot be traced; call it outside make_fx")
        self.check_memory(x)

    def view(self, x: Array) -> Storage:
        torch = self.torch
        self.check(x)
        row = self.narrow.get(x.dtype)
        if row is None:
            return _core.from_dlpack(self.export(x))
        array = x.detach().view(torch.uint8).numpy()
        return (
            (np.atleast_1d(array), row.type) if row.is_packed else array.view(numpy_dtype(x.dtype))
        )

    def read(self, x: Array) -> Storage:
        if type(x) not in PLAIN_TENSORS or x.is_conj() or x.is_neg():
            self.check(x)
            x = x.resolve_conj().resolve_neg()
        storage = self.view(x)
        if isinstance(storage, tuple) and storage[0].strides[-1] != 1:
            return np.ascontiguousarray(storage[0]), storage[1]
        return storage

    def write(self, out: Array) -> Storage:
        storage = self.view(out)
        if out.is_conj() or out.is_neg():
            raise ValueError("out is a conjugated or negated view")
        if out.requires_grad and self.torch.is_grad_enabled():
            raise ValueError("out requires a gradient; call this under torch.no_grad()")
        return storage

    def holds(self, dtype: np.dtype[Any]) -> bool:
        return dtype in self.dtypes

    def allocate(self, shape: Shape, dtype: np.dtype[Any], like: Array = None) -> Array:
        own = self.dtypes.get(dtype)
        if own is None:
            raise lacks("PyTorch", dtype)
        if own in self.narrow and self.narrow[own].is_packed:
            if not shape or shape[-1] % 2:
                raise ValueError(f"{own} holds pairs, so the last axis of {shape} must be even")
            shape = (*shape[:-1], shape[-1] // 2)
        elif like is not None and not like.is_contiguous() and like.shape == shape:
            return self.torch.empty_like(like, dtype=own)
        return self.torch.empty(shape, dtype=own, device="cpu")


class Jax(Numpy):
    # JAX takes over memory that is aligned so, and copies any other.
    ALIGNMENT = 64

    def __init__(self, jax: Any) -> None:
        self.jax = jax

    def read(self, x: Array) -> Storage:
        if isinstance(x, self.jax.core.Tracer):
            raise TypeError(
                "only cast and round_trip can be traced; call this outside jit and grad"
            )
        if x.is_deleted():
            raise ValueError("the array has been deleted, or donated to a computation")
        for device in x.devices():
            if device.platform != "cpu":
                raise ValueError(f"the array is on {device}, and numcast needs it on the CPU")
        return np.asarray(x)

    def write(self, out: Array) -> Storage:
        if not isinstance(out, np.ndarray):
            raise ValueError("out is read-only, as every JAX array is")
        return out

    def holds(self, dtype: np.dtype[Any]) -> bool:
        return self.has_type(dtype) and self.jax.dtypes.canonicalize_dtype(dtype) == dtype

    @functools.cache  # noqa: B019 There is one instance.
    def has_type(self, dtype: np.dtype[Any]) -> bool:
        try:
            with self.jax.ensure_compile_time_eval():  # The caller may be under jit.
                np.asarray(self.jax.device_put(np.zeros(8, dtype), self.jax.devices("cpu")[0]))
        except (TypeError, ValueError, RuntimeError):
            return False
        return True

    def allocate(self, shape: Shape, dtype: np.dtype[Any], like: Array = None) -> Array:
        if not self.holds(dtype):
            raise lacks("JAX", dtype, "set jax_enable_x64, " if self.has_type(dtype) else "")
        size = math.prod(shape) * dtype.itemsize
        memory = np.empty(size + self.ALIGNMENT, np.uint8)
        return np.ndarray(shape, dtype, memory, -memory.ctypes.data % self.ALIGNMENT)

    def finish(self, result: Array, like: Array) -> Array:
        same = result.shape == like.shape
        place = like.sharding if same else min(like.devices(), key=lambda device: device.id)
        return self.jax.device_put(result, place)


NUMPY = Numpy()
# The classes that have no tricks of their own, once PyTorch has been met.
PLAIN_TENSORS: dict[type, Torch] = {}


@functools.cache
def _framework_kind(name: str) -> Numpy:
    return {"torch": Torch, "jax": Jax}[name](sys.modules[name])


def kind_of(x: Array) -> Numpy:
    if type(x) in PLAIN_TENSORS:
        return PLAIN_TENSORS[type(x)]
    if not isinstance(x, np.ndarray):
        for name, array_class in (("torch", "Tensor"), ("jax", "Array")):
            if isinstance(x, getattr(sys.modules.get(name), array_class, ())):
                return _framework_kind(name)
    return NUMPY


def _packed(bytes_: Storage, dtype: DType) -> Storage:
    return (bytes_[0] if isinstance(bytes_, tuple) else bytes_), type_name(dtype)


def read(x: Array, stand_in: StandIn | None = None) -> Storage:
    """`stand_in` lets the call take Python numbers that no type holds."""
    if stand_in is not None and is_python_data(x):
        return array_of(x, read_dense, stand_in)
    if isinstance(x, Packed):
        return _packed(read(x.bytes), x.dtype)
    return kind_of(x).read(x)


def read_dense(x: Array, threads: int | None = None) -> NumpyArray:
    return dense(read(x), threads)


class Result:
    """Where a call's values go: into `out`, or else into a new array of the kind of `like`.

    With a `mask`, which broadcasts to the shape, a new array is a masked one. If one of the
    `sources` needs a gradient, a tensor of floats fails in the backward pass rather than drop it.
    """

    def __init__(
        self,
        like: Array,
        shape: Shape,
        dtype: DType,
        out: Array = None,
        keeps_order: bool = False,
        mask: Mask = None,
        sources: Sequence[Array] = (),
    ) -> None:
        self.is_given = out is not None
        self.mask = None if mask is None else np.broadcast_to(mask, shape).copy()
        if self.is_given:
            self.array, self.like = out, out.bytes if isinstance(out, Packed) else out
            self.kind = kind_of(self.like)
            self.has_mask = _masks.is_masked(out)
            if self.has_mask and out.hardmask and np.ma.is_masked(out):
                raise ValueError("out has a hard mask; call its soften_mask() first")
            self.storage = self.kind.write(np.asarray(out) if self.has_mask else self.like)
            if isinstance(out, Packed):
                self.storage = _packed(self.storage, out.dtype)
            own = type_name(dtype_of(self.storage))
            if dtype is not None and own != type_name(dtype):
                raise TypeError(f"out has the type {own}, not {type_name(dtype)}")
            if shape_of(self.storage) != shape:
                raise ValueError(f"out has the shape {shape_of(self.storage)}, not {shape}")
        else:
            self.like = like.bytes if isinstance(like, Packed) else like
            self.kind = kind_of(self.like)
            self.has_mask = mask is not None and self.kind is NUMPY
            model = like if keeps_order and like is self.like else None
            self.array = self.kind.allocate(shape, numpy_dtype(dtype), model)
            self.storage = self.kind.write(self.array)
        if not self.has_mask and _masks.hides_any(mask):
            raise ValueError("some values are masked, so out must be a masked array of NumPy")
        self.scratch: NumpyArray | None = None
        self.sources = self.kind.needing_gradient(sources) if isinstance(self.kind, Torch) else []
        if self.sources and type_info(dtype_of(self.storage)).kind not in ("float", "complex"):
            self.sources = []
        if self.sources and self.is_given:
            raise ValueError(
                "out gets no gradient; leave it out, or call this under torch.no_grad()"
            )

    def dense(self) -> NumpyArray:
        """For calls that write only contiguous, unpacked values. `finish` moves them on."""
        if not isinstance(self.storage, tuple) and self.storage.flags.c_contiguous:
            return self.storage
        self.scratch = np.empty(shape_of(self.storage), dtype_of(self.storage))
        return self.scratch

    def finish(self) -> Array:
        if self.scratch is not None:
            _core.cast_into(self.scratch, self.storage, None, None, 0, 1)
        if self.has_mask and not self.is_given:
            return np.ma.MaskedArray(self.array, False if self.mask is None else self.mask)
        if self.has_mask:
            self.array.mask = False if self.mask is None else self.mask
        if self.sources and isinstance(self.kind, Torch):
            return self.kind.no_gradient.apply([self.array], *self.sources)
        if not self.is_given:
            return self.kind.finish(self.array, self.like)
        if isinstance(self.kind, Torch) and not self.like.is_inference():
            # Autograd must see that a tensor which it saved has changed.
            self.kind.torch.autograd.graph.increment_version(self.like)
        return self.array
