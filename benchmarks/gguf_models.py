"""GPT-2 and SmolLM2 as GGUF files in f16, and llama.cpp's programs on them."""

import json
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  It gives NumPy the bf16 that SmolLM2's file has.
import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

MODELS = {"gpt2": "openai-community/gpt2", "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct"}

# Those of llama-quantize in conda-forge, which lacks Q2_0.
GRID_MIXES = "IQ1_S IQ1_M IQ2_XXS IQ2_XS IQ2_S IQ2_M IQ3_XXS IQ3_XS IQ3_S IQ3_M".split()
MIXES = [
    *GRID_MIXES,
    *"Q1_0 TQ1_0 TQ2_0 Q2_K_S Q2_K Q3_K_S Q3_K_M Q3_K_L IQ4_XS IQ4_NL MXFP4_MOE".split(),
    *"Q4_0 Q4_1 Q4_K_S Q4_K_M Q5_0 Q5_1 Q5_K_S Q5_K_M Q6_K Q8_0".split(),
]
TOKENS = "--chunks", 4, "-c", 256, "-b", 256

NAMES = {
    "wte": "token_embd",
    "wpe": "position_embd",
    "ln_f": "output_norm",
    "ln_1": "attn_norm",
    "ln_2": "ffn_norm",
    "attn.c_attn": "attn_qkv",
    "attn.c_proj": "attn_output",
    "mlp.c_fc": "ffn_up",
    "mlp.c_proj": "ffn_down",
    "h.": "blk.",
    "model.embed_tokens": "token_embd",
    "model.norm": "output_norm",
    "model.layers.": "blk.",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn.o_proj": "attn_output",
    **{f"self_attn.{part}_proj": f"attn_{part}" for part in "qkv"},
    **{f"mlp.{part}_proj": f"ffn_{part}" for part in ("gate", "up", "down")},
}


def run(program: str, *arguments: object, folder: Path | None = None) -> str:
    """All that numcast, or one of llama.cpp's programs, prints."""
    peers = Path(os.environ["NUMCAST_PEERS_PREFIX"]) / "bin"
    path = os.environ["NUMCAST_PROGRAM"] if program == "numcast" else peers / program
    command = [str(word) for word in (path, *arguments)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", cwd=folder)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)}\n{done.stderr[-2000:]}")
    return done.stdout + done.stderr


def layer_of(name: str) -> int:
    return int(name.split(".")[1]) if name.startswith("blk.") else -1


def finish(writer: gguf.GGUFWriter, tensors: Mapping[str, Any]) -> None:
    """Writes them in the order that llama-quantize gives them, so that whole files compare."""
    for name in sorted(tensors, key=lambda name: (layer_of(name), name)):
        writer.add_tensor(name, tensors[name])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def describe_gpt2(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["n_layer"])
    writer.add_context_length(config["n_ctx"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])
    writer.add_tokenizer_pre("gpt-2")


def describe_smollm2(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_tokenizer_pre("smollm")


def write_gguf(model: str, path: Path) -> None:
    """The K types divide all of GPT-2's rows, but only those of SmolLM2's ffn_down."""
    patterns = ["config.json", "tokenizer.json", "model.safetensors"]
    folder = Path(snapshot_download(MODELS[model], allow_patterns=patterns))
    config = json.loads((folder / "config.json").read_text())
    tokenizer = json.loads((folder / "tokenizer.json").read_text())["model"]
    writer = gguf.GGUFWriter(path, config["model_type"])
    (describe_gpt2 if model == "gpt2" else describe_smollm2)(writer, config)
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(sorted(tokenizer["vocab"], key=tokenizer["vocab"].get))
    writer.add_token_merges(tokenizer["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    tensors = {}
    for name, values in load_file(folder / "model.safetensors").items():
        if values.ndim > 2:
            continue  # GPT-2's causal mask.
        if values.ndim == 2 and name.startswith("h."):
            values = values.T
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbours, and transformers the two halves of a head.
            half = config["hidden_size"] // config["num_attention_heads"] // 2
            values = (
                values.reshape(-1, 2, half, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
            )
        is_matrix = values.ndim == 2 and name != "wpe.weight"
        for ours, theirs in NAMES.items():
            name = name.replace(ours, theirs)
        tensors[name] = np.ascontiguousarray(values, np.float16 if is_matrix else np.float32)
    finish(writer, tensors)


def prepare(model: str, folder: Path) -> tuple[Path, Path]:
    """The model and its importance matrix. They are made unless the folder has them."""
    source, matrix = folder / f"{model}.gguf", folder / f"{model}.imatrix.gguf"
    if not matrix.exists():
        write_gguf(model, source)
        text = write_text(folder / "calibration.txt", "types", "import")
        run("llama-imatrix", "-m", source, "-f", text, "-o", matrix, "--no-ppl", *TOKENS)
    return source, matrix


def write_text(path: Path, *names: str) -> Path:
    """Some topics of the language reference that comes with Python."""
    path.write_text(" ".join(" ".join(topics[name] for name in names).split()))
    return path


def divergence(model: Path, original: Path) -> float:
    """Kullback-Leibler, in nats a token, over the later half of each chunk."""
    logits = original.with_suffix(".kld")
    options = "--kl-divergence-base", logits, *TOKENS
    if not logits.exists():
        text = write_text(original.with_name("test.txt"), "execmodel", "objects")
        run("llama-perplexity", "-m", original, "-f", text, *options)
    log = run("llama-perplexity", "-m", model, "--kl-divergence", *options)
    found = re.search(r"Mean +KLD: +(\S+)", log)
    assert found, log
    return float(found[1])
