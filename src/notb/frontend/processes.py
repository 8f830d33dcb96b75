"""Checks each process for what synthesis would quietly change, and learns who writes which variable."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product, takewhile
from typing import Any

from pyslang import ast

from notb.errors import Refusal
from notb.frontend.constants import NAMES
from notb.frontend.facts import Facts
from notb.frontend.rewrite import Rewriter
from notb.frontend.syntax import Span, span
from notb.frontend.usage import Usage

_BLOCK, _TIMING, _EDGE = ast.ProceduralBlockKind, ast.TimingControlKind, ast.EdgeKind
_EDGES = (_EDGE.PosEdge, _EDGE.NegEdge, _EDGE.BothEdges)


def _events(block: Any) -> list[Any] | None:
    """What an always block waits for at its start: nothing listed for `@*`, and None if it does not wait."""
    if (
        block.procedureKind not in (_BLOCK.Always, _BLOCK.AlwaysFF)
        or block.body.kind != ast.StatementKind.Timed
    ):
        return None
    timing = block.body.timing
    if timing.kind == _TIMING.EventList:
        return list(timing.events)
    return {_TIMING.SignalEvent: [timing], _TIMING.ImplicitEvent: []}.get(timing.kind)


class Processes:
    def __init__(self, rewriter: Rewriter, top: str) -> None:
        self.facts = Facts()
        self.changing: set[str] = set()
        """Signals that something drives after power-up."""
        self.read: set[str] = set()
        self.two_state = False
        self._rewriter, self._prefix = rewriter, f"{top}."
        self._blocks = 0
        self._waits: list[tuple[int, set[str] | None, set[str], set[str]]] = []
        """A line, what wakes the process, what it reads and would miss, and what it assigns with =."""
        self._drivers: Counter[str] = Counter()
        self._initial_writers: dict[str, list[tuple[Span, bool]]] = defaultdict(list)
        self._initialised: set[str] = set()
        self._continuous: dict[str, int] = {}
        self._initial_reads: list[tuple[int, set[str]]] = []

    def expression(self, node: Any) -> None:
        """A continuous assignment or a port connection."""
        usage = Usage(self._rewriter).walk(node)
        if any(access.write and access.called for access in usage.log):
            usage.refuse(node, "a function that assigns a signal from a continuous assignment")
        self._accept(usage)
        self._wait(node, usage, None, usage.reads() - usage.reads(called=False))
        self._drive(usage)
        self._continuous |= {access.path: self._rewriter.line(node) for access in usage.log if access.whole}

    def initial_value(self, node: Any, path: str) -> None:
        self._initialised.add(path)
        usage = Usage(self._rewriter, initial=True).walk(node)
        self._accept(usage)
        self._initial_reads.append((self._rewriter.line(node), usage.reads()))

    def block(self, block: Any) -> None:
        kind, body, events = block.procedureKind, block.body, _events(block)
        clocked = any(event.edge in _EDGES for event in events or [])
        usage = Usage(self._rewriter, not clocked and kind != _BLOCK.Initial, initial=kind == _BLOCK.Initial)
        if not clocked:
            usage.listed = {self._rewriter.words(e.expr) for e in events or [] if e.expr.kind not in NAMES}
        usage.walk(body if events is None else body.stmt)
        if kind == _BLOCK.Final or not usage.writes() - usage.automatic:
            self._rewriter.drop_block(block)
            return
        if kind == _BLOCK.Initial:
            self._initial(block, usage)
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

    def _accept(self, usage: Usage) -> None:
        if usage.problems:
            raise usage.problems[0]
        self.read |= usage.reads()
        self.facts.delayed |= usage.delayed
        self.facts.open_loops.update(usage.open_loops)
        self.two_state |= usage.two_state
        self.facts.memories |= self._names(usage.addressed)

    def _names(self, paths: set[str]) -> set[str]:
        return {path.removeprefix(self._prefix) for path in paths}

    def _drive(self, usage: Usage) -> None:
        self.changing |= usage.writes()
        self._drivers.update(usage.writes())

    def _record(self, usage: Usage, clocked: bool) -> None:
        facts, blocking, late = self.facts, usage.writes(blocking=True), usage.writes(blocking=False)
        self._blocks += 1
        self._drive(usage)
        for name in self._names(usage.writes()):
            facts.writers.setdefault(name, set()).add(self._blocks)
        facts.blocking |= self._names(blocking)
        facts.lagging |= self._names(late & blocking if clocked else late)
        if clocked:  # any other block can run again, and its = then comes before the last run's <=
            for path in blocking & late:
                self._unmix(usage, path)
        else:
            facts.read_early |= self._names(_read_early(usage) | usage.remembered)
        for write, read in _overtaken(usage, clocked):
            facts.overtaken.add((write.removeprefix(self._prefix), read.removeprefix(self._prefix)))

    def _unmix(self, usage: Usage, path: str) -> None:
        """Yosys wants = or <= for a variable, not both. Where nothing in the block can tell, use one."""
        overridden = any(access.blocking for access in usage.after(path, blocking=False))
        for blocking, other in ((True, "<="), (False, "=")):
            tokens = usage.operators[path, blocking]
            seen = any(not access.write for access in usage.after(path, blocking))
            if not overridden and not seen and all(token is not None for token in tokens):
                for token in tokens:
                    self._rewriter.replace_token(token, other)
                return

    def _initial(self, block: Any, usage: Usage) -> None:
        if usage.delayed:
            usage.refuse(block, "an initial block that assigns after a delay")
        for path in usage.writes(blocking=False):
            if all(access.write and not access.blocking for access in usage.after(path, blocking=False)):
                for token in filter(None, usage.operators[path, False]):  # Yosys takes no <= here
                    self._rewriter.replace_token(token, "=")
        whole = {access.path for access in usage.log if access.whole}
        for path in usage.writes() - usage.counters - usage.automatic:
            others = self._initial_writers[path]
            others.append((span(block.syntax), path in whole))
            # The blocks of one generate loop fill different words.
            if len(others) > 1 and (others[0] != others[-1] or path in whole):
                usage.refuse(block, f"two initial blocks assign {_short(path)},", "in no fixed order")
        self._initial_reads.append((self._rewriter.line(block), usage.reads() - usage.writes()))

    def _always_comb(self, block: Any, usage: Usage) -> None:
        # Yosys takes always_comb at its word, and makes a loop of a latch.
        self._rewriter.replace_token(block.syntax.keyword, "always @*")
        for path in sorted(usage.writes(blocking=False) & usage.reads()):
            usage.refuse(
                block, f"{_short(path)} is read in the block that assigns it with <=,", "so it is stale"
            )

    def _level_sensitive(self, block: Any, events: list[Any], usage: Usage) -> None:
        if not events:
            wakers = usage.reads(called=False)
            return self._wait(block, usage, wakers, usage.reads() - wakers)
        names = Usage(self._rewriter).walk(*(e.expr for e in events if e.expr.kind in NAMES)).reads()
        selects = Usage(self._rewriter).walk(*(e.expr for e in events if e.expr.kind not in NAMES)).reads()
        for path in sorted(selects & usage.writes()):
            usage.refuse(block, f"a select of or by {_short(path)} in the list of the block that assigns it")
        return self._wait(block, usage, names | selects, usage.reads() - names)

    def _wait(self, node: Any, usage: Usage, wakers: set[str] | None, missed: set[str]) -> None:
        whole = {access.path for access in usage.log if access.whole and access.blocking}
        wakers = None if wakers is None else wakers - usage.writes()
        self._waits.append((self._rewriter.line(node), wakers, missed - whole, usage.writes(blocking=True)))

    def _clocked(self, block: Any, events: list[Any], usage: Usage) -> None:
        self._accept(Usage(self._rewriter).walk(*(event.expr for event in events)))
        if any(event.edge not in (_EDGE.PosEdge, _EDGE.NegEdge) for event in events):
            usage.refuse(block, "an event list that mixes an edge with a level or with both edges")
        elif len({self._rewriter.words(event.expr) for event in events}) < len(events):
            usage.refuse(block, "one block on both edges of a signal")
        elif len(events) == 1 and events[0].expr.type.bitWidth > 1:  # its low bit is the clock
            self._rewriter.bundle_events(block.body.syntax.timingControl, events[0], [])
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
            for trigger in triggers:
                self._race_with(Usage(self._rewriter).walk(trigger.expr).reads(), usage)

    def _race_with(self, event: set[str], usage: Usage) -> None:
        """What a block reads before it tests the event that woke it may not have followed that event yet."""
        early = {access.path for access in takewhile(lambda access: access.path not in event, usage.log)}
        self.facts.overtaken.update(product(self._names(event), self._names(early - usage.writes())))

    def finish(self) -> Facts:
        """Checks the sensitivities, now that it is known which signals change."""
        for path in sorted(self._continuous.keys() & {*self._initialised, *self._initial_writers}):
            reason = f"{_short(path)} has both an initial value and a continuous driver"
            raise Refusal("invalid", reason, self._continuous[path])
        for line, reads in self._initial_reads:
            for path in sorted(reads & self._initial_writers.keys()):
                reason = f"{_short(path)} is read at power-up, maybe before its initial block has run"
                raise Refusal("unsupported", reason, line)
        for line, wakers, missed, assigned in self._waits:
            own = {path for path in assigned if self._drivers[path] == 1}
            if names := sorted(map(_short, missed & self.changing - own)):
                reason = f"incomplete sensitivity list: a simulator misses changes of {', '.join(names)}"
                raise Refusal("unsupported", reason, line)
            if wakers is not None and not wakers & self.changing:
                reason = "this block reads no signal that changes, so a simulator never runs it"
                raise Refusal("unsupported", reason, line)
        return self.facts


def _read_early(usage: Usage) -> set[str]:
    read, early = set(), set()
    for access in usage.log:
        if not access.write:
            read.add(access.path)
        elif access.blocking and access.path in read:
            early.add(access.path)
    return early


def _overtaken(usage: Usage, clocked: bool) -> Iterator[tuple[str, str]]:
    """A combinational block runs again when the signal follows, but may have undone its assignment."""
    outside = usage.reads() - usage.writes(blocking=True)
    for read, earlier in usage.before.items():
        if not read.write and read.path in outside:
            for write in earlier:
                if write.blocking and (clocked or (write.whole and read in usage.before[write])):
                    yield write.path, read.path


def _short(path: str) -> str:
    return path.rpartition(".")[2]
