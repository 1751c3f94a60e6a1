"""These need PyTorch or JAX, which `scripts/check-peers package` installs."""

import pickle

import ml_dtypes
import numpy as np
import pytest

import numcast
from helpers import assert_same_bits, normal


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def jnp():
    return pytest.importorskip("jax.numpy")


@pytest.mark.parametrize(
    "name", ["bfloat16", "float16", "float8_e4m3fn", "int8", "bool", "complex64"]
)
def test_torch_casts(torch, name):
    dtype = getattr(torch, name)
    x = torch.nn.Parameter(torch.from_numpy(normal(6, 70) * 9))
    for view in (x, x.T, x[1:, ::3], x[:1].expand(4, -1), x[0, 0], x[:0]):
        result = numcast.cast(view, dtype)
        assert type(result) is torch.Tensor and result.dtype == dtype
        assert torch.equal(result.to(torch.cdouble), view.to(dtype).to(torch.cdouble))
        assert torch.equal(numcast.cast(result, "c128"), result.to(torch.cdouble))


def test_torch_fp4(torch):
    x = torch.tensor([[0.5, 1, 1.5, 2], [3, 4, 6, -1]])
    pairs = numcast.cast(x, torch.float4_e2m1fn_x2)
    assert pairs.dtype == torch.float4_e2m1fn_x2
    assert pairs.view(torch.uint8).tolist() == [[0x21, 0x43], [0x65, 0xA7]]
    assert torch.equal(numcast.cast(pairs, "f32"), x)
    assert numcast.cast(pairs.T, "f32").tolist() == [[0.5, 1, 3, 4], [1.5, 2, 6, -1]]
    with pytest.raises(ValueError, match="must be even"):
        numcast.cast(x[:, :3], "f4e2m1fn")


def test_torch_lazy_views(torch):
    z = torch.tensor([1 + 2j])
    assert numcast.cast(z.conj(), "c128").tolist() == [1 - 2j]
    assert numcast.cast(z.conj().imag, "f64").tolist() == [-2]


def test_out_across_frameworks(torch):
    x = normal(5, 8)
    tensor, array = torch.zeros(8, 5, dtype=torch.bfloat16).T, np.zeros((5, 8), ml_dtypes.bfloat16)
    assert numcast.cast(x, ml_dtypes.bfloat16, out=tensor) is tensor
    numcast.cast(tensor, torch.bfloat16, out=array)
    assert_same_bits(array, x.astype(ml_dtypes.bfloat16))


def test_autograd_sees_a_write(torch):
    x, w = torch.ones(2), torch.ones(2, requires_grad=True)
    product = (x * w).sum()
    numcast.cast([2, 3], out=x)
    with pytest.raises(RuntimeError, match="modified"):
        product.backward()
    with pytest.raises(ValueError, match="no_grad"):
        numcast.cast([2, 3], out=w)
    with torch.no_grad():
        assert numcast.round_trip(w, "int8-row", out=w) is w


def test_torch_errors(torch):
    with pytest.raises(TypeError, match="PyTorch has no array of f6e2m3fn; pass out="):
        numcast.cast(torch.ones(2), "f6e2m3fn")
    with pytest.raises(ValueError, match="on meta"):
        numcast.cast(torch.ones(2, device="meta"), "f16")
    with pytest.raises(ValueError, match="sparse"):
        numcast.cast(torch.ones(2).to_sparse(), "f16")
    with pytest.raises(ValueError, match="overlap"):
        numcast.cast(torch.ones(2), out=torch.ones(1).expand(2))


@pytest.mark.parametrize("scheme", [*numcast.SCHEMES, "uint4-g32", "fp8-128x128"])
@pytest.mark.parametrize("framework", ["torch", "jax.numpy"])
def test_quantization_keeps_the_kind(framework, scheme):
    x = pytest.importorskip(framework).asarray(normal(3, 256))
    q = pickle.loads(pickle.dumps(numcast.quantize(x, scheme)))
    assert (
        type(q.elements) is type(q.dequantize()) is type(numcast.round_trip(x, scheme)) is type(x)
    )
    assert_same_bits(np.asarray(q.dequantize()), numcast.round_trip(normal(3, 256), scheme))


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float4_e2m1fn", "int4"])
def test_jax_casts(jnp, name):
    x = jnp.asarray(normal(3, 70))
    result = numcast.cast(x, getattr(jnp, name))
    assert type(result) is type(x) and result.dtype == name
    assert (numcast.cast(result, "f32") == x.astype(name).astype("float32")).all()
    assert type(numcast.divide(x, 3, rounding="up")) is type(x)


def test_jax_errors(jnp):
    x = jnp.ones(2)
    with pytest.raises(TypeError, match="jax_enable_x64"):
        numcast.cast(x, "f64")
    with pytest.raises(ValueError, match="read-only"):
        numcast.cast(x, out=x)
    with pytest.raises(TypeError, match="jit"):
        pytest.importorskip("jax").jit(lambda x: numcast.cast(x, "f16"))(x)
