"""Each peer's quickest way to cast into memory that exists, on one thread.

With NUMCAST_ISA=avx2 the peers are held to AVX2 too, except ONNX Runtime and ggml, which have no
such switch. Import this module before NumPy, since the switches are read at import.
"""

# ruff: noqa: E402
import os

HELD_TO_AVX2 = os.environ.get("NUMCAST_ISA") == "avx2"
os.environ.update(OMP_NUM_THREADS="1", JAX_ENABLE_X64="1", JAX_CPU_ENABLE_ASYNC_DISPATCH="0")
if HELD_TO_AVX2:
    os.environ.update(
        ATEN_CPU_CAPABILITY="avx2",
        ONEDNN_MAX_CPU_ISA="AVX2",
        NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR",
        XLA_FLAGS="--xla_cpu_max_isa=AVX2",
    )

import ctypes
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import numkong
import numpy as np
import numpy.typing as npt
import onnx
import onnxruntime
import torch

import onednn
import timing
from cast_case import DTYPES, FP4, Buffer, Case

if HELD_TO_AVX2:
    for capability in ("skylake", "icelake", "genoa", "turin", "sapphire", "diamond"):
        numkong.disable_capability(capability)
onnxruntime.set_default_logger_severity(4)


@dataclass
class Contender:
    call: timing.Call
    result: Callable[[], npt.NDArray[Any]]  # Of the last call, one value an element.


def with_numpy(case: Case) -> Contender:
    """NumPy has no packed fp4, so it gets a byte a value."""
    target = case.target.values()
    return Contender(
        functools.partial(np.copyto, target, case.source.values(), "unsafe"), lambda: target
    )


def with_torch(case: Case) -> Contender | None:
    if FP4 in (case.source.type, case.target.type):
        return None

    def tensor(buffer: Buffer) -> Any:
        return torch.from_numpy(buffer.storage).view(getattr(torch, DTYPES[buffer.type].name))

    return Contender(
        functools.partial(tensor(case.target).copy_, tensor(case.source)), case.target.values
    )


def with_jax(case: Case) -> Contender:
    """Each call donates the last result, so that XLA writes to the same memory."""
    source = jax.device_put(case.source.values())
    target = jax.numpy.zeros(case.target.count, DTYPES[case.target.type])
    cast = jax.jit(lambda x, out: x.astype(out.dtype), donate_argnums=1, keep_unused=True)

    def call() -> None:
        nonlocal target
        target = cast(source, target).block_until_ready()

    return Contender(call, lambda: np.array(target))


def with_onnx_runtime(case: Case) -> Contender | None:
    shape = [case.source.count]
    source, target = (
        onnx.helper.np_dtype_to_tensor_dtype(DTYPES[end.type]) for end in (case.source, case.target)
    )
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Cast", ["x"], ["y"], to=target)],
        "cast",
        [onnx.helper.make_tensor_value_info("x", source, shape)],
        [onnx.helper.make_tensor_value_info("y", target, shape)],
    )
    model = onnx.helper.make_model_gen_version(
        graph, opset_imports=[onnx.helper.make_opsetid("", 23)]
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    except onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented:
        return None
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, source, shape, case.source.address)
    binding.bind_output("y", "cpu", 0, target, shape, case.target.address)
    return Contender(functools.partial(session.run_with_iobinding, binding), case.target.values)


def with_numkong(case: Case) -> Contender | None:
    if FP4 in (case.source.type, case.target.type):
        return None

    def name(buffer: Buffer) -> str:
        return {"f8e4m3fn": "e4m3", "f8e5m2": "e5m2"}.get(buffer.type, DTYPES[buffer.type].name)

    source, target = (
        numkong.from_pointer(end.address, end.count, name(end), owner=end)
        for end in (case.source, case.target)
    )
    return Contender(
        functools.partial(numkong.astype, source, name(case.target), out=target), case.target.values
    )


def with_onednn(case: Case) -> Contender | None:
    ends = [(end.type, end.address) for end in (case.source, case.target)]
    if any(type_name not in onednn.TYPES for type_name, _ in ends):
        return None
    try:
        return Contender(onednn.reorder(case.source.count, *ends), case.target.values)
    except NotImplementedError:
        return None


def with_ggml(case: Case) -> Contender | None:
    names = {"f32": "fp32", "f16": "fp16", "bf16": "bf16"}
    pair = case.source.type, case.target.type
    if "f32" not in pair or not names.keys() >= set(pair):
        return None
    library = ctypes.CDLL(os.environ["NUMCAST_PEERS_PREFIX"] + "/lib/libggml-cpu.so")
    library.ggml_cpu_init()
    call = functools.partial(
        library[f"ggml_cpu_{names[pair[0]]}_to_{names[pair[1]]}"],
        ctypes.c_void_p(case.source.address),
        ctypes.c_void_p(case.target.address),
        ctypes.c_int64(case.source.count),
    )
    return Contender(call, case.target.values)


# None means that the peer does not offer the pair.
PEERS: dict[str, Callable[[Case], Contender | None]] = {
    "NumPy": with_numpy,
    "PyTorch": with_torch,
    "XLA": with_jax,
    "ONNX Runtime": with_onnx_runtime,
    "NumKong": with_numkong,
    "oneDNN": with_onednn,
    "ggml": with_ggml,
}


def run_once(peer: str, case: Case) -> Contender | None:
    """Runs the peer on a cleared target, so that one that writes nothing shows."""
    case.target.storage.fill(0)
    contender = PEERS[peer](case)
    if contender:
        contender.call()
    return contender
