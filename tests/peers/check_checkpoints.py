"""Converts GPT-2 with the program, and checks the results with PyTorch and transformers."""

import json
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
import torch
from huggingface_hub import snapshot_download
from safetensors import safe_open
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer

from check_npy import numcast

WEIGHTS = "model.safetensors"
PROMPT = "The Eiffel Tower is a famous landmark in the city of"
PASSAGE = (
    "Every morning the baker opened her shop before the sun came up. She lit the oven, weighed "
    "the flour, and waited for the first customers to come in from the cold street."
)

# Each format's element type and bits, and its block's size.
FORMATS = {
    "mxfp8e4m3": (ml_dtypes.float8_e4m3fn, 8, 32),
    "mxfp8e5m2": (ml_dtypes.float8_e5m2, 8, 32),
    "mxfp6e2m3": (ml_dtypes.float6_e2m3fn, 6, 32),
    "mxfp6e3m2": (ml_dtypes.float6_e3m2fn, 6, 32),
    "mxfp4": (ml_dtypes.float4_e2m1fn, 4, 32),
    "mxint8": (np.int8, 8, 32),
    "nvfp4": (ml_dtypes.float4_e2m1fn, 4, 16),
}


def load_model(folder, dtype=torch.float32):
    model, info = AutoModelForCausalLM.from_pretrained(
        folder, dtype=dtype, output_loading_info=True
    )
    assert not info["missing_keys"] and not info["mismatched_keys"], info
    return model


def assert_bf16_of(got, want):
    assert got.keys() == want.keys()
    for name, tensor in want.items():
        assert got[name].dtype == torch.bfloat16, name
        assert torch.equal(got[name].view(torch.int16), tensor.bfloat16().view(torch.int16)), name


def check_bf16(original, folder):
    print(numcast("convert", original, folder, "--to", "bf16"), end="")
    assert_bf16_of(load_file(folder / WEIGHTS), load_file(original / WEIGHTS))
    with safe_open(folder / WEIGHTS, "pt") as got, safe_open(original / WEIGHTS, "pt") as want:
        assert got.metadata() == want.metadata()
    assert load_model(folder, "auto").dtype == torch.bfloat16
    print("bf16: PyTorch's bits, and transformers loads it")


def check_shards(model, folder):
    model.save_pretrained(folder, max_shard_size="160MB")
    index = folder / "model.safetensors.index.json"
    before = json.loads(index.read_text())
    numcast("convert", index, index, "--to", "bf16")
    after = json.loads(index.read_text())
    before["metadata"]["total_size"] //= 2
    assert after == before
    assert_bf16_of(load_model(folder, torch.bfloat16).state_dict(), model.state_dict())
    print(f"{len(set(after['weight_map'].values()))} shards: transformers loads PyTorch's bits")


def check_mxfp8(original, model, folder):
    small = folder / "small" / WEIGHTS
    numcast("convert", original / WEIGHTS, f"{small.parent}/", "--to", "mxfp8")
    numcast("convert", small, folder / WEIGHTS, "--to", "f32")
    shapes = [{n: t.shape for n, t in load_file(f / WEIGHTS).items()} for f in (original, folder)]
    assert shapes[0] == shapes[1]
    restored = load_model(folder)
    tokenizer = AutoTokenizer.from_pretrained(original)
    passage = tokenizer(PASSAGE, return_tensors="pt").input_ids
    prompt = tokenizer(PROMPT, return_tensors="pt")
    perplexities = []
    for name, candidate in ("f32", model), ("mxfp8", restored):
        perplexities.append(candidate(passage, labels=passage).loss.exp().item())
        tokens = candidate.generate(**prompt, max_new_tokens=12, do_sample=False)
        text = tokenizer.decode(tokens[0])
        print(f"{name}: perplexity {perplexities[-1]:.1f}; {text!r}")
        assert "Paris" in text
    assert perplexities[0] != perplexities[1] < 1.25 * perplexities[0]


def decode(path, name):
    """Reads a quantized tensor with NumPy, from what docs/checkpoints.md says."""
    with safe_open(path, "np") as file:
        record = json.loads(file.metadata()[f"numcast.tensor.{name}"])
        dtype, bits, block = FORMATS[record["format"]]
        *rows, length = record["shape"]
        stream = np.unpackbits(file.get_tensor(f"{name}.elements"), axis=-1, bitorder="little")
        codes = np.packbits(stream.reshape(*rows, -1, bits), axis=-1, bitorder="little")
        values = codes[..., :length, 0].view(dtype).astype(np.float64)
        scales = file.get_tensor(f"{name}.scales")
        if record["format"] == "nvfp4":
            scales = scales.view(ml_dtypes.float8_e4m3fn).astype(np.float64)
            scales *= file.get_tensor(f"{name}.tensor_scale")
        else:
            scales = 2.0 ** (scales.astype(int) - 127) / (64 if dtype is np.int8 else 1)
    return values * scales.repeat(block, axis=-1)[..., :length]


def check_layout_and_report(original, folder):
    name, path = "h.0.mlp.c_fc.weight", folder / WEIGHTS
    source = load_file(original / WEIGHTS)[name].double().numpy()
    for block_format in FORMATS:
        options = "--to", block_format, "--include", name, "--json"
        (row,) = json.loads(numcast("convert", original / WEIGHTS, path, *options))["tensors"]
        values = decode(path, name)
        error = np.linalg.norm(values - source) / np.linalg.norm(source)
        assert np.isclose(row["relative_error"], error, rtol=1e-7, atol=0), (row, error)
        assert row["became_zero"] == np.sum((values == 0) & (source != 0)), row
        print(f"{block_format}: decodes as documented; relative error {error:.3g}, as reported")


def main():
    files = [WEIGHTS, "config.json", "tokenizer.json", "vocab.json", "merges.txt"]
    original = Path(snapshot_download("openai-community/gpt2", allow_patterns=files))
    model = load_model(original)
    with tempfile.TemporaryDirectory() as temporary, torch.no_grad():
        folder = Path(temporary)
        check_bf16(original, folder)
        check_mxfp8(original, model, folder)
        check_layout_and_report(original, folder / "small")
        check_shards(model, folder / "shards")


if __name__ == "__main__":
    main()
