"""Times the block formats beside ggml, linear quantization beside ONNX Runtime, and stochastic
rounding beside nearest-even, all in cache.

The arguments "ggml", "blocks", "linear" and "stochastic" choose tables.
"""

import ctypes
import functools
import os
import sys
from typing import Any

import ml_dtypes
import numpy as np
import numpy.typing as npt
import onnxruntime
from onnx import helper, numpy_helper

import bridge
import timing
from bridge import Array, Rounding
from quantization import ELEMENTS, Blocks, Linear, view

Calls = dict[str, timing.Call]
GGML_BLOCK_BYTES = 17
ROW = 1024


def weights(count: int, dtype: Any = np.float32) -> npt.NDArray[Any]:
    return timing.aligned(np.random.default_rng(1).normal(0, 0.02, count).astype(dtype))


def call_ggml(name: str, source: Array, target: Array, count: int) -> timing.Call:
    library = ctypes.CDLL(f"{os.environ['NUMCAST_PEERS_PREFIX']}/lib/libggml-base.so")
    pointers = source.storage.ctypes, target.storage.ctypes
    call = functools.partial(getattr(library, name), *pointers, ctypes.c_int64(count))
    call()
    return call


def beside_ggml(count: int) -> Calls:
    """Each side is first checked to read the other's blocks. Noise has no ties to disagree on."""
    values, ours, theirs = (view(weights(count)) for _ in range(3))
    blocks = Blocks("mxfp4", count)
    ggml_blocks = view(np.zeros(count // 32 * GGML_BLOCK_BYTES, np.uint8))
    calls = {
        "quantize": bridge.bind("BridgeQuantizeBlocks", values, blocks),
        "dequantize": bridge.bind("BridgeDequantizeBlocks", blocks, ours),
        "export": bridge.bind("BridgeToGgml", blocks, ggml_blocks),
        "ggml dequantize": call_ggml("dequantize_row_mxfp4", ggml_blocks, theirs, count),
        "ggml quantize": call_ggml("quantize_row_mxfp4_ref", values, ggml_blocks, count),
        "import": bridge.bind("BridgeFromGgml", ggml_blocks, blocks),
    }
    agree = np.array_equal(ours.storage, theirs.storage)
    calls["dequantize"]()
    if not (agree and np.array_equal(ours.storage, theirs.storage)):
        sys.exit("ggml and numcast disagree on MXFP4")
    return calls


def compare_ggml() -> None:
    ns = timing.ns_per_element(beside_ggml, timing.IN_CACHE)
    timing.print_header("MXFP4 and f32", "numcast", "ggml", "Speed-up")
    for step in ("quantize", "dequantize"):
        timing.print_row([step, ns[step], ns[f"ggml {step}"], ns[f"ggml {step}"] / ns[step]])
    for step in ("export", "import"):
        timing.print_row([f"{step} ggml's blocks", ns[step], "", ""])


def block_calls(name: str, count: int) -> Calls:
    floats, halves = view(weights(count)), view(weights(count, ml_dtypes.bfloat16))
    blocks, stochastic = Blocks(name, count), Blocks(name, count, rounding=Rounding.STOCHASTIC)
    return {
        "From f32": bridge.bind("BridgeQuantizeBlocks", floats, blocks),
        "From bf16": bridge.bind("BridgeQuantizeBlocks", halves, blocks),
        "From f32, stochastic": bridge.bind("BridgeQuantizeBlocks", floats, stochastic),
        "To f32": bridge.bind("BridgeDequantizeBlocks", blocks, view(weights(count))),
        "To bf16": bridge.bind(
            "BridgeDequantizeBlocks", blocks, view(weights(count, ml_dtypes.bfloat16))
        ),
    }


def compare_blocks() -> None:
    timing.print_header("Format", *block_calls("mxfp4", 0))
    for name in ELEMENTS:
        ns = timing.ns_per_element(functools.partial(block_calls, name), timing.IN_CACHE)
        timing.print_row([name, *ns.values()])


def call_onnx_runtime(
    operator: str, inputs: list[npt.NDArray[Any]], output: npt.NDArray[Any], **attributes: int
) -> timing.Call:
    """Runs one node, from and to the given buffers."""
    x, y = (
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
        for name, a in (("x", inputs[0]), ("y", output))
    )
    constants = [numpy_helper.from_array(inputs[i], name) for i, name in ((1, "s"), (2, "z"))]
    node = helper.make_node(operator, ["x", "s", "z"], ["y"], **attributes)
    graph = helper.make_graph([node], operator, [x], [y], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    binding = session.io_binding()
    binding.bind_cpu_input("x", inputs[0])
    binding.bind_output("y", "cpu", 0, output.dtype, output.shape, output.ctypes.data)
    return functools.partial(session.run_with_iobinding, binding)


def linear_calls(axis: int | None, block_size: int, count: int) -> Calls:
    values = weights(count).reshape(-1, min(ROW, count))
    scale_shape: tuple[int, ...] = () if axis is None else (values.shape[axis],)
    if block_size:
        scale_shape = (len(values), values.shape[1] // block_size)
    random = np.random.default_rng(2)
    scales = np.array(random.uniform(5e-4, 1e-3, scale_shape), np.float32)
    zero_points = np.array(random.integers(100, 150, scale_shape), np.uint8)
    elements = timing.aligned(np.zeros(values.shape, np.uint8))
    attributes = {"axis": axis or 0, "block_size": block_size}
    how = Linear(values.shape, scales, zero_points, axis or 0, block_size)
    calls = {}
    for operator, source, target in (
        ("QuantizeLinear", values, elements),
        ("DequantizeLinear", elements, timing.aligned(values)),
    ):
        peer = call_onnx_runtime(operator, [source, scales, zero_points], target, **attributes)
        peer()
        expected = target.copy()
        target.fill(0)
        calls[operator] = bridge.bind(f"Bridge{operator}", view(source), how, view(target))
        calls[f"ONNX Runtime {operator}"] = peer
        if not np.array_equal(target, expected):
            sys.exit(f"ONNX Runtime and numcast disagree on {operator}")
    return calls


def compare_linear() -> None:
    timing.print_header(
        "f32 and u8", "numcast", f"ONNX Runtime {onnxruntime.__version__}", "Speed-up"
    )
    granularities = {"tensor": (None, 0), "row": (0, 0), "column": (1, 0), "block of 32": (1, 32)}
    for name, layout in granularities.items():
        ns = timing.ns_per_element(functools.partial(linear_calls, *layout), timing.IN_CACHE)
        for operator in ("QuantizeLinear", "DequantizeLinear"):
            ours, theirs = ns[operator], ns[f"ONNX Runtime {operator}"]
            timing.print_row([f"{operator} per {name}", ours, theirs, theirs / ours])


def rounding_calls(dtype: Any, count: int) -> Calls:
    views = view(weights(count)), view(weights(count, dtype))
    modes = Rounding.STOCHASTIC, Rounding.NEAREST_EVEN
    return {mode.name: bridge.bind("BridgeCast", *views, mode, 0) for mode in modes}


def compare_stochastic() -> None:
    timing.print_header("From f32 to", "Stochastic", "Nearest-even", "Ratio")
    for name, dtype in {"bf16": ml_dtypes.bfloat16, "f8e4m3fn": ml_dtypes.float8_e4m3fn}.items():
        times = timing.ns_per_element(functools.partial(rounding_calls, dtype), timing.IN_CACHE)
        stochastic, nearest = times.values()
        timing.print_row([name, stochastic, nearest, stochastic / nearest])


TABLES = {
    "ggml": compare_ggml,
    "blocks": compare_blocks,
    "linear": compare_linear,
    "stochastic": compare_stochastic,
}

if __name__ == "__main__":
    timing.pin_to_one_core()
    print(f"numcast on {bridge.backend()}, {timing.IN_CACHE:,} elements; ns an element")
    for table in sys.argv[1:] or TABLES:
        TABLES[table]()
