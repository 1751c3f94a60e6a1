"""Quantizes a model for each line of its input, and prints the seconds that this took.

A line is [source, output, scheme], or has a method and a file of tokens to calibrate with too.
"""

import json
import os
import sys
import time

answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)  # Its log goes to standard output.

import torch  # noqa: E402
from compressed_tensors.quantization import QuantizationScheme, preset_name_to_scheme  # noqa: E402
from llmcompressor import model_free_ptq, oneshot  # noqa: E402
from llmcompressor.modifiers.gptq import GPTQModifier  # noqa: E402
from llmcompressor.modifiers.quantization import QuantizationModifier  # noqa: E402
from llmcompressor.modifiers.transform.awq import AWQModifier  # noqa: E402

# AWQ pins its inputs even without a GPU, where that fails.
setattr(torch.Tensor, "pin_memory", torch.Tensor.contiguous)  # noqa: B010

PRESETS = {"nvfp4": "NVFP4A16", "mxfp4": "MXFP4A16", "mxfp8": "MXFP8A16"}
WEIGHTS = {
    "fp8-tensor": dict(num_bits=8, type="float", strategy="tensor"),
    "fp8-row": dict(num_bits=8, type="float", strategy="channel"),
    "fp8-128x128": dict(num_bits=8, type="float", strategy="block", block_structure=[128, 128]),
    "int8-row": dict(num_bits=8, type="int", strategy="channel"),
    "int4-g64": dict(num_bits=4, type="int", strategy="group", group_size=64),
}
OBSERVERS = {
    ("int4-g64", "search"): "memoryless_mse",
    ("int4-g64", "importance"): "imatrix_mse",
    ("nvfp4", "search"): "nvfp4_expanded_mse",
    ("nvfp4", "importance"): "nvfp4_expanded_imatrix",
}


def scheme_of(name: str) -> QuantizationScheme:
    if name in PRESETS:
        return preset_name_to_scheme(PRESETS[name], ["Linear"])
    return QuantizationScheme(targets=["Linear"], weights=WEIGHTS[name])


def convert(source: str, output: str, scheme: QuantizationScheme) -> None:
    model_free_ptq(source, output, scheme, ignore=["lm_head", "re:.*embed_tokens"], device="cpu")


def calibrate(source: str, output: str, name: str, method: str, tokens: str) -> None:
    scheme = scheme_of(name)
    scheme.weights.observer = OBSERVERS.get((name, method), scheme.weights.observer)
    if method in ("default", "search"):
        return convert(source, output, scheme)
    last = GPTQModifier if method == "gptq" else QuantizationModifier
    recipe = [AWQModifier()] if method == "awq" else []
    recipe.append(last(config_groups={"weights": scheme}, ignore=["lm_head"]))
    texts = [{"input_ids": row, "attention_mask": row * 0 + 1} for row in torch.load(tokens)]
    batches = torch.utils.data.DataLoader(texts, batch_size=8)
    oneshot(model=source, dataset=batches, recipe=recipe, output_dir=output)


for line in sys.stdin:
    source, output, name, *calibration = json.loads(line)
    clock = time.process_time if calibration else time.perf_counter
    start = clock()
    if calibration:
        calibrate(source, output, name, *calibration)
    else:
        convert(source, output, scheme_of(name))
    print(clock() - start, file=answers, flush=True)
