"""Whether the same words in give two designs the same words out, and neither stalls where the other goes on.

That holds only together with the `Conduct` of each, which rules out a lock-up.
"""

from collections.abc import Sequence

from notb.circuit.environment import Environment
from notb.circuit.machine import Machine
from notb.circuit.questions import Question
from notb.circuit.simulation import Frame
from notb.circuit.stimulus import Stimulus
from notb.prove.deadline import Deadline
from notb.prove.verdicts import Proven, Refuted
from notb.results import Witness
from notb.text import listed
from notb.timing.abstraction import without_arithmetic
from notb.timing.conduct import Alone, Conduct
from notb.timing.ends import End, loose_ports
from notb.timing.outcomes import Apart, Joined, Outcome, Unsettled
from notb.timing.pair import SIDES, Bounds, PairedRun, Purpose
from notb.timing.search import first_hit, proved, quieted, search, simulated
from notb.timing.stalls import WAIT_BITS, endless
from notb.timing.traces import OwnRun, in_words, traced, witness_of_traces, word_name, wrong_word

MOST_LEAD_IN = 8
_LEAD_OUT_BITS = (3, 6, 9, 12)
_PASSED = "one design can run further ahead of the other, or wait for longer, than the proof allows for"


def same_transfers(a: Machine, b: Machine, environment: Environment, seconds: float) -> Outcome:
    """In a worker. A difference must show while the inputs that are in no channel hold still."""
    deadline, loose = Deadline(seconds), [port.name for port in loose_ports(environment, "input")]
    outcome = _Comparison([a, b], environment, deadline, steady=False).outcome()
    if not loose or isinstance(outcome, Joined):
        return outcome
    steady = _Comparison([a, b], environment, deadline, steady=True).outcome()
    if isinstance(steady, Joined):
        remedy = "Add each to a channel's data, or assume that it is $stable"
        return Unsettled(f"they agree while the inputs in no channel hold still: {listed(loose)}. {remedy}")
    return steady


def may_agree(a: Machine, b: Machine, environment: Environment) -> bool:
    """In a worker. A simulation finds no wrong word."""
    pair = PairedRun([a, b], environment, Bounds(1, _LEAD_OUT_BITS[1], WAIT_BITS[0]), "words", steady=False)
    return not simulated(pair.harness.ask(pair.mismatches()))


class _Comparison:
    def __init__(
        self, machines: list[Machine], environment: Environment, deadline: Deadline, steady: bool
    ) -> None:
        self._machines, self._environment = machines, environment
        self._deadline, self._steady = deadline, steady
        self._bounds = Bounds(0, _LEAD_OUT_BITS[0], WAIT_BITS[0])

    def _pair(self, purpose: Purpose) -> PairedRun:
        return PairedRun(self._machines, self._environment, self._bounds, purpose, self._steady)

    def outcome(self) -> Outcome:
        """The bounds grow until no run passes them. A wrong word counts at any bounds."""
        while True:
            pair = self._pair("words")
            question = pair.harness.ask(pair.mismatches())
            if run := simulated(question):
                return self._wrong(pair, question, run)
            progress = self._progress()
            if isinstance(progress, Apart):
                return progress
            if isinstance(progress, Bounds):
                self._bounds = progress
                continue
            if isinstance(progress, Joined) and self._roughly_equal():
                return progress
            verdict = proved(question, self._deadline, 1 if isinstance(progress, Joined) else 0.5)
            if isinstance(verdict, Refuted):
                return self._wrong(pair, question, verdict.run)
            return (
                Unsettled() if isinstance(progress, Joined) and not isinstance(verdict, Proven) else progress
            )

    def _roughly_equal(self) -> bool:
        """Most designs take a word in one cycle, and compute the same from it. That is easier to prove."""
        pair = self._pair("words, roughly")
        targets = pair.mismatches()
        whole, cut = pair.harness.ask(targets), without_arithmetic(pair.harness, targets, pair.offers)
        question = whole if simulated(cut) else cut
        return isinstance(search(question, self._deadline, 0.9), Proven)

    def _progress(self) -> Outcome | Bounds:
        """`Joined` if no design stalls and no run passes the bounds, or else the wider bounds to try."""
        pair, bounds = self._pair("progress"), self._bounds
        waits = {(side, sink): pair.late(side, sink) for sink in pair.sinks for side in SIDES}
        stuck, overflows, ask = pair.stuck(), pair.overflows(), pair.harness.ask
        verdict = search(ask([stuck, overflows, *(late for late, _ in waits.values())]), self._deadline, 0.6)
        if not isinstance(verdict, Refuted):
            return Joined() if isinstance(verdict, Proven) else Unsettled()
        run = verdict.run
        if first_hit(ask([overflows]), run.frames):
            wider = _next(_LEAD_OUT_BITS, bounds.lead_out_bits)
            return bounds._replace(lead_out_bits=wider) if wider else Unsettled(_PASSED)
        held_up = True
        for (side, sink), (_, strictly_late) in waits.items():
            question = ask([strictly_late])
            if first_hit(question, run.frames):
                held_up = False
                if endless(question, run):
                    return self._missing(pair, run, side, sink.ends[side])
        several_in = sum(channel.inward for channel in self._environment.channels) > 1
        if (
            held_up
            and several_in
            and (first_hit(ask([stuck]), run.frames) or bounds.wait_bits > WAIT_BITS[0])
        ):
            lead = max(1, 2 * bounds.lead_in)
            return bounds._replace(lead_in=lead) if lead <= MOST_LEAD_IN else Unsettled(_PASSED)
        wider = _next(WAIT_BITS, bounds.wait_bits)
        return bounds._replace(wait_bits=wider) if wider else Unsettled(_PASSED)

    def _traces(self, pair: PairedRun, run: Stimulus, finish: bool = False) -> list[OwnRun]:
        return traced(pair.harness, self._environment, pair.parties, run.frames, pair.moves, finish)

    def _name(self, end: End, index: int) -> str:
        return word_name(
            end.name, index, [each.valid for each in self._environment.channels if not each.inward]
        )

    def _wrong(self, pair: PairedRun, question: Question, run: Stimulus) -> Outcome:
        """It is believed only if the designs' own runs show it."""
        traces = self._traces(pair, quieted(question, run))
        if (found := wrong_word(*traces)) is None:
            return Unsettled()
        end, index = found
        witness = witness_of_traces(traces, self._environment, end, index)
        field = f"{witness.output} of " if len(end.data) > 1 else ""
        values = " against ".join(map(in_words, witness.values))
        return Apart(f"{field}{self._name(end, index)} is {values}", witness)

    def _missing(self, pair: PairedRun, run: Stimulus, side: int, end: End) -> Apart:
        traces = self._traces(pair, run, finish=True)
        name = self._name(end, len(traces[side].transfers[end.name]))
        summary = f"{name} never comes in one design, though nothing holds it up"
        return Apart(summary, witness_of_traces(traces, self._environment, end))


def _next(widths: Sequence[int], width: int) -> int | None:
    return next((each for each in widths if each > width), None)


def breach_witness(machines: Sequence[Machine], environment: Environment, conduct: Conduct) -> Witness:
    traces = side_by_side(machines, environment, conduct.frames)
    return witness_of_traces(
        traces, environment, next(e for e in traces[0].ends if e.name == conduct.channel)
    )


def side_by_side(machines: Sequence[Machine], environment: Environment, frames: list[Frame]) -> list[OwnRun]:
    """Each design on its own, under the same choices of when to offer and when to take."""
    harnesses = [Alone(machine, environment) for machine in machines]
    return [traced(each.harness, environment, [each.party], frames)[0] for each in harnesses]
