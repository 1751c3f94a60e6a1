"""Prints a header with its plain comments as Doxygen's."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

COMMENT = re.compile(r"(.*?)(?<!\S)//(?: (.*))?")
# A comment with a blank line after it heads a section, and describes no one declaration.
HEADING = re.compile(r"(?m)(?:^ *//.*\n)+(?=\n)")
FOR_TOOLS = re.compile(r"NOLINT|clang-format|namespace\b|NUMCAST_\w+$")


def escaped(text: str) -> str:
    """Outside `code`, Doxygen would take these characters for commands or HTML."""
    return re.sub(r"(`[^`]*`)|([\\@<>&#%])", lambda match: match[1] or "\\" + match[2], text)


def documented(lines: Iterable[str]) -> Iterator[str]:
    starts_paragraph, is_example = True, False
    for line in lines:
        match = COMMENT.fullmatch(line)
        code, text = (match[1], match[2] or "") if match else (line, "")
        if starts_paragraph:
            is_example = text.startswith("  ")  # Markdown wants more of an indent.
        starts_paragraph = not text or bool(code.strip())
        if not match or FOR_TOOLS.match(text):
            yield line
        elif code.strip():
            yield f"{code}///< {escaped(text)}"
        else:
            yield f"{code}///    {text}" if is_example else f"{code}/// {escaped(text)}"


if __name__ == "__main__":
    header = Path(sys.argv[1]).read_text(encoding="utf-8")
    print("/// \\file")  # The first comment describes the file, and not the first declaration.
    print(*documented(HEADING.sub("", header).splitlines()), sep="\n")
