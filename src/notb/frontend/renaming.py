"""A design under names of its own, so that it can share a file with a rival that has the same ones."""

import re
from typing import Any

from pyslang import parsing, syntax

from notb.frontend.compiling import Compiled, compile_source
from notb.frontend.compiling.printing import printed, tokens_of
from notb.frontend.lifetimes import release
from notb.frontend.port_layout import port_layout
from notb.source.exported import Exported
from notb.source.source import Source


def renamed(source: Source, top: str, params: dict[str, str], synthesis: bool, suffix: str) -> Exported:
    """What the top needs, with no macros. A name that is declared at file scope gets the suffix."""
    release()
    compiled = compile_source(source, top, params, synthesis)
    names = _global_names(compiled)
    text = printed(compiled.parsed, names, suffix)
    return Exported(
        text,
        frozenset(names),
        _data(compiled, "\n".join([text, *params.values()])),
        port_layout(compiled.top),
    )


def _global_names(compiled: Compiled) -> set[str]:
    root: Any = compiled.parsed.tree.root
    names = {symbol.name for unit in compiled.compilation.getCompilationUnits() for symbol in unit}
    for member in root.members:
        if isinstance(member, syntax.ModuleDeclarationSyntax):
            names.add(member.header.name.valueText)
        elif member.kind == syntax.SyntaxKind.UdpDeclaration:
            names.add(next(t.valueText for t in tokens_of(member) if t.kind == parsing.TokenKind.Identifier))
    return names - {""}


def _data(compiled: Compiled, text: str) -> dict[str, str]:
    names = re.findall(r'"([^"\n]+)"', text) if "$readmem" in text else []
    return {
        name: data for name in names if (data := compiled.read_data(name, compiled.top.location)) is not None
    }
