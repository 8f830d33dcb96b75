"""A candidate as one text, with the way back to its files and lines.

The front end never opens a file for a candidate. What it may include is pasted in here.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from notb.errors import Refusal
from notb.files import read_text
from notb.source.candidate import MAX_BYTES, Candidate

_MAX_INCLUDE_DEPTH = 16
_INCLUDE = re.compile(r'^\s*`include\s+"([^"]+)"')
_MAX_EXPANDED = 10 * MAX_BYTES
_DEFINE = re.compile(r"`define[ \t]+(\w+)((?:\\\n|[^\n])*)")
_USE = re.compile(r"`(\w+)")
_HEADERS = (".vh", ".svh")


class Source(Struct):
    text: str
    data: dict[str, str]
    """The files that $readmem may load, by the name that the text gives them."""
    origins: list[tuple[str, int]]

    def locate(self, line: int | None) -> tuple[str | None, int | None]:
        return self.origins[min(line, len(self.origins)) - 1] if line else (None, None)


def assemble(candidate: Candidate, folders: Sequence[Path] = ()) -> Source:
    if candidate.problem:
        raise Refusal("invalid", candidate.problem)
    files = candidate.files or {candidate.id: candidate.code}
    if any("\0" in text for text in files.values()):
        raise Refusal("invalid", "the file holds NUL bytes, as UTF-16 does; save it as UTF-8")
    if not any(text.strip() for text in files.values()):
        raise Refusal("invalid", "the candidate is empty")
    paster = _Paster(candidate, folders)
    included = {
        Path(found[1]).name for text in files.values() for found in re.finditer(_INCLUDE.pattern, text, re.M)
    }
    for name in _in_order(files):
        if not candidate.files or Path(name).name not in included:
            paster.paste(f"{candidate.id}/{name}" if candidate.files else name, files[name], 0)
    text = "\n".join(paster.lines) + "\n"
    _check_macros(text)
    names = re.findall(r'"([^"\n]+)"', text) if "$readmem" in text else []
    data = {name: found for name in names if (found := paster.find(name)) is not None}
    return Source(text, data, paster.origins)


def _check_macros(text: str) -> None:
    """A quick estimate. Macros that grow through their arguments meet the memory limit instead."""
    sizes: dict[str, int] = {}

    def size(body: str) -> int:
        return min(_MAX_EXPANDED + 1, len(body) + sum(sizes.get(name, 0) for name in _USE.findall(body)))

    for name, body in _DEFINE.findall(text):
        sizes[name] = size(body)
    if sizes and size(_DEFINE.sub("", text)) > _MAX_EXPANDED:
        raise Refusal("limit", f"its macros expand to more than {_MAX_EXPANDED:,} bytes")


def _in_order(files: dict[str, str]) -> list[str]:
    """Headers, then packages with the ones that they use first, then the rest."""
    packages = {name: re.findall(r"^\s*package\s+(\w+)", text, re.M) for name, text in files.items()}

    def depth(name: str, seen: frozenset[str]) -> int:
        uses = [
            n for n in files.keys() - seen if any(f"{package}::" in files[name] for package in packages[n])
        ]
        return 1 + max((depth(other, seen | {other}) for other in uses), default=0)

    def rank(name: str) -> tuple[bool, bool, int, str]:
        level = depth(name, frozenset([name])) if packages[name] else 0
        return not name.lower().endswith(_HEADERS), not packages[name], level, name

    return sorted(files, key=rank)


class _Paster:
    def __init__(self, candidate: Candidate, folders: Sequence[Path]) -> None:
        self._own = {Path(name).name: text for name, text in candidate.files.items()} | candidate.files
        self._folders = [folder.resolve() for folder in folders]
        self._size = 0
        self.lines: list[str] = []
        self.origins: list[tuple[str, int]] = []

    def find(self, name: str) -> str | None:
        if own := self._own.get(name) or self._own.get(Path(name).name):
            return own
        for folder in self._folders:
            try:
                path = (folder / name).resolve()
                if path.is_relative_to(folder) and path.is_file():
                    self._check(path.stat().st_size)
                    return read_text(path)
            except OSError:  # not a possible file name
                continue
        return None

    def _check(self, size: int) -> None:
        if size > MAX_BYTES:
            raise Refusal("limit", f"the source is larger than {MAX_BYTES:,} bytes")

    def paste(self, name: str, text: str, depth: int) -> None:
        self._size += len(text) + 1
        self._check(self._size)
        for number, line in enumerate(re.split("\r\n?|\n", text.removeprefix("\ufeff")), 1):
            found = _INCLUDE.match(line)
            if found and (inner := self.find(found[1])) is not None:
                # Past this depth, files include each other: their guards have done their work, or none will.
                if depth < _MAX_INCLUDE_DEPTH:
                    self.paste(found[1], inner, depth + 1)
                line = line[found.end() :]
            self.lines.append(line)
            self.origins.append((name, number))
