"""All that a piece of code could do, found without evaluating it.

What NoTB does not model spoils just the variables that it could write. So this errs towards too many.
"""

import re
from collections.abc import Callable
from typing import Any

from pyslang import ast

_E, _S, _SYMBOL = ast.ExpressionKind, ast.StatementKind, ast.SymbolKind
_NAMES = (_E.NamedValue, _E.HierarchicalValue)
_SELECTS = (_E.ElementSelect, _E.RangeSelect, _E.MemberAccess)
_UNARY = ast.UnaryOperator
STEPS = (_UNARY.Preincrement, _UNARY.Predecrement, _UNARY.Postincrement, _UNARY.Postdecrement)
_WAITS = (_S.Timed, _S.Wait, _S.WaitFork, _S.WaitOrder, _S.Disable, _S.DisableFork)
_JUMPS = (_S.Return, _S.Break, _S.Continue)
_READS_ONLY = re.compile(
    r"\$(f?(display|write|strobe|monitor)[boh]?|swrite[boh]?|sformatf?|psprintf|info|warning|error|fatal"
    r"|finish|stop|dump\w+|assert\w+|timeformat|printtimescale|fflush|fopen|fclose|system|typename"
    r"|past|rose|fell|stable|changed|sampled|isunknown|onehot0?|count(ones|bits)|(un)?signed|clog2|bits|size"
    r"|left|right|low|high|increment|(unpacked_)?dimensions|rtoi|itor|realtobits|bitstoreal|cast|readmem[bh]"
    r"|writemem[bh]|urandom_range|(test|value)\$plusargs|ln|log10|exp|sqrt|pow|floor|ceil|hypot"
    r"|a?(sin|cos|tan)h?|atan2)"
    r"|name|next|prev|first|last|num|size|len|sum|product|and|or|xor|min|max|find\w*|exists|index|to\w+"
)
"""These write only to arguments that slang marks as assigned."""


def signals_in(node: Any) -> list[Any]:
    """The symbols that the code names, with a port of a modport or a clocking block as what it stands for."""
    found: list[Any] = []
    node.visit(lookup_table=dict.fromkeys(_NAMES, lambda name: found.extend(_behind(name.symbol))))
    return found


def _behind(symbol: Any) -> list[Any]:
    if symbol.kind == _SYMBOL.ModportPort and symbol.explicitConnection is not None:
        return signals_in(symbol.explicitConnection)
    if symbol.kind == _SYMBOL.ModportPort:
        return [symbol.internalSymbol] if symbol.internalSymbol is not None else []
    if symbol.kind == _SYMBOL.ClockVar:
        return signals_in(symbol.initializer) if symbol.initializer is not None else []
    return [symbol] if symbol.kind in (_SYMBOL.Net, _SYMBOL.Variable, _SYMBOL.FormalArgument) else []


class Effects:
    def __init__(self, node: Any) -> None:
        self.written: set[Any] = set()
        self.escapes = False
        """It can wait or jump, and so change what the code after it does."""
        self.unbounded = False
        """It can write to signals that it does not name, as through a virtual interface."""
        self._routines: set[Any] = set()
        self._depth = 0
        self._handlers: dict[Any, Callable[[Any], None]] = {
            _E.Assignment: self._assignment,
            _E.UnaryOp: self._unary,
            _E.Call: self._call,
            _S.ProceduralDeassign: lambda statement: self._target(statement.lvalue),
            **dict.fromkeys(_WAITS, self._wait),
            **dict.fromkeys(_JUMPS, self._jump),
        }
        node.visit(lookup_table=self._handlers)

    def _wait(self, _: Any) -> None:
        self.escapes = True

    def _jump(self, _: Any) -> None:
        self.escapes |= self._depth == 0

    def _assignment(self, node: Any) -> None:
        self.escapes |= node.timingControl is not None and not node.isNonBlocking
        self._target(node.left)

    def _unary(self, node: Any) -> None:
        if node.op in STEPS:
            self._target(node.operand)

    def _target(self, node: Any) -> None:
        while node.kind in _SELECTS:
            node = node.value
            self.unbounded |= node.type.isVirtualInterface
        if node.kind == _E.Concatenation:
            for operand in node.operands:
                self._target(operand)
        else:
            self.written.update(signals_in(node))

    def _call(self, node: Any) -> None:
        if node.isSystemCall:
            if not _READS_ONLY.fullmatch(node.subroutineName):
                is_method = not node.subroutineName.startswith("$")
                for argument in node.arguments[: 1 if is_method else None]:
                    self._target(argument)
            return
        routine = node.subroutine
        self.unbounded |= routine.isVirtual
        for formal, argument in zip(routine.arguments, node.arguments, strict=True):
            if formal.direction == ast.ArgumentDirection.Ref and not formal.flags & ast.VariableFlags.Const:
                self._target(argument)
        if routine not in self._routines:
            self._routines.add(routine)
            self._depth += 1
            routine.body.visit(lookup_table=self._handlers)
            self._depth -= 1
