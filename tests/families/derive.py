"""Derives a family's row of the table from its small model, and from the loaders' source."""

import inspect
import re
import sys

import torch
from torch.nn.modules.linear import NonDynamicallyQuantizableLinear
from transformers import conversion_mapping
from transformers import core_model_loading as loading
from transformers.integrations import mxfp4
from transformers.pytorch_utils import Conv1D
from transformers.quantizers.base import MODULES_TO_PATCH_FOR_QUANTIZATION

import small_models

WRAPPERS = {"model", "language_model", "transformer"}
GATED_EXPERTS = ["experts.gate_up_proj=gate_proj,up_proj", "experts.down_proj=down_proj"]
# transformers takes these experts only stacked and dense. vLLM's classes also take them one by
# one, under the usual names, which was read in each class's load_weights.
UNSTACKED_FOR_VLLM = {"GraniteMoeExperts", "GraniteMoeHybridExperts", "Qwen3VLMoeTextExperts"}
BLOCK_CLASS = r"Attention|MLP|Mlp|Dense|FFN|FeedForward|Mixer|Layer$|Block|Adapter$"


def is_index(word):
    return word == "#" or word.isdigit()


def own_name(layer):
    return re.search(r"[^.]*(\.#)*$", layer)[0]


def plain(layer, wrapper):
    """The name as the table has it: with # for each index, and without the words that wrap it."""
    words = ["#" if word.isdigit() else word for word in layer.split(".")]
    while len(words) > 1 and words[0] in WRAPPERS | {wrapper}:
        words.pop(0)
    return ".".join(words)


def fits(pattern, name):
    if pattern.startswith("^"):
        return name == pattern[1:]
    return f".{pattern}" in f".{name}" if pattern[-1] == "." else f".{name}".endswith(f".{pattern}")


def shortest_pattern(name, others):
    """Finds the name but none of the others: by its own name, first word, ending, or all of it."""
    words = name.split(".")
    endings = [".".join(words[-n:]) for n in range(own_name(name).count(".") + 1, len(words) + 1)]
    choices = endings[:1] + [f"{word}." for word in words[:1] if len(words) > 3] + endings[1:]
    return next((p for p in choices if not any(fits(p, other) for other in others)), f"^{name}")


def rename_rules(old, new):
    """The runs of words between indices that differ, or else all that follows the shared ones."""
    parts = [re.split(r"(?:^|\.)(\d+)(?:\.|$)", name) for name in (old, new)]
    rules = set()
    while parts[0] != parts[1]:
        if min(map(len, parts)) < 3 or parts[0][1] != parts[1][1] or not parts[0][0]:
            return rules | {">".join(".".join(filter(None, part)) for part in parts)}
        rules |= {f"{parts[0][0]}>{parts[1][0]}"} if parts[0][0] != parts[1][0] else set()
        parts = [part[2:] for part in parts]
    return rules


def transforms_of(model):
    """What loading does to a file of transformers 4. A tower's name was never there twice."""
    return [
        transform
        for transform in conversion_mapping.get_model_conversion_mapping(model, add_legacy=False)
        if not (prefix := getattr(transform, "prefix_to_remove", None))
        or not (transform.scope_prefix or "").endswith(prefix)
    ]


class Layers:
    """Collects the matrices of all classes of a family, under their names in files and loaded."""

    def __init__(self, model):
        self.wrapper = model.base_model_prefix if "." not in model.base_model_prefix else ""
        self.linear, self.conv1d, self.kept, self.renamed = {}, set(), set(), set()
        self.names, self.stacked, self.traits = {}, set(), set()

    def plain(self, layer):
        return plain(layer, self.wrapper)

    def add(self, model, is_swept):
        transforms = transforms_of(model)
        converters = [t for t in transforms if isinstance(t, loading.WeightConverter)]
        stored = self.stored_names(model, transforms, converters)
        # Models that were made by transformers 5 are saved without the old prefixes.
        recent = [t for t in transforms if not isinstance(t, loading.PrefixChange)]
        recent = self.stored_names(model, recent, converters)
        tied = {*model.all_tied_weights_keys, *model.all_tied_weights_keys.values()}
        output = model.get_output_embeddings()
        for converter in converters:
            self.add_converter(converter)
        for name, module in model.named_modules(remove_duplicate=False):
            if name.endswith(".experts"):
                self.add_experts(name, module, stored)
            weight = getattr(module, "weight", None)
            if not torch.is_tensor(weight) or weight.ndim != 2 or f"{name}.weight" not in stored:
                continue
            old, is_converted = stored[f"{name}.weight"]
            is_converted |= not old.endswith(".weight")
            old = old.removesuffix(".weight")
            olds = {old, recent[f"{name}.weight"][0].removesuffix(".weight")}
            names = self.names[self.plain(name)] = set(map(self.plain, {name, *olds}))
            for each in olds if not isinstance(module, torch.nn.Embedding) else []:
                self.add_renames(each, name)
            is_in_block = "#" in self.plain(name).removesuffix(own_name(self.plain(name)))
            is_head = not name.startswith(f"{self.wrapper}.") and model.base_model is not model
            if isinstance(module, Conv1D):
                self.conv1d |= set(map(own_name, names))
            elif not self.is_usual(module):
                self.kept |= names
            elif is_converted or f"{name}.weight" in tied or module is output:
                self.kept |= names
            elif name.endswith("pooler.dense"):  # Some classes save none, and others load one.
                self.kept |= names
            elif is_head and not is_in_block:
                self.kept |= names
            elif is_head and not is_swept and not names & set(self.linear):
                self.kept |= names
            else:
                parent = model.get_submodule(name.rpartition(".")[0])
                siblings = {n for n, m in parent.named_children() if type(m) is type(module)}
                for each in names:
                    self.linear[each] = (self.plain(old), type(parent).__name__, siblings)

    @staticmethod
    def is_usual(module):
        """Whether it is a Linear that is called, or a subclass like it, as Falcon's is."""
        kind = type(module)
        if not issubclass(kind, torch.nn.Linear) or kind is NonDynamicallyQuantizableLinear:
            return False
        arguments = list(inspect.signature(kind.__init__).parameters)
        return kind.forward is torch.nn.Linear.forward or arguments[1:3] == [
            "in_features",
            "out_features",
        ]

    @staticmethod
    def stored_names(model, transforms, converters):
        """Each weight's name in a file of transformers 4, and whether loading reshapes it."""
        back = [t.reverse_transform() for t in reversed(transforms)]
        renames = [t for t in back if isinstance(t, loading.WeightRenaming)]
        back = [t for t in back if isinstance(t, loading.WeightConverter)]
        found = {}
        for name in model.state_dict():
            old, pattern = loading.rename_source_key(name, renames, back, reverse=True)
            is_converted = pattern is not None or loading.apply_converters(name, converters)[1]
            found[name] = old, bool(is_converted)
        return found

    def add_renames(self, old, new):
        unwrapped = (name.split(".")[-len(self.plain(name).split(".")) :] for name in (old, new))
        self.renamed |= rename_rules(*map(".".join, unwrapped))

    def add_converter(self, converter):
        sources, target = converter._original_source_patterns, converter.target_patterns[0]
        operations = [type(operation).__name__ for operation in converter.operations]
        parts = [re.search(r"experts\\?\.\*\\?\.(\w+)\\?\.weight\$?$", name) for name in sources]
        if all(name.endswith(".weight") for name in sources):
            self.traits.add("joins-experts" if all(parts) else "reshapes-weights")
        if all(parts):
            names = [part[1] for part in parts]
            self.linear |= {f"#.experts.#.{name}": (None, "", set()) for name in names}
            # The experts must also stay in their module, so that a stack's name tells theirs.
            paths = {re.sub(r"\W", "", name.partition("experts")[0]) for name in (*sources, target)}
            if len(paths) == 1 and set(operations) <= {"MergeModulelist", "Concatenate"}:
                self.stacked.add(f"experts.{target.split('.')[-1]}={','.join(names)}")

    def add_experts(self, name, module, stored):
        kind = type(module).__name__
        methods = MODULES_TO_PATCH_FOR_QUANTIZATION.get(kind, {}).get("quantization_methods", [])
        if "compressed-tensors" in methods:
            self.traits.add("wants-unstacked")
            self.stacked |= set(GATED_EXPERTS)
        elif hasattr(mxfp4, f"Mxfp4{kind}"):
            self.traits.add("mxfp4-experts")
        elif kind in UNSTACKED_FOR_VLLM:
            self.traits.add("unstacks-for-vllm")
            for rule in GATED_EXPERTS:
                tensor, parts = rule.split("=")
                old = stored[f"{name}.{tensor.split('.')[1]}"][0]
                self.stacked |= {rule, f"{'.'.join(old.split('.')[-2:])}={parts}"}
                self.traits |= {"transposes-experts"} if stored[f"{name}.down_proj"][1] else set()


def linears_in_source(model):
    """Own names that the blocks' classes give only to a Linear, whichever setting builds them."""
    linear, other = set(), set()
    for module in {type(part).__module__ for part in model.modules()}:
        if ".models." not in module:
            continue
        for source in re.split(r"(?m)^class ", inspect.getsource(sys.modules[module]))[1:]:
            is_block = re.search(BLOCK_CLASS, re.match(r"\w+", source)[0])
            for name, kind in re.findall(r"self\.(\w+) = \(?\s*((?:nn\.)?[A-Z]\w+)\(", source):
                if kind == "nn.Linear":
                    linear |= {name} if is_block else set()
                elif kind != "nn.Parameter":
                    other.add(name)
    return linear - other


def layers_with_one_input(model, inputs):
    """The siblings that get the same tensor, which vLLM fuses in a class of transformers."""
    calls, hooks = [], []
    for name, module in model.named_modules():
        if isinstance(module, torch.nn.Linear):
            hook = module.register_forward_pre_hook(lambda _, x, n=name: calls.append((n, *x[:1])))
            hooks.append(hook)
    if inputs is not None:
        small_models.run(model, inputs)
    groups = {}
    for name, tensor in calls:
        parent, _, own = name.rpartition(".")
        groups.setdefault((parent, id(tensor)), {})[own] = None
    for hook in hooks:
        hook.remove()
    usual = {"q_proj": "qkv_proj", "up_proj": "gate_up_proj", "q_a_proj": "fused_qkv_a_proj"}
    return {
        (next((usual[part] for part in usual if part in parts), "merged"), tuple(parts))
        for parts in groups.values()
        if len(parts) > 1
    }


def in_server(source, model):
    """What the server builds for this model and for the language model in it, or None."""

    def architectures(config):
        names = [kind.__name__ for kind in small_models.classes_of(config.model_type)]
        return [name for name in names if name.lower() in source.classes][:1]

    own, text = architectures(model.config), model.config.get_text_config()
    inner = architectures(text) if text is not model.config and text.model_type else []
    return source.model(own + inner) if own else None


def fusions_in(source, model, inputs):
    if (built := in_server(source, model)) is None:
        return []
    return sorted(
        built.fused | (layers_with_one_input(model, inputs) if built.runs_transformers else set())
    )


def old_names_of(linear):
    """Pairs of an own name in older files and the one name that it becomes."""
    becomes = {}
    for name, (old, *_) in linear.items():
        if old and old != name:
            becomes.setdefault(own_name(old), set()).add(own_name(name))
    return [
        (old, min(names))
        for old, names in becomes.items()
        if len(names | {old}) == 2 and old not in names
    ]


def fused_words(fusions, linear):
    """Joins the fusions that share a part, since all of their parts must then agree."""
    groups = []
    for whole, parts in sorted(fusions, key=lambda fusion: (len(fusion[1]), fusion)):
        wholes, parts = {whole}, [part for part in parts if part in linear]
        if len(parts) < 2:
            continue
        for group in [group for group in groups if set(group[1]) & set(parts)]:
            groups.remove(group)
            wholes, parts = wholes | group[0], [p for p in group[1] if p not in parts] + parts
        groups.append((wholes, parts))
    return [f"{','.join(sorted(wholes))}={','.join(parts)}" for wholes, parts in groups]


def touched_layers(model):
    """Those whose `weight` transformers asks for while it loads. A packed layer has none."""
    model = small_models.on_meta(type(model), model.config)
    layers = {m: name for name, m in model.named_modules() if isinstance(m, torch.nn.Linear)}
    weights = {module: module._parameters.pop("weight", None) for module in layers}
    for module in model.modules():
        module._is_hf_initialized = False
    while True:
        try:
            model.initialize_weights()
            return {name for module, name in layers.items() if module not in weights}
        except AttributeError as error:
            missing = [error.obj] if error.obj in weights else list(weights)
            if not missing:
                raise
            for module in missing:
                module.weight = weights.pop(module)


def derive(family, model, inputs, servers):
    layers = Layers(model)
    layers.add(model, is_swept=True)
    for kind in small_models.classes_of(family)[1:]:
        try:
            other = small_models.on_meta(kind, model.config)
        except Exception:  # That class needs settings or packages of its own.
            continue
        layers.add(other, is_swept=False)

    candidates = {name: facts for name, facts in layers.linear.items() if name not in layers.kept}
    in_blocks = {name for name in candidates if "#" in name.removesuffix(own_name(name))}
    own_names = set(map(own_name, in_blocks or candidates))
    kept = set(layers.kept)
    stacks = (rule.split("=") for rule in layers.stacked)
    fusions = {("gate_up_proj", tuple(parts.split(","))) for _, parts in stacks}
    for server, source in servers.items():
        if (built := in_server(source, model)) is None:
            continue
        plain_layers = {
            name
            for name, (old, *parent) in candidates.items()
            if old and not built.quantizes(old, *parent)
        }
        fusions |= set(fusions_in(source, model, inputs))
        # A server that would leave nearly all of the model dense does not count as opening it.
        if 4 * len(in_blocks - plain_layers) >= len(in_blocks):
            layers.traits.add(server)
            kept |= plain_layers

    # vLLM's names are often those that transformers 5 gives, and a file may have the older ones.
    for old, new in old_names_of(candidates):
        fusions |= {(whole, (old, *parts)) for whole, parts in fusions if new in parts}

    quantized = {name for name in candidates.keys() - kept if own_name(name) in own_names}
    seen = set(map(own_name, {*layers.linear, *layers.kept})) | layers.conv1d
    linear = set(map(own_name, quantized)) | (linears_in_source(model) - seen)
    touched = {
        n for name in touched_layers(model) for n in layers.names.get(layers.plain(name), [])
    }
    touched = {name for name in touched if own_name(name) in own_names and name not in layers.kept}
    spared = quantized - touched
    return {
        "traits": sorted(layers.traits),
        "wrapper": sorted({layers.wrapper} - WRAPPERS - {""}),
        "linear": sorted(linear),
        "conv1d": sorted(layers.conv1d - linear),
        "kept": [shortest_pattern(n, quantized) for n in sorted(kept)],
        "touched": [shortest_pattern(n, spared) for n in sorted(touched if spared else linear)],
        "fused": fused_words(fusions, linear),
        "renamed": sorted(layers.renamed),
        "stacked": sorted(layers.stacked),
        "fails": [],
    }
