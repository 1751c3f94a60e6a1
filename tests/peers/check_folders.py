"""Converted adapters load in peft, pipelines in diffusers, and zero points in transformers."""

import tempfile
from pathlib import Path

import diffusers
import peft
import torch
import transformers as hf
from safetensors.torch import load_file

import models


def tiny_model():
    sizes = dict(vocab_size=256, hidden_size=128, intermediate_size=192, num_hidden_layers=2)
    return hf.LlamaForCausalLM(hf.LlamaConfig(**sizes, num_attention_heads=2))


def assert_rounded(found, original):
    assert original and found.keys() == original.keys()
    for key, values in original.items():
        assert torch.equal(found[key].float(), values.bfloat16().float()), key


def check_adapter(work):
    config = peft.LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    peft.get_peft_model(tiny_model(), config).save_pretrained(work / "lora")
    models.convert(work / "lora", work / "lora16", "bf16")
    loaded = peft.PeftModel.from_pretrained(tiny_model(), work / "lora16")
    original = load_file(work / "lora/adapter_model.safetensors")
    assert_rounded(peft.get_peft_model_state_dict(loaded), original)
    print("peft loads the adapter")


def check_pipeline(work):
    sizes = dict(block_out_channels=(32,), layers_per_block=1)
    blocks = dict(down_block_types=("DownBlock2D",), up_block_types=("UpBlock2D",))
    unet = diffusers.UNet2DModel(sample_size=8, **sizes, **blocks)
    original = diffusers.LDMPipeline(diffusers.VQModel(**sizes), unet, diffusers.DDIMScheduler())
    for variant in (None, "ema"):
        source, output = work / f"pipeline-{variant}", work / f"pipeline16-{variant}"
        original.save_pretrained(source, variant=variant, max_shard_size="500KB")
        models.convert(source, output, "bf16")
        loaded = diffusers.DiffusionPipeline.from_pretrained(output, variant=variant)
        for name in ("unet", "vqvae"):
            assert_rounded(getattr(loaded, name).state_dict(), getattr(original, name).state_dict())
        assert loaded(num_inference_steps=1).images[0].size == (8, 8)
    print("diffusers runs the pipeline")


def check_zero_points(work):
    tokens = torch.arange(16)[None]
    for dtype, name in ((torch.bfloat16, "bf16"), (torch.float32, "f32")):
        tiny_model().to(dtype).save_pretrained(work / name)
        for scheme in ("uint4-g32", "uint4-row", "uint8-g64", "uint8-row"):
            small, twin = work / f"{name}-{scheme}", work / f"{name}-{scheme}-twin"
            models.convert(work / name, small, scheme)
            models.convert(small, twin, name)
            found, expected = (models.load(folder)(tokens).logits for folder in (small, twin))
            assert torch.equal(found, expected), (name, scheme)
    print("transformers computes with zero points what it does with their values")


def main():
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        for check in (check_adapter, check_pipeline, check_zero_points):
            check(Path(folder))


if __name__ == "__main__":
    main()
