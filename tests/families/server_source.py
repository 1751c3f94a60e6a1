"""Reads from the source of vLLM or SGLang how it builds a model's layers. Nothing is run."""

import ast
import functools
import re
from dataclasses import dataclass, field
from pathlib import Path

# Where the classes that hold a model's layers are.
FOLDERS = r"vllm\.(models|model_executor\.(models|layers\.(mamba|resampler)))"
FOLDERS += r"|sglang\.srt\.(models|layers\.attention\.(vision|mamba))"
LINEAR = r"\w*(Parallel|Replicated)Linear\w*|GateLinear|Linear"
PASSES_CONFIG = r"quant_config\b(?!=)|quant_config\w|vllm_config\b(?!=)|\*\w*args"
COMMON_WORDS = {
    "model",
    "language",
    "layer",
    "layers",
    "blocks",
    "self",
    "attn",
    "attention",
    "mlp",
}


def words_of(name):
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}


@dataclass
class Holder:
    """A class, as one place in the model uses it."""

    name: str
    context: set  # The words of the attributes that lead to it.
    layers: dict  # Whether each of its linear layers can be quantized.


@dataclass
class Model:
    holders: list = field(default_factory=list)
    borrowed: set = field(default_factory=set)  # Attributes that hold a module of transformers.
    fused: set = field(default_factory=set)  # Pairs of a layer's name and its parts.
    runs_transformers: bool = False  # vLLM runs transformers' own class, and swaps its layers.

    def quantizes(self, layer, parent_class, siblings):
        """Whether the class that is most like the layer's parent can quantize it."""
        *path, own = layer.split(".")
        if self.borrowed & set(path):
            return False

        def parts(holder):
            unfused = {
                p: holder.layers[n] for n, ps in self.fused if n in holder.layers for p in ps
            }
            return unfused | holder.layers

        def likeness(holder):
            pairs = [
                (words_of(holder.name), words_of(parent_class)),
                (set(parts(holder)), siblings),
            ]
            towers, here = holder.context - COMMON_WORDS, words_of(" ".join(path))
            place = (len(towers & here) - len(towers - here)) / 4
            return place + sum(len(a & b) / len(a | b) for a, b in pairs), parts(holder)[own]

        holders = [holder for holder in self.holders if own in parts(holder)]
        return not holders or parts(max(holders, key=likeness))[own]


def texts(node):
    return [n.value for n in ast.walk(node) if isinstance(n, ast.Constant) and type(n.value) is str]


def fusions_in(definition):
    """From packed_modules_mapping, a WeightsMapper, or the list in load_weights."""
    groups = {}

    def add(whole, part):
        (_, _, whole), (parent, _, part) = (n.strip(".").rpartition(".") for n in (whole, part))
        groups.setdefault((whole, parent), {})[part] = None

    for node in ast.walk(definition):
        name = getattr(node, "arg", None) or ""
        if isinstance(node, ast.Assign | ast.AnnAssign):
            name = ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
        value = getattr(node, "value", None)
        if isinstance(value, ast.Dict) and re.search("packed_modules_mapping|_stacked", name):
            for key, members in zip(value.keys, value.values, strict=True):
                if key is not None and texts(key) and texts(members):
                    pairs = [(texts(key)[0], part) for part in texts(members)]
                    for pair in [pairs[0][::-1]] if "_stacked" in name else pairs:
                        add(*pair)
        elif isinstance(value, ast.List) and re.search("(stacked|mla|mha)_params_map", name):
            for row in filter(lambda row: len(row) >= 2, map(texts, value.elts)):
                add(*row[:2])
    # SGLang makes this one while it loads, and lists it nowhere.
    if any(
        getattr(node, "attr", "") == "fused_qkv_a_proj_with_mqa" for node in ast.walk(definition)
    ):
        groups["fused_qkv_a_proj_with_mqa", ""] = ["q_a_proj", "kv_a_proj_with_mqa"]
    return {(whole, tuple(parts)) for (whole, _), parts in groups.items() if len(parts) > 1}


class Source:
    def __init__(self, root, package):
        self.root = Path(root)
        if package == "vllm":
            text = (self.root / "vllm/model_executor/models/registry.py").read_text()
            rows = re.findall(r'"(\w+)": \(\s*"([\w.]+)",\s*"(\w+)",?\s*\)', text)
            self.classes = {
                name.lower(): (
                    module if "." in module else f"vllm.model_executor.models.{module}",
                    kind,
                )
                for name, module, kind in reversed(rows)
            }
        else:
            self.classes = {
                name.lower(): (f"sglang.srt.models.{path.stem}", name)
                for path in sorted((self.root / "sglang/srt/models").glob("*.py"))
                for names in re.findall(r"(?m)^EntryClass = (\[[^]]*]|\w+)", path.read_text())
                for name in re.findall(r"\w+", names)
            }

    @functools.cache  # noqa: B019
    def names_in(self, module):
        """Each name's definition, or the module and name that it is imported from."""
        path = self.root / module.replace(".", "/")
        is_package = path.is_dir()
        path = path / "__init__.py" if is_package else path.with_suffix(".py")
        if not re.match(FOLDERS, module) or not path.exists():
            return {}
        names, pending = {}, ast.parse(path.read_text()).body
        while pending:
            node = pending.pop(0)
            if isinstance(node, ast.If | ast.Try):
                pending += node.body
            elif isinstance(node, ast.ImportFrom):
                above = module.split(".")[: module.count(".") + 1 + is_package - node.level]
                origin = ".".join([*above, node.module or ""]) if node.level else node.module
                for alias in node.names:
                    names.setdefault(alias.asname or alias.name, (origin, alias.name))
            elif isinstance(node, ast.ClassDef | ast.FunctionDef):
                names[node.name] = node
            elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                names[node.targets[0].id] = node
        return names

    @functools.cache  # noqa: B019
    def facts(self, module, name):
        """A definition's layers, the definitions that it uses, and more that Model collects."""
        node = self.names_in(module).get(name)
        if node is None or isinstance(node, tuple):
            return node and self.facts(*node)
        attribute_of, passes = {}, {}
        for inner in ast.walk(node):
            if isinstance(inner, ast.Assign) and isinstance(inner.targets[0], ast.Attribute):
                attribute_of |= dict.fromkeys(ast.walk(inner.value), inner.targets[0].attr)
            if isinstance(inner, ast.Call) and (inner in attribute_of or hasattr(inner.func, "id")):
                passes[inner.func] = bool(re.search(PASSES_CONFIG, ast.unparse(inner)))
        layers, borrowed, uses, names = {}, set(), set(), self.names_in(module)
        for function, has_config in passes.items():
            called, attribute = ast.unparse(function).split("."), attribute_of.get(function)
            origin = names.get(called[0])
            if attribute and re.fullmatch(LINEAR, called[-1]):
                layers[attribute] = layers.get(attribute) or has_config
            elif attribute and isinstance(origin, tuple) and origin[0].startswith("transformers"):
                borrowed |= {attribute} if re.search("Model|Encoder", called[0]) else set()
        for inner in ast.walk(node):
            if isinstance(inner, ast.Name) and inner.id in names and inner.id != name:
                uses.add((module, inner.id, attribute_of.get(inner, ""), passes.get(inner, True)))
        return Holder(name, set(), layers), borrowed, sorted(uses), fusions_in(node)

    def model(self, architectures):
        """The union of these, such as a multimodal model and its language model."""
        model, seen = Model(), set()
        pending = [(*self.classes[name.lower()], set(), True) for name in architectures]
        while pending:
            module, name, context, has_config = pending.pop(0)
            if module.endswith("models.transformers"):
                model.runs_transformers = True
                continue
            facts = self.facts(module, name)
            if facts is None or (id(facts), has_config) in seen:
                continue
            seen.add((id(facts), has_config))
            holder, borrowed, uses, fused = facts
            layers = {own: has_config and passes for own, passes in holder.layers.items()}
            model.holders += [Holder(holder.name, context, layers)] if layers else []
            model.borrowed |= borrowed
            model.fused |= fused
            for *used, attribute, passes in uses:
                pending.append((*used, context | words_of(attribute), has_config and passes))
        return model
