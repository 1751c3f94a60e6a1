"""Converted models run in transformers, or are refused with their reason."""

import re
import shutil
import sys
import tempfile
import traceback
from pathlib import Path

import torch
import transformers as hf

import models

# With the relative error of one layer.
SCHEMES = {
    "fp8-tensor": 0.027,
    "fp8-row": 0.027,
    "fp8-128x128": 0.027,
    "int8-row": 0.009,
    "int4-g64": 0.1,
    "mxfp8": 0.027,
    "mxfp6e2m3": 0.029,
    "mxfp4": 0.115,
    "nvfp4": 0.09,
    "fp8-64x64 --layout fp8": 0.027,
    "mxfp8 --layout fp8": 0.027,
    "fp8-row --activations": 0.04,
    "int8-row --activations": 0.04,
    "int4-g32 --for *.experts.*=mxfp4 --for *.0.*=int8-row --for *.1.*=fp8-row": 0.1,
    "nvfp4 --for *.experts.*=int4-g32": 0.1,
    "bf16": 0.02,
}
REASONS = {
    "Mixtral": "a mixture's experts in",
    "Qwen3-MoE": "a mixture's experts in",
    "T5": "does not load T5",
    "GPT-2": "of a Conv1D layer",
}
TEXT = "The river rose all night, and by morning the low fields were under a foot of brown water."


def tiny_experts(folder, config):
    torch.manual_seed(0)
    sizes = dict(vocab_size=256, hidden_size=128, intermediate_size=256, num_hidden_layers=2)
    # Every token goes to all four experts, so that no small error sends it to another.
    heads = dict(num_attention_heads=2, num_key_value_heads=1, head_dim=64, num_experts_per_tok=4)
    model = hf.AutoModelForCausalLM.from_config(config(**sizes, **heads, initializer_range=0.05))
    model.bfloat16().save_pretrained(folder, max_shard_size="300KB")
    return folder


def mixtral_config(**sizes):
    return hf.MixtralConfig(**sizes, num_local_experts=4)


def qwen_config(**sizes):
    return hf.Qwen3MoeConfig(**sizes, num_experts=4, moe_intermediate_size=256)


@torch.no_grad()
def outputs(folder, kind, tokens):
    model = models.load(folder, kind)
    inputs = {"decoder_input_ids": tokens} if model.config.is_encoder_decoder else {}
    result = model(tokens, **inputs)[0].float()
    return result - result.mean(-1, keepdim=True)


def check(name, source, kind, work):
    has_words = (source / "tokenizer.json").exists()
    tokens = torch.arange(32)[None]
    if has_words:
        tokens = hf.AutoTokenizer.from_pretrained(source)(TEXT, return_tensors="pt").input_ids
    expected = outputs(source, kind, tokens)
    failures = 0
    for scheme, weight_error in SCHEMES.items():
        out = work / "out"
        shutil.rmtree(out, ignore_errors=True)
        # A pattern must match, and only the mixtures have experts.
        has_experts = name in ("Mixtral", "Qwen3-MoE")
        arguments = scheme if has_experts else re.sub(r" --for \*\.experts\S*", "", scheme)
        try:
            models.convert(source, out, *arguments.split())
        except RuntimeError as refusal:
            assert REASONS[name] in str(refusal) and not out.exists(), refusal
            print(f"{name}, {scheme}: refused: {REASONS[name]}")
            continue
        try:
            if has_words:
                assert hf.AutoTokenizer.from_pretrained(out)(TEXT).input_ids == tokens[0].tolist()
            error = float((outputs(out, kind, tokens) - expected).norm() / expected.norm())
            print(f"{name}, {scheme}: relative error of the outputs {error:.3f}", flush=True)
            # Made-up weights give 1 or more.
            assert error < 5 * weight_error
        except Exception:
            print(f"{name}, {scheme}: FAILED\n{traceback.format_exc(-2)}", flush=True)
            failures += 1
    return failures


def main():
    causal = hf.AutoModelForCausalLM
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        cases = {
            "Mixtral": (lambda: tiny_experts(work / "a", mixtral_config), causal),
            "Qwen3-MoE": (lambda: tiny_experts(work / "b", qwen_config), causal),
            "MiniLM": (
                lambda: models.download("sentence-transformers/all-MiniLM-L6-v2"),
                hf.AutoModel,
            ),
            "T5": (lambda: models.download("google-t5/t5-small"), hf.AutoModelForSeq2SeqLM),
            "GPT-2": (lambda: models.download(models.GPT2), causal),
            "SmolLM2": (lambda: models.download(models.SMOL), causal),
        }
        failures = sum(
            check(name, cases[name][0](), cases[name][1], work) for name in sys.argv[1:] or cases
        )
    sys.exit(f"{failures} failed" if failures else 0)


if __name__ == "__main__":
    main()
