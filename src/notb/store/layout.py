"""Where everything is in an output folder. docs/formats.md says what each file holds."""

import re
from pathlib import Path

from notb.runtime.cache import digest

# triage, run, equiv and batch
RESULT = "result.json"
RESULTS = "results.jsonl"
CANDIDATES = "candidates.jsonl"
SELECTED = "selected.sv"
SPECIFICATIONS = "specifications.jsonl"
WITNESSES = "witnesses"
EQUIV = "equiv"
"""The task under which the two designs of a comparison are stored."""

# run and generate
REPLIES = "replies.jsonl"
REPLY_RESERVE = ".replies.reserve"
REVISIONS = "revisions.jsonl"
SAMPLES = "samples.jsonl"
TASKS = "tasks.jsonl"
POOL = "pool"

# resolve, in the folder that `answers_folder` gives
ANSWERS = "answers.jsonl"
RESOLUTION = "resolution.json"
CHOSEN = "chosen.sv"
REGRESSION = "answers_tb.sv"
ADDITIONS = "spec_additions.md"

# report, label, calibrate and the baselines
REPORT = "report.html"
LABELS = "labels.jsonl"
CALIBRATION = "calibration.json"
JUDGEMENTS = "judgements.jsonl"
TESTBENCHES = "testbenches.jsonl"


def sources_path(folder: Path, task: str) -> Path:
    return folder / "sources" / f"{digest(task)[:16]}.json"


def _file_name(task: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", task)[:80]
    return name if name and name == task else f"{name}-{digest(task)[:8]}"


def answers_folder(folder: Path, task: str, is_batch: bool) -> Path:
    """Where a task's answers are, and all that follows from them."""
    return folder / "resolved" / _file_name(task) if is_batch else folder


def report_path(folder: Path, task: str | None) -> Path:
    """One task of a batch gets a file of its own, beside the batch's."""
    is_part = task is not None and not (folder / RESULT).is_file()
    return folder / (f"report-{_file_name(task or '')}.html" if is_part else REPORT)


def report_files(folder: Path) -> list[Path]:
    return [folder / REPORT, *folder.glob("report-*.html")]


def witness_files(folder: Path) -> list[Path]:
    """The waveforms, testbenches and memory images that we wrote, and none of the user's files."""
    stems, endings = ("cluster[0-9]*", "difference"), (".vcd", "_tb.sv", "_[ab][0-9]*.mem")
    return [path for stem in stems for ending in endings for path in (folder / WITNESSES).glob(stem + ending)]


def is_output(folder: Path) -> bool:
    """Whether a subfolder of a pool holds our files, and so is no family."""
    is_witnesses = folder.name == WITNESSES and (folder.parent / CANDIDATES).exists()
    return is_witnesses or (folder / CANDIDATES).exists()
