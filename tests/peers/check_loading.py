"""transformers loads a small converted model and runs it. Nothing is downloaded."""

import tempfile
from pathlib import Path

import torch
import transformers as hf

import numcast

# With the relative error of one layer.
SCHEMES = {"f16": 0.001, "fp8-row": 0.027, "int8-row": 0.009, "int4-g64": 0.1, "nvfp4": 0.09}


@torch.no_grad()
def logits(folder):
    model, found = hf.AutoModelForCausalLM.from_pretrained(folder, output_loading_info=True)
    assert not any(found.values()), found
    return model(torch.arange(32)[None]).logits.float()


def main():
    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()
    torch.manual_seed(0)
    sizes = dict(vocab_size=256, hidden_size=128, intermediate_size=256, num_hidden_layers=2)
    config = hf.LlamaConfig(**sizes, num_attention_heads=2, initializer_range=0.05)
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "source")
        hf.LlamaForCausalLM(config).bfloat16().save_pretrained(source, max_shard_size="300KB")
        expected = logits(source)
        for scheme, weight_error in SCHEMES.items():
            numcast.convert(source, Path(folder, scheme), scheme)
            error = float((logits(Path(folder, scheme)) - expected).norm() / expected.norm())
            print(f"transformers {hf.__version__}, {scheme}: relative error {error:.3f}")
            # Made-up weights give 1 or more, and bf16's own rounding about 0.01.
            assert 0 < error < 0.02 + 4 * weight_error


if __name__ == "__main__":
    main()
