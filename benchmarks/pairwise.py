"""The baseline for speed.py: the paper's procedure on open tools, with one Yosys process per pair."""

import resource
import signal
import subprocess
import sys
import tempfile
from itertools import combinations
from pathlib import Path

PYOSYS = [sys.executable, "-c", "import sys, pyosys.libyosys as y; y.run_pass('script ' + sys.argv[1])"]
SECONDS = 10
"""Of processor time, for one pair."""


def _script(top):
    def load(side):
        return [
            f"read_verilog -sv {side}.sv",
            f"prep -flatten -top {top}",
            "memory_map",
            "async2sync",
            "dffunmap",
            f"rename {top} {side}",
            f"design -stash {side}",
            f"tee -o {side}.read log read",
        ]

    compare = [
        "design -copy-from gold gold",
        "design -copy-from gate gate",
        "miter -equiv -flatten gold gate miter",
        "tee -o sat.log sat -tempinduct -maxsteps 24 -set-init-zero -prove trigger 0 miter",
    ]
    return "\n".join([*load("gold"), *load("gate"), *compare]) + "\n"


def _limit_time():
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))


def _compare(yosys, top, gold, gate):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in (("gold.sv", gold), ("gate.sv", gate), ("pair.ys", _script(top))):
            (folder / file).write_text(text)
        done = subprocess.run([*yosys, "pair.ys"], cwd=folder, capture_output=True, preexec_fn=_limit_time)
        finished = done.returncode not in (-signal.SIGKILL, -signal.SIGXCPU)
        for side in ("gold", "gate"):
            if not (folder / f"{side}.read").exists():
                return f"unreadable {side}"
        log = (folder / "sat.log").read_text() if (folder / "sat.log").exists() else None
    if log is None:  # miter refuses designs whose ports differ
        return "different" if finished else "undecided"
    if "Induction step proven: SUCCESS" in log:
        return "equivalent"
    return "different" if "model found for base case: FAIL" in log else "undecided"


def cluster(texts, top, yosys):
    """The checker calls, and the pairs of clusters left undecided. A text that fails once is dropped."""
    group = {text: index for index, text in enumerate(dict.fromkeys(texts))}
    verdicts, calls = {"different": [], "undecided": []}, 0

    def between(kind):
        return {frozenset((group[a], group[b])) for a, b in verdicts[kind] if a in group and b in group}

    for a, b in combinations(list(group), 2):
        if a not in group or b not in group or group[a] == group[b]:
            continue
        if frozenset((group[a], group[b])) in between("different"):
            continue
        verdict, calls = _compare(yosys, top, a, b), calls + 1
        if verdict == "equivalent":
            group = {text: group[a] if label == group[b] else label for text, label in group.items()}
        elif verdict in verdicts:
            verdicts[verdict].append((a, b))
        else:
            del group[a if verdict.endswith("gold") else b]
    return calls, sum(len(pair) == 2 for pair in between("undecided") - between("different"))
