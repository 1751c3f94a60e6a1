"""Times casts beside their peers, and counts wrongly rounded results.

Arguments choose sections (cache, memory, exactness, variants, pairs) and pairs such as
f32:bf16. "draw" also redraws the pictures in docs/images/.
"""

import functools
import sys
from collections.abc import Sequence
from importlib.metadata import version

import cast_peers  # isort: split

import numpy as np

import cast_all_pairs
import cast_charts
import cast_variants
import numcast
import timing
from cast_case import DTYPES, Case
from hard_inputs import codes_of, hard_inputs

PAIRS = (
    "f32:bf16 bf16:f32 f32:f16 f16:f32 f32:s8 s8:f32 f64:f32 f64:bf16 s64:f32 bf16:f16 "
    "f32:f8e4m3fn f32:f8e5m2 bf16:f8e4m3fn f8e4m3fn:f32 f8e4m3fn:bf16 f32:f4e2m1fn f4e2m1fn:bf16"
).split()
ROUNDED_PAIRS = (
    "f32:bf16 f32:f16 f64:f32 f64:bf16 f64:f16 f64:f8e4m3fn s64:f32 s64:bf16 bf16:f16 "
    "f32:f8e4m3fn f32:f8e5m2 bf16:f8e4m3fn f32:f4e2m1fn"
).split()
PACKAGES = "numpy ml_dtypes torch jax onnxruntime numkong".split()
PASSES = 6
Pairs = Sequence[Sequence[str]]


def contenders(source: str, target: str, peers: Sequence[str], count: int) -> timing.Calls:
    """numcast, and those of the peers whose output is right but for rounding twice."""
    case = Case.ordinary(source, target, count)
    # Some peers round floats to integers where others truncate.
    right = []
    for rounding in ("nearest-even", None):
        calls = {"numcast": case.numcast(rounding)}
        right.append(codes_of(case.target.values()).copy())
    for peer in peers:
        if contender := cast_peers.run_once(peer, case):
            result = codes_of(contender.result())
            if any(np.mean(result == codes) > 0.95 for codes in right):
                calls[peer] = contender.call
            elif count >= timing.IN_CACHE:
                print(f"{peer} is left out of {source} to {target}: wrong output", file=sys.stderr)
    return calls


def pass_in_cache(source: str, target: str) -> timing.Pass:
    make = functools.partial(contenders, source, target, list(cast_peers.PEERS))
    return timing.time_pass(make, timing.IN_CACHE)


def peers_by_speed(ns: dict[str, float]) -> list[str]:
    return sorted((peer for peer in cast_peers.PEERS if peer in ns), key=ns.__getitem__)


def compare_in_cache(pairs: Pairs, draw: bool) -> None:
    timing.print_header("64 Ki elements", "numcast", *cast_peers.PEERS, "Speed-up")
    rows = {}
    # A pair's runs are far apart, since on a shared machine a slow spell can last many seconds.
    passes = [[pass_in_cache(source, target) for source, target in pairs] for _ in range(PASSES)]
    for (source, target), *runs in zip(pairs, *passes, strict=True):
        ns = timing.best_of(runs, timing.IN_CACHE)
        name, ours, fastest = f"{source} to {target}", ns["numcast"], peers_by_speed(ns)[0]
        peers = [ns.get(peer, "") for peer in cast_peers.PEERS]
        timing.print_row([name, ours, *peers, ns[fastest] / ours])
        rows[name] = ours, fastest, ns[fastest]
    if draw:
        cast_charts.draw_peers(f"Casts of 64 Ki elements, one thread, {numcast.backend()}", rows)


def compare_past_cache(pairs: Pairs) -> None:
    """Only the three peers that were fastest in cache run here."""
    timing.print_header("32 Mi elements", "numcast", "Fastest peer", "Its time", "Speed-up")
    for source, target in pairs:
        in_cache = timing.best_of([pass_in_cache(source, target)], timing.IN_CACHE)
        peers = peers_by_speed(in_cache)[:3]
        make = functools.partial(contenders, source, target, peers)
        ns = timing.ns_per_element(make, timing.PAST_CACHE)
        ours = ns["numcast"]
        peer = peers_by_speed(ns)[0]
        timing.print_row([f"{source} to {target}", ours, peer, ns[peer], ns[peer] / ours])


def count_wrong_results(pairs: Pairs) -> None:
    timing.print_header("Wrongly rounded", "Inputs", "numcast", *cast_peers.PEERS)
    for source, target in pairs:
        inputs, expected = hard_inputs(source, target)
        case = Case.of(source, target, inputs)
        case.numcast()
        cells: list[object] = [np.sum(codes_of(case.target.values()) != codes_of(expected))]
        for peer in cast_peers.PEERS:
            ran = cast_peers.run_once(peer, case)
            cells.append(np.sum(codes_of(ran.result()) != codes_of(expected)) if ran else "")
        timing.print_row([f"{source} to {target}", inputs.size, *cells])


def main(arguments: list[str]) -> None:
    chosen = [word for word in arguments if ":" in word]
    pairs, rounded = ([p.split(":") for p in chosen or usual] for usual in (PAIRS, ROUNDED_PAIRS))
    draw = "draw" in arguments
    sections: timing.Calls = {
        "cache": lambda: compare_in_cache(pairs, draw),
        "memory": lambda: compare_past_cache(pairs),
        "exactness": lambda: count_wrong_results(rounded),
        "variants": lambda: cast_variants.compare_variants(pairs),
        "pairs": lambda: cast_all_pairs.compare(draw),
    }
    unknown = {part for word in chosen for part in word.split(":")} - DTYPES.keys()
    if unknown := unknown | set(arguments) - {*chosen, *sections, "draw"}:
        sys.exit(f"unknown: {', '.join(sorted(unknown))}\n\n{__doc__}")
    timing.pin_to_one_core()
    print(f"numcast on {numcast.backend()};", ", ".join(f"{p} {version(p)}" for p in PACKAGES))
    print("Times are ns an element.")
    for name in [name for name in sections if name in arguments] or sections:
        sections[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
