"""Keeps the manual's tables of measurements, for scripts/compare.

manual_tables.py list DOCS         prints the arguments in each marker of the folder's pages
manual_tables.py write DOCS WORDS  puts the tables of standard input after the marker with WORDS
"""

import itertools
import platform
import re
import sys
from pathlib import Path

BLOCK = re.compile(r"^<!-- compare: ([^\n]+) -->\n(?:(?!<!--).*\n)*<!-- end -->$", re.MULTILINE)


def processor() -> str:
    """A virtual machine may give only the brand, so the family and model are named too."""
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    fields = dict(re.findall(r"(?m)^(model name|cpu family|model)\s*: (.*)", text))
    if len(fields) < 3:
        return platform.processor() or platform.machine()
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


def tables_in(output: str) -> list[str]:
    runs = itertools.groupby(output.splitlines(), lambda line: line.startswith("|"))
    return ["\n".join(lines) for is_table, lines in runs if is_table]


def blocks_in(docs: Path) -> dict[str, tuple[Path, str]]:
    """For the arguments of each marker, its page and its text up to the end marker."""
    blocks: dict[str, tuple[Path, str]] = {}
    for page in sorted(docs.rglob("*.md")):
        text = page.read_text(encoding="utf-8")
        found = {match[1]: (page, match[0]) for match in BLOCK.finditer(text)}
        if len(found) != text.count("<!-- compare:") or found.keys() & blocks.keys():
            sys.exit(f"{page} has a marker that is repeated or has no end")
        blocks |= found
    return blocks


def write(docs: Path, arguments: str, output: str) -> None:
    blocks, tables = blocks_in(docs), tables_in(output)
    if arguments not in blocks:
        sys.exit(f"no page has the marker <!-- compare: {arguments} -->")
    if not tables:
        sys.exit(f"'{arguments}' printed no table")
    page, old = blocks[arguments]
    body = "\n\n".join([f"*From `scripts/compare {arguments}`, on {processor()}.*", *tables])
    new = f"<!-- compare: {arguments} -->\n{body}\n<!-- end -->"
    page.write_text(page.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["list", docs]:
            print(*blocks_in(Path(docs)), sep="\n")
        case ["write", docs, arguments]:
            write(Path(docs), arguments, sys.stdin.buffer.read().decode())
        case _:
            sys.exit(__doc__)
