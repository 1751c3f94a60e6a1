"""What rounding modes, unusual data and a foreign byte order cost."""

import functools
from collections.abc import Sequence

import ml_dtypes
import numpy as np

import numcast
import timing
from cast_case import DTYPES, Case, ordinary_values

MODES = {
    "Toward zero": ("toward-zero", None),
    "Up": ("up", None),
    "Down": ("down", None),
    "Saturate": (None, "saturate"),
    "Up, saturate": ("up", "saturate"),
}
DATA = ("Subnormal in", "Subnormal out", "Half NaN")


def is_float(type_name: str) -> bool:
    return type_name[0] in "fb"


def variants(source: str, target: str, count: int) -> timing.Calls:
    case = Case.ordinary(source, target, count)
    return {"default": case.numcast(), **{name: case.numcast(*MODES[name]) for name in MODES}}


def unusual_data(source: str, target: str, kind: str, count: int) -> timing.Calls:
    values = ordinary_values("f64", count)
    if kind == "Half NaN":
        values[values < 0] = np.nan
    else:
        tiny = source if kind == "Subnormal in" or not is_float(target) else target
        values *= float(ml_dtypes.finfo(DTYPES[tiny]).smallest_normal) / 32
    return {
        "default": Case.ordinary(source, target, count).numcast(),
        kind: Case.of(source, target, values.astype(DTYPES[source])).numcast(),
    }


def byte_orders(source: str, target: str, count: int) -> timing.Calls:
    case = Case.ordinary(source, target, count)
    calls = {"default": case.numcast()}
    for name, swaps_source in {"Foreign in": True, "Foreign out": False}.items():
        source_view, out = case.source.view(swaps_source), case.target.view(not swaps_source)
        calls[name] = timing.bound(numcast.cast, source_view, out=out)
    return calls


def compare_variants(pairs: Sequence[Sequence[str]]) -> None:
    """Byte orders are timed past the cache, and the rest in it."""
    columns = [*MODES, *DATA, "Foreign in", "Foreign out"]
    timing.print_header("Time / default's", *columns)
    for source, target in pairs:
        runs = [
            (functools.partial(variants, source, target), timing.IN_CACHE),
            (functools.partial(byte_orders, source, target), timing.PAST_CACHE),
        ]
        for kind in DATA if is_float(source) else ():
            runs.append((functools.partial(unusual_data, source, target, kind), timing.IN_CACHE))
        ratios = {}
        for make, count in runs:
            ns = timing.ns_per_element(make, count)
            ratios.update({name: f"{time / ns['default']:.2f}" for name, time in ns.items()})
        timing.print_row([f"{source} to {target}", *(ratios.get(name, "") for name in columns)])
