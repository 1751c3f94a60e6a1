"""GPTQ, AWQ, ModelOpt, ComfyUI and compressed-tensors decode to their own tools' values."""

import ast
import json
import math
import os
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import torch
from compressed_tensors.quantization import QuantizationStrategy
from safetensors.torch import load_file, save_file

import models

# Most of these tools do not import without a GPU, so their functions are taken from their source.
SOURCES = Path(os.environ["NUMCAST_PEER_SOURCES"])
ROWS, COLUMNS, GROUP = 576, 2304, 128
GROUPS = COLUMNS // GROUP


def functions(*files, **names):
    """The functions and methods of some files, and the constants that are written out in them."""
    scope = {"torch": torch, "t": torch, **names}
    for file in files:
        tree = ast.parse((SOURCES / file).read_text())
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef):
                node.decorator_list = []
                code = "from __future__ import annotations\n" + ast.unparse(node)
            elif node in tree.body and isinstance(node, ast.Assign):
                code = ast.unparse(node)
            else:
                continue
            try:
                exec(code, scope)
            except (NameError, SyntaxError):
                pass  # A decoder that needs it fails when it is called.
    return SimpleNamespace(**scope | names)


def check(name, tensors, config, expected, steps=0, metadata=None, key="l.weight"):
    """A tool that rounds twice may be a step from our one rounding."""
    with tempfile.TemporaryDirectory() as work:
        folder = Path(work)
        tensors = {key: values.contiguous() for key, values in tensors.items()}
        save_file(tensors, folder / "in.safetensors", metadata)
        (folder / "config.json").write_text(json.dumps({"quantization_config": config}))
        models.convert(folder / "in.safetensors", folder / "out.safetensors", "f32")
        found = load_file(folder / "out.safetensors")
    assert list(found) == [key] and expected.dtype == torch.float32, (name, list(found))
    torch.testing.assert_close(found[key], expected, rtol=steps * 2**-23, atol=0)
    print(f"{name}: {(found[key] != expected).sum()} of {expected.numel()} values differ")


def words(*shape):
    return torch.randint(-(2**31), 2**31, shape, dtype=torch.int32)


def shuffled_groups():
    return (torch.randperm(COLUMNS) // GROUP).int()


def check_gptq(bits, version):
    tool = functions(
        "gptqmodel/utils/model_dequant.py",
        "gptqmodel/utils/model.py",
        "gptqmodel/nn_modules/qlinear/__init__.py",
        BaseQuantLinear=object,
        log=Mock(),
    )
    zeros, scales = words(GROUPS, ROWS * bits // 32), torch.rand(GROUPS, ROWS).half()
    layer = Mock(bits=bits, maxq=2**bits - 1, planar=False, in_features=COLUMNS, _buffers={})
    layer.configure_mock(pack_factor=32 // bits, pack_dtype_bits=32, dequant_dtype=torch.int16)
    layer.configure_mock(qzeros=zeros.clone(), scales=scales.float(), wf_unsqueeze_zero=None)
    layer.qweight, layer.g_idx = words(COLUMNS * bits // 32, ROWS), shuffled_groups()
    layer._wf_device = lambda: "cpu"
    layer.register_buffer = lambda name, values, persistent: setattr(layer, name, values)
    layer._dequantize_from_codes = lambda *a, **b: tool._dequantize_from_codes(layer, *a, **b)
    tool._init_wf_unsqueeze_buffers(layer)
    if version == "gptq":
        tool.convert_gptq_v1_to_v2_format_module(layer, bits, torch.int32)
    parts = {"qweight": layer.qweight, "qzeros": zeros, "scales": scales, "g_idx": layer.g_idx}
    config = dict(quant_method="gptq", bits=bits, group_size=GROUP, checkpoint_format=version)
    tensors = {f"l.{name}": values for name, values in parts.items()}
    check(f"GPTQModel, {version}, {bits} bits", tensors, config, tool.dequantize_weight(layer).T)


def check_awq():
    weight, zeros = words(COLUMNS, ROWS // 8), words(GROUPS, ROWS // 8)
    scales = torch.rand(GROUPS, ROWS).half()
    decode = functions("awq/utils/packing_utils.py").dequantize_gemm
    tensors = {"l.qweight": weight, "l.qzeros": zeros, "l.scales": scales}
    config = dict(quant_method="awq", bits=4, group_size=GROUP, version="gemm", zero_point=True)
    check("AutoAWQ", tensors, config, decode(weight, zeros, scales.float(), 4, GROUP).T)


def check_compressed_tensors(bits, symmetric, ordered):
    """Later versions have no activation order, so this is the decoder of 0.12."""
    tool = functions(
        "compressed_tensors/compressors/quantized_compressors/pack_quantized.py",
        "compressed_tensors/quantization/lifecycle/forward.py",
        QuantizationStrategy=QuantizationStrategy,
        calculate_range=lambda *_: (None, None),
        ceil=math.ceil,
    )
    packed, zeros = words(ROWS, COLUMNS * bits // 32), words(ROWS * bits // 32, GROUPS)
    scales, groups = torch.rand(ROWS, GROUPS).bfloat16(), shuffled_groups() if ordered else None
    weights = dict(num_bits=bits, strategy="group", group_size=GROUP, symmetric=symmetric)
    expected = tool.dequantize(
        tool.unpack_from_int32(packed, bits, (ROWS, COLUMNS)),
        scales.float(),
        None if symmetric else tool.unpack_from_int32(zeros, bits, scales.shape, packed_dim=0),
        SimpleNamespace(**weights),
        g_idx=groups,
    )
    parts = {"packed": packed, "scale": scales, "shape": torch.tensor([ROWS, COLUMNS])}
    parts |= ({} if symmetric else {"zero_point": zeros}) | ({"g_idx": groups} if ordered else {})
    config = {"quant_method": "compressed-tensors", "config_groups": {"a": {"weights": weights}}}
    tensors = {f"l.weight_{name}": values for name, values in parts.items()}
    name = f"compressed-tensors, {bits} bits, symmetric {symmetric}, ordered {ordered}"
    check(name, tensors, config, expected)


def check_modelopt(*experts):
    tool = functions("modelopt/torch/quantization/qtensor/nvfp4_tensor.py")
    packed = torch.randint(0, 256, (*experts, ROWS, COLUMNS // 2), dtype=torch.uint8)
    scales = (400 * torch.rand(*experts, ROWS, COLUMNS // 16)).to(torch.float8_e4m3fn)
    outer = torch.tensor(0.0123)
    weight = Mock(_quantized_data=packed, metadata={"shape": (*experts, ROWS, COLUMNS)})
    weight.get_e2m1_values = lambda device: tool.e2m1_values
    settings = dict(scale=scales, double_scale=outer, block_sizes={-1: 16})
    expected = tool.dequantize(weight, torch.float32, **settings)
    key, start = "l.weight", "l.weight"
    if experts:  # Its export transposes them back.
        key, start = "e.down_proj", "e.down_proj_weight"
        packed, scales, expected = packed.mT, scales.mT, expected.mT
    tensors = {key: packed, f"{start}_scale": scales, f"{start}_scale_2": outer}
    config = {"quant_method": "modelopt", "quant_algo": "NVFP4"}
    check(f"ModelOpt, NVFP4, experts {experts}", tensors, config, expected, steps=1, key=key)


def check_comfy():
    tool = functions("comfy_kitchen/float_utils.py", "comfy_kitchen/backends/eager/quantization.py")
    codes, scales = tool.quantize_mxfp8(torch.randn(ROWS, 160) * torch.rand(ROWS, 1) ** 8)
    metadata = {"_quantization_metadata": json.dumps({"layers": {"l": {"format": "mxfp8"}}})}
    tensors = {"l.weight": codes, "l.weight_scale": scales.view(torch.uint8)}
    expected = tool.dequantize_mxfp8(codes, scales, torch.float32)
    check("ComfyUI, MXFP8", tensors, None, expected, metadata=metadata)


def main():
    torch.manual_seed(0)
    check_awq()
    check_comfy()
    check_modelopt()
    check_modelopt(2)
    for bits in (4, 8):
        for symmetric, ordered in ((False, False), (False, True), (True, True)):
            check_compressed_tensors(bits, symmetric, ordered)
    for bits in (2, 3, 4, 8):
        for version in ("gptq", "gptq_v2"):
            check_gptq(bits, version)


if __name__ == "__main__":
    main()
