"""`case`, `casez`, `casex` and `case inside`. Each takes its first matching arm, as a simulator does."""

import re
from typing import Any

from pyslang import ast

from notb.circuit.wordnodes import HIGH, LOW
from notb.frontend.draftgraph import Pending
from notb.frontend.expressions import is_member
from notb.frontend.faults import Fault, Unmodelled
from notb.frontend.flow import Values
from notb.frontend.operators import matches
from notb.frontend.process import Handlers, Process
from notb.frontend.records import Piece

_KIND = ast.CaseStatementCondition
_WILDCARDS = {_KIND.WildcardJustZ: Pending.IS_FLOATING, _KIND.WildcardXOrZ: Pending.IS_UNKNOWN}
_COUNTED_BITS = 8
_FULL_CASE = re.compile(r"(//|/\*)\s*(synopsys|synthesis|pragma)\b.*\bfull_case\b|\(\*[^)]*\bfull_case\b")


def _case(process: Process, node: Any) -> None:
    if node.expr.type.isString and (chosen := _constant_arm(process, node)) is not None:
        process.execute(chosen[0])
        return
    if node.expr.type.isFloating:
        raise Unmodelled("a case on a real number is not modelled")
    graph, flow, items = process.graph, process.flow, node.items
    selector, hits = process.evaluate(node.expr), []
    narrow = graph.trim(selector)
    unmatched = set(range(1 << graph.width(narrow))) if graph.width(narrow) <= _COUNTED_BITS else {-1}

    def arms_from(index: int) -> None:
        if index == len(items):
            process.execute(node.defaultCase)
            return
        labels = [_match(process, node, selector, label, unmatched) for label in items[index].expressions]
        hits.append(graph.any_of(labels) if unmatched else HIGH)
        flow.either(hits[-1], lambda: process.execute(items[index].stmt), lambda: arms_from(index + 1))

    before = flow.snapshot()
    arms_from(0)
    if node.defaultCase is None and _says_full_case(process, node):
        _fill_missing_arms(process, node, before, graph.not_(graph.any_of(hits)))


def _constant_arm(process: Process, node: Any) -> tuple[Any] | None:
    """The statement that a case on constant strings runs."""
    selector = process.constant(node.expr)
    arms = [([process.constant(label) for label in item.expressions], item.stmt) for item in node.items]
    if selector is None or any(label is None for labels, _ in arms for label in labels):
        return None
    return (next((statement for labels, statement in arms if selector in labels), node.defaultCase),)


def _match(process: Process, case: Any, selector: int, label: Any, unmatched: set[int]) -> int:
    """A constant label takes its value out of `unmatched`. Once none is left, the arm needs no test."""
    graph, kind = process.graph, case.condition
    if kind == _KIND.Inside:
        return is_member(process, selector, case.expr.type, label)
    word, wildcard = process.evaluate(label), _WILDCARDS.get(kind)
    unmatched -= {graph.value(word)}
    for node, value, what in (
        (label, word, "a case label that matches only"),
        (case.expr, selector, "a case on a constant"),
    ):
        allowed = graph.literal_flags(wildcard, value) if wildcard else 0
        if graph.literal_flags(Pending.IS_UNKNOWN, value) & ~allowed:
            return process.hazard(node, f"{what} X or Z has no meaning in hardware", LOW)
    if wildcard is None:
        return graph.equal(selector, word)
    if wildcard == Pending.IS_FLOATING:
        return matches(
            graph,
            selector,
            word,
            wildcard,
            None if process.draft.synthesis else graph.flags(wildcard, selector),
        )
    hit = matches(graph, selector, word, wildcard)
    reason = "this casex is on a value that can be X or Z, which matches every label in a simulator"
    can_be_unknown = graph.any(graph.flags(wildcard, selector))
    return graph.mux(can_be_unknown, process.hazard(case.expr, reason, hit), hit)


def _says_full_case(process: Process, node: Any) -> bool:
    """The pragma is an attribute before the statement, or a comment before its first arm."""
    syntax = node.syntax
    first = syntax.items[0].getFirstToken().trivia if len(syntax.items) else []
    text = " ".join([*(str(each) for each in syntax.attributes), *(each.getRawText() for each in first)])
    return bool(_FULL_CASE.search(text))


def _fill_missing_arms(process: Process, node: Any, before: Values, missing: int) -> None:
    """Synthesis takes `full_case` to mean that, where no arm matches, anything will do. That is X."""
    graph, flow, place = process.graph, process.flow, process.draft.place(node)
    if not graph.possible(graph.and_(flow.reached, missing)):
        return
    for slot, pieces in flow.snapshot().items():
        for piece in pieces if pieces is not before.get(slot) else ():
            old = flow.within(flow.pieces(slot, before), piece.low, piece.width)
            if [(each.assigned, each.data) for each in old] == [(piece.assigned, piece.data)]:
                continue
            if process.draft.trusts(place):
                flow.assign(
                    slot, Piece(piece.low, piece.width, HIGH, graph.unknown(piece.width), place), missing
                )
            elif process.block.kind == "combinational" and piece.assigned != HIGH:
                reason = "full_case tells synthesis to drop a latch that a simulator keeps"
                process.block.faults.append(Fault(reason, place, hazard=True))


HANDLERS: Handlers = {ast.CaseStatement: _case}
