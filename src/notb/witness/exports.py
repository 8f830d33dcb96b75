"""The files that show a difference outside NoTB."""

from pathlib import Path

from notb.errors import Refusal
from notb.files import write_file
from notb.runtime import remote
from notb.runtime.jobs import Failure, Job
from notb.source.source import Source
from notb.store.layout import WITNESSES, witness_files
from notb.triage.analysis import Analysis
from notb.triage.elaboration import possible_tops
from notb.witness.rivals import Rival
from notb.witness.testbench import DesignInstance, witness_testbench
from notb.witness.vcd import vcd_of


def files_of(analysis: Analysis, rival: Rival) -> dict[str, str]:
    """The VCD file, the testbench and what its designs load, by name. Empty if the ports differ."""
    ids, witness = rival.difference.between, rival.difference.witness
    if witness is None:
        return {}
    files = {f"{rival.stem}.vcd": vcd_of(witness, rival.names)}
    a, b = (
        _instance(analysis, id, label, witness.parameters, rival.stem, files)
        for id, label in zip(ids, "ab", strict=True)
    )
    if a and b:
        clocks = [pin.port for pin in analysis.reading_of(witness.parameters).environment(ids[0]).clocks]
        about = [f"Shows where a ({ids[0]}) and b ({ids[1]}) differ. The top module is notb_witness."]
        files[f"{rival.stem}_tb.sv"] = witness_testbench(witness, clocks, a, b, about)
    return files


def _instance(
    analysis: Analysis, id: str, label: str, params: dict[str, str], stem: str, files: dict[str, str]
) -> DesignInstance | None:
    """The design with its global names made unique. The data files that it loads are added to `files`."""
    context = analysis.context
    entry = next(entry for entry in analysis.entries if entry.id == id)
    tops = [analysis.top] if analysis.top else possible_tops(context, [entry])[id]
    if not isinstance(entry.source, Source) or not isinstance(tops, list):
        return None
    job = Job(remote.renaming.renamed, entry.source, tops[0], params, context.options.synthesis, f"_{label}")
    (outcome,) = context.workers.map([job.within(context.options.elaboration_timeout)])
    if isinstance(outcome, Refusal | Failure):
        return None
    text = outcome.text
    for index, (name, data) in enumerate(outcome.data.items()):
        ours = f"{stem}_{label}{index}.mem"
        files[ours] = data
        text = text.replace(f'"{name}"', f'"{ours}"')
    box_ports = analysis.reading_of(params).designs[id].box_ports
    return DesignInstance(label, tops[0], text, outcome.renamed, box_ports)


def save_witnesses(folder: Path, analysis: Analysis, rivals: list[Rival]) -> None:
    """In place of those of an earlier run. Other files in the folder stay."""
    home = folder / WITNESSES
    for stale in witness_files(folder):
        stale.unlink()
    for rival in rivals:
        for name, text in files_of(analysis, rival).items():
            home.mkdir(exist_ok=True)
            write_file(home / name, text)
