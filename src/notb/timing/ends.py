"""The ends of a design's channels, and the free choices from which a harness drives them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from notb.circuit import words
from notb.circuit.channels import Channel
from notb.circuit.copier import cofactor
from notb.circuit.environment import Environment, Pin
from notb.circuit.graph import FALSE, TRUE
from notb.circuit.machine import Assembly, Machine
from notb.circuit.questions import Harness
from notb.results import Port
from notb.timing.running import IN_CYCLES, Running, assumes_of_outputs, blank, chosen, out_of_reset, store


class End(NamedTuple):
    """One design's end of a channel, in the step that it is about to take."""

    name: str
    inward: bool
    data: tuple[str, ...]
    valid: int
    ready: int
    passes: int
    """A word passes. None does during a reset."""
    word: list[int]
    """For a channel out: all that is compared of it."""
    declared: bool = True
    """Otherwise it is an output that is in no channel, and each new value is a word."""


class Party(Running):
    """A design with its channels."""

    def __init__(
        self, harness: Harness, machine: Machine, environment: Environment, inputs: Mapping[Pin, int]
    ) -> None:
        super().__init__(harness, machine, environment, inputs)
        self._graph, self.active = harness.graph, out_of_reset(harness)
        self.declared = [self._end(channel) for channel in environment.channels]
        self.ins = [end for end in self.declared if end.inward]
        self.outs = [end for end in self.declared if not end.inward]
        self.outs += [self._changes(port.name) for port in loose_ports(environment, "output")]

    def _word(self, names: Iterable[str], valid: int = TRUE) -> list[int]:
        """As it is while `valid` is high."""
        word, given = [], cofactor(self._graph, {valid: TRUE})
        for name in names:
            compared = given(self.compared(name))
            word += [compared, *(self._graph.and_(compared, rail) for rail in self.outputs[name].rails)]
        return word

    def _end(self, channel: Channel) -> End:
        valid, ready = (
            self.conditions.value(name)[0] for name in (channel.valid_output, channel.ready_output)
        )
        passes = self._graph.all([self.active, valid, ready])
        word = [] if channel.inward else self._word(channel.data, valid)
        return End(channel.valid, channel.inward, channel.data, valid, ready, passes, word)

    def _changes(self, name: str) -> End:
        graph, word = self._graph, self._word([name])
        bits = [bit for bit in word if bit > TRUE]
        was_active, *before = self.register([self.active, *bits])
        changed = graph.or_(was_active ^ 1, words.equal(graph, before, bits) ^ 1)
        return End(
            name, False, (name,), changed, TRUE, graph.and_(self.active, changed), word, declared=False
        )

    def served(self, available: Iterable[int], strictly: bool) -> int:
        """The outside holds nothing up: it takes what is offered, and offers where a word is `available`.

        An assumption such as `start |-> !busy` lets a design forbid the offer. Unless `strictly`, a design
        that is not ready then counts as served, so that it cannot hide a lock-up.
        """
        graph = self._graph
        excused = not strictly and assumes_of_outputs(self._environment)
        offers = [
            graph.any([end.valid, there ^ 1, end.ready ^ 1 if excused else FALSE])
            for end, there in zip(self.ins, available, strict=True)
        ]
        return graph.all([self.active, *offers, *(graph.or_(end.valid ^ 1, end.ready) for end in self.outs)])


def free_inputs(environment: Environment) -> list[Port]:
    """All but the clock and the resets."""
    fixed = {*environment.resets, *(clock.port for clock in environment.clocks)}
    return [port for port in environment.ports if port.direction == "input" and port.name not in fixed]


def loose_ports(environment: Environment, direction: str) -> list[Port]:
    """Those that are in no channel."""
    named = {name for channel in environment.channels for name in channel.ports}
    ports = free_inputs(environment) if direction == "input" else environment.ports
    return [port for port in ports if port.direction == direction and port.name not in named]


def pins_of(environment: Environment, names: Iterable[str]) -> list[Pin]:
    widths = {port.name: port.width for port in environment.ports}
    return [Pin("in", name, bit) for name in names for bit in range(widths[name])]


def choice(owner: str, pin: Pin) -> Pin:
    """No port's name has a space."""
    return pin._replace(port=f"{owner} {pin.port}")


def harness_with(environment: Environment, choices: Mapping[str, Iterable[Port]]) -> Harness:
    """It has the designs' clock and resets, and for each owner a free choice of these ports' values."""
    fixed = {*environment.resets, *(clock.port for clock in environment.clocks)}
    ports = [port for port in environment.ports if port.name in fixed]
    ports += [Port(f"{owner} {p.name}", "input", p.width) for owner, own in choices.items() for p in own]
    outer = Environment(
        ports=ports,
        clocks=environment.clocks,
        resets=environment.resets,
        reset_cycles=environment.reset_cycles,
    )
    return Harness(outer, IN_CYCLES)


def counted(out: Assembly, count: list[int], up: int, down: int = FALSE) -> list[int]:
    """The count after a step, in plain gates."""
    graph, following = out.graph, []
    carry = graph.xor(up, down)
    for bit in count:
        following.append(graph.xor(bit, carry))
        carry = graph.and_(carry, graph.xor(bit, down))
    return following


def waited(out: Assembly, bits: int, waits: int, progress: int) -> int:
    """High in a step that waits, once as many have waited since the last `progress` as the bits can count."""
    graph, count = out.graph, blank(out, bits)
    full = graph.all(count)
    more = counted(out, count, graph.and_(waits, full ^ 1))
    store(out, count, chosen(graph, progress, [FALSE] * bits, more))
    return graph.all([full, waits, progress ^ 1])
