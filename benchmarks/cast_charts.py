"""Draws the pictures of docs/performance.md."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy.typing as npt
from matplotlib.figure import Figure

FOLDER = Path(__file__).parent.parent / "docs" / "images"


def save(figure: Figure, name: str) -> None:
    FOLDER.mkdir(exist_ok=True)
    figure.savefig(FOLDER / name, dpi=90, metadata={"Software": None})


def draw_peers(title: str, rows: Mapping[str, tuple[float, str, float]]) -> None:
    """Each row is numcast's time, the fastest peer's name, and that peer's time."""
    figure = Figure(figsize=(9, 8), layout="constrained")
    axes = figure.subplots()
    ours, names, theirs = zip(*rows.values(), strict=True)
    series = (
        (-0.2, "numcast", "#1763aa", ours, [""] * len(rows)),
        (0.2, "fastest peer", "#b0b0b0", theirs, names),
    )
    for shift, label, color, times, notes in series:
        speeds = [1 / time for time in times]
        places = [row + shift for row in range(len(rows))]
        bars = axes.barh(places, speeds, 0.4, color=color, label=label)
        labels = [f"{speed:.1f} {note}" for speed, note in zip(speeds, notes, strict=True)]
        axes.bar_label(bars, labels, padding=3, fontsize=8)
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(title=title, xlabel="Elements a nanosecond (longer is faster)")
    axes.margins(x=0.15, y=0.01)
    axes.invert_yaxis()
    axes.legend(loc="upper right")
    save(figure, "peers.png")


def draw_pairs(title: str, types: Sequence[str], ns: npt.NDArray[Any]) -> None:
    figure = Figure(figsize=(10, 9), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(ns, cmap="viridis_r", norm=matplotlib.colors.LogNorm())
    axes.set_xticks(range(len(types)), types, rotation=90, fontsize=8)
    axes.set_yticks(range(len(types)), types, fontsize=8)
    axes.set(title=title, xlabel="To", ylabel="From")
    ticks = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5]
    bar = figure.colorbar(image, label="ns an element", shrink=0.8, ticks=ticks, format="%g")
    bar.minorticks_off()
    save(figure, "pairs.png")
