"""One run of ABC, in a worker's scratch directory."""

import os
import re
import subprocess
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

from notb.children import die_with

_STATUS = re.compile(r"snl_(SAT|UNSAT|UNK)\b(.*)")


class Reply(NamedTuple):
    status: Literal["never", "reached", "unknown", "crashed"]
    steps: tuple[str, ...] = ()
    """When reached: a digit for each input, in each step."""


def _program() -> Path:
    spec = find_spec("pyosys")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).with_name("yosys-abc")


def run_abc(problem: bytes, inputs: int, script: str, seconds: float) -> Reply:
    status = Path("status.txt")
    status.unlink(missing_ok=True)
    Path("problem.aig").write_bytes(problem)
    try:
        finished = subprocess.run(
            [_program(), "-s", "-q", f"read_aiger problem.aig; {script}; write_status {status}"],
            stdin=subprocess.DEVNULL,
            timeout=seconds,
            preexec_fn=partial(die_with, os.getpid()),
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Reply("unknown")
    if finished.returncode:
        return Reply("crashed")
    return parse_status(
        status.read_text(encoding="ascii", errors="replace") if status.exists() else "", inputs
    )


def parse_status(text: str, inputs: int) -> Reply:
    """ABC's status file: a verdict, then for a counterexample its last step and all its bits, state first."""
    head, _, rest = text.partition("\n")
    found = _STATUS.fullmatch(head)
    if found is None or found[1] == "UNK":
        return Reply("unknown")
    if found[1] == "UNSAT":
        return Reply("never")
    last, bits = re.search(r" (\d{1,9})\s*$", found[2], re.A), rest.strip()
    if last is None or bits.strip("01") or len(bits) < (length := inputs * (int(last[1]) + 1)):
        return Reply("unknown")
    return Reply(
        "reached", tuple(bits[at : at + inputs] for at in range(len(bits) - length, len(bits), inputs))
    )
