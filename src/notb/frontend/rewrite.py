"""Edits that make Yosys keep what a simulator would see."""

import re
from typing import Any

import pyslang
from pyslang import ast, syntax

from notb.errors import Refusal
from notb.frontend.rtlil import FLOATING_WIRE
from notb.frontend.syntax import Parsed, Span, edited, span


class Rewriter:
    def __init__(self, parsed: Parsed, data: dict[str, str]) -> None:
        self.parsed = parsed
        self.files: dict[str, str] = {}
        """What the rewritten text loads, under names of our own."""
        self.floats = False
        self._data = data
        self._edits: dict[Span, str] = {}

    def text(self) -> str:
        return edited(self.parsed.text, self._edits)

    def line(self, node: Any) -> int:
        return self.parsed.line(node.location if isinstance(node, ast.Symbol) else node.sourceRange.start)

    def source(self, node: Any) -> str:
        start, end = span(node)
        return re.sub(r"//.*|\n", " ", self.parsed.text[start:end])

    def words(self, node: Any) -> str:
        return "".join(self.source(node).split())

    def replace(self, where: Span, text: str) -> None:
        if self._edits.setdefault(where, text) != text:
            line = self.parsed.text.count("\n", 0, where[0]) + 1
            raise Refusal("unsupported", "this differs between instances in a way that is not modelled", line)

    def replace_token(self, token: Any, text: str) -> None:
        self.replace((token.range.start.offset, token.range.end.offset), text)

    def drop_check(self, statement: Any) -> None:
        """`unique` and `priority` are assertions. Yosys would take them as leave to drop a latch."""
        if token := getattr(statement, "uniqueOrPriority", None):
            self.replace_token(token, "")

    @staticmethod
    def digits(value: Any) -> str:
        """High bit first. An array or a structure with unknown bits counts as X."""
        if not isinstance(value, pyslang.SVInt):
            return "x"
        return "".join(str(value[bit]).lower() for bit in reversed(range(value.bitWidth)))

    def keep_z(self, node: Any, value: Any) -> None:
        """Yosys turns most constant Z into X. A wire that we recognise survives."""
        digits = self.digits(value)
        if "z" not in digits:
            return
        start = span(node)[0]
        units = [unit for unit in self.parsed.units.values() if span(unit)[0] <= start < span(unit)[1]]
        if not units:
            raise Refusal("unsupported", "Z outside a module is not modelled", self.line(node))
        after_header = span(units[0].header)[1]
        self.replace((after_header, after_header), f" wire {FLOATING_WIRE};")
        parts = [
            f"{{{len(run)}{{{FLOATING_WIRE}}}}}" if run[0] == "z" else f"{len(run)}'b{run}"
            for run in re.findall("z+|[^z]+", digits)
        ]
        word = "{" + ",".join(parts) + "}"
        self.replace(span(node), f"$signed({word})" if value.isSigned else word)
        self.floats = True

    def bundle_events(self, timing: Any, clock: Any, triggers: list[Any]) -> None:
        """Folds asynchronous events into the clock expression, where `lower` finds them.

        Yosys knows one reset, in one style. We work out from the logic what each event does.
        """
        events = [
            f"{'~' if event.edge == ast.EdgeKind.NegEdge else ''}1'({self.source(event.expr)})"
            for event in (clock, *triggers)
        ]
        self.replace(span(timing), f"@(posedge ({{{', '.join(events)}}} !== {len(events)}'bx))")

    def load_memory(self, call: Any) -> None:
        argument = call.arguments[0]
        while argument.kind == ast.ExpressionKind.Conversion:
            argument = argument.operand
        if (
            argument.kind == ast.ExpressionKind.NamedValue
            and argument.symbol.kind == ast.SymbolKind.Parameter
        ):
            name = argument.symbol.value.convertToStr().value
        else:
            name = argument.value if argument.kind == ast.ExpressionKind.StringLiteral else None
        if name not in self._data:
            reason = f"{call.subroutineName} loads a file that is in no --include folder"
            raise Refusal("unsupported", reason, self.line(call))
        ours = f"data{sorted(self._data).index(name)}.mem"
        self.files[ours] = self._data[name]
        self.replace(span(call.arguments[0]), f'"{ours}"')

    def drop_block(self, block: Any) -> None:
        if isinstance(block.syntax, syntax.ProceduralBlockSyntax):
            self.replace(span(block.syntax), "initial begin end")
