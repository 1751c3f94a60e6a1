"""Gathers how much each column of a PyTorch model's weights matters."""

import importlib
import sys
import weakref
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

Tensor = Any

# The place of the left factor among each operator's arguments. The right factor follows it.
_PRODUCTS = {"mm": 0, "addmm": 1, "mv": 0, "addmv": 1, "bmm": 0, "baddbmm": 1, "_grouped_mm": 0}


class _Weight:
    """The squares of the inputs that have met one parameter, summed for each of its matrices."""

    def __init__(self, torch: Any, parameter: Tensor) -> None:
        self.torch, self.parameter = torch, parameter
        self.names: list[str] = []
        self.sums: Tensor = None
        self.counts: Tensor = None
        self.axis = 0

    def add(self, inputs: Tensor, matrix: Tensor) -> None:
        """For `inputs @ matrix`, where the matrix is a view of the parameter's memory."""
        whole = self.parameter
        offset = matrix.storage_offset() - whole.storage_offset()
        axes = [axis for axis in (-2, -1) if whole.stride(axis) == matrix.stride(0)]
        if not axes or not 0 <= offset < whole.numel():
            return
        axis = max(axes, key=lambda own: (whole.size(own) == matrix.size(0), whole.size(own)))
        if self.sums is None:
            self.axis = axis
            self.sums = self.torch.zeros(
                *whole.shape[:-2], whole.size(axis), dtype=self.torch.float64, device="cpu"
            )
            self.counts = self.torch.zeros_like(self.sums)
        if axis != self.axis:
            raise ValueError(f"{self.names[0]} meets inputs along both of its axes")
        first = offset // whole.stride(axis) % whole.size(axis)
        place: tuple[int | slice, ...] = (slice(first, first + matrix.size(0)),)
        if whole.dim() == 3:
            # A view can join several experts, which then meet the same inputs.
            expert = offset // whole.stride(0) % whole.size(0)
            joined = max(matrix.size(1) // whole.size(-3 - axis), 1)
            place = (slice(expert, expert + joined), *place)
        self.sums[place] += inputs.float().square().sum(0).cpu()
        self.counts[place] += inputs.size(0)

    def means(self) -> Tensor:
        """An expert that no input has reached gets equal weights."""
        means = self.torch.where(self.counts > 0, self.sums / self.counts, 1).float()
        if not means.isfinite().all():
            raise ValueError(f"the inputs of {self.names[0]} are not all finite")
        return means


_Weights = dict[tuple[Any, int], list[_Weight]]  # By the memory that they lie in.


def _memory_of(tensor: Tensor) -> tuple[Any, int]:
    return tensor.device, tensor.untyped_storage().data_ptr()


def _pairs(left: Tensor, right: Tensor, ends: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """The products of two matrices that an operator computes. `ends` cuts rows into groups."""
    if right.dim() == 2:
        yield left, right
    elif ends is None:
        yield from zip(left, right, strict=True)
    else:
        yield from zip(left.tensor_split(ends.tolist()), right, strict=False)


def _add_product(weights: _Weights, left: Tensor, right: Tensor, ends: Tensor) -> None:
    if ends is None and _memory_of(right) not in weights:
        left, right = right.mT if right.dim() > 1 else right[None], left.mT
    for weight in weights.get(_memory_of(right), ()) if right.dim() > 1 else ():
        for inputs, matrix in _pairs(left, right, ends):
            weight.add(inputs, matrix)


def _follow_copy(weights: _Weights, source: Tensor, copy: Tensor) -> None:
    """A whole weight in another type, as under autocast, stands for it while it lives."""
    place = source.storage_offset(), copy.shape, copy.stride()
    copied = [
        weight
        for weight in weights.get(_memory_of(source), ())
        if place == (0, weight.parameter.shape, weight.parameter.stride())
    ]
    if copied:
        weights[_memory_of(copy)] = copied
        weakref.finalize(copy.untyped_storage(), weights.pop, _memory_of(copy), None)


def _watcher(torch: Any, weights: _Weights) -> Any:
    """Sees every product, so that it needs no list of the modules that have weights."""

    def dispatch(_: Any, operator: Any, __: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, result = operator.overloadpacket.__name__, operator(*args, **(kwargs or {}))
        if any(getattr(argument, "layout", torch.strided) != torch.strided for argument in args):
            return result
        if name in _PRODUCTS:
            left, right, *rest = args[_PRODUCTS[name] :]
            _add_product(weights, left, right, rest[0] if name == "_grouped_mm" and rest else None)
        elif name == "_to_copy":
            _follow_copy(weights, args[0], result)
        return result

    mode = importlib.import_module("torch.utils._python_dispatch").TorchDispatchMode
    return type("Watcher", (mode,), {"__torch_dispatch__": dispatch})()


def _run(torch: Any, model: Any, batches: Iterable[Any], watcher: Any) -> None:
    modes = [(module, module.training) for module in model.modules()]
    # The fused operators of PyTorch's own attention would hide their products.
    had_fast_path = torch.backends.mha.get_fastpath_enabled()
    try:
        model.eval()
        torch.clear_autocast_cache()
        torch.backends.mha.set_fastpath_enabled(False)
        for batch in batches:
            with torch.inference_mode(False), torch.no_grad(), watcher:
                if isinstance(batch, Mapping):
                    model(**batch)
                elif isinstance(batch, tuple | list):
                    model(*batch)
                else:
                    model(batch)
    finally:
        torch.backends.mha.set_fastpath_enabled(had_fast_path)
        for module, was_training in modes:
            module.training = was_training


def collect_importance(model: Any, batches: Iterable[Any]) -> dict[str, Tensor]:
    """Runs a PyTorch model, and returns the mean squared inputs of its weights, by their names.

    A weight gets one number for each input feature, and a stack of experts that many for each
    expert. Pass the result to `convert`, or one entry to `quantize`, as `importance`. The memory
    that this takes does not grow with the number of batches.

    batches: Each is a tensor, a tuple of arguments, or a dict of keywords such as a tokenizer
        returns. Padding counts like any other input, so leave it out.

    >>> import torch
    >>> batches = [torch.tensor([[1.0, 0.0]]), torch.tensor([[3.0, 2.0]])]
    >>> numcast.collect_importance(torch.nn.Linear(2, 8), batches)
    {'weight': tensor([5., 2.])}
    """
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(model, torch.nn.Module):
        raise TypeError(f"the model is a torch.nn.Module, not {type(model).__name__}")
    if isinstance(batches, Mapping | str | torch.Tensor):
        raise TypeError("batches takes several batches; put a single one into a list")
    while isinstance(model, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
        model = model.module
    by_parameter: dict[int, _Weight] = {}
    for name, parameter in model.named_parameters(remove_duplicate=False):
        if parameter.dim() in (2, 3) and parameter.numel() != 0:
            by_parameter.setdefault(id(parameter), _Weight(torch, parameter)).names.append(name)
    by_memory: _Weights = {}
    for weight in by_parameter.values():
        by_memory.setdefault(_memory_of(weight.parameter), []).append(weight)
    _run(torch, model, batches, _watcher(torch, by_memory))
    seen = [weight for weight in by_parameter.values() if weight.sums is not None]
    if not seen:
        raise ValueError("there was no batch, or none that met a weight of the model in a product")
    # torch.compile puts a module under that name.
    return {name.replace("_orig_mod.", ""): own.means() for own in seen for name in own.names}
