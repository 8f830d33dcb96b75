"""What a report is drawn from."""

from dataclasses import dataclass, field

from notb.resolve.answers import Resolution
from notb.results import Comparison, Result
from notb.source.source import Source
from notb.witness.rivals import Rival


@dataclass
class Page:
    """All that a report says about one task. `notb.api.pages` fills it in."""

    task: str
    outcome: Result | Comparison
    rivals: list[Rival]
    sources: dict[str, Source]
    resolution: Resolution | None = None
    files: dict[str, dict[str, str]] = field(default_factory=dict)
    """The exported witnesses: texts by the stem of a rival, then by file name."""
    problem: str | None = None
    """Why the differences could not be explained."""
