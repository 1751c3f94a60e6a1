"""The sweep of models: each family, built small, in each scheme and layout, in each loader.

A folder passes if transformers gets from it the weights and outputs of its dequantized twin, and
if each server that the report names selects the right scheme for each layer.
"""

import os

# Nothing is downloaded, and a process that forks must have no threads.
os.environ.update(HF_HUB_OFFLINE="1", USE_HUB_KERNELS="0", HF_DEACTIVATE_ASYNC_LOAD="1")
os.environ.update(OMP_NUM_THREADS="1", TQDM_DISABLE="1", TRANSFORMERS_VERBOSITY="critical")

import argparse
import collections
import functools
import hashlib
import json
import logging
import random
import re
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import torch
import tqdm
import transformers as hf
from loguru import logger
from safetensors import safe_open

import derive
import folders
import processes
import server_source
import servers
import small_models
import table

MOST_USED = """llama qwen2 qwen3 qwen3_moe mistral mixtral gemma3 phi3 deepseek_v3 gpt_oss llama4
    qwen2_5_vl qwen3_vl_moe bert xlm-roberta t5 whisper vit dinov2 clip""".split()
SCHEMES = """int8-row fp8-row fp8-tensor fp8-128x128 int8-g64 int4-row int4-g64 uint4-g32
    mxfp8 mxfp6e2m3 mxfp4 nvfp4""".split()
WITH_ACTIVATIONS = ["fp8-row", "fp8-128x128", "int8-row", "mxfp8", "mxfp4"]
USUAL = SCHEMES + [f"{scheme} --activations" for scheme in WITH_ACTIVATIONS]
USUAL += [f"{scheme} --layout fp8" for scheme in ("fp8-128x128", "fp8-tensor", "mxfp8")]
# FIRST is the first module with quantized layers, and LAST the last one in every block.
WITH_PATTERNS = [
    "int4-g64 --for FIRST=int8-row",
    "nvfp4 --for LAST=fp8-row",
    "fp8-row --activations --exclude FIRST",
    "fp8-128x128 --layout fp8 --exclude FIRST",
]
# A word before a colon names another form of the model, or of loading it.
NEW_NAMES = ["new:fp8-row", "new:int4-g64 --for FIRST=int8-row"]
FOR_MIXTURES = ["nvfp4 --loader vllm", "fp8-row --for *.experts.*=mxfp4"]
FOR_MOST_USED = ["f32:nvfp4", "f32:mxfp4", "f32:mxfp8 --activations", "half:nvfp4", "half:mxfp4"]
FOR_MOST_USED += ["base:fp8-row --activations --exclude FIRST", "base:int8-row --for LAST=fp8-row"]


def prepare(family, options):
    """Saves the small model under the old and the new names, and derives its row."""
    folder = options.work / family
    shutil.rmtree(folder, ignore_errors=True)
    model, inputs = small_models.build(family)
    row = derive.derive(family, model, inputs, options.sources)
    # As if it had been loaded from a file of transformers 4, whose names it then saves under.
    model._weight_conversions = derive.transforms_of(model)
    model.save_pretrained(folder / "old")
    model.save_pretrained(folder / "new", save_original_format=False)
    old, new = (safe_open(folder / f / "model.safetensors", "pt").keys() for f in ("old", "new"))
    if old == new:
        shutil.rmtree(folder / "new")
    folders.load(type(model), folder / "old")
    torch.save(inputs, folder / "inputs.pt")
    fusions = {
        name: derive.fusions_in(source, model, inputs) for name, source in options.sources.items()
    }
    return {"row": row, "fusions": fusions, "runs": inputs is not None}


def source_of(form, folder):
    if form == "f32":
        folders.convert(folder / "old", folder / form, form)
    return folder / (form if form in ("new", "f32") else "old")


def original(family, form, source, traits):
    kind, inputs = small_models.classes_of(family)[0], torch.load(source.parent / "inputs.pt")
    if form == "base":
        config = hf.AutoConfig.from_pretrained(source)
        kind = hf.AutoModel if type(config) in hf.MODEL_MAPPING else kind
    settings = {"dtype": torch.float16} if form == "half" else {}
    return folders.Original(source, kind, inputs, traits, **settings)


def patterns_of(report):
    names = [tensor["name"] for tensor in report["tensors"] if ".experts." not in tensor["name"]]
    parents = [name.rsplit(".", 2)[0] for name in names or ["none"]]
    return {"FIRST": f"{parents[0]}.*", "LAST": re.sub(r"\b\d+\b", "*", parents[-1]) + ".*"}


def route_of(config):
    """The way in which transformers loads a folder, by its name in the table."""
    if config["quant_method"] != "compressed-tensors":
        return "fp8"
    is_packed = any("pack" in group["format"] for group in config["config_groups"].values())
    return ("eager" if config.get("dequantize") else "lazy") + ("-packed" if is_packed else "")


def judge(case, model, out, report, fusions):
    result = {"loaders": report["loaders"]}
    try:
        if "transformers" in report["loaders"]:
            result["route"] = route_of(folders.quantization_of(out))
            model.check_in_transformers(out)
            if "--layout fp8 --exclude" in case:
                model.check_fp8_layers(out)
            del result["route"]
        else:
            model.check_dequantized(out)
        for server in servers.PACKAGES.keys() & report["loaders"]:
            folders.check_in_server(server, out, report, fusions[server])
    except Exception as error:
        result["wrong"] = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
    return result


def check(family, options):
    facts, folder = options.prepared[family], options.work / family
    traits, out = facts["row"]["traits"], folder / "out"
    cases = USUAL + WITH_PATTERNS + (NEW_NAMES if (folder / "new").exists() else [])
    cases += FOR_MIXTURES if facts["row"]["stacked"] and "vllm" in traits else []
    cases += FOR_MOST_USED if family in MOST_USED else []
    if options.cases:
        drawn = random.Random(f"{options.seed} {family}").sample(cases[2:], options.cases)
        cases = cases[:2] + drawn

    earlier = options.earlier.get(family, {}).get("cases", {})

    @functools.cache
    def form_of(form):
        source = source_of(form, folder)
        try:
            patterns = patterns_of(folders.convert(source, out, "int8-row"))
        except folders.Refused:
            patterns = patterns_of({"tensors": []})
        return source, patterns, functools.cache(lambda: original(family, form, source, traits))

    def result_of(case):
        form, _, arguments = case.rpartition(":")
        source, patterns, model = form_of(form)
        arguments = re.sub("FIRST|LAST", lambda word: patterns[word[0]], arguments).split()
        if options.cases and not arguments[0].startswith("mx"):
            arguments += ["--scale-rule", "nearest"]  # CI's build is too slow for the search.
        try:
            report = folders.convert(source, out, *arguments)
        except folders.Refused as refusal:
            return {"refused": str(refusal).replace(str(source), "IN")}
        # A folder that has passed is not loaded again.
        contents = [path.read_bytes() for path in sorted(out.iterdir())]
        digest = hashlib.sha1(b"".join([*contents, str(report["loaders"]).encode()])).hexdigest()
        if earlier.get(case, {}).get("digest") == digest and "wrong" not in earlier[case]:
            return earlier[case]
        return judge(case, model(), out, report, facts["fusions"]) | {"digest": digest}

    return {"cases": {case: result_of(case) for case in cases}}


def wrong_cases(result):
    if "error" in result:
        return {"the sweep": result["error"]}
    return {case: found["wrong"] for case, found in result["cases"].items() if "wrong" in found}


def learned(fails, cases):
    """The routes that went wrong. If they did so only under the new names, those are to blame."""
    routes = {case: found["route"] for case, found in cases.items() if "route" in found}
    old = {route for case, route in routes.items() if not case.startswith("new:")}
    new = set(routes.values()) - old
    return old | ({"new-names"} if new and "new-names" not in fails else new)


def kept_result(step, family, options):
    path = options.work / f"{family}.{step.__name__}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def in_own_process(step, family, options):
    path = options.work / f"{family}.{step.__name__}.json"
    return processes.isolated(functools.partial(step, options=options), family, path)


def print_counts(results, prepared):
    done = {family: result["cases"] for family, result in results.items() if "cases" in result}
    cases = [found for results in done.values() for found in results.values()]
    refused = sum("refused" in found for found in cases)
    converting = [f for f, c in done.items() if not any("refused" in c[s] for s in SCHEMES[:2])]
    print(f"{len(done)} of {len(prepared)} families were built, and", end=" ")
    print(f"{sum(prepared[family]['runs'] for family in done)} of those ran on an input.")
    print(f"{len(converting)} ({len(converting) / len(done):.1%}) convert in int8-row and fp8-row.")
    print(f"{refused} of {len(cases)} combinations ({refused / len(cases):.1%}) are refused.")
    for why, count in collections.Counter(
        re.sub(r"'.*?'|\d+|\(.*?\)", "_", found["refused"])[:70]
        for found in cases
        if "refused" in found
    ).most_common(8):
        print(f"{count:6} {why}")


def check_unnamed_servers(source, out, case, named, fusions):
    """A server that opens no folder of this scheme must really have no scheme for its layers."""
    if not named:
        return
    report = folders.convert(source, out, *case.split(), "--loader", max(named))
    if folders.quantization_of(out)["quant_method"] != "compressed-tensors":
        return
    for server in servers.PACKAGES.keys() - named:
        try:
            folders.check_in_server(server, out, report, fusions[server])
        except (ValueError, AttributeError, RuntimeError, ImportError):
            continue
        raise AssertionError(f"{server} opens {source.parent.name} in {case}")


def check_scheme_table(options):
    """Prints the manual's table."""
    print("| Target | Dense model | Mixture of experts |\n| --- | --- | --- |")
    for case in USUAL:
        cells = []
        for family in ("llama", "qwen3_moe"):
            source, out, named = options.work / family / "old", options.work / "out", set()
            for loader in ("transformers", *servers.PACKAGES):
                try:
                    report = folders.convert(source, out, *case.split(), "--loader", loader)
                    named |= set(report["loaders"])
                except folders.Refused:
                    continue
            check_unnamed_servers(source, out, case, named, options.prepared[family]["fusions"])
            cells.append(", ".join(sorted(named)))
        print(f"| `{case}` | {' | '.join(cells)} |")


def sweep(options):
    rows, families = table.read(), options.families or small_models.all_families()
    if options.sample is not None:
        others = sorted(rows.keys() - set(MOST_USED))
        families = MOST_USED + random.Random(options.seed).sample(others, options.sample)
    small_models.build("llama")  # This imports what every family needs, before any fork.
    if options.derive and not options.families:
        for source in options.sources.values():
            source.model(source.classes)  # Likewise, each file is then parsed once.
    options.prepared = {
        f: {} if options.derive else kept_result(prepare, f, options) for f in families
    }
    for family, facts in options.prepared.items():
        facts |= facts or in_own_process(prepare, family, options)
    options.earlier = {family: kept_result(check, family, options) for family in families}
    built = {family: facts["row"] for family, facts in options.prepared.items() if "row" in facts}
    if options.derive:
        for family in options.prepared.keys() - built.keys():
            print(f"{family} has no row: {options.prepared[family]['error'][:200]}")
        table.write({f: r for f, r in rows.items() if f not in families} | built, options.versions)
        return 0

    assert options.versions == table.versions(), f"the table is from {table.versions()}"
    failures = 0
    for family in families:
        if table.facts_of(built.get(family)) != table.facts_of(rows.get(family)):
            print(f"{family}: the table differs from {options.prepared[family]}")
            failures += 1
    if "llama" in built:
        check(
            "llama", argparse.Namespace(**vars(options) | {"cases": 6, "earlier": {}})
        )  # The same for loading.
    results = {}
    for family in built:
        results[family] = in_own_process(check, family, options)
        for case, why in wrong_cases(results[family]).items():
            print(f"{family}, {case}: {why}", flush=True)
            failures += 1
    if options.learn:
        for family, result in results.items():
            rows[family]["fails"] += learned(rows[family]["fails"], result.get("cases", {}))
        table.write(rows, options.versions)
    if {"llama", "qwen3_moe"} <= built.keys() and not options.cases:
        check_scheme_table(options)
    print_counts(results, options.prepared)
    return failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help="by their model_type; all by default")
    parser.add_argument("--servers", required=True, help="a folder with vllm and sglang in it")
    parser.add_argument("--work", type=Path, help="keeps models, and results that need no rerun")
    parser.add_argument("--derive", action="store_true", help="only write the families' rows")
    parser.add_argument("--learn", action="store_true", help="add what fails to the table")
    parser.add_argument("--sample", type=int, help="the most used families, and so many others")
    parser.add_argument("--cases", type=int, help="int8-row, fp8-row, and so many other cases")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable()
    logger.remove()
    hf.PreTrainedConfig.__repr__ = (
        object.__repr__
    )  # Messages that nobody sees take a tenth of the time.
    tqdm.tqdm.display = tqdm.tqdm.close = lambda *_, **__: None  # Some bars ignore the variable.
    tqdm.tqdm.monitor_interval = 0
    servers.install(options.servers)
    options.versions = table.installed_versions(options.servers)
    options.sources = {
        name: server_source.Source(options.servers, name) for name in servers.PACKAGES
    }
    with tempfile.TemporaryDirectory() as folder:
        options.work = options.work or Path(folder)
        options.work.mkdir(exist_ok=True)
        failures = sweep(options)
    sys.exit(f"{failures} failed" if failures else 0)


if __name__ == "__main__":
    main()
