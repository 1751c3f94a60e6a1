"""Files of llmcompressor, transformers and bitsandbytes decode to their own tools' values."""

import json
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import bitsandbytes
import torch
import transformers as hf
from safetensors.torch import load_file, save_file
from transformers.integrations.finegrained_fp8 import Fp8Quantize
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

import models

SCHEMES = "fp8-tensor fp8-row fp8-128x128 int8-row int4-g64 mxfp8 mxfp4 nvfp4".split()


def decoded(folder, target="bf16"):
    dense = folder.with_name("dense")
    shutil.rmtree(dense, ignore_errors=True)
    models.convert(folder, dense, target)
    assert "quantization_config" not in json.loads((dense / "config.json").read_text())
    return load_file(dense / "model.safetensors")


def compare(name, found, expected, steps=0):
    """A tool that rounds twice may be a step from our one rounding."""
    assert found.keys() >= expected.keys() and not any("scale" in key for key in found)
    differing = total = 0
    for key, values in expected.items():
        assert found[key].shape == values.shape and found[key].dtype == values.dtype, key
        bound = steps * torch.finfo(values.dtype).eps * values.abs()
        assert ((found[key] - values).abs() <= bound).all(), (name, key)
        differing += int((found[key] != values).sum())
        total += values.numel()
    print(f"{name}: {differing} of {total} values differ", flush=True)


def weights_of(model):
    with torch.no_grad():
        model(torch.arange(4)[None])  # The first call decompresses them.
    return {key: value for key, value in model.state_dict().items() if key.endswith("proj.weight")}


def check_llmcompressor(source, work):
    peer = models.Llmcompressor()
    for scheme in SCHEMES:
        peer.convert(source, work / scheme, scheme)
        expected = weights_of(models.load(work / scheme))
        compare(f"llmcompressor, {scheme}", decoded(work / scheme), expected, scheme == "nvfp4")
        models.load(work / "dense")


def check_fp8(source, folder):
    """Its loader quantizes only on a GPU, so this calls the quantizer of one tensor."""
    config = hf.FineGrainedFP8Config(modules_to_not_convert=["lm_head"])
    quantizer = Fp8Quantize(SimpleNamespace(quantization_config=config))
    tensors = {}
    for key, values in load_file(source / "model.safetensors").items():
        tensors |= quantizer.convert({key: [values]}) if "proj" in key else {key: values}
    folder.mkdir()
    save_file(tensors, folder / "model.safetensors")
    old = json.loads((source / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(old | {"quantization_config": config.to_dict()}))
    compare("transformers, fp8", decoded(folder), weights_of(models.load(folder)), steps=1)


def check_gpt_oss(folder):
    blocks = torch.randint(0, 256, (3, 1200, 31, 16), dtype=torch.uint8)
    scales = torch.randint(110, 130, (3, 1200, 31), dtype=torch.uint8)
    name = "model.layers.0.mlp.experts.down_proj"
    folder.mkdir()
    save_file({f"{name}_blocks": blocks, f"{name}_scales": scales}, folder / "model.safetensors")
    (folder / "config.json").write_text('{"quantization_config": {"quant_method": "mxfp4"}}')
    compare("gpt-oss", decoded(folder), {name: convert_moe_packed_tensors(blocks, scales)})


def check_nf4(source, folder, nested):
    config = hf.BitsAndBytesConfig(
        load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_use_double_quant=nested
    )
    model = hf.AutoModelForCausalLM.from_pretrained(
        source, quantization_config=config, dtype=torch.float32
    )
    model.save_pretrained(folder)
    expected = {
        key: bitsandbytes.functional.dequantize_4bit(values.data, values.quant_state)
        for key, values in model.named_parameters()
        if key.endswith("proj.weight")
    }
    compare(f"bitsandbytes, nested scales {nested}", decoded(folder, "f32"), expected)


def tiny_model(folder, width):
    sizes = dict(vocab_size=256, hidden_size=width, intermediate_size=384, num_hidden_layers=2)
    config = hf.LlamaConfig(**sizes, num_attention_heads=2, tie_word_embeddings=False)
    hf.LlamaForCausalLM(config).bfloat16().save_pretrained(folder)
    return folder


def main():
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        source = tiny_model(work / "source", 256)
        check_gpt_oss(work / "gpt-oss")
        check_nf4(source, work / "nf4", False)
        # Its blocks of 64 then run on from one row into the next.
        check_nf4(tiny_model(work / "odd", 200), work / "nested", True)
        check_fp8(source, work / "fp8")
        check_llmcompressor(source, work)


if __name__ == "__main__":
    main()
