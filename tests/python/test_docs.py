import ast
import doctest
import re
from pathlib import Path

import numpy as np
import pytest

import numcast

ROOT = Path(__file__).parents[2]
FUNCTIONS = [
    name
    for name in numcast.__all__
    if callable(item := getattr(numcast, name)) and not isinstance(item, type)
]


@pytest.mark.parametrize("name", [*FUNCTIONS, "Packed", "Quantized", "Scheme", "__init__"])
def test_examples_in_docstrings(name):
    text = (numcast if name == "__init__" else getattr(numcast, name)).__doc__
    test = doctest.DocTestParser().get_doctest(text, {"np": np, "numcast": numcast}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted and not failed


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/tutorials/python.md"])
def test_examples_in_the_manual(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    names = {}
    for block in blocks:
        if "import torch" in block:
            pytest.importorskip("torch")  # Such blocks come last.
        exec(compile(block, page, "exec"), names)


def test_the_stub_names_what_the_extension_has():
    stub = ast.parse(Path(numcast.__file__).with_name("_core.pyi").read_text())
    declared = {getattr(node, "name", None) or getattr(node, "target", None) for node in stub.body}
    declared = {getattr(name, "id", name) for name in declared if name}
    public = {name for name in declared | set(vars(numcast._core)) if not name.startswith("_")}
    assert public <= declared and public <= set(vars(numcast._core))
