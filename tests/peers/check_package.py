"""Runs the package's own tests where PyTorch and JAX are installed, so that none is skipped."""

import sys

import jax
import pytest
import torch

print(f"PyTorch {torch.__version__}, JAX {jax.__version__}")
if __name__ == "__main__":  # The tests start processes that import this.
    sys.exit(pytest.main(["--quiet", "tests/python"]))
