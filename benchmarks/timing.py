"""Times contenders side by side, on one pinned thread."""

import functools
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

IN_CACHE = 64 << 10
PAST_CACHE = 32 << 20
# Users of these pay for Python on every call, which says nothing of their kernels.
PYTHON_PEERS = ("NumPy", "PyTorch", "XLA", "ONNX Runtime", "NumKong")
Call = Callable[[], object]
Calls = Mapping[str, Call]


def pin_to_one_core() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def aligned(values: npt.NDArray[Any]) -> npt.NDArray[Any]:
    """A copy that starts on a cache line, as the buffers of ML runtimes do."""
    raw = np.empty(values.nbytes + 64, np.uint8)
    start = -raw.ctypes.data % 64
    copy = raw[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


def bound(function: Callable[..., object], *arguments: object, **keywords: object) -> Call:
    """Runs a call once, and returns it for timing."""
    call = functools.partial(function, *arguments, **keywords)
    call()
    return call


def best_seconds(calls: Calls, rounds: int = 5) -> dict[str, float]:
    """The best time of each call. They take turns, so that a slow spell hits them all."""
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        for name, call in calls.items():
            deadline = time.perf_counter() + 0.004
            while (start := time.perf_counter()) < deadline:
                call()
                best[name] = min(best[name], time.perf_counter() - start)
    return best


class Pass(NamedTuple):
    """Each contender's best seconds on the whole array, and on 64 elements."""

    whole: dict[str, float]
    overhead: dict[str, float]


def time_pass(make_calls: Callable[[int], Calls], count: int, rounds: int = 5) -> Pass:
    return Pass(
        best_seconds(make_calls(count), rounds), best_seconds(make_calls(64), (rounds + 1) // 2)
    )


def best_of(passes: Sequence[Pass], count: int) -> dict[str, float]:
    """In ns an element. Only a peer in Python has the cost of its call taken off."""
    times = {}
    for name in passes[0].whole:
        # The best difference would favour a pass whose overhead was slow.
        overhead = min(p.overhead[name] for p in passes) if name.startswith(PYTHON_PEERS) else 0.0
        times[name] = (min(p.whole[name] for p in passes) - overhead) * 1e9 / count
    return times


def ns_per_element(
    make_calls: Callable[[int], Calls], count: int, rounds: int = 5
) -> dict[str, float]:
    """Times make_calls(count), as best_of does."""
    return best_of([time_pass(make_calls, count, rounds)], count)


def print_header(*titles: str) -> None:
    """Starts a Markdown table."""
    print()
    print_row(titles)
    print_row(["---"] * len(titles))


def three_digits(number: float) -> str:
    return f"{float(f'{number:.3g}'):g}"


def print_row(cells: Iterable[object]) -> None:
    texts = [three_digits(cell) if isinstance(cell, float) else str(cell) for cell in cells]
    print("| " + " | ".join(texts) + " |", flush=True)
