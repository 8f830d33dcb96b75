"""A candidate as one text, for people and other tools, with the way back to its files and lines."""

import posixpath
import re
from typing import NamedTuple

from msgspec import structs

from notb.source.source import Files, Source

_MAX_DEPTH = 16
_MAX_LINES = 2_000_000
_INCLUDE = re.compile(r'^\s*`include\s+"([^"]+)"')


class Flattened(NamedTuple):
    text: str
    origins: list[tuple[str, int]]
    """The file and line of each line."""


def flatten(source: Source) -> Flattened:
    """With its headers pasted in. A project's files stay out, so that the text drops into that project."""
    paster = _Paster(source)
    for path in source.own.order:
        paster.paste(source.own, path, 0)
    return Flattened("\n".join(paster.lines) + "\n", source.origins or paster.origins)


def without_common_files(sources: dict[str, Source]) -> dict[str, Source]:
    """For showing designs from file lists: the files that all of them have would bury the rest."""
    shown = {}
    for id, source in sources.items():
        texts = source.own.texts
        order = [
            path
            for path in source.own.order
            if not all(texts[path] in other.own.texts.values() for other in sources.values())
        ]
        is_cut = source.own.from_list and order
        shown[id] = (
            structs.replace(source, own=structs.replace(source.own, order=order)) if is_cut else source
        )
    return shown


class _Paster:
    def __init__(self, source: Source) -> None:
        self._sets = [source.own]
        if not source.shared.order:  # there is no project, only --include folders
            self._sets.append(Files(texts=source.trusted_texts, folders=source.shared.folders))
        self.lines: list[str] = []
        self.origins: list[tuple[str, int]] = []

    def paste(self, files: Files, path: str, depth: int) -> None:
        for number, line in enumerate(re.split("\r\n?|\n", files.texts[path].removeprefix("\ufeff")), 1):
            found = _INCLUDE.match(line)
            if found and (header := self._find(found[1], files, path)):
                # By then files include each other: their guards have done their work, or none will.
                if depth < _MAX_DEPTH and len(self.lines) < _MAX_LINES:
                    self.paste(*header, depth + 1)
                line = line[found.end() :]
            self.lines.append(line)
            self.origins.append((path, number))

    def _find(self, name: str, home: Files, includer: str) -> tuple[Files, str] | None:
        places = [(home, posixpath.dirname(includer))]
        places += [(files, folder) for files in self._sets for folder in files.folders]
        for files, folder in places:
            if (path := posixpath.normpath(posixpath.join(folder, name))) in files.texts:
                return files, path
        return None
