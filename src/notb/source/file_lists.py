"""File lists, as simulators take them."""

import fnmatch
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from notb.errors import NotbError
from notb.source.confinement import is_confined
from notb.source.disk import Disk, absolute

LIST_SUFFIXES = (".f", ".flist", ".vc", ".vf")

_TOKEN = re.compile(r"""//[^\n]*|#[^\n]*|/\*.*?\*/|\\(?=\r?\n)|(?P<word>(?:\\"|"[^"\n]*"|\S)+)""", re.S)
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|\((\w+)\)|(\w+))")
_DEFINE = re.compile(r"([A-Za-z_][\w$]*)(?:=(.*))?", re.A)
_WITH_VALUE = {
    "-f": "list",
    "-F": "list",
    "-file": "list",
    "-v": "library",
    "-y": "library folder",
    "-I": "include",
    "-incdir": "include",
    "-D": "define",
    "-define": "define",
}
_IGNORED = re.compile(
    r"--?(?:sv|sverilog|v2k|full64|timing|lint-only|mfcu|g20\d\d|W[\w-]+|timescale=.*)"
    r"|\+(?:v2k|sv|librescan|liborder|notimingchecks?|nospecify|(?:systemverilogext|lint|warn)[+=].*)"
)
_IGNORED_WITH_VALUE = re.compile(r"--?(?:timescale|work|top|top-module)")
_NOT_RTL = (".c", ".cc", ".cpp", ".vlt", ".sdc", ".xdc", ".tcl", ".vhd", ".vhdl")


@dataclass
class FileList:
    """All paths are absolute."""

    files: list[Path] = field(default_factory=list)
    libraries: list[Path] = field(default_factory=list)
    """From -v."""
    library_folders: list[Path] = field(default_factory=list)
    """From -y."""
    extensions: list[str] = field(default_factory=list)
    """From +libext+."""
    include_folders: list[Path] = field(default_factory=list)
    defines: dict[str, str] = field(default_factory=dict)
    homes: list[Path] = field(default_factory=list)
    """The folders of the lists themselves, where a simulator would run and look for data."""


def is_file_list(path: Path) -> bool:
    return path.suffix.lower() in LIST_SUFFIXES


def parse_define(setting: str) -> tuple[str, str]:
    found = _DEFINE.fullmatch(setting)
    if found is None:
        raise NotbError(f"cannot read the define {setting!r}. Write it like NAME or NAME=8.")
    return found[1], "1" if found[2] is None else found[2]


def read_file_list(path: Path, disk: Disk, into: FileList | None = None) -> FileList:
    if not disk.is_file(absolute(path)):
        raise NotbError(f"there is no file list {path}")
    listed = into or FileList()
    if not _Reader(path, [], disk, listed, ()).read():
        raise NotbError(f"the file list {path} is empty")
    return listed


class _Reader:
    def __init__(
        self, path: Path, outer_homes: list[Path], disk: Disk, listed: FileList, parents: tuple[Path, ...]
    ) -> None:
        self._path, self._disk, self._listed = path, disk, listed
        self._homes = [*outer_homes, path.parent]
        self._parents = (*parents, disk.real_path(path))
        self._line = 0
        self._words = self._split(disk.read(absolute(path)))

    def read(self) -> bool:
        """Whether it had any entry."""
        self._listed.homes.append(absolute(self._path.parent))
        for word in self._words:
            if word in _WITH_VALUE:
                self._option(word, self._value_of(word))
            elif _IGNORED_WITH_VALUE.fullmatch(word):
                self._value_of(word)
            elif word.startswith(("+", "-")):
                self._joined_option(word)
            elif not word.lower().endswith(_NOT_RTL):
                self._source(word)
        return self._line > 0

    def _error(self, message: str) -> NotbError:
        return NotbError(f"{self._path}:{self._line}: {message}")

    def _split(self, text: str) -> Iterator[str]:
        if "\0" in text:
            raise NotbError(f"{self._path}: holds NUL bytes, as UTF-16 does. Save the file as UTF-8.")
        text = re.sub("\r\n?", "\n", text)
        for token in _TOKEN.finditer(text):
            if word := token["word"]:
                self._line = text.count("\n", 0, token.start()) + 1
                yield _VARIABLE.sub(self._variable, _unquoted(word))

    def _variable(self, found: re.Match[str]) -> str:
        name = found[1] or found[2] or found[3]
        if name not in os.environ:
            raise self._error(f"the environment variable {name} is not set")
        if is_confined() and not self._disk.is_folder(Path(os.environ[name])):  # it could be a key
            raise self._error(f"the environment variable {name} is not used here, since it names no folder")
        return os.environ[name]

    def _value_of(self, option: str) -> str:
        if (value := next(self._words, None)) is None:
            raise self._error(f"{option} needs a value")
        return value

    def _joined_option(self, word: str) -> None:
        name, *values = filter(None, re.findall(r'(?:"[^"]*"|[^+])*', word)) if word != "+" else [word]
        if word.startswith("+") and name == "libext":
            self._listed.extensions += values
        elif word.startswith("+") and name in ("incdir", "define"):
            for value in values:
                self._option(f"-{name}", value)
        elif word.startswith(("-I", "-D")):
            self._option(word[:2], word[2:])
        elif not _IGNORED.fullmatch(word):
            raise self._error(f"NoTB does not know the option {word}. Leave it out of this list.")

    def _option(self, option: str, value: str) -> None:
        listed = self._listed
        match _WITH_VALUE[option]:
            case "list":
                self._nested(self._locate(value, "file"), inherits_homes=option != "-F")
            case "library":
                listed.libraries.append(absolute(self._locate(value, "file")))
            case "library folder":
                listed.library_folders.append(absolute(self._locate(value, "folder")))
            case (
                "include"
            ):  # lists often name folders that a build has yet to make, and simulators let that pass
                found = [path for path in self._places(value) if self._disk.is_folder(absolute(path))]
                listed.include_folders += map(absolute, found[:1])
            case "define":
                try:
                    listed.defines.update([parse_define(value)])
                except NotbError as error:
                    raise self._error(str(error)) from None

    def _nested(self, path: Path, inherits_homes: bool) -> None:
        """The paths in a list from -f start where those of the outer list do, or else beside it."""
        if self._disk.real_path(path) in self._parents:
            raise self._error(f"{path} includes itself")
        _Reader(path, self._homes if inherits_homes else [], self._disk, self._listed, self._parents).read()

    def _source(self, word: str) -> None:
        name = word.replace("\\", "/")
        if is_file_list(Path(name)):
            self._nested(self._locate(name, "file"), inherits_homes=False)
        elif "*" in Path(name).name:
            folder = absolute(self._locate(str(Path(name).parent), "folder"))
            if not (names := fnmatch.filter(self._disk.names(folder), Path(name).name)):
                raise self._error(f"no file matches {name}")
            self._listed.files += [folder / each for each in names]
        else:
            self._listed.files.append(absolute(self._locate(name, "file")))

    def _places(self, name: str) -> list[Path]:
        return [home / name.replace("\\", "/") for home in self._homes]

    def _locate(self, name: str, kind: str) -> Path:
        exists = self._disk.is_file if kind == "file" else self._disk.is_folder
        for path in self._places(name):
            if exists(absolute(path)):
                return path
        raise self._error(f"there is no {kind} {name!r}. Paths are relative to the list.")


def _unquoted(word: str) -> str:
    """Quotes keep a path with spaces together. Those in a define's value make it a string, and stay."""
    if word.startswith(("+define+", "-D")) or _DEFINE.fullmatch(word):
        return word.replace('\\"', '"')
    return word.replace('"', "")
