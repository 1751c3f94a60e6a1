"""Fails if a link in the manual, or a page that a source file names, leads nowhere."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCE_FOLDERS = "benchmarks cmake include python scripts src tests .ci".split()


def prose(page: Path) -> str:
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    """The page's headings, as GitHub spells them in links."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> Iterator[str]:
    for link in re.findall(r"\]\(([^):]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def missing_pages(source: Path) -> Iterator[str]:
    for name in re.findall(rb"\bdocs/[\w/-]+\.md", source.read_bytes()):
        if not (ROOT / name.decode()).exists():
            yield name.decode()


def main() -> None:
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
    sources = [f for folder in SOURCE_FOLDERS for f in (ROOT / folder).rglob("*") if f.is_file()]
    faults = [f"{page}: {link}" for page in pages for link in broken_links(page)]
    faults += [f"{source}: {name}" for source in sources for name in missing_pages(source)]
    if faults or not pages:
        sys.exit("\n".join(["These lead nowhere:", *faults]))


if __name__ == "__main__":
    main()
