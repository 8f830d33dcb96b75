"""Constants with X or Z in them."""

from typing import Any

import pyslang
from pyslang import ast

NAMES = (ast.ExpressionKind.NamedValue, ast.ExpressionKind.HierarchicalValue)
LITERALS = (ast.ExpressionKind.IntegerLiteral, ast.ExpressionKind.UnbasedUnsizedIntegerLiteral)
_CONSTANTS = (ast.SymbolKind.Parameter, ast.SymbolKind.EnumValue)


def digits_of(value: Any) -> str:
    """High bit first. An array or a structure with unknown bits counts as X."""
    if not isinstance(value, pyslang.SVInt):
        return "x"
    return "".join(str(value[bit]).lower() for bit in reversed(range(value.bitWidth)))


def unknown_value(leaf: Any) -> Any:
    """The value of a literal or a name, if it is a constant with X or Z in it; else None."""
    if leaf.kind in LITERALS:
        return leaf.value if leaf.value.hasUnknown else None
    symbol = leaf.symbol
    return symbol.value.value if symbol.kind in _CONSTANTS and symbol.value.hasUnknown() else None


def unknown_digits(expression: Any) -> set[str]:
    """Which of x and z the constants in an expression hold."""
    digits: set[str] = set()

    def look(leaf: Any) -> None:
        if (value := unknown_value(leaf)) is not None:
            digits.update(digits_of(value))

    expression.visit(lookup_table=dict.fromkeys(LITERALS + NAMES, look))
    return digits & {"x", "z"}
