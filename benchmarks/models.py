"""Real models for the checks and benchmarks: fetching them, converting them and running them."""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download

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

    def calibrate(
        self, source: Path, output: Path, scheme: str, method: str, tokens: Path
    ) -> float:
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
