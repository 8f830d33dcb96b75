"""Takes units out of their files before slang reads them. Their macros and conditions stay."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from notb.frontend.compiling.parsing import Mounted, mount_point
from notb.frontend.compiling.units import Unit

_DIRECTIVE = rb"`(?:ifdef|ifndef|elsif|undef)\s+\w+|`(?:else|endif)\b|`define\b(?:\\\n|[^\n])*+"
_DIRECTIVE_OR_PROSE = re.compile(rb"(%s)|" % _DIRECTIVE + rb'//[^\n]*+|/\*.*?\*/|"(?:\\.|[^"\\\n])*+"', re.S)
_ALL_BUT_NEWLINE = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def path_of(unit: Unit) -> str:
    return mount_point(unit.path, unit.trusted)


def without(files: Mounted, units: Iterable[Unit]) -> Mounted:
    """The files that hold these units, with blanks in their place. Every other byte keeps its offset."""
    spans = defaultdict(set)
    for unit in units:
        if unit.span:
            spans[path_of(unit)].add(unit.span)
    changed = {}
    for path, found in spans.items():
        data = bytearray(files[path].text.encode())
        for start, end in found:
            data[start:end] = _blank(bytes(data[start:end]))
        changed[path] = replace(files[path], text=data.decode())
    return changed


def skeleton_of(files: Mounted, units: list[Unit]) -> Mounted:
    """With no module or package left: only the macros and types that a candidate may rely on."""
    skeleton = without(files, (unit for unit in units if unit.kind != "other"))
    offsets_matter = {path_of(unit) for unit in units if unit.kind == "other" or unit.span is None}
    for path in skeleton.keys() - offsets_matter:
        lines = (line.rstrip() for line in skeleton[path].text.split("\n"))
        skeleton[path] = replace(skeleton[path], text=re.sub(r"\n{3,}", "\n\n", "\n".join(lines)))
    return files | skeleton


def _blank(code: bytes) -> bytearray:
    blank = bytearray(code.translate(_ALL_BUT_NEWLINE))
    for found in _DIRECTIVE_OR_PROSE.finditer(code) if re.search(_DIRECTIVE, code) else ():
        if found[1]:
            blank[found.start() : found.end()] = found[1]
    return blank
