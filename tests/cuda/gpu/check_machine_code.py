"""Reads the machine code in a build folder, which needs cuobjdump and no GPU."""

import re
import subprocess
import sys
from pathlib import Path

MOST_EXTRA_INSTRUCTIONS = 6
MAY_CALL = re.compile(
    r"cuda(Launch|GetKernel|Register|Unregister|InitModule|PopCall|PushCall|MemsetAsync|GetErrorString"
    r"|GetDevice$|DeviceGetAttribute|PointerGetAttributes)"
)


def kernels(archive):
    """Yields the architecture, the name and the instructions of each."""
    text = subprocess.check_output(["cuobjdump", "-sass", archive], text=True)
    for architecture, code in re.findall(r"code for (sm_\w+)(.*?)(?=code for sm_|\Z)", text, re.S):
        for function in code.split("Function : ")[1:]:
            found = re.findall(r"/\*[0-9a-f]{4,}\*/\s+(?:@!?U?P\w )?([A-Z][\w.]*)", function)
            yield architecture, function.split()[0], [name for name in found if name != "NOP"]


def check_hot_kernels(archive):
    architectures = set()
    for architecture, name, code in kernels(archive):
        if "Hot" not in name:
            continue
        architectures.add(architecture)
        text, where = " ".join(code), f"{name} for {architecture}"
        assert not re.search(r"\b(STL|LDL)", text), f"{where} spills"
        # A run of fp4 has 8 bytes.
        wide = "(64|128)" if re.search("Hot(Patches|Decode).*_30E", name) else "128"
        assert re.search(rf"LDG\S*\.{wide}", text), f"{where} has no wide load"
        assert "HotScan" in name or re.search(rf"STG\S*\.{wide}", text), (
            f"{where} has no wide store"
        )
    assert architectures
    print("The hot kernels have wide accesses and no spills, for", ", ".join(sorted(architectures)))


def check_calls(archive):
    symbols = subprocess.check_output(["nm", "--undefined-only", archive], text=True)
    calls = set(re.findall(r" U _*(cuda\w+)", symbols))
    assert calls and all(map(MAY_CALL.match, calls)), calls
    print("The library calls nothing of the runtime that allocates or waits")


def check_conversions(archive):
    counts = {(architecture, name): len(code) for architecture, name, code in kernels(archive)}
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
check_hot_kernels(build / "src/cuda/libnumcast_cuda.a")
check_calls(build / "src/cuda/libnumcast_cuda.a")
check_conversions(build / "tests/cuda/gpu/libgpu_conversions.a")
