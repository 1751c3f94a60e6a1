"""Real models run in transformers in each scheme, or are refused with their reason."""

import shutil
import sys
import tempfile
import traceback
from pathlib import Path

import torch
import transformers as hf

import models

# With the relative error of one layer.
SCHEMES = {
    "fp8-tensor": 0.027,
    "fp8-row": 0.027,
    "fp8-128x128": 0.027,
    "int8-row": 0.009,
    "int4-g64": 0.1,
    "uint4-g32": 0.08,
    "mxfp8": 0.027,
    "mxfp6e2m3": 0.029,
    "mxfp4": 0.115,
    "nvfp4": 0.09,
    "fp8-64x64 --layout fp8": 0.027,
    "mxfp8 --layout fp8": 0.027,
    "fp8-row --activations": 0.04,
    "int8-row --activations": 0.04,
    "int4-g32 --for *.0.*=int8-row --for *.1.*=fp8-row": 0.1,
}
# With the words of each refusal that is expected.
MODELS = {
    models.SMOL: (hf.AutoModelForCausalLM, []),
    "openai/whisper-tiny": (hf.AutoModelForSpeechSeq2Seq, ["in several schemes"]),
    "google/vit-base-patch16-224": (hf.AutoModelForImageClassification, []),
    "facebook/dinov2-small": (
        hf.AutoModel,
        ["does not load 'dinov2'", "only as floats", "cannot take"],
    ),
    "distilbert/distilbert-base-uncased": (hf.AutoModelForMaskedLM, []),
    "google/flan-t5-small": (hf.AutoModelForSeq2SeqLM, ["--layout fp8", "only as floats"]),
    "sentence-transformers/all-MiniLM-L6-v2": (hf.AutoModel, []),
}
TEXT = "The river rose all night, and by morning the low fields were under water."


def inputs_of(source, model):
    if model.main_input_name == "pixel_values":
        ramp = torch.linspace(0, 12, 224)
        rings = (ramp[:, None] ** 2 + ramp**2).sqrt()
        return {"pixel_values": torch.stack([(rings * n).sin() for n in (1, 2, 3)])[None]}
    tokens = hf.AutoTokenizer.from_pretrained(source)(TEXT, return_tensors="pt").input_ids
    inputs = {"decoder_input_ids": tokens} if model.config.is_encoder_decoder else {}
    if model.main_input_name == "input_features":
        return inputs | {"input_features": torch.linspace(0, 999, 240_000).sin().view(1, 80, 3000)}
    return inputs | {"input_ids": tokens}


@torch.no_grad()
def outputs(model, inputs):
    result = model(**inputs)[0].float()
    return result - result.mean(-1, keepdim=True)


def check(name, out):
    source, (kind, refusals) = models.download(name), MODELS[name]
    original = models.load(source, kind)
    inputs = inputs_of(source, original)
    expected, failures = outputs(original, inputs), 0
    for scheme, weight_error in SCHEMES.items():
        shutil.rmtree(out, ignore_errors=True)
        try:
            models.convert(source, out, *scheme.split())
        except RuntimeError as refusal:
            is_expected = any(words in str(refusal) for words in refusals) and not out.exists()
            print(f"{name}, {scheme}: {'refused' if is_expected else f'FAILED: {refusal}'}")
            failures += not is_expected
            continue
        try:
            found = outputs(models.load(out, kind), inputs)
            error = float((found - expected).norm() / expected.norm())
            print(f"{name}, {scheme}: relative error of the outputs {error:.3f}", flush=True)
            # Made-up weights give 1 or more.
            assert error < 7 * weight_error
        except Exception:
            print(f"{name}, {scheme}: FAILED\n{traceback.format_exc(-2)}", flush=True)
            failures += 1
    return failures


def main():
    with tempfile.TemporaryDirectory() as folder:
        failures = sum(check(name, Path(folder, "out")) for name in sys.argv[1:] or MODELS)
    sys.exit(f"{failures} failed" if failures else 0)


if __name__ == "__main__":
    main()
