"""Whether one design shows what another did a fixed number of cycles earlier."""

from itertools import chain
from typing import NamedTuple

from notb.circuit.copier import Copier
from notb.circuit.environment import LIVE, Environment, Pin
from notb.circuit.graph import FALSE, TRUE, Graph
from notb.circuit.machine import Machine, Output
from notb.circuit.observation import run, shown
from notb.circuit.questions import Harness, Question
from notb.circuit.relation import mismatches, output_view
from notb.circuit.stimulus import Stimulus
from notb.circuit.witness import steps_of
from notb.prove.deadline import Deadline
from notb.prove.verdicts import Proven, Refuted, Undecided, Verdict
from notb.results import Witness
from notb.text import plural
from notb.timing.abstraction import has_arithmetic, retimed
from notb.timing.outcomes import Apart, Joined, Outcome, Unsettled
from notb.timing.running import IN_CYCLES, Running, assumes_of_outputs, out_of_reset, register
from notb.timing.search import at_a_glance, by_relations, first_hit, proved, quieted, simulated

_RESET_CYCLES_FOLLOWED = 4
_LEGAL_INPUTS_DIFFER = "an --assume reads an output, so designs of other latency allow other inputs"


class _Targets(NamedTuple):
    shifted: list[int]
    """An output is not what the faster design showed."""
    filling: list[int]
    """An output leaves its reset value before the faster design's first value can have reached it."""
    legality: int
    """An input is legal for only one of the designs."""
    inputs: list[list[int]]
    """The fast design's input bits, at each stage of their delay."""

    @property
    def all(self) -> list[int]:
        return [*self.shifted, *self.filling, self.legality]


def lags_by(fast: Machine, slow: Machine, environment: Environment, lag: int, seconds: float) -> Outcome:
    """In a worker. A witness has the fast design first."""
    deadline = Deadline(seconds)
    harness, targets = _miter(fast, slow, environment, lag)
    shifted, question = harness.ask(targets.shifted), harness.ask([*targets.shifted, *targets.filling])
    found = simulated(shifted) or simulated(question)
    if not found and simulated(harness.ask([targets.legality])):
        return Unsettled(_LEGAL_INPUTS_DIFFER)
    if not found:
        verdict = _verdict(_forms(fast, slow, environment, lag), deadline)
        if isinstance(verdict, Proven):
            return Joined(lag)
        if isinstance(verdict, Refuted) and not (found := first_hit(question, verdict.run.frames)):
            return Unsettled(_LEGAL_INPUTS_DIFFER)
    if not found:
        return Unsettled()
    if not (found := first_hit(shifted, found.frames)):
        return Apart(f"they differ just after a reset, even with a lag of {lag} {plural('cycle', lag)}")
    witness = _witness(fast, slow, quieted(shifted, found), lag)
    when = f"in cycle {witness.cycle}, even with a lag of {lag} {plural('cycle', lag)}"
    return Apart(f"{witness.output} differs {when}", witness)


def _verdict(forms: list[Question], deadline: Deadline) -> Verdict:
    if not isinstance(verdict := at_a_glance(forms[0], deadline), Undecided):
        return verdict
    if any(by_relations(form, deadline, 0.2) for form in forms):
        return Proven()
    for form in forms:
        verdict = proved(form, deadline, 1 if form is forms[-1] else 0.6)
        if not isinstance(verdict, Undecided):
            break
    return verdict


def _forms(fast: Machine, slow: Machine, environment: Environment, lag: int) -> list[Question]:
    """The same question in several forms.

    The proof is easy when the fast design is delayed where the slow one has its extra registers.
    """
    delays = [0] if assumes_of_outputs(environment) else sorted({0, 1, lag})
    forms = []
    for early in delays:
        harness, targets = _miter(fast, slow, environment, lag, early)
        forms.append(harness.ask(targets.all))
        for cycles in sorted({1, early}) if early and has_arithmetic(fast.circuit.graph) else ():
            harness, targets = _miter(fast, slow, environment, lag, early)
            earlier = dict(zip(targets.inputs[-1], targets.inputs[-1 - cycles], strict=True))
            forms.append(retimed(harness, targets.all, earlier, cycles))
    return forms


def _miter(
    fast: Machine, slow: Machine, environment: Environment, lag: int, early: int = 0
) -> tuple[Harness, _Targets]:
    """The fast design gets its inputs `early` cycles late, and its outputs are delayed by the rest."""
    harness = Harness(environment, IN_CYCLES)
    graph = harness.graph

    def delayed(literals: list[int], cycles: int) -> list[int]:
        for _ in range(cycles):
            literals = register(harness.out, literals)
        return literals

    pins = [[LIVE], *_input_words(environment)]
    stages = [[[harness.pins[pin] for pin in word] for word in pins]]
    for _ in range(early):
        stages.append([register(harness.out, word) for word in stages[-1]])
    inputs = dict(zip(chain(*pins), chain(*stages[-1]), strict=True))
    leader, follower = Running(harness, fast, environment, inputs), Running(harness, slow, environment)
    leader.step_only_if(delayed([TRUE], early)[0])
    active = steady = graph.and_(out_of_reset(harness), follower.legal)
    for _ in range(lag):
        (harness.out.live,) = delayed([steady], 1)  # the designs' states match only from then on
        steady = graph.and_(active, harness.out.live)
    was_live, has_past = delayed([harness.pins[LIVE], TRUE], lag)
    at_reset = _reset_values(fast, environment)
    shifted, filling = [], []
    for name, output in leader.outputs.items():
        one, unknown, floating, (was_compared,) = (
            delayed(rail, lag - early) if any(rail) else rail
            for rail in (output.one, output.unknown, output.floating, [leader.compared(name)])
        )
        now = follower.outputs[name]
        now = Output(now.one, now.unknown, now.floating, follower.compared(name))
        differences = mismatches(graph, Output(one, unknown, floating, was_compared), now)
        shifted += [graph.and_(steady, differs) for differs in differences]
        for bit, value in at_reset[name].items():
            is_x = graph.or_(now.unknown[bit], now.floating[bit])
            wrong = graph.or_(now.one[bit] ^ value, is_x)
            echoes = graph.all([has_past, graph.xor(now.one[bit], one[bit]) ^ 1, is_x ^ 1])
            echoes_x = graph.and_(now.unknown[bit], graph.or_(was_live ^ 1, unknown[bit]))
            filling.append(graph.all([active, steady ^ 1, now.compared, wrong, echoes ^ 1, echoes_x ^ 1]))
    legality = graph.xor(leader.legal, follower.legal) if assumes_of_outputs(environment) else FALSE
    shifted = [graph.and_(target, legality ^ 1) for target in shifted]
    return harness, _Targets(shifted, filling, legality, [list(chain(*stage)) for stage in stages])


def _input_words(environment: Environment) -> list[list[Pin]]:
    """The pins of each input, less the clock."""
    inputs = [port for port in environment.ports if port.direction == "input"]
    words = [[Pin("in", port.name, bit) for bit in range(port.width)] for port in inputs]
    return [[pin for pin in word if pin not in environment.clocks] for word in words]


def _reset_values(machine: Machine, environment: Environment) -> dict[str, dict[int, int]]:
    """By output, the bits that have a fixed value right after a reset, or are then 0 if all inputs are."""
    graph, circuit = Graph(), machine.circuit

    def step(state: dict[int, int], resetting: bool, idle: bool = False) -> Copier:
        leaves = dict(state)
        for pin, leaf in circuit.inputs:
            if pin == LIVE or pin.kind == "toggle":
                leaves[leaf] = TRUE
            elif pin.port in environment.resets:
                leaves[leaf] = environment.resets[pin.port] ^ (not resetting)
            elif idle or pin in environment.clocks:
                leaves[leaf] = FALSE
        return Copier(circuit.graph, graph, lambda leaf: leaves[leaf] if leaf in leaves else graph.leaf())

    state = {} if environment.resets else {each.q: each.initial for each in circuit.states}
    for _ in range(min(environment.reset_cycles, _RESET_CYCLES_FOLLOWED) if environment.resets else 0):
        copy = step(state, resetting=True)
        state = {each.q: copy(each.next) for each in circuit.states}
    free, idle = step(state, resetting=False), step(state, resetting=False, idle=True)
    return {
        name: {
            bit: idle(one)
            for bit, one in enumerate(output.one)
            if idle(output.unknown[bit]) == idle(output.floating[bit]) == FALSE
            and (free(one) == TRUE or idle(one) == FALSE)
        }
        for name, output in machine.outputs.items()
    }


def _witness(fast: Machine, slow: Machine, stimulus: Stimulus, lag: int) -> Witness:
    """The run must end where the slow design differs from what the fast one showed earlier."""
    levels = stimulus.in_levels()
    steps, views = steps_of(levels), []
    for step, *values in zip(steps, run(fast, levels), run(slow, levels), strict=True):
        for name in fast.outputs:
            both = [(m.outputs[name], each) for m, each in zip((fast, slow), values, strict=True)]
            step.outputs[name] = [shown(*side) if step.compared else "x" * len(side[0].one) for side in both]
        views.append({name: output_view(fast.outputs[name], values[0]) for name in fast.outputs})
    earlier, last = steps[-1 - 2 * lag], steps[-1]
    last.apart = [
        n for n, view in views[-1 - 2 * lag].items() if view != output_view(slow.outputs[n], values[1])
    ]
    pairs = {name: (earlier.outputs[name][0], last.outputs[name][1]) for name in last.apart}
    output = min(pairs, key=lambda name: (pairs[name][0] == pairs[name][1], "x" in "".join(pairs[name])))
    return Witness(
        steps=steps,
        output=output,
        cycle=last.cycle,
        values=pairs[output],
        lag=lag,
        power_up=stimulus.environment.power_up,
        regular_clock=stimulus.environment.clocks[0].port,
        unknown="x" in "".join(pairs[output]),
    )
