"""Each corpus design's circuit, proven against what Yosys makes of the same text."""

import contextlib
import json
import multiprocessing
import os
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

from msgspec import Struct

from benchmarks.audit import subject
from benchmarks.audit.gates import Unreadable, netlist_of
from benchmarks.audit.tables import table
from benchmarks.audit.trial import distinct
from benchmarks.audit.waves import Interface, Trace, Waves, X, Z

_READ = (
    "read_slang --threads 1 --ignore-timing --ignore-assertions --no-synthesis-define"
    " --no-default-translate-off-format --unroll-limit 70000 -Wno-index-oob -Wno-range-oob"
)
_PASSES = (
    "proc; delete t:$print t:$check; opt_clean; memory_collect; memory_map;"
    " opt_expr -keepdc; opt_clean; techmap; dffunmap"
)
_SECONDS = 1
_OUTCOMES = {
    "unknown": "can show X or Z",
    "refused": "refused as one text with its library",
    "unread": "not read by Yosys",
    "equivalent": "proven equivalent",
    "undecided": "undecided, and alike under random inputs",
    "different": "**different**",
}


class Row(Struct):
    corpus: str
    task: str
    id: str
    outcome: str
    note: str = ""


def _silence() -> None:
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


def _synthesize(text: str, top: str) -> bytes:
    from pyosys import libyosys

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("design.sv").write_text(text, encoding="utf-8")
        design = libyosys.Design()
        for command in [f"{_READ} --top {top} design.sv", _PASSES, "write_json gates.json", "design -reset"]:
            libyosys.run_pass(command, design)
        return Path("gates.json").read_bytes()


class Yosys(contextlib.AbstractContextManager):
    """In a process of its own, which an error ends."""

    def __init__(self) -> None:
        self._process = self._start()

    def __exit__(self, *_: object) -> None:
        self._process.shutdown()

    @staticmethod
    def _start() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("fork"), _silence)

    def gates(self, text: str, top: str) -> dict[str, Any]:
        try:
            (module,) = json.loads(self._process.submit(_synthesize, text, top).result())["modules"].values()
        except (BrokenProcessPool, RuntimeError):
            self._process.shutdown()
            self._process = self._start()
            raise Unreadable("Yosys stopped with an error") from None
        return module


def audit(yosys: Yosys, task: subject.Task) -> list[Row]:
    members = [id for cluster in task.result.clusters for id in cluster.members]
    return [
        Row(task.corpus, task.result.task, id, *_compare(yosys, task, task.texts[id]))
        for id, *_ in distinct(task.texts, members)
    ]


def _compare(yosys: Yosys, task: subject.Task, text: str) -> tuple[str, str]:
    top = task.result.assumptions.top or ""
    try:
        ours = subject.circuit_of(text, top)
    except subject.Refusal as refusal:  # pasted into the text, a library is no longer trusted
        return "refused", refusal.reason
    interface = subject.interface_of([ours], task.result)
    if unknowns := subject.has_unknowns(ours, interface):
        shown = _shown(ours, interface)
        if ((shown == X) | (shown == Z)).any():
            return "unknown", ""
    try:
        gates = yosys.gates(text, top)
        theirs = netlist_of(gates, ours, power_up=None)
        if subject.has_unknowns(theirs, interface):
            theirs = netlist_of(gates, ours, power_up=0)
    except Unreadable as error:
        return "unread", str(error)
    outcome, shows_x = subject.prove(ours, theirs, interface, _SECONDS)
    if outcome == "undecided" and (_shown(ours, interface) != _shown(theirs, interface)).any():
        outcome = "different"
    return ("unknown" if unknowns and shows_x else outcome), ""


def _shown(design: subject.Netlist, interface: Interface) -> Trace:
    waves = Waves.random(interface, cycles=1024, runs=64)
    return subject.predicted(design, waves)[waves.live]


def report(rows: list[Row]) -> bool:
    """Prints each design that is not proven, and the figures. True if none differs."""
    for row in rows:
        if row.outcome not in ("equivalent", "unknown"):
            print(f"{row.task} {row.id}: {row.outcome} {row.note}")
    corpora = sorted({row.corpus for row in rows})
    counts = [
        Counter(row.outcome for row in rows if each in (row.corpus, "all")) for each in [*corpora, "all"]
    ]
    lines = [[title, *(each[outcome] for each in counts)] for outcome, title in _OUTCOMES.items()]
    table(["", *corpora, "all"], [["distinct admitted texts", *(each.total() for each in counts)], *lines])
    return not counts[-1]["different"]
