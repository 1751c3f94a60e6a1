"""Runs the scheme selection of vLLM and SGLang on a config, with stubs for all else of theirs."""

import copy
import importlib
import importlib.machinery
import re
import sys
import types
from pathlib import Path

import torch

PACKAGES = {
    "vllm": "vllm.model_executor.layers.quantization",
    "sglang": "sglang.srt.layers.quantization",
}
REAL = r"""(?x) .*\.quantization\.(fp8 | base_config | utils\.(config_utils|quant_utils|fp8_utils)
    | compressed_tensors\.(compressed_tensors|utils|compressed_tensors_moe\.compressed_tensors_moe))
    | sglang\.srt\.layers\.quantization\.utils"""


class Anything(type):
    def __getattr__(cls, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return stub(name)

    def __contains__(cls, _):
        return True

    def __iter__(cls):
        return iter(())

    def __len__(cls):
        return 0

    def __getitem__(cls, _):
        return cls


class Stub(metaclass=Anything):
    """Takes any call. It is false, so that no test for another platform passes."""

    def __init__(self, *_, **__):
        pass

    def __getattr__(self, name):
        return getattr(type(self), name)

    def __call__(self, *arguments, **_):
        return arguments[0] if arguments else self

    def __bool__(self):
        return False


def stub(name):
    return Anything(name, (Stub,), {})


class StubModule(types.ModuleType):
    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        setattr(self, name, stub(name))
        return getattr(self, name)


class Importer:
    def __init__(self, root):
        self.root = Path(root)

    def find_spec(self, name, *_):
        if name.split(".")[0] not in PACKAGES:
            return None
        if re.fullmatch(REAL, name):
            return importlib.util.spec_from_file_location(
                name, self.root / f"{name.replace('.', '/')}.py"
            )
        return importlib.machinery.ModuleSpec(name, self, is_package=True)

    def create_module(self, spec):
        return StubModule(spec.name)

    def exec_module(self, module):
        pass


class LinearBase(torch.nn.Module):
    tp_size = 1


class Experts(torch.nn.Module):
    moe_config = None

    def __init__(self, names):
        super().__init__()
        self.ckpt_gate_proj_name, self.ckpt_up_proj_name, self.ckpt_down_proj_name = names


def part(server, name):
    return importlib.import_module(f"{PACKAGES[server]}.{name}")


def install(root):
    sys.meta_path.insert(0, Importer(root))
    part("vllm", "utils.fp8_utils")
    for server in PACKAGES:
        part(server, "fp8")
        config = part(server, "compressed_tensors.compressed_tensors").CompressedTensorsConfig
        # Any GPU that a scheme asks for will do.
        config._check_scheme_supported = staticmethod(lambda *_, **__: True)


class Selection:
    """Gives the bits and the tile that a server expects of a layer, or None if it stays dense."""

    def __init__(self, server, config, fused):
        self.server, self.is_fp8 = server, config["quant_method"] != "compressed-tensors"
        if self.is_fp8:
            kind = part(server, "fp8").Fp8Config
        else:
            kind = part(server, "compressed_tensors.compressed_tensors").CompressedTensorsConfig
        self.config = kind.from_config(copy.deepcopy(config))
        self.config.packed_modules_mapping = fused

    def of_fp8(self, name):
        fused = self.config.packed_modules_mapping
        is_dense = part(self.server, "fp8").is_layer_skipped(
            name, self.config.ignored_layers, fused
        )
        return None if is_dense else (8, tuple(self.config.weight_block_size))

    def described(self, layer, name):
        weights = (self.config.get_scheme_dict(layer, name) or {}).get("weights")
        if weights is None:
            return None
        whole = None if weights.strategy == "tensor" else 1
        return weights.num_bits, tuple(weights.block_structure or (whole, weights.group_size))

    def of_linear(self, name, shapes):
        if self.is_fp8:
            found = self.of_fp8(name)
        else:
            select = "get_scheme" if self.server == "vllm" else "get_linear_scheme"
            getattr(self.config, select)(LinearBase(), name)
            found = self.described(LinearBase(), name)
        if self.server == "vllm" and found and found[1][0] not in (None, 1):
            rows, columns = [shape[0] for shape in shapes], shapes[0][1]
            check = part("vllm", "utils.fp8_utils").validate_fp8_block_shape
            check(LinearBase(), columns, sum(rows), columns, rows, found[1])
        return found

    def of_experts(self, name):
        if self.is_fp8:
            return self.of_fp8(name)
        kind = type("RoutedExperts" if self.server == "vllm" else "FusedMoE", (Experts,), {})
        layer = kind(["gate_proj", "up_proj", "down_proj"])
        if self.server == "vllm":
            moe = part("vllm", "compressed_tensors.compressed_tensors_moe.compressed_tensors_moe")
            moe.CompressedTensorsMoEMethod.get_moe_method(self.config, layer, name)
        else:
            self.config.get_moe_scheme(layer, name)
        return self.described(layer, f"{name}.0.gate_proj")
