"""Checks the dtype tables, ONNX's cast rules and the DLPack adapter against the real packages."""

import os
import re
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

import numcast

BUILD = Path(os.environ["NUMCAST_PROGRAM"]).parents[2]
ONNX_WITH_STORED_TESTS = "onnx==1.21.0"
TORCH_HEADERS = Path(torch.__file__).parent / "include"


def build_with_current_dlpack():
    """Debian's dlpack.h has no versioned tensors, so this takes the copy that PyTorch ships."""
    header = BUILD / "current-dlpack/dlpack/dlpack.h"
    header.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(TORCH_HEADERS / "ATen/dlpack.h", header)
    tests = header.parents[1] / "build"
    for arguments in (
        ["-B", tests, f"-DNUMCAST_DLPACK_INCLUDE_DIR={header.parents[1]}"],
        ["--build", tests, "--parallel", str(os.cpu_count()), "--target", "interop_test"],
    ):
        subprocess.run(["cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["ctest", "--test-dir", tests, "-R", "^interop$", "-Q"], check=True)
    print("The interop tests pass with PyTorch's dlpack.h")


def look_up(framework, key):
    """A FrameworkDtype, or the words of the error."""
    try:
        return numcast.from_framework(framework, key)
    except ValueError as error:
        return re.split(r"\W+", str(error))


def check_enum(framework, members):
    for name, code in members:
        dtype = look_up(framework, code)
        assert name in dtype if isinstance(dtype, list) else dtype[:2] == (name, code), name
        assert type(dtype) is type(look_up(framework, name)), name
    print(f"{len(members)} {framework} codes have their names")


def check_onnx_enum():
    check_enum("onnx", onnx.TensorProto.DataType.items())
    for code in set(helper.get_all_tensor_dtypes()) - {onnx.TensorProto.STRING}:
        assert look_up("onnx", code).type == numcast.type_name(
            helper.tensor_dtype_to_np_dtype(code)
        )


def check_torch_enum():
    header = (TORCH_HEADERS / "torch/headeronly/core/ScalarType.h").read_text()
    members = re.findall(r", (\w+)\) +/\* (\d+) \*/", header)
    assert len(members) > 45
    check_enum("torch", [(name, int(code)) for name, code in members])

    # TorchScript passes a dtype as its code.
    code_of = torch.jit.CompilationUnit("def same(dtype: int):\n  return dtype\n").same
    for name, dtype in vars(torch).items():
        if isinstance(dtype, torch.dtype):
            by_name, by_code = look_up("torch", f"torch.{name}"), look_up("torch", code_of(dtype))
            assert type(by_name) is type(by_code), name
            assert isinstance(by_name, list) or by_name[1:] == by_code[1:], name


def check_onnx_node_tests():
    """ONNX 1.24 stores no node tests. It computes them with ml_dtypes, whose version 0.7 gives
    0 where ONNX's stored tests keep the low bits of an int4 or int2."""
    release = BUILD / ONNX_WITH_STORED_TESTS.replace("==", "-")
    if not release.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run(
            [*pip, "--no-deps", "--no-compile", "--target", release, ONNX_WITH_STORED_TESTS],
            check=True,
        )
    cases = sorted(release.glob("onnx/backend/test/data/node/test_cast_*"))
    assert len(cases) == 60, len(cases)
    for case in cases:
        (node,) = onnx.load(case / "model.onnx").graph.node
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        source = onnx.load_tensor(case / "test_data_set_0/input_0.pb")
        expected = numpy_helper.to_array(onnx.load_tensor(case / "test_data_set_0/output_0.pb"))
        to = numcast.from_framework("onnx", attributes["to"]).type
        round_mode = attributes.get("round_mode", b"up").decode()
        options = numcast.onnx_cast_options(to, attributes.get("saturate", 1), round_mode)
        result = numcast.cast(numpy_helper.to_array(source), to, **options)
        np.testing.assert_array_equal(result.astype(float), expected.astype(float), case.name)
    print(f"{len(cases)} test_cast_* node tests of {release.name} pass")


class Exported:
    """Hides a tensor's kind, so that numcast has to ask for its capsule."""

    def __init__(self, tensor, versioned):
        self.tensor, self.version = tensor, (1, 3) if versioned else None

    def __dlpack__(self, **_):
        return self.tensor.__dlpack__(max_version=self.version)


def cast_dlpack(source, target, versioned):
    numcast.cast(Exported(source, versioned), out=Exported(target, versioned))


def expect_values(source, expected, versions=(False, True)):
    for versioned in versions:
        for order in "CF":
            out = np.full(expected.shape, np.nan, np.complex128, order)
            cast_dlpack(source, out, versioned)
            np.testing.assert_array_equal(out, expected)


def views(x):
    return [x, x.swapaxes(0, 2), x[1:, ::2, 3:], x[:, 1], x[:, :0], x[1, 2, 3, ...]]


def check_dlpack():
    values = np.random.default_rng(0).integers(1, 100, (3, 70, 66)).astype(np.float32)
    count = 0
    for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split():
        array = values.astype(code)
        for view in [*views(array), array[::-1, :, ::-3]]:
            expect_values(view, view)
            count += 1
    broadcast = np.broadcast_to(values[0, :, :1], (2, 70, 5))
    expect_values(broadcast, broadcast, versions=[True])
    try:
        cast_dlpack(np.ones(broadcast.shape), broadcast, versioned=True)
        raise AssertionError("wrote to a read-only array")
    except ValueError as error:
        assert "read-only" in str(error)

    floats = "bfloat16 float16 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz"
    shared = f"{floats} float8_e8m0fnu bool int8 uint16 int32 float32 complex64"
    for name in f"{shared} complex32".split():
        tensor = torch.from_numpy(values).to(getattr(torch, name))
        for view in [*views(tensor), tensor[:1].expand(4, -1, -1)]:
            expect_values(view, view.to(torch.complex128).numpy())
            count += 1
    target = torch.zeros(66, 70, 6, dtype=torch.bfloat16).permute(2, 1, 0)[::2]
    cast_dlpack(values, target, versioned=True)
    assert torch.equal(target.float(), torch.from_numpy(values))

    for name in f"{shared} float8_e3m4 float8_e4m3 float8_e4m3b11fnuz float4_e2m1fn".split():
        for view in views(jnp.asarray(values / 16).astype(name)):
            expect_values(view, np.asarray(view).astype(np.complex128), versions=[False])
            count += 1

    pairs = torch.tensor([[0x21, 0x43], [0x65, 0xA7]], dtype=torch.uint8).view(
        torch.float4_e2m1fn_x2
    )
    fp4 = np.array([[0.5, 1, 1.5, 2], [3, 4, 6, -1]])
    expect_values(pairs, fp4)
    expect_values(pairs[1:], fp4[1:])
    expect_values(pairs.T, fp4.reshape(2, 2, 2).swapaxes(0, 1))
    print(f"{count} DLPack tensors of NumPy, PyTorch and JAX, and PyTorch's fp4, have their values")


warnings.simplefilter("ignore")
build_with_current_dlpack()
check_onnx_enum()
check_torch_enum()
check_onnx_node_tests()
check_dlpack()
