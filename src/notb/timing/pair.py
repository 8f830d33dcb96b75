"""Two designs that get the same words, each under any legal timing of its own.

The harness pauses the design that would get too far ahead. A paused design sees no clock edge, so that
limits nobody's timing: any two runs with the same words in can be interleaved in this way.
"""

from typing import Literal, NamedTuple

from notb.circuit import words
from notb.circuit.channels import Channel
from notb.circuit.conditions import so_far
from notb.circuit.environment import Environment, Pin
from notb.circuit.graph import FALSE, TRUE
from notb.circuit.machine import Machine
from notb.circuit.questions import Harness
from notb.results import Port
from notb.timing.ends import (
    End,
    Party,
    choice,
    counted,
    free_inputs,
    harness_with,
    loose_ports,
    pins_of,
    waited,
)
from notb.timing.running import blank, chosen, out_of_reset, register, store

SIDES = (0, 1)
_OWNERS = "ab"
Purpose = Literal["progress", "words", "words, roughly"]


class Bounds(NamedTuple):
    """A run that passes one of these proves nothing, and the harness says so."""

    lead_in: int
    """The words that one design may have taken from a channel before the other."""
    lead_out_bits: int
    wait_bits: int


class _Source:
    """The words of a channel in, from when one design is first offered each until both have taken it."""

    def __init__(
        self, harness: Harness, environment: Environment, channel: Channel, lead: int, forgets: bool
    ) -> None:
        """If it `forgets`, a word may change while it waits. That only adds runs, and saves a register."""
        self._out, self._graph, self._active = harness.out, harness.graph, out_of_reset(harness)
        self._channel, self._data = channel, pins_of(environment, channel.data)
        fresh = [harness.pins[choice("word", pin)] for pin in self._data]
        self._filled = blank(self._out, lead + 1)
        self._stored = [blank(self._out, len(fresh)) for _ in self._filled]
        self._words = [
            chosen(self._graph, *slot, fresh) for slot in zip(self._filled, self._stored, strict=True)
        ]
        if forgets and not lead:
            self._words = [fresh]
        self.offers: list[int] = []
        self._ahead = [blank(self._out, lead) for _ in SIDES]
        """For each design, as many bits are high as it has taken words that the other has not."""
        self._pending = blank(self._out, len(SIDES))

    def _at(self, side: int) -> list[int]:
        """For each slot, whether it has the design's next word."""
        ahead = self._ahead[side]
        return list(map(self._graph.and_, [TRUE, *ahead], [*(bit ^ 1 for bit in ahead), TRUE]))

    def drive(self, side: int, inputs: dict[Pin, int]) -> None:
        """Turns a design's free choices into a legal offer. With no offer, its data stays free."""
        graph, pin, flip = self._graph, Pin("in", self._channel.valid_port), int(self._channel.active_low)
        offered = graph.and_(self._active, graph.or_(self._pending[side], inputs[pin] ^ flip))
        inputs[pin] = graph.mux(offered, TRUE ^ flip, inputs[pin])
        self.offers.append(offered)
        word = self._words[0]
        for ahead, later in zip(self._ahead[side], self._words[1:], strict=True):
            word = chosen(graph, ahead, later, word)
        inputs |= zip(self._data, chosen(graph, offered, word, [inputs[p] for p in self._data]), strict=True)

    def _known(self, ends: list[End]) -> list[int]:
        """The slots whose word one of the designs has seen."""
        offers = [[self._graph.and_(ends[side].valid, at) for at in self._at(side)] for side in SIDES]
        return [self._graph.any(slot) for slot in zip(self._filled, *offers, strict=True)]

    def available(self, side: int, ends: list[End]) -> int:
        return self._graph.any(map(self._graph.and_, self._at(side), self._known(ends)))

    def _after(self, takes: list[int]) -> tuple[int, list[list[int]]]:
        """Whether both have now taken the oldest word, and each one's lead, with a last bit for too much."""
        graph = self._graph
        taken = [
            chosen(graph, take, [TRUE, *ahead], [*ahead, FALSE])
            for take, ahead in zip(takes, self._ahead, strict=True)
        ]
        done = graph.and_(taken[0][0], taken[1][0])
        return done, [chosen(graph, done, [*each[1:], FALSE], each) for each in taken]

    def allows(self, takes: list[int]) -> int:
        return self._graph.any(lead[-1] for lead in self._after(takes)[1]) ^ 1

    def connect(self, ends: list[End], moves: list[int]) -> None:
        out, graph = self._out, self._graph

        def unless_reset(bits: list[int]) -> list[int]:
            return [graph.and_(self._active, bit) for bit in bits]

        done, leads = self._after(
            [graph.and_(end.passes, move) for end, move in zip(ends, moves, strict=True)]
        )
        for side in SIDES:
            store(out, self._ahead[side], unless_reset(leads[side][:-1]))
            waits = graph.all([self._active, ends[side].valid, ends[side].ready ^ 1])
            out.update(self._pending[side], graph.mux(moves[side], waits, self._pending[side]))
        known = self._known(ends)
        store(out, self._filled, unless_reset(chosen(graph, done, [*known[1:], FALSE], known)))
        for slot, stored in enumerate(self._stored):
            later = self._words[min(slot + 1, len(self._stored) - 1)]
            store(out, stored, chosen(graph, done, later, self._words[slot]))


class _Sink:
    """Counts how far one design is ahead on a channel out, and compares one word that is freely picked."""

    def __init__(self, harness: Harness, ends: list[End], bits: int) -> None:
        self._out, self._graph, self._active = harness.out, harness.graph, out_of_reset(harness)
        self.ends = ends
        self._lead = [blank(self._out, bits) for _ in SIDES]
        self.ahead = [self._graph.any(lead) for lead in self._lead]

    def hurries(self, side: int) -> int:
        """The design is about to get further ahead."""
        other = 1 - side
        return self._graph.all([self.ends[side].passes, self.ends[other].passes ^ 1, self.ahead[other] ^ 1])

    def owes(self, side: int) -> int:
        """The other design has sent or offered a word that this one has not sent."""
        offered = self._graph.and_(self.ends[1 - side].valid, self.ahead[side] ^ 1)
        return self._graph.or_(self.ahead[1 - side], offered)

    def connect(self, moves: list[int], pick: int) -> None:
        """Once a word is picked, its sender is counted no further: it is due when the lead is back at 0."""
        out, graph = self._out, self._graph
        picked = blank(out, len(SIDES)) if pick != FALSE else [FALSE, FALSE]
        sends = [graph.all([self.ends[side].passes, moves[side], picked[side] ^ 1]) for side in SIDES]
        gains = [graph.and_(sends[side], self.ahead[1 - side] ^ 1) for side in SIDES]
        together = graph.and_(*gains)
        overflows, picks, dues = [], [], []
        for side, lead in enumerate(self._lead):
            up = graph.and_(gains[side], together ^ 1)
            down = graph.and_(sends[1 - side], self.ahead[side])
            store(out, lead, [graph.and_(self._active, bit) for bit in counted(out, lead, up, down)])
            overflows.append(graph.all([up, down ^ 1, *lead]))
            picks.append(graph.all([pick, up, graph.any(picked) ^ 1]))
            dues.append(
                graph.all([picked[side], down, words.equal(graph, lead, words.constant(1, len(lead)))])
            )
        self.overflow, self.due = graph.any(overflows), graph.any(dues)
        self.mismatches: list[int] = []
        if pick == FALSE:
            return
        store(
            out,
            picked,
            [graph.and_(self._active, graph.or_(*each)) for each in zip(picked, picks, strict=True)],
        )
        bits = [
            both
            for both in zip(self.ends[0].word, self.ends[1].word, strict=True)
            if max(both) > TRUE or both[0] != both[1]
        ]
        for kept, (a, b) in zip(blank(out, len(bits)), bits, strict=True):
            out.update(kept, graph.mux(graph.any(picked), kept, graph.mux(picks[0], a, b)))
            late = graph.and_(self.due, graph.xor(kept, graph.mux(picked[0], b, a)))
            self.mismatches.append(graph.or_(late, graph.and_(together, graph.xor(a, b))))


class PairedRun:
    """Its `purpose` is the targets about progress and the bounds, or those about words.

    With `steady`, the inputs that are in no channel keep one value, which is the same for both designs.
    """

    def __init__(
        self,
        machines: list[Machine],
        environment: Environment,
        bounds: Bounds,
        purpose: Purpose,
        steady: bool,
    ) -> None:
        self.environment, self._bounds = environment, bounds
        free, inward = free_inputs(environment), [c for c in environment.channels if c.inward]
        carried = [port for port in free if any(port.name in channel.data for channel in inward)]
        count = len(environment.channels) - len(inward) + len(loose_ports(environment, "output"))
        picks = [Port(str(index), "input", 1) for index in range(count)]
        self.harness = harness_with(environment, {"a": free, "b": free, "word": carried, "pick": picks})
        self._graph, self._active = self.harness.graph, out_of_reset(self.harness)
        self._loose = pins_of(environment, (port.name for port in loose_ports(environment, "input")))
        forgets, comparing = purpose == "words, roughly", purpose != "progress"
        self._sources = [_Source(self.harness, environment, each, bounds.lead_in, forgets) for each in inward]
        held = self._held() if steady else {}
        self.parties = [
            Party(self.harness, machine, environment, self._inputs(side) | held)
            for side, machine in enumerate(machines)
        ]
        a, b = self.parties
        self._ins = [list(ends) for ends in zip(a.ins, b.ins, strict=True)]
        self.sinks = [
            _Sink(self.harness, list(ends), bounds.lead_out_bits) for ends in zip(a.outs, b.outs, strict=True)
        ]
        self.moves = self._schedule()
        for party, moves in zip(self.parties, self.moves, strict=True):
            party.step_only_if(moves)
        for source, ends in zip(self._sources, self._ins, strict=True):
            source.connect(ends, self.moves)
        for sink, port in zip(self.sinks, picks, strict=True):
            sink.connect(
                self.moves, self.harness.pins[choice("pick", Pin("in", port.name))] if comparing else FALSE
            )
        self._counts = self._graph.all([self._active, a.legal, b.legal, self._same_loose_inputs()])

    @property
    def offers(self) -> list[int]:
        return [offer for source in self._sources for offer in source.offers]

    def _inputs(self, side: int) -> dict[Pin, int]:
        """During a reset, both designs get the same."""
        pins = self.harness.pins
        inputs = {
            pin: self._graph.mux(self._active, pins[choice(_OWNERS[side], pin)], pins[choice("a", pin)])
            for pin in pins_of(self.environment, (port.name for port in free_inputs(self.environment)))
        }
        for source in self._sources:
            source.drive(side, inputs)
        return inputs

    def _held(self) -> dict[Pin, int]:
        out = self.harness.out
        (started,), stored = register(out, [TRUE]), blank(out, len(self._loose))
        now = chosen(
            self._graph, started, stored, [self.harness.pins[choice("a", pin)] for pin in self._loose]
        )
        store(out, stored, now)
        return dict(zip(self._loose, now, strict=True))

    def _same_loose_inputs(self) -> int:
        """With one channel in, the inputs that are in none are the same whenever both take a word."""
        if len(self._ins) != 1:
            return TRUE
        a, b = ([party.pins[pin] for pin in self._loose] for party in self.parties)
        together = self._graph.all([*self.moves, *(end.passes for end in self._ins[0])])
        return so_far(self.harness.out, self._graph.or_(together ^ 1, words.equal(self._graph, a, b)))

    def _schedule(self) -> list[int]:
        """Who moves. Nobody may pass the bound on words in, and one who hurries waits if the other can go."""
        graph = self._graph

        def allowed(moving: tuple[int, ...]) -> int:
            return graph.all(
                source.allows([ends[side].passes if side in moving else FALSE for side in SIDES])
                for source, ends in zip(self._sources, self._ins, strict=True)
            )

        both, alone = allowed(SIDES), [allowed((side,)) for side in SIDES]
        hurries = [graph.any(sink.hurries(side) for sink in self.sinks) for side in SIDES]
        waits = [graph.all([hurries[side], hurries[1 - side] ^ 1, alone[1 - side]]) for side in SIDES]
        return [graph.or_(self._active ^ 1, graph.mux(both, waits[side] ^ 1, alone[side])) for side in SIDES]

    def mismatches(self) -> list[int]:
        """The run counts until the picked word is compared. It rests on `stuck` and `overflows` being low."""
        graph, out = self._graph, self.harness.out
        (over,) = blank(out, 1)
        out.update(over, graph.any([over, *(graph.or_(sink.due, sink.overflow) for sink in self.sinks)]))
        counts = graph.and_(self._counts, over ^ 1)
        return [graph.and_(counts, differs) for sink in self.sinks for differs in sink.mismatches]

    def stuck(self) -> int:
        """Each design wants a word in that the other has not taken."""
        return self._graph.and_(self._counts, self._graph.any(self.moves) ^ 1)

    def overflows(self) -> int:
        return self._graph.and_(self._counts, self._graph.any(sink.overflow for sink in self.sinks))

    def _served(self, side: int, strictly: bool) -> int:
        available = [
            source.available(side, ends) for source, ends in zip(self._sources, self._ins, strict=True)
        ]
        return self._graph.and_(self.moves[side], self.parties[side].served(available, strictly))

    def late(self, side: int, sink: _Sink) -> tuple[int, int]:
        """A design has long owed a word. The second literal also says that nothing at all holds it up."""
        graph = self._graph
        served = graph.mux(self.moves[side], self._served(side, False), self._served(1 - side, False))
        sends = graph.or_(self._active ^ 1, graph.and_(self.moves[side], sink.ends[side].passes))
        late = waited(self.harness.out, self._bounds.wait_bits, graph.and_(sink.owes(side), served), sends)
        late = graph.and_(late, self._counts)
        return late, graph.and_(late, self._served(side, True))
