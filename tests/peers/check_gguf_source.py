"""The mixes and the tensors that are never quantized are those in llama.cpp's newest source.

Its newest program in conda-forge is older than that source.
"""

import fnmatch
import itertools
import os
import re
from pathlib import Path

OURS = Path(__file__).parents[2] / "src/checkpoint/models"
THEIRS = Path(os.environ["NUMCAST_LLAMA_CPP_SOURCE"])
# llama.cpp keeps it for the two architectures that have such tensors, and numcast for any file.
KEPT_EVERYWHERE = "*_clip.weight*"
TESTS = {
    r'name\.find\("(.+)"\)': "*{}*",
    r'name\.rfind\("(.+)", 0\)': "{}*",
    r'name\.compare\(0, \d+, "(.+)"\)': "{}*",
    r"LLM_TENSOR_(POS_EMBD|TOKEN_TYPES)": "{}",
}
WHOLE_NAMES = {"POS_EMBD": "position_embd.weight", "TOKEN_TYPES": "token_types.weight"}


def between(path, start, end):
    text = path.read_text()
    return text[text.index(start) :].split(end)[0]


def architectures():
    return dict(
        re.findall(r'\{ (LLM_ARCH_\w+), +"(.+)"', (THEIRS / "src/llama-arch.cpp").read_text())
    )


def kept_by_them():
    names, kept, scope = architectures(), set(), ["*"]
    source = THEIRS / "src/llama-quant.cpp"
    for line in between(source, "static bool tensor_allows_quantization", "\n}").splitlines():
        if "if (arch ==" in line:
            scope = [names[arch] for arch in re.findall(r"LLM_ARCH_\w+", line)]
        elif line.strip() == "}":
            scope = ["*"]
        elif "quantize &=" in line and "quantize_output_tensor" not in line:
            found = [
                form.format(text) for test, form in TESTS.items() for text in re.findall(test, line)
            ]
            assert len(found) == 1, f"a new kind of test: {line}"
            pattern = WHOLE_NAMES.get(found[0], found[0])
            kept |= {("*" if pattern == KEPT_EVERYWHERE else arch, pattern) for arch in scope}
    return kept


def kept_by_us():
    kept = set()
    table = between(OURS / "gguf_model.cc", "kKeptByGgml[]", "\n};")
    for scope, pattern in re.findall(r'\{"(.+?)", "(.+?)"\}', table):
        choices = [set_ or [text] for set_, text in re.findall(r"\[(\w+)\]|([^\[]+)", pattern)]
        scopes = [scope] if scope == "*" else fnmatch.filter(architectures().values(), scope)
        assert scopes, scope
        kept |= set(itertools.product(scopes, map("".join, itertools.product(*choices))))
    return kept


def check_mixes():
    numbers = dict(
        re.findall(r"(LLAMA_FTYPE_\w+) += (\d+)", (THEIRS / "include/llama.h").read_text())
    )
    options = between(THEIRS / "tools/quantize/quantize.cpp", "QUANT_OPTIONS = {", "\n};")
    bases = between(THEIRS / "src/llama-quant.cpp", "llama_ftype_get_default_type(", "\n}")
    theirs = set()
    for name, ftype in re.findall(r'\{ "(\w+)", *(\w+),', options):
        if ftype.endswith("_" + name) and name not in ("F32", "F16", "BF16"):
            base = re.search(ftype + r":.*?return GGML_TYPE_(\w+)", bases, re.DOTALL)[1]
            theirs.add((name.lower(), numbers[ftype], base.lower()))
    table = between(OURS / "ggml_mixes.cc", "kMixes[]", "};")
    ours = set(re.findall(r'\{"(\w+)", (\d+), "(?:ggml-)?(\w+)"\}', table))
    assert ours and ours == theirs, ours ^ theirs
    print(f"The {len(ours)} mixes have llama.cpp's numbers and base types")


def main():
    ours, theirs = kept_by_us(), kept_by_them()
    assert ours and ours == theirs, ours ^ theirs
    print(f"The {len(ours)} kinds of tensor that are never quantized are llama.cpp's")
    check_mixes()


if __name__ == "__main__":
    main()
