"""Reads and writes the table of families. The header family_row.h explains the columns."""

import json
from importlib import metadata
from pathlib import Path

PATH = Path(__file__).parents[2] / "src/checkpoint/models/family_table.inc"
COLUMNS = "traits wrapper linear conv1d kept touched fused renamed stacked fails".split()
PACKAGES = ["transformers", "compressed-tensors", "vllm", "sglang"]


def installed_versions(servers):
    found = {d.name.replace("_", "-"): d.version for d in metadata.distributions(path=[servers])}
    return [f"{name}=={found.get(name) or metadata.version(name)}" for name in PACKAGES]


def versions():
    return PATH.read_text().splitlines()[1].split()[1:]


def read():
    lines = PATH.read_text().splitlines() if PATH.exists() else []
    rows = (json.loads(f"[{line[1:-2]}]") for line in lines if line.startswith("{"))
    return {row[0]: dict(zip(COLUMNS, map(str.split, row[1:]), strict=True)) for row in rows}


def facts_of(row):
    """All of a row that is derived. What fails is learned from the sweep."""
    return row and {column: set(row[column]) for column in COLUMNS if column != "fails"}


def write(rows, sources):
    lines = ["// Made by scripts/sweep-models --derive, from", f"// {' '.join(sources)}"]
    for family, row in sorted(rows.items()):
        texts = [family] + [" ".join(sorted(set(row[column]))) for column in COLUMNS]
        lines.append(f"{{{json.dumps(texts)[1:-1]}}},")
    PATH.write_text("\n".join(lines) + "\n")
