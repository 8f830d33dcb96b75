"""The step before a report is drawn: reads a task, and explains the differences that a batch left raw."""

from collections.abc import Sequence

from notb.errors import NotbError
from notb.options import Options
from notb.render import markdown
from notb.render.page import Page
from notb.resolve.answers import Resolution, read_resolution
from notb.results import Result
from notb.source.flattening import without_common_files
from notb.source.source import Source
from notb.store.layout import answers_folder
from notb.store.reading import Folder
from notb.triage.engine import Engine
from notb.witness.explain import explain
from notb.witness.exports import files_of
from notb.witness.rivals import is_raw, rivals_of


class Pages:
    """The pages of an output folder, each made when it is asked for."""

    def __init__(self, folder: Folder, engine: Engine, limits: Options) -> None:
        self.folder, self._engine, self._limits = folder, engine, limits

    def page(self, task: str, with_files: bool = False, most_rivals: int | None = None) -> Page:
        pool = self.folder.pool(task)
        sources = {entry.id: entry.source for entry in pool.entries if isinstance(entry.source, Source)}
        rivals = rivals_of(pool.outcome)[:most_rivals]
        page = Page(task, pool.outcome, rivals, without_common_files(sources), self._resolution(task))
        witnesses = [rival.difference.witness for rival in rivals if rival.difference.witness]
        if any(with_files or is_raw(witness) for witness in witnesses):
            try:
                analysis = pool.analyse(self._engine, self._limits)
                explain(analysis, rivals)
                if with_files:
                    page.files = {rival.stem: files_of(analysis, rival) for rival in rivals}
            except NotbError as error:
                page.problem = f"The differences could not be worked out again: {error}"
        return page

    def summary(self, tasks: Sequence[str]) -> str:
        """In Markdown. Only the differences that it shows are explained."""
        if len(tasks) == 1:
            return markdown.task_summary(self.page(tasks[0], most_rivals=markdown.MOST_RIVALS))
        results = [result for task in tasks if isinstance(result := self.folder.outcomes[task], Result)]
        details = [self.page(task, most_rivals=1) for task in markdown.tasks_to_detail(results)]
        return markdown.batch_summary(results, details)

    def _resolution(self, task: str) -> Resolution | None:
        """None also if the stored resolution is about an earlier result."""
        outcome = self.folder.outcomes[task]
        found = read_resolution(answers_folder(self.folder.path, task, self.folder.is_batch))
        if found and isinstance(outcome, Result) and found.fingerprint == outcome.fingerprint:
            return found
        return None
