"""Compares the schemes with ONNX Runtime, PyTorch and bitsandbytes, on a real model's weights."""

import bitsandbytes.functional
import numpy as np
import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from safetensors.torch import load_file

import numcast


def quantize(name, weight, **changes):
    return numcast.quantize(weight, numcast.Scheme(name, **changes))


def run_node(node, x, output_types, constants=()):
    graph = helper.make_graph(
        [node],
        "check",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, x.shape)],
        [
            helper.make_tensor_value_info(*pair, None)
            for pair in zip(node.output, output_types, strict=True)
        ],
        [numpy_helper.from_array(*pair) for pair in zip(constants, node.input[1:], strict=True)],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})


def dynamic_quantize_linear(weight):
    node = helper.make_node("DynamicQuantizeLinear", ["x"], ["y", "scale", "zero_point"])
    types = TensorProto.UINT8, TensorProto.FLOAT, TensorProto.UINT8
    ours = quantize("uint8-tensor", weight, quotient="onnx")
    return zip(
        (ours.elements, ours.scales, ours.zero_points), run_node(node, weight, types), strict=True
    )


def mat_mul_n_bits(weight):
    """A product with the identity shows the values that it reads in our bytes."""
    rows, columns = weight.shape
    for zero_point in ("none", "element"):
        ours = quantize(
            "int4-g64", weight, zero_point=zero_point, offset_binary=True, pads_zero_point_rows=True
        )
        constants = [ours.elements.reshape(rows, -1, 32), ours.scales.ravel()]
        constants += [ours.zero_points.ravel()] if zero_point == "element" else []
        node = helper.make_node(
            "MatMulNBits",
            ["x", "elements", "scales", "zero_points"][: 1 + len(constants)],
            ["y"],
            domain="com.microsoft",
            K=columns,
            N=rows,
            bits=4,
            block_size=64,
        )
        (product,) = run_node(
            node, np.eye(columns, dtype=np.float32), [TensorProto.FLOAT], constants
        )
        yield ours.dequantize() + 0, product.T + 0


def pytorch(weight):
    tensor = torch.from_numpy(weight)
    scales = tensor.abs().amax(1) / 127
    zeros = torch.zeros(len(tensor), dtype=torch.int64)
    theirs = torch.fake_quantize_per_channel_affine(tensor, scales, zeros.int(), 0, -127, 127)
    ours = quantize("int8-row", weight, quotient="reciprocal")
    yield ours.scales, scales.numpy()
    yield ours.dequantize() + 0, theirs.numpy() + 0

    scales = tensor.abs().amax(1, keepdim=True) / 448
    codes = (tensor / scales).to(torch.float8_e4m3fn)
    ours = quantize("fp8-row", weight, quotient="onnx")
    yield ours.elements, codes.view(torch.uint8).numpy()
    yield ours.dequantize(), (codes.float() * scales).numpy()


def nf4(weight):
    packed, state = bitsandbytes.functional.quantize_nf4(torch.from_numpy(weight), blocksize=64)
    ours = quantize("nf4", weight)
    yield ours.scales, state.absmax.numpy()
    yield ours.elements, packed.numpy()
    yield ours.dequantize(), bitsandbytes.functional.dequantize_nf4(packed, state).numpy()


model = load_file(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "model.safetensors"))
weights = [w.float().numpy() for name, w in model.items() if ".layers.1" in name and w.ndim == 2]
for check in (dynamic_quantize_linear, mat_mul_n_bits, pytorch, nf4):
    for weight in weights:
        for index, (ours, theirs) in enumerate(check(weight)):
            a, b = (np.frombuffer(np.ascontiguousarray(x), np.uint8) for x in (ours, theirs))
            assert np.array_equal(a, b), (check.__name__, index, np.count_nonzero(a != b))
    print(f"{check.__name__}: the same bits for {sum(w.size for w in weights):,} weights")
