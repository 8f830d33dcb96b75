"""Settles the questions of this package, which have many like targets and shallow counterexamples."""

from collections.abc import Hashable, Iterable

from notb.circuit.environment import Pin
from notb.circuit.machine import Assembly
from notb.circuit.questions import Question
from notb.circuit.simulation import Frame, simulate
from notb.circuit.stimulus import Stimulus, random_choices
from notb.prove.deadline import Deadline
from notb.prove.gates import in_flip_flops
from notb.prove.methods import Abc, Attempt, Relations, long_runs
from notb.prove.portfolio import MERGE, PDR, Turn, follow, settle
from notb.prove.verdicts import Proven, Refuted, Undecided, Verdict

_LANES = 256
_WORK = 150_000
"""Gate evaluations for one random simulation."""
_MOST_SLICED_BITS = 20_000
_MOST_SLICES = 4
_FEW_STATE_BITS = 90
_FOR_FEW_STATES = [
    Turn(PDR, 0.03),
    Turn(MERGE, 0.1),
    Turn(Abc("orpos; reach -F 10000000 -B 500000"), 0.7),
    Turn(PDR, 0.7),
]
"""Counters of words and of waits are hard for PDR, and easy for BDDs."""
_AT_A_GLANCE = [Turn(MERGE, 0.4), Turn(PDR, 0.4), Turn(long_runs, 1)]
_GLANCE_SECONDS = 0.2


def search(question: Question, deadline: Deadline, share: float = 1) -> Verdict:
    """By simulation, or else by the prover within that share of the time left."""
    if not question.targets:
        return Proven()
    if run := simulated(question):
        return Refuted(run)
    return proved(question, deadline, share)


def proved(question: Question, deadline: Deadline, share: float = 1) -> Verdict:
    parts, own = _slices(question), Deadline(share * deadline.left)
    for part in parts:
        verdict = _settled(part, own)
        if not isinstance(verdict, Proven):
            return verdict
    return Proven()


def _settled(question: Question, deadline: Deadline) -> Verdict:
    circuit = question.circuit
    verdict: Verdict = Undecided()
    if 0 < len(circuit.states) + sum(memory.bits for memory in circuit.memories) <= _FEW_STATE_BITS:
        verdict = follow(_FOR_FEW_STATES, Attempt(question), deadline.left)
    return settle(question, deadline.left) if isinstance(verdict, Undecided) and deadline.left else verdict


def at_a_glance(question: Question, deadline: Deadline) -> Verdict:
    """Most questions about small designs fall to this, far sooner than relations are guessed."""
    return follow(_AT_A_GLANCE, Attempt(question), min(_GLANCE_SECONDS, 0.1 * deadline.left))


def by_relations(question: Question, deadline: Deadline, share: float) -> bool:
    """Whether relations between registers prove it. Where they do not, that is soon known."""
    plan = [Turn(Relations(), 0.5), Turn(Relations(broad=True), 1)]
    return isinstance(follow(plan, Attempt(question), share * deadline.left), Proven)


def simulated(question: Question) -> Stimulus | None:
    """The shortest of some random runs that raise a target."""
    steps = max(24, min(200, _WORK // question.circuit.graph.size)) + question.environment.reset_cycles
    return first_hit(question, random_choices(question.environment, steps, _LANES), _LANES)


def first_hit(question: Question, choices: Iterable[Frame], lanes: int = 1) -> Stimulus | None:
    """The run that raises a target first, ending where it does."""
    frames = list(choices) if question.targets else []
    for step, values in enumerate(simulate(question.circuit, frames, lanes)):
        if hits := max(values[target] for target in question.targets):
            run = Stimulus(question.environment, question.pace, lanes, frames)
            lane = run.lane(hits.bit_length() - 1, step + 1)
            return Stimulus.chosen(question.environment, question.pace, lane.frames)
    return None


def quieted(question: Question, run: Stimulus) -> Stimulus:
    """A run that also raises a target, with no reset and with ports at 0 where that can be."""
    environment = question.environment
    if len(run.frames) * question.circuit.graph.size > _WORK:
        return run
    for port in sorted(environment.ports, key=lambda port: port.name not in environment.resets):
        rest = int(environment.resets.get(port.name) == 0)
        for bits in (range(port.width), range(4, port.width)):
            edit = {Pin("in", port.name, bit): rest for bit in bits}
            if edit and (calmer := first_hit(question, [{**frame, **edit} for frame in run.frames])):
                run = calmer
                break
    return run


def _slices(question: Question) -> list[Question]:
    """Questions that are all proven only if this one is.

    Where words are only moved about, every bit of them asks the same question but for the names of its pins.
    One of each kind is enough, and is far easier than all together.
    """
    circuit = question.circuit
    if len(question.targets) < 2 or sum(m.bits for m in circuit.memories) > _MOST_SLICED_BITS:
        return [question]
    flat = in_flip_flops(question) if circuit.memories else question
    out = Assembly()
    targets = out.include(flat.circuit, out.pin).many(flat.targets)
    kinds: dict[Hashable, Question] = {}
    for target in targets:
        part = Question.about(out, [target], question.environment, question.pace)
        select, high, low, sums, operations = part.circuit.graph.pack()
        logic = select, high, low, tuple(sums), tuple(operations)
        kinds.setdefault((logic, tuple(part.circuit.states), tuple(part.targets)), part)
        if len(kinds) > _MOST_SLICES:
            return [question]
    return list(kinds.values())
