"""These need PyTorch, which `scripts/test-platforms frameworks` installs."""

import numpy as np
import pytest

import numcast


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def test_linear_layers_get_their_mean_squared_inputs(torch):
    nn = torch.nn
    model = nn.Sequential(nn.Linear(6, 4), nn.Dropout(), nn.Tanh(), nn.Linear(4, 1, bias=False))
    x = torch.randn(3, 2, 5, 6)
    found = numcast.collect_importance(model, iter([x[0], (x[1],), {"input": x[2]}]))
    assert list(found) == ["0.weight", "3.weight"] and model[1].training
    torch.testing.assert_close(found["0.weight"], x.square().mean((0, 1, 2)))
    torch.testing.assert_close(found["3.weight"], model[0](x).tanh().square().mean((0, 1, 2)))


def test_transposed_stacked_and_tied_weights(torch):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.by_inputs = self.tied = torch.nn.Parameter(torch.randn(8, 4))
            self.experts = torch.nn.Parameter(torch.randn(3, 4, 8))
            self.grouped = torch.nn.Parameter(torch.randn(2, 8, 8))
            self.attention = torch.nn.MultiheadAttention(8, 2, batch_first=True)

        def forward(self, x):
            x @ self.by_inputs
            torch.nn.functional.linear(x[:2], self.experts[0])
            torch.nn.functional.linear(x[2:], self.experts[2])
            torch._grouped_mm(x, self.grouped, offs=torch.tensor([1, 5], dtype=torch.int32))
            x = x[None]
            self.attention(x, x, x, need_weights=False)

    x = torch.randn(5, 8)
    with torch.inference_mode():
        batch = x.clone()
    found = numcast.collect_importance(Model(), [batch])
    squares = x.square()
    for name in ("by_inputs", "tied", "attention.in_proj_weight"):
        torch.testing.assert_close(found[name], squares.mean(0))
    experts = [squares[:2].mean(0), torch.ones(8), squares[2:].mean(0)]
    torch.testing.assert_close(found["experts"], torch.stack(experts))
    torch.testing.assert_close(found["grouped"], torch.stack([squares[0], squares[1:].mean(0)]))


def test_what_gives_no_importance_is_an_error(torch):
    model, x = torch.nn.Linear(2, 2), torch.ones(1, 2)
    with pytest.raises(ValueError, match="no batch"):
        numcast.collect_importance(model, [])
    with pytest.raises(ValueError, match="inputs of weight are not all finite"):
        numcast.collect_importance(model, [x / 0])
    with pytest.raises(TypeError, match="into a list"):
        numcast.collect_importance(model, x)
    with pytest.raises(TypeError, match="not OrderedDict"):
        numcast.collect_importance(model.state_dict(), [x])


@pytest.mark.parametrize(
    ("shape", "product"),
    [
        ((3, 4), lambda x, w: x.double() @ w.double().T),
        ((3, 4), lambda x, w: w @ x.T),
        ((3, 4), lambda x, w: w @ x[0]),
        ((2, 3, 4), lambda x, w: w.flatten(0, 1) @ x.T),
    ],
)
def test_weights_that_are_cast_joined_or_on_the_left(torch, shape, product):
    model = torch.nn.Module()
    model.weight = torch.nn.Parameter(torch.ones(shape))
    model.forward = lambda x: product(x, model.weight)
    found = numcast.collect_importance(model, [torch.arange(1.0, 5).repeat(2, 1)])["weight"]
    assert found.equal(torch.tensor([1.0, 4, 9, 16]).expand(*shape[:-2], 4))


def test_autocast_and_a_single_input(torch):
    with torch.autocast("cpu"):
        found = numcast.collect_importance(torch.nn.Linear(1, 4), [torch.full((2, 1), 3.0)] * 2)
    assert found["weight"].tolist() == [9]


def test_a_round_trip_with_a_gradient_takes_any_array_of_weights(torch):
    x, weights = torch.randn(4, 64, requires_grad=True), np.arange(64, dtype=">f4")[::-1]
    found = numcast.round_trip(x, "int4-row", importance=weights)
    assert found.equal(numcast.round_trip(x.detach(), "int4-row", importance=weights))
    with pytest.raises((TypeError, ValueError), match="mask"):
        numcast.round_trip(x, "int4-row", importance=np.ma.masked_equal(weights, 3))


def test_wrappers_leave_the_names_alone(torch):
    model = torch.nn.Sequential(torch.nn.Linear(2, 8))
    for wrapped in (torch.nn.DataParallel(model), torch.compile(model, backend="eager")):
        found = numcast.collect_importance(wrapped, [torch.tensor([[1.0, 2]])])
        assert {name: weights.tolist() for name, weights in found.items()} == {"0.weight": [1, 4]}
