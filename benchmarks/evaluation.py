"""Make every table and plot of docs/evaluation.md, and the table of docs/labels.md.

    python benchmarks/evaluation.py CORPUS --work DIR --icarus12 DIR --icarus13 DIR

CORPUS has the folders verilogeval, rtllm and cvdp. Each step resumes from --work.
"""

import argparse
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rule_study import study

import notb
from notb.evaluate.baselines.random_runs import cluster_by_random_runs
from notb.evaluate.label.icarus import Icarus
from notb.evaluate.label.labelling import label
from notb.evaluate.label.labels import Key, Label, read_passes
from notb.evaluate.label.tasks import read_trusted
from notb.evaluate.metrics import plots
from notb.evaluate.metrics.calibration import calibrate
from notb.evaluate.metrics.cases import Case, join, read_results, without_family
from notb.evaluate.metrics.evaluation import Evaluation, evaluate
from notb.evaluate.metrics.merges import merges
from notb.evaluate.metrics.stats import Score
from notb.evaluate.metrics.tables import Table, ablation_table, fraction, interval_text, percent, rules_table
from notb.evaluate.samples import read_pools
from notb.files import read_rows, read_text, write_file
from notb.results import Result
from notb.source.rows import read_tasks
from notb.triage.rules import CALIBRATED

BENCHMARKS = {"VerilogEval": "verilogeval", "RTLLM": "rtllm", "CVDP": "cvdp"}
CLEAN_CVDP = "CVDP without gpt-5.5"
"""Those answers, the only ones of the family `openai`, had seen the testbench's verdict."""
TIMEOUTS = {"VerilogEval": 45, "RTLLM": 5, "CVDP": 45}
"""RTLLM's testbenches are short, and many of its answers hang them."""
CYCLES = (1, 10, 100, 1000)
PAPER = ("63%", "85.3%", "87% at 33%", "94.7% at 27%")


class Pool(NamedTuple):
    results: list[Result]
    passes: Mapping[Key, bool]

    def cases(self) -> list[Case]:
        return join(self.results, self.passes)[0]


def proven(corpus: Path, work: Path, given: Path | None, options: notb.Options) -> dict[str, Pool]:
    pools = {}
    for name, folder in BENCHMARKS.items():
        data, out = corpus / folder, given / folder if given else work / folder / "proof"
        if not given:
            progress(f"Triage of {name}")
            notb.batch(data / "samples.jsonl", out, tasks=data / "tasks.jsonl", options=options)
        pools[name] = Pool(read_results(out), read_passes(data))
    cvdp = pools["CVDP"]
    return pools | {CLEAN_CVDP: Pool([without_family(r, "openai") for r in cvdp.results], cvdp.passes)}


def point(score: Score) -> str:
    if not score.accepted:
        return "none accepted"
    return f"{percent(score.precision)} ({interval_text(score)}) at {percent(score.coverage)}"


def headline(evaluations: Mapping[str, Evaluation]) -> Table:
    rows = [
        [f"families ≥ {index + 1}", *(point(e.thresholds[index]) for e in evaluations.values()), paper]
        for index, paper in enumerate(PAPER)
    ]
    rows.append(["calibrated", *(point(e.rules[0]) for e in evaluations.values()), ""])
    return Table("", ["rule", *evaluations, "the paper"], rows)


def details(evaluations: Mapping[str, Evaluation], pools: Mapping[str, Pool]) -> Iterator[str]:
    for name, evaluation in evaluations.items():
        yield f"### {name}, {evaluation.tasks} tasks"
        yield rules_table(evaluation).markdown()
        cases = pools[name].cases()
        listed = {
            "Wrong accepts of the calibrated rule": [
                case.result.task for case in cases if case.meets(CALIBRATED) and not case.right
            ],
            "One cluster has passing and failing members in": evaluation.mixed_clusters,
        }
        for task, reason in evaluation.left_out.items():
            listed.setdefault(f"Left out, as {reason}", []).append(task)
        yield " ".join(f"{what}: {quoted(tasks)}." for what, tasks in listed.items() if tasks)


def quoted(tasks: Sequence[str]) -> str:
    return ", ".join(f"`{task.removeprefix('cvdp_copilot_')}`" for task in tasks)


def stacked(tables: Mapping[str, Table]) -> Iterator[str]:
    for name, table in tables.items():
        yield table._replace(header=[f"{name}, {table.header[0]}", *table.header[1:]]).markdown()


def effort(evaluations: Mapping[str, Evaluation]) -> Table:
    header = [
        "",
        "pairs",
        "checker calls",
        "saved",
        "calls about X",
        "undecided pairs",
        "median s",
        "total s",
    ]
    rows = []
    for name in BENCHMARKS:
        spent = evaluations[name].effort
        calls = (spent.naive_calls, spent.checker_calls + spent.cached_calls)
        others = (str(spent.other_calls), str(spent.undecided_pairs))
        times = (f"{spent.median_seconds:.2f}", f"{spent.seconds:.0f}")
        rows.append([name, *(f"{count:,}" for count in calls), percent(spent.saved), *others, *times])
    return Table("", header, rows)


def calibrations(pools: Mapping[str, Pool]) -> Table:
    def cell(pool: Pool, target: float) -> str:
        found = calibrate(pool.cases(), target).calibration
        return f"{found.rule}: {found.correct}/{found.accepted}" if found else "too few"

    targets = (0.7, 0.8, 0.85, 0.9, 0.95)
    rows = [[f"{target:.0%}", *(cell(pool, target) for pool in pools.values())] for target in targets]
    return Table("", ["target", *pools], rows)


def random_baseline(corpus: Path, work: Path, pools: Mapping[str, Pool], options: notb.Options) -> Table:
    def scores(results: list[Result], passes: Mapping[Key, bool]) -> list[str]:
        evaluation = evaluate(results, passes)
        return [fraction(score) for score in (*evaluation.thresholds[1:4], evaluation.rules[0])]

    simulated = {}
    for name, folder in BENCHMARKS.items():
        progress(f"Random simulation of {name}")
        samples, tasks = read_pools(corpus / folder), read_tasks(corpus / folder / "tasks.jsonl")
        folders = {cycles: work / folder / f"random-{cycles}" for cycles in CYCLES}
        simulated[name] = cluster_by_random_runs(samples, tasks, folders, options)
    simulated[CLEAN_CVDP] = {
        cycles: [without_family(result, "openai") for result in results]
        for cycles, results in simulated["CVDP"].items()
    }
    rows = []
    for name, (proofs, passes) in pools.items():
        for cycles, results in simulated[name].items():
            found = merges(results, proofs)
            counts = (found.overturned, len(found.overturned_tasks), found.unsettled)
            rows.append([name, f"{cycles:,}", *scores(results, passes), *(f"{n:,}" for n in counts)])
        rows.append([name, "**proof**", *scores(proofs, passes), "", "", ""])
    header = ["", "cycles", "≥ 2", "≥ 3", "≥ 4", "calibrated", "pairs overturned", "in tasks", "not settled"]
    return Table("", header, rows)


def agreement(corpus: Path, work: Path, icarus12: Path, icarus13: Path, jobs: int | None) -> Iterator[str]:
    rows, differences = [], []
    for name, folder in BENCHMARKS.items():
        progress(f"Labelling {name}")
        data, path = corpus / folder, work / folder / "labels.jsonl"
        tasks, icarus = ("official_rows.jsonl", icarus13) if name == "CVDP" else ("tasks.jsonl", icarus12)
        pools, trusted = read_pools(data), read_trusted(data / tasks)
        label(pools, trusted, path, Icarus.find(icarus), timeout=TIMEOUTS[name], jobs=jobs)
        ours, theirs = results_in(path), results_in(data / "labels.jsonl")
        same = [key for key in theirs if ours.get(key) == theirs[key]]
        alike = [key for key in theirs if key in ours and (ours[key] == "pass") == (theirs[key] == "pass")]
        shares = (f"{len(keys):,} ({len(keys) / len(theirs):.2%})" for keys in (same, alike))
        rows.append([name, f"{len(theirs):,}", *shares])
        differences += [
            [quoted([task]), f"`{id}`", theirs.get((task, id), "none"), ours.get((task, id), "none")]
            for task, id in theirs | ours
            if ours.get((task, id)) != theirs.get((task, id))
        ]
    yield Table("", ["", "rows", "the same result", "the same on pass or not"], rows).markdown()
    yield Table("", ["task", "candidate", "corpus", "`notb label`"], differences).markdown()


def results_in(path: Path) -> dict[Key, str]:
    return {(row.task, row.id): row.result for row in read_rows(path, Label)}


def fill(page: Path, blocks: Mapping[str, Sequence[str]]) -> None:
    """Replace what stands between <!-- name --> and <!-- end -->."""
    text = read_text(page)
    for name, parts in blocks.items():
        if not (found := re.search(rf"<!-- {name} -->\n(.*?)<!-- end -->", text, re.DOTALL)):
            sys.exit(f"{page} has no place for {name}")
        content = "\n\n".join(filter(None, parts))
        text = f"{text[: found.start(1)]}\n{content}\n\n{text[found.end(1) :]}"
    write_file(page, text)
    progress(f"Wrote {page}")


def progress(message: str) -> None:
    print(message, file=sys.stderr)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="for results and labels")
    parser.add_argument("--results", type=Path, help="use the batch folders RESULTS/verilogeval and so on")
    parser.add_argument("--icarus12", type=Path, help="with --icarus13: also check `notb label`")
    parser.add_argument("--icarus13", type=Path)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--docs", type=Path, default=Path(__file__).parents[1] / "docs")
    given = parser.parse_args()
    if bool(given.icarus12) != bool(given.icarus13):
        parser.error("give both --icarus12 and --icarus13, or neither")
    return given


def main() -> None:
    given = arguments()
    options = notb.Options(jobs=given.jobs, cache=False)
    pools = proven(given.corpus, given.work, given.results, options)
    evaluations = {name: evaluate(*pool) for name, pool in pools.items()}
    sampled = {name: evaluations[name] for name in ("VerilogEval", "RTLLM")}
    plots.precision_coverage(evaluations, given.docs / "precision-coverage.png")
    plots.k_sweep(sampled, given.docs / "k-sweep.png")
    signals, choice = study({name: pool.cases() for name, pool in pools.items()}, unseen="CVDP")
    left_out = {name: ablation_table("", evaluations[name].leave_one_out) for name in BENCHMARKS}
    blocks = {
        "headline": [headline(evaluations).markdown()],
        "details": list(details(evaluations, pools)),
        "families": list(stacked(left_out)),
        "samples": list(stacked({name: ablation_table("", e.k_sweep) for name, e in sampled.items()})),
        "effort": [effort(evaluations).markdown()],
        "signals": [signals.markdown(), choice],
        "calibrations": [calibrations(pools).markdown()],
        "random": [random_baseline(given.corpus, given.work, pools, options).markdown()],
    }
    fill(given.docs / "evaluation.md", blocks)
    if given.icarus12:
        tables = agreement(given.corpus, given.work, given.icarus12, given.icarus13, given.jobs)
        fill(given.docs / "labels.md", {"agreement": list(tables)})


if __name__ == "__main__":
    try:
        main()
    except (notb.NotbError, OSError) as error:
        sys.exit(f"Error: {error}")
