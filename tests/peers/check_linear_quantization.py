"""Runs ONNX's own node tests of QuantizeLinear and DequantizeLinear, and compares the bits."""

import importlib

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.backend.test.case import node as node_cases

import numcast


def as_array(tensor):
    is_proto = isinstance(tensor, onnx.TensorProto)
    return np.array(numpy_helper.to_array(tensor) if is_proto else tensor, order="C")


def run(node, inputs, dtype):
    attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
    attributes.pop("output_dtype", None)
    data, scales, *zero_points = inputs
    if node.op_type == "DequantizeLinear":
        return numcast.dequantize_linear(data, scales, *zero_points, dtype=dtype, **attributes)
    precision = attributes.get("precision", helper.np_dtype_to_tensor_dtype(scales.dtype))
    attributes["precision"] = numcast.from_framework("onnx", precision).type
    return numcast.quantize_linear(data, scales, *zero_points, dtype=dtype, **attributes)


# Importing an operator's module collects its cases; collect_testcases would import every operator.
for module in ("quantizelinear", "dequantizelinear"):
    importlib.import_module(f"{node_cases.__name__}.{module}")
passed = {"QuantizeLinear": 0, "DequantizeLinear": 0}
for case in node_cases._NodeTestCases:
    (node,) = case.model.graph.node
    for inputs, (output,) in case.data_sets:
        expected = as_array(output)
        result = run(node, [as_array(tensor) for tensor in inputs], expected.dtype)
        assert np.array_equal(result, expected), (case.name, result, expected)
        if result.tobytes() != expected.tobytes():
            print(f"  {case.name}: equal, but for the sign of a zero")
    passed[node.op_type] += 1
assert all(passed.values()), passed
print(f"ONNX {onnx.__version__}: all node tests pass, {passed}")
