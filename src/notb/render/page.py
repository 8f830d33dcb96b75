"""What a report is drawn from."""

from dataclasses import dataclass, field
from pathlib import Path

from notb.resolve.answers import DesignerAnswer, DesignerQuestion, Resolution
from notb.results import Comparison, Result
from notb.source.source import Source
from notb.witness.findings import Findings
from notb.witness.rivals import Rival


@dataclass
class Page:
    """All that a report says about one task. `notb.api.pages` fills it in."""

    task: str
    outcome: Result | Comparison
    rivals: list[Rival]
    folder: Path
    is_batch: bool
    resolution: Resolution | None = None
    problem: str | None = None
    """Why the differences could not be explained."""

    # Only for HTML:
    sources: dict[str, Source] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)
    """The text of each candidate that gave no source."""
    specification: str | None = None
    findings: dict[str, Findings] = field(default_factory=dict)
    """By the stem of a rival."""
    files: dict[str, dict[str, str]] = field(default_factory=dict)
    """The exported witnesses: texts by the stem of a rival, then by file name."""
    answers: list[DesignerAnswer] = field(default_factory=list)
    question: DesignerQuestion | None = None
    """The one that `resolve` would ask next."""
    results: dict[Path, str] = field(default_factory=dict)
    """The texts of the files that the user takes away: the design, and what `resolve` wrote."""
