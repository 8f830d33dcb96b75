"""Edits that make Yosys keep what a simulator would see."""

import re
from typing import Any

from pyslang import ast, syntax

from notb.errors import Refusal
from notb.frontend.constants import NAMES, digits_of
from notb.frontend.rtlil import FLOATING_WIRE
from notb.frontend.syntax import Parsed, Span, edited, span

_KIND = syntax.SyntaxKind
_LOOPS = (_KIND.ForLoopStatement, _KIND.LoopStatement, _KIND.ForeachLoopStatement, _KIND.DoWhileStatement)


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

    def drop_attributes(self) -> None:
        """A simulator ignores them, while Yosys would make memories, black boxes and initial values."""
        if re.search(r"\(\*\s*[^\s)]", self.parsed.text):
            table = {_KIND.AttributeInstance: lambda node: self.replace(span(node), " ")}
            self.parsed.tree.root.visit(lookup_table=table)

    def keep_unknown(self, node: Any, value: Any, verbatim: bool) -> None:
        """A `verbatim` constant is a pattern or an initial value, where Z stands as it is written."""
        digits = digits_of(value)
        if "z" in digits and not verbatim:
            self._keep_z(node, digits, value.isSigned)
        elif getattr(node, "isDeclaredUnsized", False) and len(digits) > 32 and digits[0] in "xz":
            # Yosys would extend 'bx with zeros past 32 bits.
            if len(set(digits)) > 1:
                self._refuse(node, "an unsized number that extends X or Z past 32 bits")
            self.replace(span(node), f"'{digits[0]}")

    def _refuse(self, node: Any, what: str) -> None:
        raise Refusal("unsupported", f"{what} is not modelled", self.line(node))

    def _keep_z(self, node: Any, digits: str, signed: bool) -> None:
        """Yosys turns most constant Z into X. A wire that we recognise survives."""
        if node.kind in NAMES and not (node.type.isSimpleBitVector and node.type.fixedRange.right == 0):
            self._refuse(node, "Z in a parameter that is not declared like [7:0]")
        start = span(node)[0]
        units = [unit for unit in self.parsed.units.values() if span(unit)[0] <= start < span(unit)[1]]
        if not units:
            self._refuse(node, "Z outside a module")
        after_header = span(units[0].header)[1]
        self.replace((after_header, after_header), f" wire {FLOATING_WIRE};")
        parts = [
            f"{{{len(run)}{{{FLOATING_WIRE}}}}}" if run[0] == "z" else f"{len(run)}'b{run}"
            for run in re.findall("z+|[^z]+", digits)
        ]
        word = "{" + ",".join(parts) + "}"
        self.replace(span(node), f"$signed({word})" if signed else word)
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

    def repeat_as_for(self, loop: Any) -> None:
        """The bound from the count's width lets Yosys unroll it when the count is a signal."""
        bound = 1 << min(loop.count.type.bitWidth, 31)
        self.replace_token(loop.syntax.repeatOrWhile, "for (logic signed [64:0] notb$k = 0, notb$n = ")
        cast = "$signed" if loop.count.type.isSigned else "$unsigned"
        self.replace_token(loop.syntax.openParen, f"{cast}(")
        self.replace_token(loop.syntax.closeParen, f"); notb$k < 64'sd{bound} && notb$k < notb$n; notb$k++)")

    def disable_as_jump(self, statement: Any) -> None:
        """Yosys knows no `disable`. It can stand for `continue`, or for `break` in a block's last loop."""
        name, node = self.words(statement.syntax.name), statement.syntax.parent
        loops, last = 0, False
        while node.kind != _KIND.SequentialBlockStatement or _label(node) != name:
            if not isinstance(node, syntax.StatementSyntax | syntax.CaseItemSyntax | syntax.ElseClauseSyntax):
                self._refuse(statement, "this use of disable")
            loops += node.kind in _LOOPS
            last |= node.kind in _LOOPS
            if loops and node.parent.kind == _KIND.SequentialBlockStatement:
                last &= span(node.parent.items[-1]) == span(node)
            node = node.parent
        if loops == 1 and last:
            self.replace(span(statement.syntax), "break;")
        elif not loops and node.parent.kind in _LOOPS:
            self.replace(span(statement.syntax), "continue;")
        else:
            self._refuse(statement, "this use of disable")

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


def _label(block: Any) -> str | None:
    clause = block.blockName or block.label
    return clause.name.valueText if clause else None
