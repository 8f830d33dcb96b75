"""A source to a netlist, or a refusal. This runs in a worker."""

from collections.abc import Sequence

from notb.circuit.lowering import lower
from notb.circuit.netlist import Netlist
from notb.errors import Refusal
from notb.frontend.compiling import compile_source, hidden_from_synthesis
from notb.frontend.faults import HINT
from notb.frontend.lifetimes import release
from notb.frontend.reading import read_design
from notb.source.source import Source


def elaborate(
    source: Source, top: str, params: dict[str, str], synthesis: bool = False, blackboxes: Sequence[str] = ()
) -> Netlist:
    release()

    def netlist(as_synthesis_sees: bool) -> Netlist:
        return lower(
            read_design(compile_source(source, top, params, as_synthesis_sees), synthesis, blackboxes)
        )

    if synthesis or (hidden := hidden_from_synthesis(source)) is None:
        return netlist(synthesis)
    try:
        hardware = netlist(as_synthesis_sees=True)
    except Refusal:
        hardware = None
    try:
        simulated = netlist(as_synthesis_sees=False)
    except Refusal as refusal:
        if hardware is None or refusal.reason.endswith(HINT):
            raise
        raise refusal.reworded(refusal.reason + HINT) from None
    if hardware is None or hardware.shape() != simulated.shape():
        reason = "translate_off or SYNTHESIS hides logic, so simulation and hardware would differ"
        raise Refusal("unsupported", reason + HINT, hidden[1], hidden[0])
    return simulated
