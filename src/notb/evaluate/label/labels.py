"""The rows of labels.jsonl."""

from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct

from notb.errors import NotbError
from notb.evaluate.digests import digest
from notb.evaluate.label.harness import Outcome
from notb.files import read_rows, scan_rows
from notb.source.candidate import Candidate
from notb.source.rows import Sample
from notb.store.layout import CANDIDATES, LABELS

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
    code: str = ""
    """A digest of the candidate alone."""


def code_digest(candidate: Candidate) -> str:
    return digest(candidate.code, candidate.files)


class _Given(Struct, kw_only=True):
    """All that is needed of a row, which may come from another flow."""

    format: Literal[1] = 1
    task: str
    id: str
    result: str
    code: object = ""
    fingerprint: str = ""


def _stored_digests(results: Path | None) -> dict[Key, set[str]]:
    """Labels of format 1 may be of a sample as it was written, with its Markdown fence."""
    file = results and (results if results.is_dir() else results.parent) / CANDIDATES
    samples = read_rows(file, Sample) if file and file.exists() else ()
    return {
        (sample.task, sample.id): {code_digest(sample.candidate()), code_digest(sample.as_written())}
        for sample in samples
    }


def read_passes(path: Path, results: Path | None = None) -> dict[Key, bool]:
    """Whether each labelled candidate passes. Our own labels must be of the code that `results` has."""
    stored = _stored_digests(results)
    path = path / LABELS if path.is_dir() else path
    passes: dict[Key, bool] = {}
    for line, _, label in scan_rows(path, _Given):
        if label.result not in (known := get_args(Outcome)):
            raise NotbError(f"{path}:{line}: the result {label.result!r} is none of {', '.join(known)}")
        digests = stored.get((label.task, label.id))
        if label.fingerprint and label.code and digests and label.code not in digests:
            raise NotbError(
                f"{path}:{line}: {label.id!r} has changed since this label. Run notb label again."
            )
        passed = label.result == "pass"
        if passes.setdefault((label.task, label.id), passed) != passed:
            raise NotbError(f"{path}:{line}: {label.id!r} of {label.task!r} is labelled both pass and not")
    return passes
