"""The two designs of a comparison, each with its own files: from the disk, or one from a git revision."""

import os
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from notb.errors import NotbError
from notb.files import StrPath
from notb.options import Options
from notb.source.assembly import in_project
from notb.source.candidate import Candidate
from notb.source.disk import Disk, absolute
from notb.source.file_lists import is_file_list
from notb.source.folder import read_candidate
from notb.source.neighbours import nearer_folders, with_neighbours
from notb.source.project import read_project
from notb.source.revision import Revision
from notb.text import listed
from notb.triage.entries import Entry, entry_of, parameter_values, project_of

Design = StrPath | Candidate


class DesignPair(NamedTuple):
    candidates: list[Candidate]
    """For the output folder."""
    entries: list[Entry]
    notes: list[str]
    are_versions: bool
    """They are one design before and after an edit, so their changed lines are worth naming."""

    @property
    def ids(self) -> tuple[str, str]:
        return self.candidates[0].id, self.candidates[1].id


class _Side(NamedTuple):
    design: Design
    id: str
    family: str
    disk: Disk


def read_pair(a: Design, b: Design | None, base: str | None, options: Options) -> DesignPair:
    """Each is a file, a folder, a file list or a Candidate. A git revision may stand in place of `b`."""
    if b is None and base is not None and not isinstance(a, Candidate):
        return _with_base(a, base, options)
    if b is None or base is not None:
        raise NotbError("give two designs, or one path and a git revision with --base", "options")
    first, second = _id(a), _id(b)
    second += " (second)" * (first == second)
    return _pair(_Side(a, first, "a", Disk()), _Side(b, second, "b", Disk()), options)


def _with_base(design: StrPath, base: str, options: Options) -> DesignPair:
    """The design and its project as they were at a git revision, and as they are in the working tree."""
    path = Path(design)
    if not path.exists():
        raise NotbError(f"there is no file {design}")
    revision = Revision(base, path)
    needed = read_project(file_lists=[path]).paths if is_file_list(path) else [path]
    if not any(map(revision.tracks, needed)):
        raise NotbError(f"--base: {design} was not in git at {base}")
    old, new = _Side(path, f"{_id(path)}@{base}", "a", revision), _Side(path, _id(path), "b", Disk())
    pair = _pair(old, new, options)
    if ignored := [os.path.relpath(each) for each in revision.from_working_tree]:
        pair.notes.append(f"git ignores {listed(ignored)}, so both designs have the working tree's")
    return pair


def _id(design: Design) -> str:
    return design.id if isinstance(design, Candidate) else str(design).encode(errors="replace").decode()


def _pair(a: _Side, b: _Side, options: Options) -> DesignPair:
    second = _read(b, a, options)  # a fault in the working tree is not blamed on the revision
    try:
        first = _read(a, b, options)
    except NotbError as error:
        if isinstance(a.disk, Revision):
            raise NotbError(f"at {a.disk.name}: {error}") from None
        raise
    entries = sorted([first[1], second[1]], key=lambda entry: entry.id)
    are_versions = isinstance(a.disk, Revision) or all(entry.root is not None for entry in entries)
    return DesignPair([first[0], second[0]], entries, [], are_versions)


def _read(side: _Side, rival: _Side, options: Options) -> tuple[Candidate, Entry]:
    project = project_of(options, side.disk)
    if isinstance(side.design, Candidate):
        candidate = structs.replace(side.design, id=side.id, family=side.family)
        return candidate, entry_of(candidate, project)
    path = Path(side.design)
    if not path.exists():
        raise NotbError(f"there is no file {path}")
    nearer = (
        []
        if isinstance(rival.design, Candidate)
        else nearer_folders(path, Path(rival.design), project.folders)
    )
    if is_file_list(path):
        design = read_project(
            file_lists=[path], include=nearer, strings=parameter_values(options), disk=side.disk
        )
        if not design.files.order:
            raise NotbError(f"{path} lists no source file")
        source = in_project(structs.replace(design.files, from_list=True), project)
        candidate = Candidate(id=side.id, family=side.family, files=source.own.texts)
        return candidate, Entry(side.id, side.family, source, _shown(design.root, path))
    candidate = read_candidate(path, side.id, side.family, options.top, side.disk)
    candidate = with_neighbours(candidate, path, project.folders, nearer, side.disk)
    return candidate, entry_of(candidate, project)


def _shown(folder: Path, given: Path) -> str:
    """Absolute or relative, as the user's own path is."""
    return _id(folder if given.is_absolute() else os.path.relpath(folder, absolute(Path())))
