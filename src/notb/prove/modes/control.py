"""Guesses which registers are control: those with few values, of which each leads to few others."""

from notb.circuit.questions import Question
from notb.circuit.simulation import simulate
from notb.circuit.stimulus import random_choices
from notb.prove.deadline import Deadline
from notb.prove.samples import Column, by_value

_LANES, _STEPS = 64, 80
_MOST_VALUES = 34
_MOST_SUCCESSORS = 4
_MOST_MODES = 160


def control_choices(question: Question, deadline: Deadline) -> list[list[int]]:
    """Sets of control bits to try in turn, as positions among the state bits.

    A second set leaves out the designs' own registers, since one with few values may still be data.
    """
    circuit, now, then = question.circuit, *_samples(question, deadline)
    every = (1 << _LANES * _STEPS) - 1

    def count(columns: list[Column], most: int) -> int:
        """The number of values, or 0 if there are more than so many."""
        return len(by_value(columns, every, most) or ())

    named = {q for word in circuit.words for q in word.bits}
    chosen = [state.q for state in circuit.states if state.q not in named]  # such as the reset's timer
    candidates = []
    for bits in (word.bits for word in circuit.words if not word.of_rails):
        values = count([now[q] for q in bits], _MOST_VALUES)
        moves = count([*(now[q] for q in bits), *(then[q] for q in bits)], _MOST_SUCCESSORS * values)
        if values > 1 and moves and (values == 2 or moves < values**2):
            candidates.append((values, bits))
    if not count([now[q] for q in chosen], _MOST_MODES):
        chosen = []
    fewest = list(chosen)
    for _, bits in sorted(candidates, key=lambda candidate: -candidate[0]):
        if count([now[q] for q in chosen + bits], _MOST_MODES):
            chosen += bits
    choices = [chosen] if chosen == fewest else [chosen, fewest]
    return [[at for at, state in enumerate(circuit.states) if state.q in bits] for bits in choices]


def _samples(question: Question, deadline: Deadline) -> tuple[dict[int, Column], dict[int, Column]]:
    """Each state bit before and after the steps of some random runs."""
    states = question.circuit.states
    now, then = ({state.q: 0 for state in states} for _ in range(2))
    for values in simulate(question.circuit, random_choices(question.environment, _STEPS, _LANES), _LANES):
        deadline.check()
        for q, following, _ in states:
            now[q] = now[q] << _LANES | values[q]
            then[q] = then[q] << _LANES | values[following]
    return now, then
