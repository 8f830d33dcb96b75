"""Executes always and initial blocks, once their kind is known from what they wait for."""

from typing import Any

from pyslang import ast

from notb.circuit.wordnodes import LOW
from notb.frontend import assignments, calls, cases, expressions, loops, operators, references, statements
from notb.frontend.draft import Draft
from notb.frontend.effects import Effects
from notb.frontend.faults import Unmodelled
from notb.frontend.process import Handlers, Process
from notb.frontend.records import Bits, Block, Variable

HANDLERS: Handlers = {
    kind: handler
    for module in (references, expressions, operators, assignments, calls, statements, cases, loops)
    for kind, handler in module.HANDLERS.items()
}
"""All that is modelled, by slang's class of node."""
_BLOCK, _TIMING, _EDGE = ast.ProceduralBlockKind, ast.TimingControlKind, ast.EdgeKind
_LEVEL = _EDGE["None_"]


def process_for(draft: Draft, block: Block) -> Process:
    return Process(draft, block, HANDLERS)


def run_block(draft: Draft, symbol: Any) -> Process | None:
    """None if it is not modelled. It then spoils all that it could write."""
    place = draft.place(symbol)
    try:
        if symbol.procedureKind == _BLOCK.Initial:
            return _initial(draft, symbol)
        if symbol.procedureKind in (_BLOCK.AlwaysComb, _BLOCK.AlwaysLatch):
            return _executed(draft, Block("combinational", place, waits_for="everything"), symbol.body)
        return _always(draft, symbol)
    except Unmodelled as error:
        fault = error.at(place)
        process_for(draft, Block("continuous", place)).mark(Effects(symbol.body), fault)
        return None


def _executed(draft: Draft, block: Block, body: Any) -> Process:
    block.body, process = body, process_for(draft, block)
    process.execute(body)
    return process


def _initial(draft: Draft, symbol: Any) -> Process:
    process = process_for(draft, Block("initial", draft.place(symbol)))
    own = Effects(symbol.body).written

    def at_power_up(variable: Variable, address: int) -> int:
        is_own = variable.symbol in own
        settled = is_own or variable.initializer is not None or not draft.is_ever_written(variable)
        if variable.is_net or variable.initial_blocks > is_own or not settled:
            return process.too_early(variable)
        return process.declared_value(variable, address)

    process.at_power_up = at_power_up
    process.execute(symbol.body)
    return process


def _always(draft: Draft, symbol: Any) -> Process:
    timed, place = symbol.body, draft.place(symbol)
    while (
        isinstance(timed, ast.BlockStatement)
        and timed.blockSymbol is None
        and timed.blockKind == ast.StatementBlockKind.Sequential
    ):
        timed = timed.body
    if not isinstance(timed, ast.TimedStatement):
        raise Unmodelled("an always block that waits for no event has no meaning in hardware")
    timing: Any = timed.timing
    if timing.kind == _TIMING.ImplicitEvent:
        return _executed(draft, Block("combinational", place), timed.stmt)
    events = list(timing.events) if timing.kind == _TIMING.EventList else [timing]
    if any(event.kind != _TIMING.SignalEvent for event in events):
        raise Unmodelled("an always block that waits for no event has no meaning in hardware")
    if any(event.iffCondition is not None for event in events) and (
        len(events) > 1 or events[0].edge == _LEVEL
    ):
        raise Unmodelled("iff on anything but a lone clock is not modelled")
    if all(event.edge == _LEVEL for event in events):
        listed = [_event(draft, event)[0] for event in events]
        return _executed(draft, Block("combinational", place, waits_for="list", listed=listed), timed.stmt)
    if any(event.edge not in (_EDGE.PosEdge, _EDGE.NegEdge) for event in events):
        raise Unmodelled(
            "an event list that mixes an edge with a level or with both edges has no meaning in hardware"
        )
    return _clocked(draft, Block("clocked", place), events, timed.stmt)


def _event(draft: Draft, event: Any) -> tuple[int, list[Bits]]:
    """The word that is watched, and what it reads."""
    process = process_for(draft, Block("continuous", draft.place(event)))
    word = process.evaluate(event.expr)
    if Effects(event.expr).written & draft.variables.keys():
        raise Unmodelled("an assignment inside an event list is not modelled")
    return word, [access.bits for access in process.block.accesses]


def _clocked(draft: Draft, block: Block, events: list[Any], body: Any) -> Process:
    graph, process = draft.graph, process_for(draft, block)
    watched = [_event(draft, event) for event in events]
    bits = [graph.slice(word, 0, 1) for word, _ in watched]
    active = [
        bit if event.edge == _EDGE.PosEdge else graph.not_(bit)
        for bit, event in zip(bits, events, strict=True)
    ]
    if len(set(bits)) < len(set(active)):
        raise Unmodelled("one block on both edges of a signal has no meaning in hardware")
    if (enable := events[0].iffCondition) is None:
        process.execute(body)
    else:
        process.flow.either(operators.truth(process, enable), lambda: process.execute(body), lambda: None)

    def is_tested(reads: list[Bits]) -> bool:
        return not reads or any(access.bits.overlaps(each) for each in reads for access in block.accesses)

    clocks = {
        edge
        for edge, (_, reads) in zip(active, watched, strict=True)
        if len(events) == 1 or not is_tested(reads)
    }
    if len(clocks) > 1 or (not clocks and all(reads for _, reads in watched)):
        raise Unmodelled(
            "a block that does not test all its events but one, the clock, has no meaning in hardware"
        )
    block.clock = clocks.pop() if clocks else LOW
    block.triggers = [edge for edge in dict.fromkeys(active) if edge != block.clock]
    return process
