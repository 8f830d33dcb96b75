"""Candidates from FOLDER/<family>/<name>."""

import os
from collections.abc import Callable
from pathlib import Path

from notb.errors import NotbError, Refusal
from notb.files import decode
from notb.source.candidate import MAX_BYTES, Candidate
from notb.source.replies import extract

_RTL = (".v", ".sv")
_REPLIES = (".md", ".txt")
_PARTS = (*_RTL, ".vh", ".svh", ".mem", ".hex")


def read_folder(
    folder: Path, top: str | None = None, skip: Callable[[Path], bool] = lambda _: False
) -> list[Candidate]:
    """`skip` tells the subfolders that are no families."""
    if not folder.is_dir():
        raise NotbError(f"{folder} is not a folder" if folder.exists() else f"there is no folder {folder}")
    candidates = [
        read_candidate(path, _name(path.relative_to(folder)), _name(Path(family.name)), top)
        for family in _visible(folder)
        if family.is_dir() and not skip(family)
        for path in _visible(family)
        if (_parts(path) if path.is_dir() else path.suffix.lower() in _RTL + _REPLIES)
    ]
    if not candidates:
        raise NotbError(
            f"{folder} holds no candidates. Put each family's answers in a folder of its own,"
            f" such as {folder / 'family' / 'answer.sv'} (or .v, .md, .txt)."
        )
    return candidates


def strays(folder: Path) -> list[str]:
    """RTL files that belong to no family."""
    return [
        _name(Path(path.name)) for path in _visible(folder) if path.suffix.lower() in _RTL and path.is_file()
    ]


def read_candidate(path: Path, id: str, family: str, top: str | None = None) -> Candidate:
    """A file of RTL, a model's whole reply, or a folder with the files of one design."""
    try:
        if path.is_dir():
            files = {_name(part.relative_to(path)): _read(part) for part in _parts(path)}
            return Candidate(id=id, family=family, files=files)
        text = _read(path)
        is_reply = path.suffix.lower() in _REPLIES and "\0" not in text and len(text) <= MAX_BYTES
        return Candidate(id=id, family=family, code=extract(text, top) if is_reply else text)
    except Refusal as refusal:
        return Candidate(id=id, family=family, problem=refusal.reason)
    except OSError as error:
        return Candidate(id=id, family=family, problem=f"cannot be read: {error.strerror}")


def _read(path: Path) -> str:
    """Enough of a huge file to have it refused."""
    if path.exists() and not path.is_file():
        raise Refusal("invalid", "it is not a regular file")
    with path.open("rb") as file:
        return decode(file.read(4 * MAX_BYTES + 4))


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))


def _parts(folder: Path) -> list[Path]:
    parts = []
    for path in _visible(folder):
        if path.is_dir() and not path.is_symlink():
            parts += _parts(path)
        elif path.suffix.lower() in _PARTS:
            parts.append(path)
    return parts


def _name(path: Path) -> str:
    return decode(os.fsencode(path.as_posix()))
