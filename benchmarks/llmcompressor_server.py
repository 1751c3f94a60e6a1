"""Quantizes a model for each line [source, output, scheme] of its input, and prints the seconds."""

import json
import os
import sys
import time

answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)  # Its log goes to standard output.

from compressed_tensors.quantization import QuantizationScheme  # noqa: E402
from llmcompressor import model_free_ptq  # noqa: E402

PRESETS = {"nvfp4": "NVFP4A16", "mxfp4": "MXFP4A16", "mxfp8": "MXFP8A16"}
WEIGHTS = {
    "fp8-tensor": dict(num_bits=8, type="float", strategy="tensor"),
    "fp8-row": dict(num_bits=8, type="float", strategy="channel"),
    "fp8-128x128": dict(num_bits=8, type="float", strategy="block", block_structure=[128, 128]),
    "int8-row": dict(num_bits=8, type="int", strategy="channel"),
    "int4-g64": dict(num_bits=4, type="int", strategy="group", group_size=64),
}

for line in sys.stdin:
    source, output, name = json.loads(line)
    scheme = PRESETS.get(name) or QuantizationScheme(targets=["Linear"], weights=WEIGHTS[name])
    start = time.perf_counter()
    model_free_ptq(source, output, scheme, ignore=["lm_head", "re:.*embed_tokens"], device="cpu")
    print(time.perf_counter() - start, file=answers, flush=True)
