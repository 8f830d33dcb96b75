"""A design under names of its own, so that it can share a file with a rival that has the same ones."""

from typing import Any

from pyslang import parsing

from notb.frontend.syntax import Parsed, edited, span


def renamed(text: str, top: str, suffix: str) -> tuple[str, set[str]]:
    """What the top needs, with no macros, and the names that now end in the suffix.

    Those are the modules, and every name that occurs outside one. A name changes wherever it occurs.
    """
    parsed = Parsed(text).expanded().only(top)
    tokens: list[tuple[str, int]] = []

    def collect(token: Any) -> None:
        if isinstance(token, parsing.Token) and token.kind == parsing.TokenKind.Identifier:
            tokens.append((token.valueText, token.range.end.offset))

    parsed.tree.root.visit(collect)
    modules = [span(unit) for unit in parsed.units.values()]
    names = set(parsed.units) | {name for name, at in tokens if not any(a < at <= b for a, b in modules)}
    return edited(parsed.text, {(at, at): suffix for name, at in tokens if name in names}), names
