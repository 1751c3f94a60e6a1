"""Times GPT-2's checkpoint to bf16, beside PyTorch with safetensors. Both may use every core.

A child's peak memory is never reported below its parent's, so this process imports little.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 10

DOWNLOAD = """
from huggingface_hub import hf_hub_download
print(hf_hub_download("openai-community/gpt2", "model.safetensors"))
"""

# For each request, prints its seconds and the peak kilobytes above those of the imports.
PYTORCH = """
import resource, sys, time
import torch
from safetensors.torch import load_file, save_file

def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

imports = peak()
print("ready", flush=True)
for _ in sys.stdin:
    start = time.perf_counter()
    tensors = {name: t.to(torch.bfloat16) for name, t in load_file(sys.argv[1]).items()}
    save_file(tensors, sys.argv[2])
    seconds = time.perf_counter() - start
    del tensors
    print(seconds, peak() - imports, flush=True)
"""

Cost = tuple[float, float]  # Seconds and kilobytes.


def run_numcast(source: str, output: Path) -> Cost:
    command = [os.environ["NUMCAST_PROGRAM"], "convert", source, str(output), "--to", "bf16"]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss


def run_pytorch(process: "subprocess.Popen[str]") -> Cost:
    assert process.stdin and process.stdout
    print(file=process.stdin, flush=True)
    seconds, kilobytes = process.stdout.readline().split()
    return float(seconds), float(kilobytes)


def print_case(case: str, ours: float, theirs: float) -> None:
    print(f"| GPT-2 to bf16, {case} | {ours:.0f} | {theirs:.0f} | {theirs / ours:.3g} |")


def main() -> None:
    source = subprocess.check_output([sys.executable, "-c", DOWNLOAD], text=True).strip()
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "out.safetensors"
        command = [sys.executable, "-c", PYTORCH, source, str(output)]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as pytorch:
            assert pytorch.stdout and pytorch.stdout.readline() == "ready\n"
            for _ in range(ROUNDS):
                ours.append(run_numcast(source, output))
                size = output.stat().st_size
                output.unlink()
                theirs.append(run_pytorch(pytorch))
                assert abs(output.stat().st_size - size) < 1000
                output.unlink()

    print("\n| Case | numcast | PyTorch | Ratio |\n| --- | --- | --- | --- |")
    print_case("best ms", min(ours)[0] * 1000, min(theirs)[0] * 1000)
    print_case("peak MiB", ours[0][1] / 1024, theirs[0][1] / 1024)


if __name__ == "__main__":
    main()
