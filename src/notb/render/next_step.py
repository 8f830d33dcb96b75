"""What a report tells the designer to do about a defer."""

import shlex
from pathlib import Path

from notb.render.page import Page
from notb.resolve.answers import DesignerQuestion
from notb.results import Result
from notb.witness.values import in_one_radix


def can_resolve(page: Page) -> bool:
    """Whether `resolve` has a question to ask."""
    if page.resolution:
        return page.resolution.status == "open"
    outcome = page.outcome
    return isinstance(outcome, Result) and outcome.decision == "defer" and bool(page.rivals)


def resolve_command(page: Page, folder: Path) -> str:
    task = [f"--task={page.task}"] if page.task.startswith("-") else ["--task", page.task]
    return shlex.join(["notb", "resolve", str(folder), *(task if page.is_batch else [])])


def labels(question: DesignerQuestion) -> list[str]:
    """Of its choices, in one radix."""
    probe, choices = question.probe, question.choices
    if not probe.output:
        return [choice.label for choice in choices]
    # A word that never comes is stored as Z, and its label says so.
    texts = in_one_radix([each.value for each in choices if not probe.word or each.value.strip("z")])
    return [texts.get(choice.value, choice.label) for choice in choices]


def without_question(result: Result) -> str:
    """For a defer in which no two clusters are known to differ."""
    if result.error:
        return "Correct the cause of the error, and run the batch again."
    if result.open:
        return "Run the same command again, with a longer --proof-timeout or a higher --memory-limit."
    if result.excluded:
        return "There is nothing to ask. Correct or replace the excluded designs below, and triage again."
    return "There is nothing to ask. Add designs from more families, and triage again."
