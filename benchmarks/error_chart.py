"""Prints each scheme's error on normal values, and draws it against the bits that a value takes."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import numcast
import timing

GROUPS = {
    "Integers and fp8": ("int8-row", "fp8-row", "int4-g128", "int4-g32", "uint4-g32"),
    "MX, NVFP4 and NF4": ("mxfp8e4m3", "mxint8", "mxfp6e2m3", "mxfp6e3m2", "mxfp4", "nvfp4", "nf4"),
    "ggml": ("q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "q4_k", "q5_k", "q6_k", "iq4_nl"),
}
NOT_DRAWN = ("mxfp8e5m2", "nvfp4-e5m3", "q2_k", "q3_k", "iq4_xs", "ggml-mxfp4", "ggml-nvfp4")
# Labels that would cover another go on the left.
ON_THE_LEFT = ("int4-g128", "nf4", "iq4_nl", "q4_1", "fp8-row", "int8-row")


def draw() -> None:
    values = np.random.default_rng(1).normal(size=(256, 4096)).astype(np.float32)

    def error(matrix: numcast.Quantized) -> float:
        return float(np.linalg.norm(matrix.dequantize() - values) / np.linalg.norm(values))

    timing.print_header("Scheme", "Bits a value", "Error", "With the search")
    figure, axes = plt.subplots(figsize=(8, 5.5), layout="constrained")
    for index, (group, names) in enumerate(GROUPS.items()):
        colour = f"C{index}"
        for name in names:
            matrix = numcast.quantize(values, name)
            bits, errors = matrix.bits_per_value, [error(matrix)]
            if group != "ggml":
                errors.append(error(numcast.quantize(values, name, scale_rule="search")))
                axes.plot([bits, bits], errors, "-o", color=colour, markerfacecolor="white")
            timing.print_row([name, bits, *errors])
            axes.plot(bits, errors[0], "o", color=colour, label=group if name == names[0] else "")
            side, shift = ("right", -6) if name in ON_THE_LEFT else ("left", 6)
            axes.annotate(
                name, (bits, errors[0]), (shift, -3), textcoords="offset points", ha=side, size=8
            )
    for name in NOT_DRAWN:
        matrix = numcast.quantize(values, name)
        searched = (
            []
            if matrix.scales is None
            else [error(numcast.quantize(values, name, scale_rule="search"))]
        )
        timing.print_row([name, matrix.bits_per_value, error(matrix), *searched])
    axes.plot([], [], "o", color="grey", markerfacecolor="white", label="With the search")
    axes.set(xlabel="Bits a value, with the scales", ylabel="Relative error", yscale="log")
    axes.set_xlim(3.6, 9)
    axes.legend()
    figure.savefig(Path(__file__).parent.parent / "docs/images/errors.png", dpi=110)
