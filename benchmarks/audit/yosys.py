"""Each corpus design's circuit, proven against what Yosys makes of the same text."""

import json
import multiprocessing
import os
import resource
import tempfile
from collections import Counter
from collections.abc import Callable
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
_SECONDS_TO_READ = 60
_SECONDS_TO_PROVE = 1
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


def _synthesize(run_pass: Callable[[str], None], top: str, folder: str) -> None:
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    resource.setrlimit(resource.RLIMIT_CPU, (_SECONDS_TO_READ,) * 2)
    os.chdir(folder)
    for command in [f"{_READ} --top {top} design.sv", _PASSES, "write_json gates.json"]:
        run_pass(command)


def gates_of(text: str, top: str) -> dict[str, Any]:
    """Yosys runs in a process of its own, which an error ends. Forking spares it from loading each time."""
    from pyosys.libyosys import run_pass

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "design.sv").write_text(text, encoding="utf-8")
        child = multiprocessing.get_context("fork").Process(target=_synthesize, args=(run_pass, top, folder))
        child.start()
        child.join()
        if child.exitcode:
            raise Unreadable("Yosys stopped with an error")
        (module,) = json.loads(Path(folder, "gates.json").read_bytes())["modules"].values()
    return module


def audit(task: subject.Task) -> list[Row]:
    members = [id for cluster in task.result.clusters for id in cluster.members]
    return [
        Row(task.corpus, task.result.task, id, *_compare(task, task.texts[id]))
        for id, *_ in distinct(task.texts, members)
    ]


def _compare(task: subject.Task, text: str) -> tuple[str, str]:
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
        gates = gates_of(text, top)
        theirs = netlist_of(gates, ours, power_up=None)
        if subject.has_unknowns(theirs, interface):
            theirs = netlist_of(gates, ours, power_up=0)
    except Unreadable as error:
        return "unread", str(error)
    outcome, shows_x = subject.prove(ours, theirs, interface, _SECONDS_TO_PROVE)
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
