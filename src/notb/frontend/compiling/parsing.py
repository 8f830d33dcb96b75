"""Hands a source's files to slang, which may open no file itself, and maps its locations back to them."""

import posixpath
import re
import resource
from bisect import bisect
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyslang
from pyslang import parsing, syntax

from notb.frontend.compiling.pragmas import ALWAYS_DEFINED, as_synthesis_reads, as_trusted
from notb.frontend.lifetimes import keep
from notb.source.source import Source

_OWN, _SHARED = "/notb:own/files", "/notb:shared"
"""Where slang sees the files. No such folders exist."""
_GUARD = re.compile(r"`ifndef\s+(\w+)\s+(?://[^\n]*\s+)*`define\s+\1\b[^\n]*+\s*+(?!`endif)")


@dataclass(frozen=True)
class File:
    path: str
    text: str
    trusted: bool

    @cached_property
    def _line_starts(self) -> list[int]:
        return [found.end() for found in re.finditer(b"\n", self.text.encode())]

    def line_at(self, offset: int) -> int:
        """slang's offsets count bytes."""
        return bisect(self._line_starts, offset) + 1


Mounted = dict[str, File]
"""Files by the path at which slang sees them."""


def mount_point(path: str, trusted: bool) -> str:
    return posixpath.normpath(posixpath.join(_SHARED if trusted else _OWN, path))


def mounted(texts: dict[str, str], *, trusted: bool, synthesis: bool = False) -> Mounted:
    files = {}
    for path, raw in texts.items():
        text = raw.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
        text = text.encode(errors="replace").decode()
        if trusted:
            text = as_trusted(text)
        elif synthesis:
            text = as_synthesis_reads(text)
        files[mount_point(path, trusted)] = File(path, text, trusted)
    return files


def search_folders(source: Source) -> list[str]:
    own = [mount_point(folder, trusted=False) for folder in source.own.folders]
    return own + [mount_point(folder, trusted=True) for folder in source.shared.folders]


@contextmanager
def no_file_access() -> Iterator[None]:
    """slang falls back on the disk for an `include that it was not given, and a macro can spell any path."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


class Parsed:
    """One compilation unit, as a simulator makes it: the project's files, then the candidate's."""

    def __init__(self, source: Source, files: Mounted, synthesis: bool) -> None:
        self.files = files
        self.manager = pyslang.SourceManager()
        self._by_buffer: dict[int, File | None] = {}
        buffers = {path: self.manager.assignText(path, file.text) for path, file in files.items()}
        ordered = [
            *(buffers[mount_point(path, trusted=True)] for path in source.shared.order),
            *(buffers[mount_point(path, trusted=True)] for path in source.borrowed.order),
            self.manager.assignText(_fresh_start(source)),
            *(buffers[mount_point(path, trusted=False)] for path in source.own.order),
        ]
        options = pyslang.Bag([_preprocessor_options(source, synthesis)])
        with no_file_access():
            self.tree = syntax.SyntaxTree.fromBuffers(ordered, self.manager, options)
        keep((self.tree, self.manager))

    def find(self, location: Any) -> tuple[File | None, int]:
        """The file and offset of a location, or of the use of the macro that it lies in."""
        location = self.manager.getFullyExpandedLoc(location)
        buffer = location.buffer
        if (number := buffer.id) not in self._by_buffer:
            self._by_buffer[number] = self.files.get(str(self.manager.getFullPath(buffer)))
        return self._by_buffer[number], location.offset

    def place(self, location: Any) -> tuple[str | None, int | None]:
        file, offset = self.find(location)
        return (file.path, file.line_at(offset)) if file else (None, None)

    def is_trusted(self, location: Any) -> bool:
        file, _ = self.find(location)
        return file is not None and file.trusted


def _preprocessor_options(source: Source, synthesis: bool) -> Any:
    defines = {ALWAYS_DEFINED: "1"} | ({"SYNTHESIS": "1"} if synthesis else {}) | source.defines
    options: Any = parsing.PreprocessorOptions()
    options.predefines = [f"{name}={value}" for name, value in defines.items()]
    options.undefines = ["__slang__", "__slang_major__", "__slang_minor__"]
    options.additionalIncludePaths = search_folders(source)
    options.maxIncludeDepth = 64
    return options


def _fresh_start(source: Source) -> str:
    """Stands before the candidate, whose copy of a project's file must not be hidden by that file's guard."""
    if not source.shared.order:
        return "\n"
    guards = {name for text in source.own.texts.values() for name in _GUARD.findall(text)}
    return "`resetall\n" + "".join(f"`undef {name}\n" for name in sorted(guards - source.defines.keys()))
