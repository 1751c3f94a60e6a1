"""Converts a real model's tensors with the program, and expects ml_dtypes' bits in NumPy."""

import os
import subprocess
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

TARGETS = {
    "bf16": ml_dtypes.bfloat16,
    "f16": np.float16,
    "f8e4m3fn": ml_dtypes.float8_e4m3fn,
    "f4e2m1fn": ml_dtypes.float4_e2m1fn,
}


def numcast(*arguments):
    command = [os.environ["NUMCAST_PROGRAM"], *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def check_tensor(folder, name, tensor):
    source, result = folder / "in.npy", folder / "out.npy"
    expected = {target: tensor.astype(dtype) for target, dtype in TARGETS.items()}
    for saved in tensor, tensor.astype(">f4"), np.asfortranarray(tensor):
        np.save(source, saved)
        for target, want in expected.items():
            summary = numcast("convert", source, result, "--to", target, "--allow-loss")
            assert "scalar" not in summary, summary
            got = np.load(result)
            assert (got.dtype, got.shape) == (want.dtype, want.shape), (name, target)
            assert got.tobytes() == want.tobytes(), (name, target, saved.dtype)

    # np.save forgets which ml_dtypes type an array has.
    for target, want in expected.items():
        np.save(source, want)
        numcast("convert", source, result, "--from", target, "--to", "f32")
        assert np.load(result).tobytes() == want.astype(np.float32).tobytes(), (name, target)


def main():
    path = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    tensors = {name: t for name, t in load_file(path).items() if t.dtype == np.float32}
    assert tensors
    with tempfile.TemporaryDirectory() as folder:
        for name, tensor in tensors.items():
            check_tensor(Path(folder), name, tensor)
    values = sum(tensor.size for tensor in tensors.values())
    print(f"{len(tensors)} tensors, {values} values: ml_dtypes' bits in {', '.join(TARGETS)}")
    print(numcast("info").splitlines()[-1])


if __name__ == "__main__":
    main()
