"""Checks each process for what synthesis would quietly change, and learns who writes which variable."""

from typing import Any

from pyslang import ast

from notb.errors import Refusal
from notb.frontend.facts import Facts
from notb.frontend.rewrite import Rewriter
from notb.frontend.usage import Usage

_BLOCK, _TIMING, _EDGE = ast.ProceduralBlockKind, ast.TimingControlKind, ast.EdgeKind
_NAMES = (ast.ExpressionKind.NamedValue, ast.ExpressionKind.HierarchicalValue)


class Processes:
    def __init__(self, rewriter: Rewriter, top: str) -> None:
        self.facts = Facts()
        self.changing: set[str] = set()
        """Signals that something drives after power-up."""
        self.two_state = False
        self._rewriter, self._prefix = rewriter, f"{top}."
        self._blocks = 0
        self._waits: list[tuple[int, set[str] | None, set[str]]] = []

    def expression(self, node: Any) -> None:
        """A continuous assignment, a port connection or an initial value."""
        usage = self._accept(Usage(self._rewriter).walk(node))
        self.changing |= usage.writes()
        self._waits.append((self._rewriter.line(node), None, _unseen(usage)))

    def block(self, block: Any) -> None:
        kind, body, events = block.procedureKind, block.body, None
        if kind in (_BLOCK.Always, _BLOCK.AlwaysFF) and body.kind == ast.StatementKind.Timed:
            events = {
                _TIMING.SignalEvent: lambda: [body.timing],
                _TIMING.EventList: lambda: list(body.timing.events),
                _TIMING.ImplicitEvent: list,
            }.get(body.timing.kind, lambda: None)()
        clocked = any(event.edge != _EDGE.None_ for event in events or [])
        usage = Usage(self._rewriter, combinational=not clocked and kind != _BLOCK.Initial)
        if not clocked:
            usage.listed = {self._rewriter.words(e.expr) for e in events or [] if e.expr.kind not in _NAMES}
        usage.walk(body if events is None else body.stmt)
        if kind == _BLOCK.Final or not usage.writes() - usage.automatic:
            self._rewriter.drop_block(block)
            return
        if kind == _BLOCK.Initial:
            if usage.delayed:
                usage.refuse(block, "an initial block that assigns after a delay")
        elif kind in (_BLOCK.AlwaysComb, _BLOCK.AlwaysLatch):
            self._always_comb(block, usage)
        elif events is None:
            usage.refuse(block, "an always block that waits for no event")
        elif any(event.iffCondition is not None for event in events):
            usage.refuse(block, "iff in an event list", "is not modelled")
        elif clocked:
            self._clocked(block, events, usage)
        else:
            self._level_sensitive(block, events, usage)
        self._accept(usage)
        if kind != _BLOCK.Initial:
            self._record(usage, clocked)

    def _accept(self, usage: Usage) -> Usage:
        if usage.problems:
            raise usage.problems[0]
        self.facts.delayed |= usage.delayed
        self.two_state |= usage.two_state
        self.facts.memories |= {path.removeprefix(self._prefix) for path in usage.addressed}
        return usage

    def _record(self, usage: Usage, clocked: bool) -> None:
        self._blocks += 1
        self.changing |= usage.writes()
        read = set()
        for access in usage.accesses:
            name = access.path.removeprefix(self._prefix)
            if not access.write:
                read.add(name)
                continue
            self.facts.writers.setdefault(name, set()).add(self._blocks)
            if access.blocking:
                self.facts.blocking.add(name)
                if name in read and not clocked:
                    self.facts.read_early.add(name)

    def _always_comb(self, block: Any, usage: Usage) -> None:
        # Yosys takes always_comb at its word, and makes a loop of a latch.
        self._rewriter.replace_token(block.syntax.keyword, "always @*")
        late = {access.path for access in usage.accesses if access.write and not access.blocking}
        for path in sorted(late & usage.reads()):
            usage.refuse(
                block, f"{_short(path)} is read in the block that assigns it with <=,", "so it is stale"
            )

    def _level_sensitive(self, block: Any, events: list[Any], usage: Usage) -> None:
        if events:
            names = [event.expr for event in events if event.expr.kind in _NAMES]
            listed = Usage(self._rewriter).walk(*names).reads()
            wakers = Usage(self._rewriter).walk(*(event.expr for event in events)).reads()
            missed = usage.reads() - listed - _assigned(usage)
        else:
            wakers = {access.path for access in usage.accesses if not access.write and not access.called}
            missed = _unseen(usage)
        self._waits.append((self._rewriter.line(block), wakers - usage.writes(), missed))

    def _clocked(self, block: Any, events: list[Any], usage: Usage) -> None:
        if any(event.edge not in (_EDGE.PosEdge, _EDGE.NegEdge) for event in events):
            usage.refuse(block, "an event list that mixes an edge with a level or with both edges")
        elif len({self._rewriter.words(event.expr) for event in events}) < len(events):
            usage.refuse(block, "one block on both edges of a signal")
        elif len(events) > 1:
            reads = usage.reads()
            clocks = [e for e in events if not Usage(self._rewriter).walk(e.expr).reads() & reads]
            if len(clocks) != 1:  # a clock and a reset may be bits of one vector
                body = self._rewriter.words(block.body.stmt)
                clocks = [e for e in events if self._rewriter.words(e.expr) not in body]
            if len(clocks) != 1:
                usage.refuse(block, "a block that does not test all its events but one, the clock,")
                return
            triggers = [event for event in events if event is not clocks[0]]
            self._rewriter.bundle_events(block.body.syntax.timingControl, clocks[0], triggers)

    def finish(self) -> Facts:
        """Checks the sensitivities, now that it is known which signals change."""
        for line, wakers, missed in self._waits:
            if names := sorted(map(_short, missed & self.changing)):
                reason = f"incomplete sensitivity list: a simulator misses changes of {', '.join(names)}"
                raise Refusal("unsupported", reason, line)
            if wakers is not None and not wakers & self.changing:
                reason = "this block reads no signal that changes, so a simulator never runs it"
                raise Refusal("unsupported", reason, line)
        return self.facts


def _assigned(usage: Usage) -> set[str]:
    return {access.path for access in usage.accesses if access.write and access.blocking}


def _unseen(usage: Usage) -> set[str]:
    """What is read only inside functions."""
    direct = {access.path for access in usage.accesses if not access.write and not access.called}
    return usage.reads() - direct - _assigned(usage)


def _short(path: str) -> str:
    return path.rpartition(".")[2]
