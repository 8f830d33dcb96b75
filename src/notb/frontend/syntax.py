"""Parsing and preprocessing. Every text made here keeps the line numbers of the source."""

import re
from bisect import bisect
from collections.abc import Iterable
from functools import cached_property
from typing import Any, cast

import pyslang
from pyslang import parsing, syntax

from notb.errors import Refusal
from notb.frontend.lifetimes import keep

_KIND = syntax.SyntaxKind
_UNITS = (_KIND.ModuleDeclaration, _KIND.ProgramDeclaration)
_KEPT = (
    _KIND.DefaultNetTypeDirective,
    _KIND.BeginKeywordsDirective,
    _KIND.EndKeywordsDirective,
    _KIND.ResetAllDirective,
)
_PRAGMA = r"(?://|/\*)\s*(?:\w+\s+)?(?:translate|synthesis)[_ ]"
_HIDDEN = re.compile(rf"{_PRAGMA}off\b.*?(?:{_PRAGMA}on\b(?:[ \t]*\*/|[^\n]*)|\Z)", re.S | re.I)
_ILLEGAL = [
    pyslang.Diags.Redefinition,
    pyslang.Diags.RedefinitionDifferentType,
    pyslang.Diags.DuplicateDefinition,
    pyslang.Diags.CannotIndexScalar,
    pyslang.Diags.RangeSelectReversed,
]
"""slang makes warnings of these, as some tools let them pass."""
_LIMITS = {
    "ConstexprMaxSteps",
    "ConstEvalExceededMaxSteps",
    "ConstEvalExceededMaxCallDepth",
    "ConstEvalExceededMaxSize",
    "MaxGenerateStepsExceeded",
    "MaxInstanceDepthExceeded",
    "MaxInstanceArrayExceeded",
    "ObjectTooLarge",
    "PackedTypeTooLarge",
    "ArrayDimTooLarge",
    "ParseTreeTooDeep",
    "ValueExceedsMaxBitWidth",
    "GenvarDuplicate",
}

Span = tuple[int, int]


def span(node: Any) -> Span:
    where = node.sourceRange
    return where.start.offset, where.end.offset


class Parsed:
    """A syntax tree with no errors. Its text is ASCII, so that slang's byte offsets index it."""

    def __init__(self, text: str, defines: Iterable[str] = ()) -> None:
        self.text = text.replace("\xa0", " ").encode(errors="replace").decode("ascii", "backslashreplace")
        options = parsing.PreprocessorOptions()
        options.maxIncludeDepth = 0
        options.predefines = list(defines)
        options.undefines = ["__slang__", "__slang_major__", "__slang_minor__"]
        self.sources = pyslang.SourceManager()
        self.tree = syntax.SyntaxTree.fromText(self.text, self.sources, options=pyslang.Bag([options]))
        keep(self.tree, self.sources)
        self.check(self.tree.diagnostics)

    @cached_property
    def _breaks(self) -> list[int]:
        return [found.end() for found in re.finditer("\n", self.text)]

    def line(self, location: Any) -> int:
        return bisect(self._breaks, self.sources.getFullyExpandedLoc(location).offset) + 1

    def check(self, diagnostics: Any) -> None:
        """Refuses the text for the first error among slang's diagnostics."""
        errors = [
            diagnostic for diagnostic in diagnostics if diagnostic.isError() or diagnostic.code in _ILLEGAL
        ]
        if not errors:
            return
        error = min(errors, key=lambda diagnostic: self.line(diagnostic.location))
        code = str(error.code).removeprefix("DiagCode(").removesuffix(")")
        message, line = pyslang.DiagnosticEngine(self.sources).formatMessage(error), self.line(error.location)
        if code == "ExceededMaxIncludeDepth":
            raise Refusal("unsupported", "it includes a file that is in no --include folder", line)
        if message.startswith("expected") and not self.text[error.location.offset :].strip():
            message += " (the text ends here, as if cut off)"
        raise Refusal("limit" if code in _LIMITS else "invalid", message, line)

    def expanded(self) -> "Parsed":
        """With no macros or conditions left, so that what is checked is what Yosys reads."""
        if "`" not in self.text:
            return self
        pieces: list[str] = []
        line = 1

        def emit(token: Any) -> None:
            nonlocal line
            if not isinstance(token, parsing.Token):
                return
            trivia = token.trivia
            for directive in (item.syntax() for item in trivia if item.kind == parsing.TriviaKind.Directive):
                if directive.kind == _KIND.UnconnectedDriveDirective:
                    raise Refusal("unsupported", "`unconnected_drive is not modelled", line)
                if directive.kind in _KEPT:
                    pieces.extend(f" {word.rawText}" for word in cast(Any, directive) if word)
            gap = max(0, self.line(token.location) - line)
            # The parts of a number are tokens of their own, and must stay together.
            joined = not trivia and not self.sources.isMacroLoc(token.location)
            number = pieces and re.fullmatch(r"\s*'[sS]?[bodhBODH][\w?]*", pieces[-1]) and not trivia
            if number:
                pieces[-1] += token.rawText
            else:
                pieces.append(("\n" * gap or ("" if joined else " ")) + token.rawText)
            line += gap + token.rawText.count("\n")

        self.tree.root.visit(emit)
        return Parsed("".join(pieces) + "\n")

    @cached_property
    def units(self) -> dict[str, Any]:
        """The modules and programs, by name."""
        root: Any = self.tree.root
        members = root.members if root.kind == _KIND.CompilationUnit else [root]
        units = {}
        for member in members:
            if member.kind in _UNITS:
                name = member.header.name
                if name.valueText in units:
                    message = f"the module {name.valueText} is defined twice"
                    raise Refusal("invalid", message, self.line(name.location))
                units[name.valueText] = member
        return units

    def _instantiated(self, unit: Any) -> set[str]:
        names: set[str] = set()
        if len(self.units) > 1:
            unit.visit(
                lookup_table={_KIND.HierarchyInstantiation: lambda node: names.add(node.type.valueText)}
            )
        return names & self.units.keys() - {unit.header.name.valueText}

    def roots(self) -> list[str]:
        """The modules that could be the top. One without ports is a testbench, and does not count."""
        designs = {name: unit for name, unit in self.units.items() if _has_ports(unit)}
        used = {name for unit in designs.values() for name in self._instantiated(unit)}
        return sorted(designs.keys() - used)

    def only(self, top: str) -> "Parsed":
        """Without the modules that the top does not use, such as a testbench."""
        if top not in self.units:
            others = f"; it has {', '.join(self.units)}" if self.units else ""
            raise Refusal("invalid", f"there is no module {top}{others}")
        used, frontier = {top}, [top]
        while frontier:
            fresh = self._instantiated(self.units[frontier.pop()]) - used
            used |= fresh
            frontier += fresh
        unused = {span(unit): "" for name, unit in self.units.items() if name not in used}
        return Parsed(edited(self.text, unused)) if unused else self


def _has_ports(unit: Any) -> bool:
    ports = unit.header.ports
    return ports is not None and (ports.kind == _KIND.WildcardPortList or len(ports.ports) > 0)


def edited(text: str, edits: dict[Span, str]) -> str:
    """Replaces spans and keeps their line breaks. An edit inside another is dropped."""
    pieces, at = [], 0
    for start, end in sorted(edits, key=lambda where: (where[0], where[0] != where[1], -where[1])):
        if start >= at:
            pieces += [text[at:start], edits[start, end], "\n" * text.count("\n", start, end)]
            at = end
    return "".join(pieces) + text[at:]


def as_synthesis_sees(text: str) -> str | None:
    """The text less its translate_off regions; None if synthesis and simulation read the same."""
    if "SYNTHESIS" not in text and not _HIDDEN.search(text):
        return None
    return edited(text, {found.span(): "" for found in _HIDDEN.finditer(text)})
