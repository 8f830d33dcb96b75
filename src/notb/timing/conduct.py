"""What one design does on its channels: whether it keeps the rules, answers, and cannot lock up."""

from collections.abc import Iterator

from msgspec import Struct

from notb.circuit.environment import Environment, Pin
from notb.circuit.graph import FALSE, TRUE
from notb.circuit.machine import Machine
from notb.circuit.simulation import Frame
from notb.circuit.stimulus import Stimulus
from notb.prove.deadline import Deadline
from notb.prove.verdicts import Proven, Refuted
from notb.text import listed
from notb.timing.ends import Party, choice, free_inputs, harness_with, loose_ports, pins_of, waited
from notb.timing.running import blank, chosen, out_of_reset, store
from notb.timing.search import first_hit, quieted, search
from notb.timing.stalls import WAIT_BITS, endless


class Conduct(Struct, kw_only=True):
    breach: str = ""
    """The rule that it breaks, as the rest of a sentence about it."""
    channel: str = ""
    run: list[list[Pin]] = []
    """The choices that are high in each step of a run that breaks the rule."""
    stall: str = ""
    """How it never answers, or locks up."""
    proven: bool = False
    """It keeps the rules, every channel can transfer, and it cannot lock up."""
    may_send_x: bool = True

    @property
    def settled(self) -> bool:
        return self.proven or bool(self.breach or self.stall)

    @property
    def frames(self) -> list[Frame]:
        return [dict.fromkeys(pins, 1) for pins in self.run]


class Alone:
    """One design under any legal timing: a word that is offered stays until it is taken."""

    def __init__(self, machine: Machine, environment: Environment) -> None:
        self.environment = environment
        self.harness = harness_with(environment, {"a": free_inputs(environment)})
        out, graph, pins = self.harness.out, self.harness.graph, self.harness.pins
        free = pins_of(environment, (port.name for port in free_inputs(environment)))
        inputs, held = {pin: pins[choice("a", pin)] for pin in free}, []
        for channel in (channel for channel in environment.channels if channel.inward):
            own = pins_of(environment, [channel.valid_port, *channel.data])
            (pending,), before = blank(out, 1), blank(out, len(own))
            now = chosen(
                graph, graph.and_(pending, out_of_reset(self.harness)), before, [inputs[pin] for pin in own]
            )
            store(out, before, now)
            inputs |= zip(own, now, strict=True)
            held.append(pending)
        self.party = Party(self.harness, machine, environment, inputs)
        for pending, end in zip(held, self.party.ins, strict=True):
            out.update(pending, graph.all([self.party.active, end.valid, end.ready ^ 1]))
        self.counts = graph.and_(self.party.active, self.party.legal)

    def breaches(self) -> Iterator[tuple[str, str, list[int]]]:
        """Each way to break a rule: the channel, the words for it, and the targets."""
        party, graph = self.party, self.harness.graph
        for channel, end in zip(self.environment.channels, party.declared, strict=True):
            own = channel.ready_output if end.inward else channel.valid_output
            asked = end.valid if end.inward else TRUE
            unknown = graph.all([self.counts, asked, party.conditions.value(own)[1]])
            yield end.name, f"lets {channel.ready if end.inward else channel.valid} be X", [unknown]
            if not end.inward and channel.ready:
                (waiting,) = party.register([graph.all([party.active, end.valid, end.ready ^ 1])])
                due = graph.and_(self.counts, waiting)
                yield end.name, f"drops {end.name} before its word is taken", [graph.and_(due, end.valid ^ 1)]
                bits = [bit for bit in end.word if bit > TRUE]
                changes = map(graph.xor, party.register(bits), bits)
                what = f"changes {listed(end.data)} while {end.name} waits for {channel.ready}"
                yield end.name, what, [graph.all([due, end.valid, change]) for change in changes]

    def unknown_words(self) -> list[int]:
        party, graph = self.party, self.harness.graph
        return [
            graph.all([self.counts, end.valid, party.compared(name), unknown])
            for end in party.outs
            for name in end.data
            for unknown in party.outputs[name].unknown
        ]

    def lock_up(self, bits: int) -> tuple[int, int]:
        """It has long been served with no transfer. The second literal also says that it is strictly so."""
        party, graph = self.party, self.harness.graph
        progress = graph.any([party.active ^ 1, *(end.passes for end in party.declared)])
        available = [TRUE] * len(party.ins)
        late = waited(self.harness.out, bits, party.served(available, strictly=False), progress)
        late = graph.and_(late, party.legal) if party.ins else FALSE
        return late, graph.and_(late, party.served(available, strictly=True))


def conduct_of(machine: Machine, environment: Environment, seconds: float) -> Conduct:
    """In a worker."""
    alone, deadline = Alone(machine, environment), Deadline(seconds)
    harness, proven = alone.harness, True
    for end in alone.party.declared:
        verdict = search(harness.ask([harness.graph.and_(alone.counts, end.passes)]), deadline, 0.3)
        if isinstance(verdict, Proven):
            return Conduct(stall=f"it never {'takes' if end.inward else 'sends'} a word on {end.name}")
        proven &= isinstance(verdict, Refuted)
    stall, live = _liveness(alone, deadline)
    if stall:
        return Conduct(stall=stall)
    for channel, rule, targets in alone.breaches():
        question = harness.ask(targets)
        if isinstance(verdict := search(question, deadline, 0.8), Refuted):
            run = quieted(question, verdict.run)
            breach = f"{rule}, in cycle {len(run.frames) - 1}"
            return Conduct(breach=breach, channel=channel, run=[list(frame) for frame in run.frames])
        proven &= isinstance(verdict, Proven)
    known = isinstance(search(harness.ask(alone.unknown_words()), deadline, 0.5), Proven)
    return Conduct(proven=proven and live, may_send_x=not known)


def _liveness(alone: Alone, deadline: Deadline) -> tuple[str, bool]:
    """How the design locks up, if it does, and whether it is proven not to."""
    for bits in WAIT_BITS:
        late, strictly_late = alone.lock_up(bits)
        verdict = search(alone.harness.ask([late]), deadline, 0.6)
        if not isinstance(verdict, Refuted):
            return "", isinstance(verdict, Proven)
        question = alone.harness.ask([strictly_late])
        if first_hit(question, verdict.run.frames) and endless(question, verdict.run):
            takes = alone.harness.graph.all([late, *(end.ready for end in alone.party.outs)])
            waits = not first_hit(alone.harness.ask([takes]), verdict.run.frames)
            return _locked(alone.environment, verdict.run, waits), False
        if endless(alone.harness.ask([late]), verdict.run):
            break  # the design, or else an assumption, keeps words from being offered
    return "", False


def _locked(environment: Environment, run: Stimulus, receiver_waits: bool) -> str:
    reason = "it can lock up: no word passes any more, though every input is offered and no output is held up"
    if receiver_waits:
        reason += " (the receiver may wait for VALID before it is ready)"
    values = [
        f"{port.name} is {sum(run.frames[-1].get(choice('a', pin), 0) << pin.bit for pin in pins)}"
        for port in loose_ports(environment, "input")
        for pins in [pins_of(environment, [port.name])]
    ]
    return reason + (f", while {listed(values)}; --assume can rule that out" if values else "")
