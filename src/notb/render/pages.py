"""All that a report says about one task. What a batch did not explain is explained here."""

from dataclasses import dataclass, field

from notb.errors import NotbError
from notb.options import Options
from notb.render.wording import Rival, rivals_of
from notb.resolve.answers import Resolution, home_of, read_resolution
from notb.results import Comparison, Result
from notb.source.assembly import Source
from notb.store.reading import Folder
from notb.triage.session import Session
from notb.witness.differences import explain, is_raw
from notb.witness.exports import files_of


@dataclass
class Page:
    task: str
    outcome: Result | Comparison
    rivals: list[Rival]
    sources: dict[str, Source]
    resolution: Resolution | None = None
    files: dict[str, dict[str, str]] = field(default_factory=dict)
    """By the stem of a rival, then by name."""
    problem: str | None = None
    """Why the differences could not be explained."""


class Pages:
    def __init__(self, folder: Folder, session: Session, limits: Options) -> None:
        self.folder, self._session, self._limits = folder, session, limits

    def resolution(self, task: str) -> Resolution | None:
        """Unless it is about an earlier result."""
        outcome = self.folder.outcomes[task]
        found = read_resolution(home_of(self.folder.path, task, self.folder.is_batch))
        return (
            found
            if found and isinstance(outcome, Result) and found.fingerprint == outcome.fingerprint
            else None
        )

    def page(self, task: str, with_files: bool = False, most_rivals: int | None = None) -> Page:
        pool = self.folder.pool(task)
        sources = {entry.id: entry.source for entry in pool.entries if isinstance(entry.source, Source)}
        page = Page(task, pool.outcome, rivals_of(pool.outcome)[:most_rivals], sources, self.resolution(task))
        witnesses = [rival.difference.witness for rival in page.rivals if rival.difference.witness]
        if any(with_files or is_raw(witness) for witness in witnesses):
            try:
                analysis = pool.analyse(self._session, self._limits)
                explain(analysis, page.rivals)
                page.files = {rival.stem: files_of(analysis, rival) for rival in page.rivals if with_files}
            except NotbError as error:
                page.problem = f"The differences could not be worked out again: {error}"
        return page
