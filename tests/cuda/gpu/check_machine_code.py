"""Reads the machine code in a build folder, which needs cuobjdump and no GPU."""

import re
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

MOST_EXTRA_INSTRUCTIONS = 6
MAY_CALL = re.compile(
    r"cuda(Launch|GetKernel|Register|Unregister|InitModule|PopCall|PushCall|MemsetAsync|GetErrorString"
    r"|GetDevice$|DeviceGetAttribute|PointerGetAttributes)"
)

# The most instructions for a value on sm_90, by a pattern for the name that `spelled` gives.
BUDGETS = {
    r"Encode b?f16 (straight|transposed) (f8e4m3fn|f8e5m2|s8) \w+ exact": 16,
    r"Encode b?f16 straight f4e2m1fn f8e8m0fnu exact": 12,
    r"Encode b?f16 straight f4e2m1fn f8e4m3fn exact": 15,
    r"Decode bf16 straight (f8e4m3fn|f8e5m2|s8|f4e2m1fn) \w+": 12,
    r"Encode b?f16 \w+ \w+ \w+ stochastic": 35,
    r"Rounding \w+ (bf16|f8e4m3fn|f8e5m2) stochastic": 35,
}
VALUES_OF_A_THREAD = 64

# `usual` leaves out the functions that the kernel calls. Those are for rare values and options.
Kernel = namedtuple("Kernel", "architecture name code usual")


def kernels(archive):
    text = subprocess.check_output(["cuobjdump", "-sass", archive], text=True)
    for architecture, code in re.findall(r"code for (sm_\w+)(.*?)(?=code for sm_|\Z)", text, re.S):
        for function in code.split("Function : ")[1:]:
            found = re.findall(
                r"/\*([0-9a-f]{4,})\*/\s+(?:@!?U?P\w )?(?!NOP)([A-Z][\w.]*)", function
            )
            called = [int(start, 16) for start in re.findall(r"CALL\S* 0x(\w+)", function)]
            usual = [name for at, name in found if int(at, 16) < min(called, default=1 << 32)]
            yield Kernel(architecture, function.split()[0], [name for _, name in found], usual)


def type_names():
    header = (Path(__file__).parents[3] / "include/numcast/primitive_type.h").read_text()
    body = header.split("enum class PrimitiveType")[1].split("}")[0]
    return {number: name.lower() for name, number in re.findall(r"k(\w+) = (\d+)", body)}


def spelled(name, types):
    """A kernel's template arguments in words, such as "Decode bf16 straight s8 f32"."""
    if not (found := re.search(r"Hot(Encode|Decode|Rounding)I(.*)", name)):
        return ""
    words = [found[1]]
    for kind, number in re.findall(r"L(b|NS\d*_\d+[A-Za-z]+E|S\d*_)(\d+)E", found[2]):
        if kind == "b":
            pair = (
                ("nearest", "stochastic") if found[1] == "Rounding" else ("straight", "transposed")
            )
            words.append(pair[int(number)])
        elif kind.endswith("RoundingE"):
            words.append(("exact", "in-f32", "stochastic")[int(number)])
        else:
            words.append(types[number])
    return " ".join(words)


def check_hot_kernels(hot, types):
    for architecture, name, code, _ in hot:
        text, where = " ".join(code), f"{name} for {architecture}"
        assert not re.search(r"\b(STL|LDL)", text), f"{where} spills"
        # A run of fp4 has 8 bytes.
        wide = "(64|128)" if re.match("(En|De)code.*f4e2m1fn", spelled(name, types)) else "128"
        assert re.search(rf"LDG\S*\.{wide}", text), f"{where} has no wide load"
        assert "HotScan" in name or re.search(rf"STG\S*\.{wide}", text), (
            f"{where} has no wide store"
        )
        if architecture == "sm_100a" and re.match("(En|De)code.*f4e2m1fn", spelled(name, types)):
            assert "E2M1" in text or "stochastic" in spelled(name, types), f"{where} lacks cvt"
    architectures = ", ".join(sorted({kernel.architecture for kernel in hot}))
    assert architectures
    print("The hot kernels have wide accesses and no spills, for", architectures)


def check_budgets(hot, types):
    named = {spelled(k.name, types): k for k in hot if k.architecture == "sm_90"}
    too_long = []
    for pattern, budget in BUDGETS.items():
        names = sorted(name for name in named if re.fullmatch(pattern, name))
        assert names, f"no kernel for sm_90 is {pattern}"
        for name in names:
            # A thread of a cast takes four vectors.
            values = VALUES_OF_A_THREAD
            if name.startswith("Rounding"):
                values = 16 if name.startswith("Rounding f32") else 32
            usual, whole = len(named[name].usual) / values, len(named[name].code) / values
            print(f"{name}: {usual:.1f} instructions a value, and {whole:.1f} with the rare paths")
            if usual > budget:
                too_long.append(name)
    assert not too_long, too_long


def check_calls(archive):
    symbols = subprocess.check_output(["nm", "--undefined-only", archive], text=True)
    calls = set(re.findall(r" U _*(cuda\w+)", symbols))
    assert calls and all(map(MAY_CALL.match, calls)), calls
    print("The library calls nothing of the runtime that allocates or waits")


def check_conversions(archive):
    counts = {(k.architecture, k.name): len(k.code) for k in kernels(archive)}
    assert counts
    too_long = []
    for (architecture, name), ours in sorted(counts.items()):
        if name.startswith("ours_"):
            theirs = counts[architecture, name.replace("ours_", "theirs_")]
            print(f"{architecture} {name[5:]}: {ours} instructions, and CUDA's own {theirs}")
            if ours > theirs + MOST_EXTRA_INSTRUCTIONS:
                too_long.append((architecture, name))
    assert not too_long, too_long


build = Path(sys.argv[1])
hot_kernels = [k for k in kernels(build / "src/cuda/libnumcast_cuda.a") if "Hot" in k.name]
check_hot_kernels(hot_kernels, type_names())
check_budgets(hot_kernels, type_names())
check_calls(build / "src/cuda/libnumcast_cuda.a")
check_conversions(build / "tests/cuda/gpu/libgpu_conversions.a")
