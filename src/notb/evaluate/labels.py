"""The rows of labels.jsonl."""

from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct

from notb.errors import NotbError
from notb.evaluate.harness import Outcome
from notb.files import scan_rows

Key = tuple[str, str]
"""A task and a candidate's id."""


class Label(Struct, kw_only=True):
    format: Literal[1] = 1
    task: str
    id: str
    result: Outcome
    reason: str = ""
    simulator: str = ""
    seconds: float = 0
    fingerprint: str = ""
    """A digest of the candidate, the harness and the simulator, by which `label` resumes."""


class _Given(Struct, kw_only=True):
    """All that is needed of a row, which may come from another flow."""

    format: Literal[1] = 1
    task: str
    id: str
    result: str


def read_passes(path: Path) -> dict[Key, bool]:
    """Whether each labelled candidate passes."""
    path = path / "labels.jsonl" if path.is_dir() else path
    passes: dict[Key, bool] = {}
    for line, _, label in scan_rows(path, _Given):
        if label.result not in (known := get_args(Outcome)):
            raise NotbError(f"{path}:{line}: the result {label.result!r} is none of {', '.join(known)}")
        passed = label.result == "pass"
        if passes.setdefault((label.task, label.id), passed) != passed:
            raise NotbError(f"{path}:{line}: {label.id!r} of {label.task!r} is labelled both pass and not")
    return passes
