"""Gradients, compilers and noise. These need PyTorch or JAX, as test_frameworks.py does."""

import subprocess
import sys

import numpy as np
import pytest

import numcast
from helpers import assert_same_bits, normal
from numcast import FloatFormat, Scheme

E3M2 = FloatFormat(3, 2)
TARGETS = ["f8e4m3fn", "binary8p4se", E3M2, "mxfp4", Scheme("nvfp4", element=E3M2, tile=8), "q4_0"]
STOCHASTIC = {"rounding": "stochastic"}

# The values, the options, and which values get a gradient when the clipped ones get none. In
# mxfp4 the scale is 1, the largest element is 6, and the step below it is 2.
CLIPPING = [
    ([1, 14.9, 15.1, -20], {"to": E3M2, "overflow": "saturate"}, [1, 1, 0, 0]),
    ([-0.4, -0.6, 255.4, 255.6], {"to": "u8"}, [1, 0, 1, 0]),
    ([1, 6.9, 7.1, -7.5], {"to": "mxfp4"}, [1, 1, 0, 0]),
    ([0.1, -0.7, 1.3, 0.9], {"to": "uint4-row"}, [1, 1, 1, 1]),
    ([0.1, -0.7, 1.3, -1.3], {"to": "int3-row"}, [1, 1, 1, 1]),
    ([0.1, -0.7, 1.3, -1.3], {"to": "nf4"}, [1, 1, 1, 1]),
]


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


@pytest.mark.parametrize("to", TARGETS, ids=str)
def test_torch_gradient_goes_straight_through(torch, to):
    x = torch.tensor(normal(32, 2), requires_grad=True)
    result = numcast.round_trip(x.T, to)
    assert_same_bits(result.detach().numpy(), numcast.round_trip(normal(32, 2).T, to))
    weights = torch.arange(64.0).reshape(2, 32)
    result.backward(weights)
    assert torch.equal(x.grad.T, weights)


@pytest.mark.parametrize(("values", "options", "expected"), CLIPPING)
def test_torch_clipped_gradient(torch, values, options, expected):
    x = torch.tensor(values, requires_grad=True)
    numcast.round_trip(x, **options, gradient="clipped").sum().backward()
    assert x.grad.tolist() == expected


def test_torch_cast_passes_the_gradient_as_to_does(torch):
    x = torch.tensor(normal(3, 5), requires_grad=True)
    for dtype in (torch.bfloat16, torch.float64, torch.complex64):
        ours, theirs = (
            torch.autograd.grad((y * y).real.sum(), x)[0]
            for y in (numcast.cast(x, dtype), x.to(dtype))
        )
        assert torch.equal(ours, theirs)
    assert not numcast.cast(x, "s8").requires_grad


def test_torch_gradient_is_never_dropped_silently(torch):
    x = torch.ones(2, 32, requires_grad=True)
    for call in (
        lambda: numcast.quantize(x, "mxfp4").dequantize(),
        lambda: numcast.quantize(x * 2, "int8-row").dequantize(),
        lambda: numcast.add(torch.ones(32), x),
        lambda: numcast.where(x > 0, x, 0),
        lambda: numcast.dequantize_linear(torch.ones(4, dtype=torch.int8), x[0, 0]),
    ):
        with pytest.raises(RuntimeError, match="only round_trip and cast"):
            (call() + x.sum()).sum().backward()
        with torch.no_grad():
            assert not call().requires_grad
    with pytest.raises(ValueError, match="out gets no gradient"):
        numcast.round_trip(x, "f16", out=torch.empty(2, 32))
    with torch.autograd.forward_ad.dual_level(), pytest.raises(TypeError, match="forward mode"):
        numcast.cast(torch.autograd.forward_ad.make_dual(torch.ones(2), torch.ones(2)), "f16")
    with pytest.raises(TypeError, match=r"not a Linear; pass a tensor such as its \.weight"):
        numcast.quantize(torch.nn.Linear(2, 2), "int8-row")


@pytest.mark.parametrize("needs_gradient", [False, True])
def test_torch_noise_follows_manual_seed(torch, needs_gradient):
    x = torch.tensor(normal(256), requires_grad=needs_gradient)

    def two_steps():
        torch.manual_seed(1)
        return [numcast.round_trip(x, E3M2, **STOCHASTIC).tolist() for _ in range(2)]

    first = two_steps()
    assert first[0] != first[1] and first == two_steps()
    seeded = [numcast.round_trip(y, E3M2, seed=2**64 - 1, **STOCHASTIC) for y in (x, normal(256))]
    assert seeded[0].tolist() == seeded[1].tolist()


@pytest.mark.filterwarnings("ignore")
def test_torch_opcheck(torch):
    x = torch.tensor(normal(32, 2), requires_grad=True).T
    numcast.cast(x, "f16")
    seed = torch.tensor(5)
    torch.library.opcheck(
        torch.ops.numcast.cast, (x, torch.bfloat16, "stochastic", None, seed, None)
    )
    arguments = (x, "mxfp4", None, seed, -1, "stochastic", None, None, None, True, None)
    torch.library.opcheck(torch.ops.numcast.round_trip, arguments)


def test_doubles_beyond_f32_are_not_clipped(torch):
    x = (torch.tensor([[1.0, -9, 5, 7]], dtype=torch.float64) * 1e38).requires_grad_()
    numcast.round_trip(x, "int8-row", gradient="clipped").sum().backward()
    assert x.grad.tolist() == [[1, 1, 1, 1]]


COMPILES = """
import sys, numcast
assert not {"torch", "jax"} & set(sys.modules)
import torch

def step(x, to):
    y = numcast.round_trip(x * 4, to, gradient="clipped", overflow="saturate")
    y = numcast.round_trip(y, numcast.Scheme("mxfp4", element=numcast.FloatFormat(3, 2), tile=8))
    return numcast.cast(y, "bf16"), numcast.round_trip(x, "mxfp4", rounding="stochastic")

compiled = torch.compile(step, fullgraph=True, backend="aot_eager")
x = torch.randn(4, 32, requires_grad=True)
for to in (numcast.FloatFormat(2, 1), numcast.FloatFormat(3, 1)):
    (y, noisy), expected = compiled(x, to), step(x, to)[0]
    assert torch.equal(y, expected) and not torch.equal(noisy, compiled(x, to)[1])
    assert torch.equal(*(torch.autograd.grad(z.sum(), x)[0] for z in (y, expected)))

def sized(x, bits):
    x = numcast.round_trip(x, numcast.FloatFormat.of("binary8p4se"))
    x = numcast.round_trip(x, numcast.Scheme("int8-row", tile=4 * bits))
    return numcast.round_trip(x, numcast.FloatFormat(4, bits))

compiled = torch.compile(sized, fullgraph=True, backend="aot_eager")
assert all(torch.equal(compiled(x, bits), sized(x, bits)) for bits in (2, 4))
"""


def test_torch_compiles_the_first_call_without_a_break(torch):
    subprocess.run([sys.executable, "-c", COMPILES], check=True)


@pytest.mark.parametrize("to", [E3M2, "mxfp4"], ids=str)
def test_jax_round_trip(jax, to):
    x, weights = jax.numpy.asarray(normal(2, 32)), np.arange(64.0).reshape(2, 32)
    for transform in (jax.jit, jax.vmap):
        result = transform(lambda x: numcast.round_trip(x, to))(x)
        assert_same_bits(np.asarray(result), numcast.round_trip(normal(2, 32), to))
    gradient = jax.grad(lambda x: (numcast.round_trip(x, to) * weights).sum())
    assert gradient(x).tolist() == jax.jit(gradient)(x).tolist() == weights.tolist()


@pytest.mark.parametrize(("values", "options", "expected"), CLIPPING[:3])
def test_jax_clipped_gradient(jax, values, options, expected):
    gradient = jax.grad(lambda x: numcast.round_trip(x, **options, gradient="clipped").sum())
    assert jax.jit(gradient)(np.float32(values)).tolist() == expected


def test_jax_cast(jax):
    x = jax.numpy.asarray(normal(8))
    ours, theirs = (
        jax.jit(jax.value_and_grad(lambda x, cast=cast: (cast(x).astype("float32") ** 2).sum()))(x)
        for cast in (lambda x: numcast.cast(x, "f8e4m3fn"), lambda x: x.astype("float8_e4m3fn"))
    )
    assert ours[0] == theirs[0] and ours[1].tolist() == theirs[1].tolist()
    with pytest.raises(ValueError, match="unknown rounding"):
        jax.jit(lambda x: numcast.cast(x, "f16", rounding="other"))(x)


def test_jax_noise(jax):
    x = jax.numpy.asarray(normal(256))
    step = jax.jit(lambda x, seed: numcast.round_trip(x, E3M2, seed=seed, **STOCHASTIC))
    assert step(x, None).tolist() != step(x, None).tolist()
    expected = numcast.round_trip(normal(256), E3M2, seed=7, **STOCHASTIC)
    assert_same_bits(np.asarray(step(x, 7)), expected)
