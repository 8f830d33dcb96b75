"""Chooses the units that make up a design: the candidate's own, and those that it needs of the project.

A project is parsed whole and checked once in each worker. After that, slang sees only the units that a design
uses. The rest are left blank, so a testbench causes no error, and a large project costs little.
"""

from collections.abc import Iterable
from typing import NamedTuple

from notb.errors import Missing, NotbError, Refusal
from notb.frontend.compiling.blanking import path_of, skeleton_of, without
from notb.frontend.compiling.diagnostics import check
from notb.frontend.compiling.parsing import Mounted, Parsed, mounted
from notb.frontend.compiling.units import Name, Unit, reachable, units_of, use_graph
from notb.frontend.lifetimes import discard_latest
from notb.source.source import Files, Source

_LARGE = 1_000_000
"""Bytes of source. A tree takes some forty times as much."""


class _Project(NamedTuple):
    source: Source
    files: Mounted
    units: list[Unit]
    skeleton: Mounted


_latest: list[_Project] = []


def _project_of(source: Source, synthesis: bool) -> _Project:
    """Kept for the next candidate of the pool."""
    defines = ({"SYNTHESIS": "1"} if synthesis else {}) | source.defines
    alone = Source(own=Files(defines=defines), shared=source.shared)
    for project in _latest:
        if project.source == alone:
            return project
    files = mounted(source.shared.texts, trusted=True)
    units = list(dict.fromkeys(units_of(parse_project(alone, files)))) if source.shared.order else []
    if units and sum(map(len, source.shared.texts.values())) > _LARGE:
        discard_latest()  # the tree of the whole project
    project = _Project(alone, files, units, skeleton_of(files, units))
    _latest[:] = [project, *_latest[:1]]
    return project


def parse_project(alone: Source, files: Mounted) -> Parsed:
    parsed = Parsed(alone, files, synthesis=False)
    try:
        check(parsed, parsed.tree.diagnostics)
    except Refusal as why:
        place = f"{why.file}:{why.line}: " if why.file else ""
        raise NotbError(f"the project does not compile: {place}{why.reason}") from None
    return parsed


class ModuleLinker:
    def __init__(self, source: Source, synthesis: bool) -> None:
        self._source, self._synthesis = source, synthesis
        project = _project_of(source, synthesis)
        added = mounted(source.borrowed.texts, trusted=True)
        added |= mounted(source.own.texts, trusted=False, synthesis=synthesis)
        self._files = project.files | added
        self._skeleton = project.skeleton | added
        self._project_paths = {path_of(unit) for unit in project.units}
        self._first = self._parse(self._skeleton)
        found = units_of(self._first)
        trusted = dict.fromkeys([*project.units, *(unit for unit in found if unit.trusted)])
        self._units = [*trusted, *(unit for unit in found if not unit.trusted)]
        self._chosen = self._choose()
        self._uses = use_graph(self._chosen)

    def _parse(self, files: Mounted) -> Parsed:
        parsed = Parsed(self._source, files, self._synthesis)
        check(parsed, parsed.tree.diagnostics)
        return parsed

    def _is_library(self, unit: Unit) -> bool:
        source = self._source
        libraries = (
            source.shared.libraries + source.borrowed.libraries if unit.trusted else source.own.libraries
        )
        return unit.path in libraries

    def _choose(self) -> list[Unit]:
        """Of units with one name, the candidate's come before the project's, and a library's come last."""
        best: dict[Name, Unit] = {}
        declarations = (unit for unit in self._units if unit.is_declaration)
        for unit in sorted(declarations, key=lambda unit: (unit.trusted, self._is_library(unit))):
            first = best.setdefault(unit.key, unit)
            if first is not unit and first.trusted == unit.trusted and not self._is_library(unit):
                self._refuse_duplicate(unit)
        return [unit for unit in self._units if not unit.is_declaration or best[unit.key] is unit]

    @staticmethod
    def _refuse_duplicate(unit: Unit) -> None:
        reason = f"the {unit.kind} {unit.name} is defined twice"
        if unit.trusted:
            raise NotbError(f"the project does not compile: {unit.path}:{unit.line}: {reason}")
        raise Refusal("invalid", reason, unit.line, unit.path)

    def _own_modules(self) -> list[Unit]:
        own = (unit for unit in self._chosen if unit.kind == "module" and not unit.trusted)
        return [unit for unit in own if not self._is_library(unit)]

    def roots(self) -> list[str]:
        """The modules that could be the top. One without ports is a testbench, and does not count."""
        designs = [unit for unit in self._own_modules() if unit.has_ports]
        used = {name for unit in self._chosen if unit.kind == "bind" for name in unit.uses}
        for unit in designs:
            used |= reachable([unit.key], self._uses) - {unit.key}
        return sorted(unit.name for unit in designs if unit.key not in used)

    def link(self, top: str, packages: Iterable[str] = ()) -> Parsed:
        """Only the top, what it uses, and these packages."""
        roots: list[Name] = [("definition", top)]
        roots += [("package", name) for name in packages]
        roots += [name for unit in self._chosen if unit.kind == "other" for name in unit.uses]
        used = reachable(roots, self._uses)
        kept = {unit for unit in self._chosen if unit.kind == "other" or unit.key in used}
        self._check_top(top, kept)
        unused = [unit for unit in self._units if unit not in kept]
        for unit in unused:
            if unit.span is None and unit.is_declaration and unit.key in used:
                reason = f"the {unit.kind} {unit.name} is defined twice, once through a macro or an `include"
                raise Refusal("unsupported", reason, unit.line, unit.path)
        if not unused and not self._project_paths:
            return self._first
        spare = self._project_paths - {path_of(unit) for unit in kept}  # the skeleton has these ready
        files = self._files | {path: self._skeleton[path] for path in spare}
        return self._parse(files | without(files, (unit for unit in unused if path_of(unit) not in spare)))

    def _check_top(self, top: str, kept: set[Unit]) -> None:
        """A top of the project's must use what the candidate wrote, or all candidates would seem to agree."""
        modules = {unit.name: unit for unit in kept if unit.kind == "module"}
        if top in modules and not modules[top].trusted:
            return
        uses_own = any(unit.is_declaration and not unit.trusted for unit in kept)
        if top not in modules or not uses_own or not modules.keys() >= set(self.roots()):
            names = ", ".join(unit.name for unit in self._own_modules())
            if not names:
                raise Refusal("invalid", f"there is no module {top}")
            raise Refusal("invalid", f"there is no module {top}; it has {names}", missing=Missing("top", top))
