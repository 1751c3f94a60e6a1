"""Times quantization beside ONNX Runtime and FBGEMM, and stochastic rounding beside nearest-even,
all in cache. It also measures each scheme's error, and draws that.

The arguments "linear", "offsets", "stochastic" and "errors" choose tables.
"""

import ctypes
import functools
import importlib.util
import sys
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import numpy.typing as npt
import onnxruntime
from onnx import helper, numpy_helper

import error_chart
import numcast
import timing

Calls = dict[str, timing.Call]
ROW = 1024
# Enough that the call from Python is a small part, and still in the cache.
COUNT = 1 << 20


def weights(count: int, dtype: Any = np.float32) -> npt.NDArray[Any]:
    return timing.aligned(np.random.default_rng(1).normal(0, 0.02, count).astype(dtype))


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
    calls = {}
    for operator, ours, source, target in (
        ("QuantizeLinear", numcast.quantize_linear, values, elements),
        ("DequantizeLinear", numcast.dequantize_linear, elements, timing.aligned(values)),
    ):
        peer = call_onnx_runtime(operator, [source, scales, zero_points], target, **attributes)
        peer()
        expected = target.copy()
        target.fill(0)
        calls[operator] = timing.bound(ours, source, scales, zero_points, out=target, **attributes)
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
        ns = timing.ns_per_element(functools.partial(linear_calls, *layout), COUNT, 20)
        for operator in ("QuantizeLinear", "DequantizeLinear"):
            ours, theirs = ns[operator], ns[f"ONNX Runtime {operator}"]
            timing.print_row([f"{operator} per {name}", ours, theirs, theirs / ours])


def fbgemm_calls(bits: int, count: int) -> Calls:
    """FBGEMM ends each row with its scale and offset."""
    values = weights(count).reshape(-1, min(128, count))
    rows, columns = values.shape
    scale_type = "f32" if bits == 8 else "f16"
    scheme = numcast.Scheme(
        f"uint{bits}-row", scale_type=scale_type, quotient="reciprocal", zero_point="offset"
    )
    row_bytes = columns * bits // 8
    fused = np.zeros((rows, row_bytes + bits), np.uint8)
    torch = importlib.util.find_spec("torch")
    assert torch and torch.origin
    library = ctypes.CDLL(str(Path(torch.origin).parent / "lib/libtorch_cpu.so"))
    arguments = values.ctypes, ctypes.c_size_t(rows), columns, fused.ctypes, None
    if bits == 8:
        name = "_ZN6fbgemm45FloatOrHalfToFused8BitRowwiseQuantizedSBFloatIfEEvPKT_miPhS3_"
        peer = functools.partial(getattr(library, name), *arguments)
    else:
        name = "_ZN6fbgemm44FloatOrHalfToFusedNBitRowwiseQuantizedSBHalfIfEEviPKT_miPhS3_"
        peer = functools.partial(getattr(library, name), bits, *arguments)
    peer()
    # Its 8-bit multiplier is 255 / (range + 1e-8), which moves a few elements.
    if np.mean(fused[:, :row_bytes] != numcast.quantize(values, scheme).elements) > 1e-3:
        sys.exit(f"FBGEMM and numcast disagree on {bits} bits")
    return {"numcast": timing.bound(numcast.quantize, values, scheme), "FBGEMM": peer}


def compare_offsets() -> None:
    timing.print_header("Rows of 128 with an offset, to", "numcast", "FBGEMM", "Speed-up")
    for bits in (8, 4):
        ns = timing.ns_per_element(functools.partial(fbgemm_calls, bits), COUNT, 20)
        timing.print_row([f"{bits} bits", *ns.values(), ns["FBGEMM"] / ns["numcast"]])


def rounding_calls(dtype: Any, count: int) -> Calls:
    values, out = weights(count), weights(count, dtype)
    modes = "stochastic", "nearest-even"
    return {mode: timing.bound(numcast.cast, values, rounding=mode, out=out) for mode in modes}


def compare_stochastic() -> None:
    timing.print_header("From f32 to", "Stochastic", "Nearest-even", "Ratio")
    for name, dtype in {"bf16": ml_dtypes.bfloat16, "f8e4m3fn": ml_dtypes.float8_e4m3fn}.items():
        times = timing.ns_per_element(functools.partial(rounding_calls, dtype), COUNT)
        stochastic, nearest = times.values()
        timing.print_row([name, stochastic, nearest, stochastic / nearest])


TABLES = {
    "linear": compare_linear,
    "offsets": compare_offsets,
    "stochastic": compare_stochastic,
    "errors": error_chart.draw,
}

if __name__ == "__main__":
    timing.pin_to_one_core()
    print(f"numcast on {numcast.backend()}, {COUNT:,} elements; ns an element")
    for table in sys.argv[1:] or TABLES:
        TABLES[table]()
