"""What a report tells the designer to do about a defer."""

import shlex
from pathlib import Path

from notb.render.page import Page
from notb.resolve.answers import DesignerQuestion, Probe
from notb.results import Result
from notb.text import with_parameters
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
    if not question.probe.steps:
        return [choice.label for choice in question.choices]
    texts = in_one_radix([choice.value for choice in question.choices])
    return [texts[choice.value] for choice in question.choices]


def asked(probe: Probe) -> str:
    start = "If registers power up as 0 and X is 0, after" if probe.power_up else "After"
    question = (
        f"{start} these inputs, what should {probe.output} be" if probe.output else "Which ports are right"
    )
    return f"{question}{with_parameters(probe.parameters)}?"


def without_question(result: Result) -> str:
    """For a defer in which no two clusters are known to differ."""
    if result.error:
        return "Correct the cause of the error, and run the batch again."
    if result.open:
        return "Run the same command again, with a longer --proof-timeout or a higher --memory-limit."
    if result.excluded:
        return "There is nothing to ask. Correct or replace the excluded designs below, and triage again."
    return "There is nothing to ask. Add designs from more families, and triage again."
