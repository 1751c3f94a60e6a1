"""Measures each claim that docs/frameworks.md makes of other frameworks' casts.

Outside its listed differences a peer must give numcast's values, and each difference must occur.
"""

import collections
import ctypes
import importlib.util
import itertools
import os
import subprocess
import tempfile
import warnings
from pathlib import Path

import jax
import ml_dtypes
import numpy as np
import torch
from onnx import helper
from onnx.reference import ReferenceEvaluator

import numcast
from numcast import numpy_dtype as dtype_of

E8M0 = "f8e8m0fnu"
WITHOUT_NAN = ["f6e2m3fn", "f6e3m2fn", "f4e2m1fn"]
FP8 = "f8e5m2 f8e4m3 f8e4m3fn f8e4m3b11fnuz f8e5m2fnuz f8e4m3fnuz f8e3m4".split()
INTEGERS = "s4 u4 s8 u8 s16 u16 s32 u32 s64 u64".split()
TARGETS = ["f64", "f32", "f16", "bf16", *FP8, E8M0, *WITHOUT_NAN, *INTEGERS, "pred"]


def make_inputs():
    """The values on and beside every value and midpoint of the narrow floats."""

    def beside(codes):
        return np.concatenate([codes - 1, codes, codes + 1])

    codes = np.arange(1 << 20, dtype=np.uint32) << 12
    grid = codes.view(np.float32).astype(np.float64)
    whole = beside(grid[(abs(grid) >= 1) & (abs(grid) < 2**62)].astype(np.int64))
    halves = np.arange(1 << 16, dtype=np.uint16)
    return {
        "f64": beside(grid.view(np.uint64)).view(np.float64),
        "f32": beside(codes).view(np.float32),
        "f16": halves.view(np.float16),
        "bf16": halves.view(ml_dtypes.bfloat16),
        "s64": whole,
        "s32": whole[abs(whole) < 2**31].astype(np.int32),
    }


def cast(values, target, rounding=None, overflow=None):
    return numcast.cast(values, target, rounding=rounding, overflow=overflow)


def differ(a, b):
    """By value and the sign of zero. All NaNs are alike."""
    if a.dtype.kind in "biu":
        return a != b
    a, b = a.astype(np.float64), b.astype(np.float64)
    return ((a != b) | (np.signbit(a) != np.signbit(b))) & ~(np.isnan(a) & np.isnan(b))


def out_of_range(x, source, target):
    if source in INTEGERS or target not in INTEGERS:
        return False
    limits = ml_dtypes.iinfo(dtype_of(target))
    return ~((np.trunc(x) >= limits.min) & (np.trunc(x) < float(limits.max + 1)))


DIFFERENCES = {
    "float to integer, NaN or out of range": out_of_range,
    "NaN to fp4 or fp6": lambda x, _, target: target in WITHOUT_NAN and np.isnan(x),
    "negative to e8m0": lambda x, _, target: target == E8M0 and np.signbit(x),
    "zero to e8m0": lambda x, _, target: target == E8M0 and x == 0,
    "infinity to e8m0": lambda x, _, target: target == E8M0 and np.isinf(x),
    "below 2^-126 to e8m0": lambda x, _, target: target == E8M0 and (x > 0) & (x < 2**-126),
    "below 2^-126 to pred": lambda x, _, target: target == "pred" and abs(x) < 2**-126,
    "f64 below 2^-126 to f32 or bf16": lambda x, source, target: (
        source == "f64" and target in ("f32", "bf16") and abs(x) < 2**-126
    ),
}


# Each of these yields (the peer's result, numcast's options, whether the peer goes through f32).
def numpy_casts(values, _, target):
    yield values.astype(dtype_of(target)), (), False


def torch_casts(values, source, target):
    dtype = getattr(torch, dtype_of(target).name, None)
    if dtype is None or target in ("s4", "u4"):
        return
    tensor = torch.from_numpy(values.view(f"i{values.itemsize}"))
    result = tensor.view(getattr(torch, values.dtype.name)).to(dtype)
    options = (None, "saturate") if target == "f8e4m3fn" else ()
    twice = source in INTEGERS and target in ("bf16", E8M0)
    yield result.view(torch.uint8).numpy().view(dtype_of(target)), options, twice


def xla_casts(values, source, target):
    if target.startswith("f6"):
        return
    twice = target in (("bf16", E8M0) if source in INTEGERS else ("f16", "bf16"))
    result = jax.lax.convert_element_type(jax.numpy.asarray(values), dtype_of(target))
    yield np.asarray(result), (), twice and source in ("f64", *INTEGERS)


def onnx_casts(values, source, target):
    """Only e8m0, whose rounding the node tests barely touch."""
    if target != E8M0 or source != "f32":
        return
    for mode, rounding in (
        ("up", "up"),
        ("down", "down"),
        ("nearest", "nearest-away"),
    ):
        to = helper.np_dtype_to_tensor_dtype(dtype_of(target))
        node = helper.make_node("Cast", ["x"], ["y"], to=to, round_mode=mode)
        (result,) = ReferenceEvaluator(node).run(None, {"x": values})
        yield result, (rounding, "saturate"), False


def load_cuda(folder):
    """Uses the toolkit's headers, or else the ones that come with PyTorch's Triton."""
    includes = [Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include"]
    if triton := importlib.util.find_spec("triton"):
        includes.append(Path(triton.origin).parent / "backends/nvidia/include")
    source, library = Path(__file__).with_name("cuda_conversions.cc"), f"{folder}/cuda.so"
    flags = ["-O1", "-shared", "-fPIC", *(f"-I{path}" for path in includes)]
    subprocess.run(["g++", *flags, source, "-o", library], check=True)
    return ctypes.CDLL(library)


def cuda_casts(values, source, target):
    nearest = "saturate" if target in WITHOUT_NAN else None
    for suffix, options in {
        "": (None, nearest),
        "_satfinite": (None, "saturate"),
        "_rz": ("toward-zero", "saturate"),
        "_ru": ("up", "saturate"),
    }.items():
        if function := getattr(cuda, f"{source}_{target}{suffix}", None):
            out = np.empty(values.shape, dtype_of(target))
            function(values.ctypes, out.ctypes, ctypes.c_size_t(values.size))
            yield out, options, False


PEERS = {
    "NumPy": (numpy_casts, ["float to integer, NaN or out of range", "NaN to fp4 or fp6"]),
    "PyTorch": (
        torch_casts,
        ["float to integer, NaN or out of range", "negative to e8m0", "zero to e8m0"],
    ),
    "XLA": (xla_casts, ["NaN to fp4 or fp6", *(name for name in DIFFERENCES if "2^-126" in name)]),
    "CUDA": (cuda_casts, ["negative to e8m0"]),
    "ONNX's reference": (onnx_casts, ["negative to e8m0", "infinity to e8m0"]),
}


def check_peer(peer, casts, differences, inputs):
    examples = collections.defaultdict(list)
    count = 0
    for (source, values), target in itertools.product(inputs.items(), TARGETS):
        for result, options, twice in casts(values, source, target):
            count += 1
            ours = cast(values, target, *options)

            def example(mask, values=values, result=result, ours=ours, pair=(source, target)):
                i = np.flatnonzero(mask)[0]
                return f"{' to '.join(pair)}: {float(values[i])!r} gives {result[i]}, not {ours[i]}"

            wrong = differ(result, ours)
            if twice:
                once = wrong
                through = cast(cast(values, "f32"), target, *options)
                wrong = differ(result, through)
                examples[f"rounds twice, {source} to {target}"].append(example(once & ~wrong))
            for name in differences if wrong.any() else []:
                explained = wrong & DIFFERENCES[name](values.astype(np.float64), source, target)
                if explained.any():
                    examples[name].append(example(explained))
                wrong &= ~explained
            assert not wrong.any(), f"{peer}, {options}, {example(wrong)}"
    assert set(differences) <= set(examples), (peer, list(examples))
    print(f"{peer}: {count} casts agree, but for these")
    for name, found in examples.items():
        print(f"  {name} ({found[0]})")


warnings.simplefilter("ignore")
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_platforms", "cpu")
print(", ".join(f"{m.__name__} {m.__version__}" for m in (np, ml_dtypes, torch, jax)))
with tempfile.TemporaryDirectory() as folder:
    cuda = load_cuda(folder)
inputs = make_inputs()
for peer, (casts, differences) in PEERS.items():
    check_peer(peer, casts, differences, inputs)
