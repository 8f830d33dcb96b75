"""How well a judge's verdicts predict the labels."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import structs

from notb.errors import NotbError
from notb.evaluate.baselines.judge import Judgement
from notb.evaluate.label.labels import Key
from notb.evaluate.metrics.stats import Score, ratio, score
from notb.files import read_rows


class JudgeScore(Score, kw_only=True):
    """Over candidates, not tasks: `coverage` is the share that the judge accepts."""

    judge: str
    family: str | None
    """None for all families together."""
    pass_rate: float | None
    no_verdict: int


def score_judges(path: Path, passes: Mapping[Key, bool]) -> tuple[list[JudgeScore], list[str]]:
    """Each judge's scores, by the family that wrote the code and in all, and the tasks with no labels."""
    everything = list(read_rows(path, Judgement))
    rows = [row for row in everything if (row.task, row.id) in passes]
    if not rows:
        raise NotbError(f"no candidate in {path} has a label")
    scores = []
    for name in dict.fromkeys(row.judge for row in rows):
        for family in [*sorted({row.family for row in rows}), None]:
            own = [row for row in rows if row.judge == name and family in (None, row.family)]
            measured = score((row.verdict == "pass", passes[row.task, row.id]) for row in own if row.verdict)
            scores.append(
                JudgeScore(
                    judge=name,
                    family=family,
                    pass_rate=ratio(measured.correct + measured.missed, measured.total),
                    no_verdict=len(own) - measured.total,
                    **structs.asdict(measured),
                )
            )
    return scores, sorted({row.task for row in everything} - {row.task for row in rows})
