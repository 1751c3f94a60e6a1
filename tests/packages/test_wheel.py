"""What the installed wheel holds and needs. scripts/lib/wheel.sh runs this beside tests/python."""

import importlib.metadata
import re
import subprocess
from pathlib import Path

import numpy as np

import numcast

ROOT = Path(__file__).parents[2]
WHEEL = importlib.metadata.distribution("numcast")
FILES = {file: Path(file.locate()) for file in WHEEL.files if file.suffix != ".pyc"}
BINARIES = [path for path in FILES.values() if path.read_bytes().startswith(b"\x7fELF")]

START_OF_A_GRID = np.array([0x00, 0x02, 0x05, 0x08, 0x0A, 0x11, 0x15, 0x20], np.uint16).tobytes()

# For each project: bytes that show its work in a binary, and a holder that its notice names.
PROJECTS = {
    "absl": (b"absl", "The Abseil Authors"),
    "CLI11": (b"N3CLI", "University of Cincinnati"),
    "ggml": (START_OF_A_GRID, "The ggml authors"),
    "libzip": (b"Zip archive inconsistent", "Dieter Baron"),
    "nanobind": (b"nanobind", "Wenzel Jakob"),
    "nlohmann_json": (b"nlohmann", "Niels Lohmann"),
    "numpy": (b"_ARRAY_API", "NumPy Developers"),
    "robin_map": (b"The hash table exceeds its maximum size", "Goetghebuer-Planchon"),
    "zlib": (b"incorrect header check", "Jean-loup Gailly"),
}


def test_only_the_module_and_the_program_are_binaries():
    assert sorted(path.name.split(".")[0] for path in BINARIES) == ["_core", "numcast"]
    assert Path(numcast._core.__file__) in BINARIES


def test_they_need_only_the_runtimes_of_c_and_cxx():
    for path in BINARIES:
        headers = subprocess.check_output(["objdump", "--private-headers", path], text=True)
        needed = set(re.findall(r"NEEDED +(?:lib)?([a-z_+]+)", headers))
        assert {"c"} <= needed <= {"c", "dl", "gcc_s", "ld", "m", "pthread", "rt", "stdc++"}, path


def test_all_that_is_inside_has_its_notice():
    notices = {file.stem: path for file, path in FILES.items() if "licenses" in file.parts}
    assert notices.keys() == {"LICENSE", *PROJECTS}
    for name, (mark, holder) in PROJECTS.items():
        assert any(mark in path.read_bytes() for path in BINARIES), name
        assert holder in notices[name].read_text()


def test_each_dependency_of_the_build_is_known_here():
    text = "".join(path.read_text() for path in (ROOT / "cmake").glob("*.cmake"))
    fetched = re.findall(r"^ *\w+_(?:fetch\(|Declare\(|require\(\S+ )(\w+)", text, re.MULTILINE)
    assert set(fetched) - PROJECTS.keys() == {"benchmark", "dlpack", "GTest"}


def test_compressed_archives(tmp_path):
    np.savez_compressed(tmp_path / "in.npz", x=np.arange(99, dtype=np.float32))
    (program,) = (path for path in BINARIES if path.name == "numcast")
    subprocess.run([program, "convert", "in.npz", "a.npz", "--to", "f16"], cwd=tmp_path, check=True)
    numcast.convert(tmp_path / "a.npz", tmp_path / "b.npz", "f64")
    for name, dtype in (("a.npz", np.float16), ("b.npz", np.float64)):
        x = np.load(tmp_path / name)["x"]
        assert x.dtype == dtype and x.tolist() == list(range(99))


def test_the_version_is_the_changelogs():
    newest = re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1]
    assert WHEEL.version == numcast.__version__ == newest
