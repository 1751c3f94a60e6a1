"""Builds a small model of each family that transformers has, and inputs that it runs on."""

import copy
import inspect
import itertools
import re

import torch
import transformers as hf
from transformers.models.auto import modeling_auto

from recipes import RECIPES, SLOW

WIDTH, HEADS, WORDS, MOST_PARAMETERS = 128, 2, 320, 30_000_000

# The first kind of class that a family has is the one that gets converted.
KINDS = """IMAGE_TEXT_TO_TEXT MULTIMODAL_LM SEQ_TO_SEQ_CAUSAL_LM SPEECH_SEQ_2_SEQ MASKED_LM
    CAUSAL_LM CTC ZERO_SHOT_IMAGE_CLASSIFICATION IMAGE_CLASSIFICATION OBJECT_DETECTION""".split()
CLASS_NAMES = [getattr(modeling_auto, f"MODEL_FOR_{kind}_MAPPING_NAMES") for kind in KINDS]
CLASS_NAMES += [v for k, v in vars(modeling_auto).items() if re.fullmatch("MODEL_.*_NAMES", k)]

# A number in a config that is larger gets the size of the first pattern that its key has.
COUNTS = {
    r"vocab|^num_text_tokens": WORDS,
    r"^(n|num)_(expert_)?groups?$|topk_group|first_k_dense|num_dense_layers|shared_experts": 1,
    r"kv_shared_layers|nextn|mtp.*layers": 0,
    r"experts?$|experts_per|top_?k$|moe_k$": 2,
    r"feat_extract": 100,
    r"^(num_hidden_|num_|n_)layers?$": 2,
    r"(layers|depths?|blocks)$": 1,
    r"max_position|n_positions|max_seq": 512,
    r"max_source_positions": 64,
    r"(moe|expert).*(intermediate|hidden|ffn)": 2 * WIDTH,
    r"intermediate|ffn|d_ff|d_inner|n_inner|feed_?forward|mlp_dim|ff_dim": 2 * WIDTH,
}
WIDTHS = {
    r"heads?$": HEADS,
    r"(rope|rotary).*dim": WIDTH // HEADS // 2,
    r"head_(dim|size)|^d_(kv|head)|kv_channels|dim_head": WIDTH // HEADS,
    r"hidden|d_model|embd|emb(ed|edding)?_(dim|size)|dims?$|width$|_rank$|dimension": WIDTH,
}


def all_families():
    return sorted({family for names in CLASS_NAMES for family in names})


def classes_of(family):
    found = [names[family] for names in CLASS_NAMES if family in names]
    names = itertools.chain(*([name] if isinstance(name, str) else name for name in found))
    return [getattr(hf, name) for name in dict.fromkeys(names) if hasattr(hf, name)]


def shrink_layers(old, new):
    """Keeps one layer of each kind, in the lists that have an entry for each layer."""
    depth = old.get("num_hidden_layers", old.get("num_layers"))
    lists = [k for k, v in old.items() if isinstance(v, list) and len(v) == depth and depth > 2]
    kinds = [str([old[k][i] for k in lists if "type" in k]) for i in range(depth)] if lists else []
    kept = sorted({kinds.index(kind) for kind in kinds})[:4]
    kept = kept * 2 if len(kept) == 1 else kept
    if lists and old.get("per_layer_config"):
        own = {int(layer): value for layer, value in new["per_layer_config"].items()}
        new["per_layer_config"] = {n: own[layer] for n, layer in enumerate(kept) if layer in own}
    for key in lists:
        new[key] = [old[key][i] for i in kept]
        new["num_hidden_layers" if "num_hidden_layers" in old else "num_layers"] = len(kept)


def shrunk(old, sizes, tokens):
    def fit(key, value):
        if not isinstance(key, str) or ("depths" in old and key == "num_layers"):
            return value
        if isinstance(value, dict):
            return shrunk(value, sizes, tokens)
        if isinstance(value, list | tuple):
            if re.search("depths|num_layers|n_blocks", key):
                return [min(v, 1) if type(v) is int else v for v in value]
            if re.search("token_id|conv_dim|tdnn_dim", key):
                return [fit(key, v) for v in value]
            if key == "hidden_sizes" and len(set(value)) > 1 and max(value) >= 1024:
                return [v // 8 for v in value] if "num_attention_heads" not in old else value
            if re.search("mrope_section", key) and r"heads?$" in sizes:
                return [12, 10, 10] if len(value) == 3 else [8] * 4
            return list(value)
        if type(value) is not int:
            return value
        if re.search(r"(token|_id|_index)(_id|_index|_idx)?$", key) and value >= WORDS:
            return tokens.setdefault(value, WORDS - 1 - len(tokens))
        if key == "image_size" and type(old.get("patch_size")) is int and old["patch_size"] >= 8:
            return min(value, 4 * old["patch_size"])
        size = next((size for pattern, size in sizes.items() if re.search(pattern, key)), value)
        return min(value, size)

    new = {key: fit(key, value) for key, value in old.items()}
    if "depths" in old:  # Each stage is twice as wide as the last.
        if old.get("embed_dim") == 96 and old.get("num_heads"):
            new.update(embed_dim=32, num_heads=[2] * len(old["depths"]))
            new.pop("hidden_size", None)
        return new
    shrink_layers(old, new)
    if new.get("out_indices") and "num_hidden_layers" in old:
        stages = list(range(1, len(new["out_indices"]) + 1))
        new.update(out_indices=stages, out_features=None, num_hidden_layers=len(stages))
    if "qk_nope_head_dim" in old and r"heads?$" in sizes:
        new.update(qk_nope_head_dim=32, qk_rope_head_dim=32)
        for derived in ("head_dim", "qk_head_dim"):
            new.pop(derived, None)
    return new


def merged(config, changes):
    for key, value in changes.items():
        is_part = isinstance(value, dict) and isinstance(config.get(key), dict)
        config[key] = merged(config[key], value) if is_part else copy.deepcopy(value)
    return config


def small_configs(family):
    """Yields functions that make a config: first a narrow one, and then ones that change less."""
    kind, recipe = hf.CONFIG_MAPPING[family], RECIPES.get(family, {})

    def make(sizes):
        try:
            usual = kind().to_dict()
        except (ValueError, TypeError, ImportError):
            usual = kind(**copy.deepcopy(recipe)).to_dict()
        return kind.from_dict(merged(shrunk(usual, sizes, {}), recipe))

    for sizes in (COUNTS | WIDTHS, COUNTS, dict(list(COUNTS.items())[:1])):
        yield lambda sizes=sizes: make(sizes)


def on_meta(kind, config):
    with torch.device("meta"):
        return kind._from_config(copy.deepcopy(config))


def possible_inputs(model):
    def setting(names, default):
        parts = [getattr(model.config, key, None) for key in model.config.sub_configs]
        found = (getattr(part, name, None) for part in [model.config, *parts] for name in names)
        return next((value for value in found if value), default)

    def noise(*shape):
        return torch.randn(shape, generator=torch.Generator().manual_seed(0))

    side, bins = setting(["image_size"], 64), setting(["num_mel_bins", "feature_size"], 80)
    sides = (side, side) if isinstance(side, int) else tuple(side)[-2:]
    channels, frames = setting(["num_channels"], 3), 2 * setting(["max_source_positions"], 16)
    text = {"input_ids": torch.arange(4, 12)[None], "attention_mask": torch.ones(1, 8).long()}
    others = [
        ("pixel_values", (1, channels, *sides)),
        ("pixel_values", (1, setting(["num_frames"], 2), channels, *sides)),
        ("input_values", (1, 1600)),
        ("input_values", (1, 1, 1600)),
        ("input_features", (1, bins, min(frames, 3000))),
        ("input_features", (1, 32, setting(["feature_projection_input_dim"], bins))),
    ]
    accepted = inspect.signature(model.forward).parameters
    others = [{name: noise(*shape)} for name, shape in others if name in accepted]
    for inputs in [text, *others, *(text | other for other in others)]:
        inputs = inputs | {"decoder_input_ids": torch.arange(4, 8)[None], "use_cache": False}
        yield {name: value for name, value in inputs.items() if name in accepted}


def tensors_in(value):
    if isinstance(value, torch.Tensor):
        return [value]
    parts = value.values() if isinstance(value, dict) else value
    return (
        [t for p in parts for t in tensors_in(p)] if isinstance(value, dict | list | tuple) else []
    )


@torch.no_grad()
def run(model, inputs, dtype=torch.bfloat16):
    """Returns the output's tensors."""
    torch.manual_seed(0)
    is_float = {k for k, v in inputs.items() if torch.is_tensor(v) and v.is_floating_point()}
    return tensors_in(model(**{k: v.to(dtype) if k in is_float else v for k, v in inputs.items()}))


def working_inputs(model):
    for inputs in possible_inputs(model):
        try:
            outputs = run(model, inputs)
        except Exception:
            continue
        if outputs and not any(tensor.isnan().any() for tensor in outputs):
            return inputs
    return None


@torch.no_grad()
def fill(model):
    """Gives each row of a matrix only 0 and ±1.5 times a power of two, which most schemes hold.

    The powers differ between rows and between tensors, so a scale in the wrong place shows.
    """
    torch.manual_seed(0)
    for name, weight in model.named_parameters():
        if weight.ndim == 2 or (weight.ndim == 3 and "expert" in name):
            rows = (len(weight),) + (1,) * (weight.ndim - 1)
            powers = torch.randint(-6, -3, rows) - torch.randint(0, 3, ())
            weight.copy_(torch.randint(-1, 2, weight.shape) * 1.5 * 2.0**powers)


def build(family):
    """Returns a model in bf16 and its inputs, which are None if it runs on none that were tried."""
    kind, built, errors = classes_of(family)[0], None, []
    for make_config in small_configs(family):
        try:
            config = make_config()
            size = sum(weight.numel() for weight in on_meta(kind, config).parameters())
            if size > (MOST_PARAMETERS if built is None else MOST_PARAMETERS // 10):
                raise ValueError(f"{size} parameters")
            model = kind._from_config(config, dtype=torch.bfloat16).eval()
        except Exception as error:
            errors.append(f"{type(error).__name__}: {' '.join(str(error).split())[:120]}")
            continue
        fill(model)
        if family in SLOW:
            return model, None
        if (inputs := working_inputs(model)) is not None:
            return model, inputs
        built = built or model
    if built is None:
        raise ValueError("; ".join(dict.fromkeys(errors)))
    return built, None
