"""A result in Markdown, for a pull request."""

from collections import Counter
from collections.abc import Iterator, Sequence

from notb.render import wording
from notb.render.markup import block, code, table
from notb.render.pages import Page, Pages
from notb.render.timeline import Gap, remarks, timeline
from notb.render.wording import Rival
from notb.results import Result, Witness
from notb.witness.differences import is_raw
from notb.witness.values import number

_LIMIT = 60_000
"""Characters. A comment on GitHub holds 65,536."""
_RIVALS, _ROWS, _DETAILED_TASKS = 3, 16, 10


def summary(pages: Pages, tasks: Sequence[str]) -> str:
    if len(tasks) == 1:
        parts = _page(pages.page(tasks[0], most_rivals=_RIVALS), "##")
    else:
        parts = _batch(pages, tasks)
    text = ""
    for part in parts:
        if len(text) + len(part) > _LIMIT:
            return f"{text}The rest is left out. `notb report` has it all.\n"
        text += part + "\n\n"
    return text[:-1]


def _batch(pages: Pages, tasks: Sequence[str]) -> Iterator[str]:
    """The tasks that need a person come first."""
    results = [result for task in tasks if isinstance(result := pages.folder.outcomes[task], Result)]
    counts = Counter(wording.headline(result)[0] for result in results)
    yield f"## NoTB: {wording.tally(counts)}"
    waiting = [result for result in results if result.decision == "defer"]
    rows = [
        [code(each.task), wording.headline(each)[0], str(each.model_count), code(each.reason)]
        for each in waiting
    ]
    for start in range(0, len(rows), 100):
        yield table(["task", "decision", "families", "why"], rows[start : start + 100])
    for result in [each for each in waiting if len(each.clusters) > 1][:_DETAILED_TASKS]:
        yield from _page(pages.page(result.task, most_rivals=1), "###")


def _page(page: Page, level: str) -> Iterator[str]:
    outcome = page.outcome
    word, why = wording.headline(outcome)
    yield f"{level} {'NoTB: ' * (level == '##')}{word} {code(page.task)}"
    lines = [why, *wording.cautions(outcome), *filter(None, [page.problem])]
    if isinstance(outcome, Result):
        lines += [outcome.calibration.evidence] if outcome.calibration else []
        lines += filter(
            None, [outcome.selected and f"Selected: {outcome.selected}", wording.undecided(outcome)]
        )
    if page.resolution:
        lines.append(wording.sentence(": ".join(wording.conclusion(page.resolution))))
    yield block(lines)
    if isinstance(outcome, Result) and outcome.candidates:
        families, rows = wording.grid(outcome)
        yield table(
            ["cluster", *map(code, families), "against cluster 1"],
            [[r.name, *(str(count or "") for count in r.counts), r.remark and code(r.remark)] for r in rows],
        )
    for rival in page.rivals:
        yield from _rival(rival)
    if outcome.excluded:
        yield "**Excluded**"
        yield block([f"{wording.place(each)}: {each.kind}: {each.reason}" for each in outcome.excluded])
    yield "**Assumptions**"
    yield "\n".join(f"- {name}: {code(value)}" for name, value in wording.assumptions(outcome.assumptions))


def _rival(rival: Rival) -> Iterator[str]:
    difference, (first, second) = rival
    yield f"**{wording.capital(first)} against {second}:** {', '.join(map(code, difference.between))}"
    lines = [*difference.ports, *map(wording.sentence, difference.diagnosis)]
    if (witness := difference.witness) and not is_raw(witness):
        text, idle = _run(witness, rival.names)
        lines += remarks(witness, idle)
        yield text
    if lines:
        yield block(lines)


def _run(witness: Witness, names: tuple[str, str]) -> tuple[str, list[str]]:
    line, rows = timeline(witness.steps, witness.regular_clock, _ROWS), []
    for row in line.rows:
        if isinstance(row, Gap):
            rows.append([row.cycles, row.remark, *[""] * (len(line.inputs) + 1)])
            continue
        stars = "**" * (witness.output in row.apart)
        outputs = [
            f"{stars}{number(value)}{stars}" if row.compared else "" for value in row.outputs[witness.output]
        ]
        rows.append([str(row.cycle), *(number(row.inputs[name]) for name in line.inputs), *outputs])
    headings = ["cycle", *map(code, line.inputs), *(f"{code(witness.output)} in {name}" for name in names)]
    return table(headings, rows), line.idle
