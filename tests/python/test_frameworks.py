"""These need PyTorch or JAX, which `scripts/test-platforms frameworks` installs."""

import pickle

import ml_dtypes
import numpy as np
import pytest

import numcast
from helpers import assert_same_bits, needed_options, normal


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


ELEMENTS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (2, 4, 8, 16)]
ELEMENTS += ["fp8", "f8e5m2", "f8e3m4", "f6e2m3fn", "f4e2m1fn"]


@pytest.mark.parametrize(
    "scheme", [*numcast.SCHEMES, *(f"{name}-row" for name in ELEMENTS), "uint4-g32", "fp8-128x128"]
)
@pytest.mark.parametrize("framework", ["torch", "jax.numpy"])
def test_quantization_keeps_the_kind(framework, scheme):
    x = pytest.importorskip(framework).asarray(normal(3, 256))
    options = needed_options(scheme, 256)
    q = pickle.loads(pickle.dumps(numcast.quantize(x, scheme, **options)))
    back = numcast.round_trip(x, scheme, **options)
    assert type(q.elements) is type(q.dequantize()) is type(back) is type(x)
    assert_same_bits(
        np.asarray(q.dequantize()), numcast.round_trip(normal(3, 256), scheme, **options)
    )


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
    with pytest.raises(TypeError, match="jax_enable_x64"):
        pytest.importorskip("jax").jit(lambda x: numcast.cast(x, "f64"))(x)


# Each way in which a tensor reaches the library.
CALLS = {
    "cast": lambda x: numcast.cast(x, "f16"),
    "cast to fp4": lambda x: numcast.cast(x, "f4e2m1fn"),
    "out": lambda x: numcast.cast(np.ones(x.shape), out=x),
    "list": lambda x: numcast.cast([x], "f16"),
    "add": lambda x: numcast.add(x, 0.1),
    "reduce": lambda x: numcast.reduce(x, "max"),
    "round_trip": lambda x: numcast.round_trip(x, "int8-row"),
    "scales": lambda x: numcast.quantize(np.ones((*x.shape, 2)), "int8-row", scales=x),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("bytes_left", [0, 4 * 2**20 - 4])
def test_torch_storage_that_was_resized(torch, call, bytes_left):
    base = torch.ones(2**10, 2**10)
    views = [base, base[1:], base.T, base[-1:].expand(2, -1), base[:, 1::2], base._neg_view()]
    base.untyped_storage().resize_(bytes_left)
    for view in views:
        with pytest.raises(ValueError, match=f"its storage has {bytes_left}"):
            call(view)


def test_torch_part_that_was_resized_later(torch):
    q = numcast.quantize(torch.ones(4, 32), "mxfp4")
    q.scales.untyped_storage().resize_(0)
    for call in (numcast.dequantize, pickle.dumps):
        with pytest.raises(ValueError, match="storage"):
            call(q)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_torch_tensors_without_plain_memory(torch, call):
    x = torch.ones(2, 4)
    for tensor in (
        x.to("meta"),
        x.to_sparse(),
        x.to_sparse_csr(),
        torch.quantize_per_tensor(x, 1.0, 0, torch.qint8),
        torch.masked.masked_tensor(x, x > 1),
        torch._subclasses.FakeTensorMode().from_tensor(x),
        torch._efficientzerotensor((2, 4)),
    ):
        with pytest.raises((TypeError, ValueError), match="memory|meta|sparse|storage"):
            call(tensor)


@pytest.mark.filterwarnings("ignore")
def test_torch_nested_tensors(torch):
    for layout in (torch.strided, torch.jagged):
        x = torch.nested.nested_tensor([torch.ones(2, 4)] * 2, layout=layout)
        for name in CALLS.keys() - {"out", "scales"}:
            with pytest.raises((TypeError, ValueError), match="(?i)nested"):
                CALLS[name](x)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_torch_traces_and_transforms(torch, call):
    from torch.fx.experimental.proxy_tensor import make_fx

    x = torch.ones(2, 4)
    if hasattr(torch.jit, "trace"):  # PyTorch 2.16 has removed it.
        with pytest.raises(TypeError, match="traced"):
            torch.jit.trace(call, x)
    with pytest.raises(TypeError, match="traced"):
        make_fx(call)(x)
    for transform in (torch.vmap, torch.func.grad, torch.func.functionalize):
        with pytest.raises((TypeError, ValueError), match="memory|storage"):
            transform(call)(x)


def test_torch_results_that_a_mode_would_fake(torch):
    x = torch.ones(2, 4)
    with pytest.raises(TypeError, match="memory"):
        with torch._subclasses.FakeTensorMode(allow_non_fake_inputs=True):
            numcast.cast(x, "f16")
    with pytest.raises((TypeError, ValueError), match="memory|storage"):
        torch.func.functionalize(lambda _: numcast.round_trip(x, "f16"))(x)
    assert torch.func.functionalize(lambda _: numcast.cast(x, "f16"))(x).tolist() == x.tolist()


@pytest.mark.filterwarnings("ignore")
def test_torch_compile_runs_the_call_each_time(torch):
    compiled = torch.compile(lambda x: numcast.cast(x * 2, "bf16") + 1, backend="eager")
    assert [compiled(torch.tensor([value])).item() for value in (1.0, 5.0)] == [3, 11]


def test_torch_with_a_masked_operand(torch):
    with pytest.raises(ValueError, match="masked"):
        numcast.add(torch.ones(2), np.ma.masked_array(np.float32([1, 2]), [0, 1]))


def test_jax_arrays_without_values(jnp):
    import jax

    deleted = jnp.ones(2)
    deleted.delete()
    for name in CALLS.keys() - {"out"}:
        with pytest.raises(ValueError, match="deleted"):
            CALLS[name](deleted)
    for name in ("list", "add", "reduce", "scales"):
        for transform in (jax.jit, jax.vmap, jax.grad):
            with pytest.raises(TypeError, match="traced"):
                transform(CALLS[name])(jnp.ones((2, 2)))


def test_jax_constant_under_jit(jnp):
    import jax

    constant = jnp.asarray([1.5, 300])
    add_constant = jax.jit(lambda x: x + numcast.cast(constant, "u16"))
    assert add_constant(1).tolist() == [2, 301]
