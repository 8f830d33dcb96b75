"""The candidates that `label` and the baselines work on."""

from pathlib import Path

from notb.errors import NotbError
from notb.pool.candidate import Candidate
from notb.pool.rows import Pools


def read_pools(path: Path) -> dict[str, list[Candidate]]:
    """By task, from a samples file, or from an output folder that holds one."""
    stored = [path, path / "candidates.jsonl", path / "samples.jsonl"]
    if not (file := next((file for file in stored if file.is_file()), None)):
        raise NotbError(f"{path} holds no candidates.jsonl. Name the --out folder of triage, run or batch.")
    pools = Pools(file)
    if not pools:
        raise NotbError(f"{file} holds no sample")
    return {task: pools[task] for task in pools}
