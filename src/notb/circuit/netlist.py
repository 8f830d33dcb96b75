"""One elaborated candidate in bits, before anything is assumed about its clocks and resets."""

from collections.abc import Hashable

from msgspec import Struct

from notb.circuit.design import Design
from notb.circuit.graph import FALSE, Graph
from notb.results import Port


class Register(Struct, kw_only=True, array_like=True):
    """One stored bit. It takes `d` when `clock` rises, and is held at `value` while `load` is high.

    A latch has only a load; an asynchronous reset is a load of a constant.
    """

    q: int
    initial: int | None = None
    clock: int = FALSE
    d: int = FALSE
    load: int = FALSE
    value: int = FALSE
    memory: bool = False
    loads_signal: bool = False
    """Its asynchronous load takes inputs. Hardware follows them; a simulator samples them only at edges."""
    name: str = ""
    bit: int | None = None
    line: int | None = None
    file: str | None = None
    trusted: bool = False
    """It is in a project's shared sources, or read with --synthesis: what would exclude it is a note."""

    @property
    def operands(self) -> tuple[int, int, int, int]:
        return self.clock, self.d, self.load, self.value

    @property
    def label(self) -> str:
        return self.name if self.bit is None else f"bit {self.bit} of {self.name}"


class BlackBox(Struct, kw_only=True):
    """An instance whose behaviour is not known. Its outputs are leaves."""

    module: str
    path: str
    parameters: dict[str, str]
    inputs: dict[str, list[int]]
    outputs: dict[str, list[int]]

    @property
    def kind(self) -> str:
        """Its module and parameters. Only boxes of one kind can be equal."""
        values = ", ".join(f".{name}({value})" for name, value in sorted(self.parameters.items()))
        return f"{self.module} #({values})" if values else self.module


class Netlist(Struct, kw_only=True):
    """A graph with three-valued meaning: a leaf that is neither an input nor a register is X."""

    graph: Graph
    ports: list[Port]
    inputs: dict[str, list[int]]
    """For an inout, the value that the outside offers."""
    driven: dict[str, list[int]]
    """Whether the outside drives each bit of an inout."""
    outputs: dict[str, list[int]]
    floating: dict[str, list[int]]
    """Whether each output bit is Z. Its value is then X."""
    registers: list[Register]
    boxes: list[BlackBox] = []
    box_ports: dict[str, str] = {}
    """Once boxes are paired: the ports that stand for theirs, each with its path in this design."""
    four_state: int = FALSE
    """A leaf that is high where X exists, and low in the two-valued reading.

    Logic that turns X into a known value, as a `bit` variable does, reads it. It is FALSE if there is none.
    """
    declarations: dict[str, str] = {}
    """Each port's signedness and range, such as `signed [8:1]`."""
    file: str | None = None
    lines: dict[str, int] = {}
    """Where each port is declared."""
    parameters: dict[str, str] = {}
    notes: list[str] = []
    design: Design | None = None
    """The same in words."""

    @property
    def loads_signals(self) -> bool:
        return any(register.loads_signal for register in self.registers)

    @property
    def interface(self) -> Hashable:
        """Designs can be compared only if this is equal."""
        return tuple(self.ports), frozenset(self.box_kinds.items())

    @property
    def box_kinds(self) -> dict[str, str]:
        return {box.path: box.kind for box in self.boxes}

    @property
    def own_ports(self) -> list[Port]:
        return [port for port in self.ports if port.name not in self.box_ports]

    def shape(self) -> object:
        """All that decides its behaviour, without the names of its registers."""
        registers = [
            (r.q, r.initial, r.operands, r.loads_signal, r.memory and r.name) for r in self.registers
        ]
        interface = self.ports, self.inputs, self.driven, self.outputs, self.floating
        return self.graph.pack(), interface, registers, self.four_state, sorted(self.box_kinds.items())
