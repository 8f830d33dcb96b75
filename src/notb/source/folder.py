"""Candidates from FOLDER/<family>/<name>."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from notb.errors import NotbError, Refusal
from notb.files import decode
from notb.source.candidate import MAX_BYTES, Candidate
from notb.source.disk import Disk, absolute
from notb.source.neighbours import with_neighbours
from notb.source.replies import extract

_RTL = (".v", ".sv")
_REPLIES = (".md", ".txt")
_PARTS = (*_RTL, ".vh", ".svh", ".mem", ".hex")


def read_folder(
    folder: Path,
    top: str | None = None,
    skip: Callable[[Path], bool] = lambda _: False,
    include: Sequence[Path] = (),
) -> list[Candidate]:
    """`skip` tells the subfolders that are no families. A family's own `include` folders come first."""
    if not folder.is_dir():
        raise NotbError(f"{folder} is not a folder" if folder.exists() else f"there is no folder {folder}")
    candidates = [
        _read_member(folder, path, top, include)
        for family in _visible(folder)
        if family.is_dir() and not skip(family)
        for path in _visible(family)
        if (_parts(path, Disk()) if path.is_dir() else path.suffix.lower() in _RTL + _REPLIES)
    ]
    if not candidates:
        raise NotbError(
            f"{folder} holds no candidates. Put each family's answers in a folder of its own,"
            f" such as {folder / 'family' / 'answer.sv'} (or .v, .md, .txt)."
        )
    return candidates


def _read_member(pool: Path, path: Path, top: str | None, include: Sequence[Path]) -> Candidate:
    candidate = read_candidate(path, _name(path.relative_to(pool)), _name(Path(path.parent.name)), top)
    allowed = [absolute(Path(folder)) for folder in include]
    own = [folder for folder in allowed if folder.is_relative_to(absolute(path.parent))]
    return with_neighbours(candidate, path, allowed, own, Disk())


def strays(folder: Path) -> list[str]:
    """RTL files that belong to no family."""
    return [
        _name(Path(path.name)) for path in _visible(folder) if path.suffix.lower() in _RTL and path.is_file()
    ]


def read_candidate(
    path: Path, id: str, family: str, top: str | None = None, disk: Disk | None = None
) -> Candidate:
    """A file of RTL, a model's whole reply, or a folder with the files of one design."""
    disk = disk or Disk()
    try:
        if disk.is_folder(path):
            files = {_name(part.relative_to(path)): _read(part, disk) for part in _parts(path, disk)}
            return Candidate(id=id, family=family, files=files)
        text = _read(path, disk)
        is_reply = path.suffix.lower() in _REPLIES and "\0" not in text and len(text) <= MAX_BYTES
        return Candidate(id=id, family=family, code=extract(text, top) if is_reply else text)
    except Refusal as refusal:
        return Candidate(id=id, family=family, problem=refusal.reason)
    except OSError as error:
        return Candidate(id=id, family=family, problem=f"cannot be read: {error.strerror}")


def _read(path: Path, disk: Disk) -> str:
    """Enough of a huge file to have it refused."""
    if path.exists() and not disk.is_file(path):
        raise Refusal("invalid", "it is not a regular file")
    return decode(disk.read_bytes(path, 4 * MAX_BYTES + 4))


def _visible(folder: Path, disk: Disk | None = None) -> list[Path]:
    names = (disk or Disk()).names(folder)
    return [folder / name for name in names if not name.startswith((".", "__MACOSX"))]


def _parts(folder: Path, disk: Disk) -> list[Path]:
    parts = []
    for path in _visible(folder, disk):
        if disk.is_folder(path) and disk.real_path(path) == disk.real_path(folder) / path.name:
            parts += _parts(path, disk)
        elif path.suffix.lower() in _PARTS:
            parts.append(path)
    return parts


def _name(path: Path) -> str:
    return decode(os.fsencode(path.as_posix()))
