import ast
import doctest
import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

import numcast
from helpers import normal, save

ROOT = Path(__file__).parents[2]
FUNCTIONS = [
    name
    for name in numcast.__all__
    if callable(item := getattr(numcast, name)) and not isinstance(item, type)
]


@pytest.mark.parametrize(
    "name", [*FUNCTIONS, "FloatFormat", "Packed", "Quantized", "Scheme", "__init__"]
)
def test_examples_in_docstrings(name):
    text = (numcast if name == "__init__" else getattr(numcast, name)).__doc__
    if "import torch" in text:
        pytest.importorskip("torch")
    test = doctest.DocTestParser().get_doctest(text, {"np": np, "numcast": numcast}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted and not failed


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/tutorials/python.md"])
def test_examples_in_the_manual(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    names = {}
    for block in blocks:
        for package in re.findall(r"import (torch|matplotlib)", block):
            pytest.importorskip(package)  # Such blocks come last.
        exec(compile(block, page, "exec"), names)


def save_small_llama(folder):
    width, inner, vocabulary = 64, 128, 32
    layer = {f"self_attn.{name}_proj": (width, width) for name in "qkvo"}
    layer |= {"mlp.gate_proj": (inner, width), "mlp.up_proj": (inner, width)}
    layer |= {"mlp.down_proj": (width, inner)}
    layer |= {"input_layernorm": (width,), "post_attention_layernorm": (width,)}
    shapes = {f"layers.0.{name}": shape for name, shape in layer.items()}
    shapes |= {"embed_tokens": (vocabulary, width), "norm": (width,)}
    config = {"model_type": "llama", "architectures": ["LlamaForCausalLM"], "dtype": "float32"}
    config |= {"hidden_size": width, "intermediate_size": inner, "vocab_size": vocabulary}
    config |= {"num_hidden_layers": 1, "num_attention_heads": 1, "tie_word_embeddings": True}
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    tensors = {f"model.{name}.weight": normal(*shape) for name, shape in shapes.items()}
    save(folder / "model.safetensors", tensors)


def test_commands_in_the_model_tutorial():
    save_small_llama(Path("smol"))
    program = os.environ.get("NUMCAST_PROGRAM", "numcast")
    for command in re.findall(r"(?m)^numcast (.*)", (ROOT / "docs/tutorials/model.md").read_text()):
        subprocess.run([program, *shlex.split(command)], check=True)

    def tensors(folder):
        return [tensor for file in numcast.info(folder) for tensor in file.tensors]

    for folder, bits in {"small": {4}, "mixed": {4, 8}}.items():
        config = json.loads(Path(folder, "config.json").read_text())["quantization_config"]
        assert {group["weights"]["num_bits"] for group in config["config_groups"].values()} == bits
    assert {t.name: t.format for t in tensors("dense")} == {t.name: "bf16" for t in tensors("smol")}


def test_the_stub_names_what_the_extension_has():
    stub = ast.parse(Path(numcast.__file__).with_name("_core.pyi").read_text())
    declared = {getattr(node, "name", None) or getattr(node, "target", None) for node in stub.body}
    declared = {getattr(name, "id", name) for name in declared if name}
    public = {name for name in declared | set(vars(numcast._core)) if not name.startswith("_")}
    assert public <= declared and public <= set(vars(numcast._core))
