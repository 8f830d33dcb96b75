"""Resolves every deferred task, with its reference design answering in the user's place.

    python benchmarks/resolve.py CORPUS RESULTS [CORPUS RESULTS]...

CORPUS has tasks.jsonl and labels.jsonl, and RESULTS is the output folder of `notb batch` for it. The
reference runs on Icarus. Where it shows X or cannot take the inputs, it answers that either is fine.
"""

import re
import statistics
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from notb.cli._options import work_options
from notb.evaluate.label.icarus import Icarus
from notb.evaluate.label.labels import read_passes
from notb.evaluate.label.tasks import read_trusted
from notb.options import Options
from notb.resolve.answers import DesignerAnswer, DesignerQuestion, Probe
from notb.resolve.fitting import observe
from notb.resolve.resolver import Resolver
from notb.results import Result
from notb.source.candidate import Candidate
from notb.store.reading import Folder
from notb.triage.engine import Engine
from notb.triage.entries import entries_of
from notb.witness.instances import DesignInstance
from notb.witness.testbench import PREAMBLE, stimulus, wiring


class Oracle:
    def __init__(self, reference: str, clocks: list[str], session: Engine, icarus: Icarus) -> None:
        self._text, self._clocks, self._icarus = reference, clocks, icarus
        entries = entries_of([Candidate(id="reference", family="reference", code=reference)], Options())
        self._analysis = session.analyse(entries, Options())

    def answer(self, question: DesignerQuestion) -> DesignerAnswer:
        probe = question.probe
        if probe.output is None:
            known = self._analysis.admitted
            return DesignerAnswer(
                probe=probe, expected=observe(self._analysis, known[0], probe) if known else None
            )
        value = self._simulated(probe, probe.output, len(question.choices[0].value))
        return DesignerAnswer(probe=probe, expected=None if "x" in value else value)

    def _simulated(self, probe: Probe, output: str, width: int) -> str:
        dut = DesignInstance("dut", self._analysis.top or "")
        lines = [
            f"{PREAMBLE}\nmodule oracle;",
            *wiring(probe.steps[0], {output: width}, self._clocks, [dut], probe.parameters),
            "initial begin",
            *stimulus(probe.steps, self._clocks),
            f'$display("VALUE %b", {dut.wire(output)}); $finish; end endmodule',
        ]
        run = self._icarus.simulate({"tb.sv": "\n".join(lines), "reference.sv": self._text}, tops=["oracle"])
        found = re.search(r"VALUE (\w+)", run.output)
        return found[1] if found else "x"


def resolved(resolver: Resolver, oracle: Oracle) -> str | None:
    while question := resolver.question():
        answer = oracle.answer(question)
        if not answer.values:
            answer.suggestion = resolver.suggest(question)
        resolver.add(answer)
    return resolver.resolution(None).chosen


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--icarus", type=click.Path(exists=True, path_type=Path))
@work_options
def main(folders: Sequence[Path], icarus: Path | None, options: Options) -> None:
    simulator, questions = Icarus.find(icarus), []
    counts: Counter[str] = Counter()
    with Engine(options) as session:
        for corpus, results in zip(folders[::2], folders[1::2], strict=True):
            folder, tasks, passes = Folder(results), read_trusted(corpus / "tasks.jsonl"), read_passes(corpus)
            for task, result in folder.outcomes.items():
                assert isinstance(result, Result)
                if result.decision == "accept" or not (reference := tasks[task].reference):
                    continue
                passing = {id for id in result.candidates if passes.get((task, id))}
                resolver = Resolver(result, folder.pool(task).analyse(session, options))
                chosen = resolved(resolver, Oracle(reference, result.assumptions.clocks, session, simulator))
                outcome = "passing" if chosen in passing else "failing" if chosen else "no design"
                if not resolver.answers:
                    first = result.clusters[0].members[0] if result.clusters else None
                    outcome = (
                        f"nothing to ask, and cluster 1 {'passes' if first in passing else 'does not pass'}"
                    )
                labelled = any((task, id) in passes for id in result.candidates)
                group = (
                    "a passing candidate" if passing else "no passing candidate" if labelled else "no labels"
                )
                counts[f"{corpus.name}, {group}: {outcome}"] += 1
                questions += [len(resolver.answers)] if passing and resolver.answers else []
                click.echo(f"{task} ({group}): {outcome}; {len(resolver.answers)} questions", err=True)
    for line, count in sorted(counts.items()):
        click.echo(f"{line}: {count}")
    click.echo(
        f"questions, where a candidate passes: median {statistics.median(questions):g}, most {max(questions)}"
    )


if __name__ == "__main__":
    main()
