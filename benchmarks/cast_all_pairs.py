"""Times every pair of types beside NumPy with ml_dtypes, a byte a value for the narrow ones."""

import functools
import itertools
import warnings
from typing import Any

import numpy as np
import numpy.typing as npt

import cast_charts
import numcast
import timing
from cast_case import DTYPES

WIDEST = max(dtype.itemsize for dtype in DTYPES.values())


def fill(memory: npt.NDArray[np.uint8], source: str) -> None:
    """Small positive values, for which NumPy takes no slow path."""
    values = np.random.default_rng(1).uniform(0, 6, 4096).astype(np.float32)
    memory.view(DTYPES[source])[: timing.PAST_CACHE].reshape(-1, values.size)[:] = values.astype(
        DTYPES[source]
    )


def contenders(memory: list[npt.NDArray[Any]], pair: tuple[str, str], count: int) -> timing.Calls:
    source, target = (m.view(DTYPES[name])[:count] for m, name in zip(memory, pair, strict=True))
    calls = {"numcast": timing.bound(numcast.cast, source, out=target)}
    if np.can_cast(source.dtype, target.dtype, "unsafe"):
        calls["NumPy"] = functools.partial(np.copyto, target, source, "unsafe")
    return calls


def speed_up_past_cache(calls: timing.Calls, numpy_in_cache: float) -> float:
    """Infinite where NumPy, even in cache, takes twice our time past it."""
    ours = timing.best_seconds({"numcast": calls["numcast"]}, rounds=1)["numcast"]
    if numpy_in_cache > 2e9 * ours / timing.PAST_CACHE:
        return float("inf")
    seconds = timing.best_seconds(calls, rounds=2)
    if seconds["NumPy"] < seconds["numcast"]:
        seconds = timing.best_seconds(calls, rounds=7)
    return seconds["NumPy"] / seconds["numcast"]


def compare(draw: bool) -> None:
    warnings.simplefilter("ignore")  # NumPy warns when it drops imaginary parts.
    memory = [timing.aligned(np.zeros(timing.PAST_CACHE * WIDEST, np.uint8)) for _ in range(2)]
    ours, in_cache, past_cache = {}, {}, {}
    for source, pairs in itertools.groupby(itertools.product(DTYPES, DTYPES), lambda p: p[0]):
        fill(memory[0], source)
        for pair in pairs:
            make = functools.partial(contenders, memory, pair)
            ns = timing.ns_per_element(make, timing.IN_CACHE, rounds=2)
            ours[pair] = ns["numcast"]
            if "NumPy" in ns:
                in_cache[pair] = ns["NumPy"] / ns["numcast"]
                past_cache[pair] = speed_up_past_cache(make(timing.PAST_CACHE), ns["NumPy"])

    def least(figures: dict[tuple[str, str], float], sign: int = 1) -> str:
        pairs = sorted(figures, key=lambda pair: sign * figures[pair])[:3]
        return ", ".join(f"{figures[pair]:.2f} ({pair[0]} to {pair[1]})" for pair in pairs)

    mean = float(np.exp(np.mean(np.log(list(in_cache.values())))))
    timing.print_header("All pairs", "")
    timing.print_row(["Pairs that NumPy offers", f"{len(in_cache)} of {len(ours)}"])
    timing.print_row(["Speed-up in cache, geometric mean", mean])
    timing.print_row(["Least speed-ups in cache", least(in_cache)])
    timing.print_row(["Least speed-ups past the cache", least(past_cache)])
    timing.print_row(["Median time in cache", float(np.median(list(ours.values())))])
    timing.print_row(["Longest times in cache", least(ours, -1)])
    if draw:
        grid = np.reshape(list(ours.values()), (len(DTYPES), -1))
        title = f"Every cast at 64 Ki elements, one thread, {numcast.backend()}"
        cast_charts.draw_pairs(title, list(DTYPES), grid)
