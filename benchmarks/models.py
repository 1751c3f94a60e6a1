"""Real models for the checks and benchmarks: fetching them, converting them and running them."""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

import gguf
import torch
import transformers
from huggingface_hub import snapshot_download
from safetensors.torch import load_file

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GPT2 = "openai-community/gpt2"

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def download(name: str) -> Path:
    patterns = ["*.json", "model.safetensors", "*.txt", "*.model"]
    return Path(snapshot_download(name, allow_patterns=patterns, ignore_patterns=["onnx/*"]))


def timed(*command: object) -> float:
    start = time.perf_counter()
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - start


def convert(source: Path, output: Path, target: str, *options: str) -> float:
    """Returns the seconds that the program took."""
    return timed(os.environ["NUMCAST_PROGRAM"], "convert", source, output, "--to", target, *options)


def llama_cpp(program: str) -> Path:
    return Path(os.environ["NUMCAST_PEERS_PREFIX"]) / "bin" / program


class Llmcompressor:
    """It needs older packages than the loader, so it has its own process."""

    def __init__(self) -> None:
        script = Path(__file__).with_name("llmcompressor_server.py")
        self.process = subprocess.Popen(
            [os.environ["NUMCAST_LLMCOMPRESSOR_PYTHON"], script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )

    def convert(self, source: Path, output: Path, scheme: str) -> float:
        """Returns the seconds that it took, without its imports."""
        return self._ask(source, output, scheme)

    def calibrate(self, source: Path, output: Path, scheme: str, method: str, tokens: Path) -> float:
        """Returns the CPU seconds that it took."""
        return self._ask(source, output, scheme, method, tokens)

    def _ask(self, *words: object) -> float:
        assert self.process.stdin and self.process.stdout
        print(json.dumps([*map(str, words)]), file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())


def load(folder: Path, kind: Any = transformers.AutoModelForCausalLM) -> Any:
    model, found = kind.from_pretrained(folder, output_loading_info=True)
    for fault in ("missing_keys", "unexpected_keys", "mismatched_keys"):
        assert not found[fault], f"{fault}: {sorted(found[fault])[:3]}"
    return model.eval()


def sample(model: Any, sequences: int, length: int, seed: int = 0) -> torch.Tensor:
    """Text of the model's own."""
    torch.manual_seed(seed)
    start = torch.randint(300, 5000, (sequences, 1))
    return model.generate(start, do_sample=True, top_k=0, min_length=length, max_length=length)


def predictions(model: Any, tokens: torch.Tensor, **inputs: torch.Tensor) -> torch.Tensor:
    with torch.no_grad():
        return model(tokens, **inputs).logits.float().log_softmax(-1)


def divergence(original: torch.Tensor, other: torch.Tensor) -> float:
    """Kullback-Leibler, in nats a token."""
    return float((original.exp() * (original - other)).sum(-1).mean())


GGUF_NAMES = {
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
}


def write_gguf(path: Path) -> None:
    """GPT-2 in f16, as llama.cpp wants it. The K types divide its rows, unlike SmolLM2's."""
    folder = download(GPT2)
    config = json.loads((folder / "config.json").read_text())
    tokenizer = json.loads((folder / "tokenizer.json").read_text())["model"]
    writer = gguf.GGUFWriter(path, "gpt2")
    writer.add_block_count(config["n_layer"])
    writer.add_context_length(config["n_ctx"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(sorted(tokenizer["vocab"], key=tokenizer["vocab"].get))
    writer.add_token_merges(tokenizer["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    tensors = {}
    for name, values in load_file(folder / "model.safetensors").items():
        if values.ndim > 2:
            continue  # The causal mask.
        layer = int(name.split(".")[1]) if name.startswith("h.") else -1
        if values.ndim == 2 and name != "wpe.weight":
            values = (values.T if layer >= 0 else values).half().contiguous()
        for ours, theirs in GGUF_NAMES.items():
            name = name.replace(ours, theirs)
        tensors[layer, name] = values.numpy()
    # In the order that llama-quantize gives them, so that whole files can be compared.
    for layer, name in sorted(tensors):
        writer.add_tensor(name, tensors[layer, name])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
