"""Converts a model's folder, and judges the result by what each loader makes of it."""

import json
import re
import shutil
import subprocess
from unittest import mock

import torch
import transformers as hf
from safetensors.torch import load_file, save_file
from transformers.quantizers.quantizer_finegrained_fp8 import FineGrainedFP8HfQuantizer

import servers
import small_models


class Refused(Exception):
    pass


def convert(source, out, *arguments):
    """Returns the report."""
    shutil.rmtree(out, ignore_errors=True)
    command = ["numcast", "convert", source, out, "--json", "--threads", "1", "--to", *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode in (1, 2) and not out.exists():
        raise Refused(result.stderr.strip())
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def quantization_of(folder):
    return json.loads((folder / "config.json").read_text())["quantization_config"]


def load(kind, folder, **settings):
    """Returns the model, and the names of its missing, unexpected and mismatched weights."""
    torch.manual_seed(0)
    # Qwen2.5-Omni's own method also reads a file of voices.
    owner = hf.PreTrainedModel if hasattr(kind, "load_speakers") else kind
    model, found = owner.from_pretrained.__func__(
        kind, folder, output_loading_info=True, **settings
    )
    return model, {problem: set(names) for problem, names in found.items()}


def restacked(tensors, transposes):
    """Joins experts that are stored one by one into transformers' two tensors for each layer."""
    tensors = dict(tensors)
    for first in [name for name in tensors if name.endswith("experts.0.down_proj.weight")]:
        experts = first.removesuffix(".0.down_proj.weight")
        count = sum(
            name.startswith(experts) and "down_proj.weight" in name[-16:] for name in tensors
        )
        for whole, parts in (
            ("gate_up_proj", ["gate_proj", "up_proj"]),
            ("down_proj", ["down_proj"]),
        ):
            rows = [[tensors.pop(f"{experts}.{e}.{p}.weight") for p in parts] for e in range(count)]
            stack = torch.stack([torch.cat(matrices) for matrices in rows])
            tensors[f"{experts}.{whole}"] = stack.mT.contiguous() if transposes else stack
    return tensors


def differing(expected, found):
    def is_same(a, b):
        return b is not None and torch.equal(a, b.to(a.dtype))

    return [name for name, tensor in expected.items() if not is_same(tensor, found.get(name))]


class Original:
    """A model's folder, with the weights and outputs that transformers gets from it."""

    def __init__(self, folder, kind, inputs, traits, **settings):
        self.folder, self.kind, self.inputs, self.settings = folder, kind, inputs, settings
        self.traits = traits
        self.model, self.problems = self.load(folder)
        self.dtype = {torch.bfloat16: "bf16", torch.float16: "f16"}.get(
            self.model.config.dtype, "f32"
        )
        # generate() calls the encoder itself, before any call of the whole model.
        self.calls_encoder = self.model.config.is_encoder_decoder and inputs is not None
        try:
            self.outputs = self.run(self.model)
        except (TypeError, ValueError, AttributeError, KeyError):
            self.calls_encoder = False
            self.outputs = self.run(self.model)
        self.weights = self.weights_of(self.model)

    def load(self, folder):
        return load(self.kind, folder, **self.settings)

    def run(self, model):
        if self.inputs is None:
            return []
        outputs = []
        if self.calls_encoder:
            first = {model.main_input_name: self.inputs[model.main_input_name]}
            outputs = small_models.run(model.get_encoder(), first, model.config.dtype)
        return outputs + small_models.run(model, self.inputs, model.config.dtype)

    def weights_of(self, model):
        weights = {
            k: v for k, v in model.state_dict().items() if k not in self.problems["missing_keys"]
        }
        return restacked(weights, True) if "wants-unstacked" in self.traits else weights

    def twin_of(self, out):
        """The weights and the outputs of the same folder, dequantized."""
        twin = out.with_name("twin")
        convert(out, twin, self.dtype)
        if {"wants-unstacked", "unstacks-for-vllm"} & set(self.traits):
            path = twin / "model.safetensors"
            tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
            save_file(restacked(tensors, "wants-unstacked" in self.traits), path, {"format": "pt"})
        model, _ = self.load(twin)
        return self.weights_of(model), self.run(model)

    def check_keys(self, problems):
        new = {kind: sorted(names - self.problems[kind])[:2] for kind, names in problems.items()}
        assert not any(new.values()), {kind: names for kind, names in new.items() if names}

    def check_in_transformers(self, out):
        model, problems = self.load(out)
        self.check_keys(problems)
        outputs = self.run(model)
        if hasattr(model, "ct_decompress_hook"):
            model.ct_decompress_hook.hooks_dict_ref()[model.ct_decompress_hook.id](model, ())
        schemes = [(m, getattr(m, "quantization_scheme", None)) for m in model.modules()]
        if rounding := [m for m, scheme in schemes if scheme and scheme.input_activations]:
            # The twin has the same weights, but does not round its activations.
            assert not any(tensor.isnan().any() for tensor in outputs), "NaN in the outputs"
            for module in rounding:
                module.quantization_enabled = False
            outputs = self.run(model)
        weights, expected = self.weights_of(model), self.outputs
        # Most schemes hold a small model's weights exactly, and the original is then the twin.
        if differing(self.weights, weights):
            twin, expected = self.twin_of(out)
            assert not (wrong := differing(twin, weights)), f"other weights in {wrong[:2]}"
        for found, right in zip(outputs, expected, strict=True):
            found, right = (tensor.double().nan_to_num(0, 0, 0) for tensor in (found, right))
            assert (found - right).norm() <= 0.02 * right.norm(), "other outputs"

    def check_fp8_layers(self, out):
        """On a GPU, transformers swaps the layers that the config does not list as dense."""
        with mock.patch.object(FineGrainedFP8HfQuantizer, "validate_environment"):
            self.check_keys(self.load(out)[1])

    def check_dequantized(self, out):
        """For a folder that transformers does not open, in a scheme that holds the weights."""
        assert not (wrong := differing(self.weights, self.twin_of(out)[0])), wrong[:2]


def bits_and_tile(scheme):
    """As servers.Selection describes a scheme."""
    if scheme is None:
        return None
    bits, ending = int(re.search(r"\d", scheme)[0]), scheme.partition("-")[2]
    tiles = {"": (1, 16 if "nv" in scheme else 32), "row": (1, None), "tensor": (None, None)}
    sides = [int(side) for side in re.findall(r"\d+", ending)]
    return bits, tiles.get(ending) or (1, *sides)[-2:]


def check_in_server(server, out, report, fusions):
    """Each layer must get the scheme that its tensors have. `fusions` pairs names and parts."""
    config = quantization_of(out)
    if config["quant_method"] == "mxfp4":  # That method has one scheme, and selects nothing.
        return
    layers, experts = {}, {}
    for tensor in report["tensors"] + report["left_alone"]:
        name, shape = tensor["name"].removesuffix(".weight"), tensor["shape"]
        scheme = None if tensor.get("to") in (None, "bf16", "f32") else tensor["to"]
        if len(shape) >= 2 and (found := re.match(r"(.*\.experts)\.(?!.*bias)", name)):
            experts.setdefault(found[1], set()).add(scheme)
        elif len(shape) == 2 and name != tensor["name"]:
            layers[name] = scheme, shape
    fused, wholes = {}, {name: [name] for name in layers}
    for parent in sorted({name.rpartition(".")[0] for name in layers}):
        for whole, parts in sorted(fusions, key=lambda fusion: -len(fusion[1])):
            names = [f"{parent}.{part}" for part in parts]
            if all(name in wholes for name in names):
                fused[whole] = list(parts)
                wholes = {n: p for n, p in wholes.items() if n not in names}
                wholes[f"{parent}.{whole}"] = names
    selection = servers.Selection(server, config, fused)
    tensors = load_file(out / "model.safetensors") if "nvfp4" in json.dumps(config) else {}
    for name, parts in wholes.items():
        found = selection.of_linear(name, [layers[part][1] for part in parts])
        assert {bits_and_tile(layers[part][0]) for part in parts} == {found}, (name, found)
        scales = {float(tensors.get(f"{part}.weight_global_scale", 0)) for part in parts}
        assert len(scales) == 1, f"the parts of {name} have the tensor scales {scales}"
    for name, schemes in experts.items():
        found = selection.of_experts(name)
        assert set(map(bits_and_tile, schemes)) == {found}, (name, found)
