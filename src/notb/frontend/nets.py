"""The logic on each net, built on demand, so that dead code costs nothing and counts against no design."""

from collections.abc import Callable, Sequence
from functools import cached_property

from notb.circuit import words
from notb.circuit.graph import FALSE, TRUE, Graph
from notb.circuit.words import Word
from notb.errors import Refusal
from notb.frontend import cells
from notb.frontend.netlist import ANY, FIRST_NET, FLOATING, ONE, ZERO, Cell, Nets, Rtlil, Switch

STORAGE = ("$dff", "$dffe", "$dlatch")
_SELECTING = ("choice", "$mux", "$bwmux", "$bmux", "$tribuf", "$_TBUF_")
_BUSY = -1


class Values:
    """The three-valued literal on each net. A net that is Z counts as X."""

    def __init__(self, netlist: Rtlil, graph: Graph, by_word: bool) -> None:
        self.netlist, self.graph, self._by_word = netlist, graph, by_word
        self.known = {ZERO: FALSE, ONE: TRUE}
        self.stored: dict[int, int] = {}
        """The net of each leaf that is a register."""
        self.control: Values = self
        """Where conditions come from."""
        self._matches: dict[tuple[Switch, int], int] = {}

    def bit(self, net: int) -> int:
        # This recurses as deep as the logic. Plain method calls, unlike __call__, use no C stack.
        value = self.known.get(net)
        if value is None:
            return self._constant(net) if net < FIRST_NET else self._compute(net)
        if value == _BUSY:
            raise self._loop(net)
        return value

    def word(self, nets: Nets) -> Word:
        return [self.bit(net) for net in nets]

    def _constant(self, net: int) -> int:
        return self.graph.leaf()

    def _compute(self, net: int) -> int:
        if net in self.netlist.contested:
            raise Refusal("unsupported", *self._about(net, "{} has several drivers"))
        if net not in self.netlist.drivers:
            return self.known.setdefault(net, self._constant(net))
        cell, index = self.netlist.drivers[net]
        self.known[net] = _BUSY
        if cell.kind in ("$buf", "$pos") and len(cell.inputs["A"]) == len(cell.output):
            self.known[net] = self.bit(cell.inputs["A"][index])
        elif cell.kind in STORAGE:
            self.known[net] = self._register(cell, index)
        elif cell.kind == "pad":
            self.known[net] = self._pad(cell, index)
        elif cell.kind in _SELECTING:
            indices = range(len(cell.output)) if self._by_word and cell.kind != "$bwmux" else [index]
            self._keep(cell, indices, self._select(cell, indices))
        else:
            self._operator(cell, index)
        return self.known[net]

    def _keep(self, cell: Cell, indices: Sequence[int], values: Word) -> None:
        self.known.update(zip([cell.output[index] for index in indices], values, strict=True))

    def _about(self, net: int, message: str) -> tuple[str, int | None]:
        wire = self.netlist.owners[net]
        return message.format(wire.path if wire and wire.path else "a signal"), wire.line if wire else None

    def _loop(self, net: int) -> Refusal:
        busy = [other for other, value in self.known.items() if value == _BUSY]
        on_loop = busy[busy.index(net) :]
        named = [other for other in on_loop if (wire := self.netlist.owners[other]) and wire.path]
        return Refusal("unsupported", *self._about([*named, net][0], "a combinational loop runs through {}"))

    def _register(self, cell: Cell, index: int) -> int:
        if cell.kind == "$dlatch" and self.control.bit(cell.inputs["EN"][0]) == cell.params["EN_POLARITY"]:
            return self.bit(cell.inputs["D"][index])
        leaf = self.graph.leaf()
        self.stored[leaf] = cell.output[index]
        return leaf

    @cached_property
    def floats(self) -> "Floats":
        return Floats(self)

    def _pad(self, cell: Cell, index: int) -> int:
        """An inout: our driver against the outside's. Two that disagree, or none, give X."""
        graph, inner = self.graph, cell.inputs["A"][index]
        offered, driven = self.bit(cell.inputs["offered"][index]), self.bit(cell.inputs["driven"][index])
        ours = self.bit(inner)
        clash = graph.mux(graph.xor(ours, offered), graph.leaf(), offered)
        return graph.mux(driven, graph.mux(self.floats.bit(inner), offered, clash), ours)

    def _operator(self, cell: Cell, index: int) -> None:
        a, b = cell.inputs.get("A", []), cell.inputs.get("B") or cell.inputs.get("S", [])
        signed = cells.is_signed(cell)
        if cell.kind in cells.BITWISE or cell.kind in ("$pos", "$buf"):
            p, q = self.word(
                [n[index] if index < len(n) else n[-1] if signed and n else ZERO for n in (a, b)]
            )
            gate = cells.BITWISE.get(cell.kind)
            self.known[cell.output[index]] = gate(self.graph, p, q) if gate else p
            return
        width = len(cell.output)
        if cell.kind in cells.MODULAR:
            while width > index + 1 and cell.output[width - 1] not in self._read:
                width -= 1
            a, b = words.resize(a, width, signed), words.resize(b, width, signed)
            result = cells.MODULAR[cell.kind](self.graph, self.word(a), self.word(b))
        else:
            result = words.resize(cells.operate(self.graph, cell, self.word(a), self.word(b)), width)
        self._keep(cell, range(width), result)

    @cached_property
    def _read(self) -> set[int]:
        read: set[int] = set()
        for cell in self.netlist.cells:
            read.update(*cell.inputs.values())
        for switch in {cell.switch for cell in self.netlist.cells if cell.switch}:
            read.update(switch.signal, *(label for arm in switch.arms for label in arm))
        return read.union(*(wire.nets for wire in self.netlist.wires if wire.path))

    def _select(self, cell: Cell, indices: Sequence[int]) -> Word:
        inputs = cell.inputs

        def arm(nets: Nets) -> Callable[[], Word]:
            return lambda: [self.bit(nets[index]) for index in indices]

        if cell.switch is not None:
            arms = [arm(nets) for nets in inputs.values()]
            return self._first(cell.switch, arms)
        if cell.kind == "$bmux":
            select, width = self.control.word(inputs["S"]), len(cell.output)
            return [self._pick(inputs["A"][index::width], select) for index in indices]
        if cell.kind in ("$tribuf", "$_TBUF_"):
            enable = self.control.bit((inputs.get("EN") or inputs["E"])[0])
            # Only gates become these cells, and a gate does not pass Z on.
            driven = arm(inputs["A"]) if self.control is self else lambda: [FALSE] * len(indices)
            return self._either(enable, driven, arm([FLOATING] * len(cell.output)))
        condition = self.control.bit(inputs["S"][indices[0] if cell.kind == "$bwmux" else 0])
        return self._either(condition, arm(inputs["B"]), arm(inputs["A"]))

    def _either(self, condition: int, yes: Callable[[], Word], no: Callable[[], Word]) -> Word:
        if condition <= TRUE:
            return yes() if condition else no()
        return self._merge(condition, yes(), no())

    def _merge(self, condition: int, yes: Word, no: Word) -> Word:
        if self._by_word and len(yes) > 1:
            return words.select(self.graph, condition, yes, no)
        return [self.graph.mux(condition, p, q) for p, q in zip(yes, no, strict=True)]

    def _first(self, switch: Switch, arms: list[Callable[[], Word]]) -> Word:
        possible = []
        for index, arm in enumerate(arms):
            match = self.control.match(switch, index) if index < len(switch.arms) else TRUE
            if match != FALSE:
                possible.append((match, arm()))
            if match == TRUE:
                break
        result = possible.pop()[1]
        for match, value in reversed(possible):
            result = self._merge(match, value, result)
        return result

    def match(self, switch: Switch, arm: int) -> int:
        if (switch, arm) not in self._matches:
            hits = []
            for label in switch.arms[arm]:
                pairs = [pair for pair in zip(switch.signal, label, strict=True) if pair[1] != ANY]
                hits.append(
                    words.equal(self.graph, [self.bit(p) for p, _ in pairs], [self.bit(q) for _, q in pairs])
                )
            self._matches[switch, arm] = self.graph.any(hits)
        return self._matches[switch, arm]

    def _pick(self, options: Nets, select: Word) -> int:
        if not select:
            return self.bit(options[0])
        half, top = len(options) // 2, select[-1]
        if top <= TRUE:
            return self._pick(options[half:] if top else options[:half], select[:-1])
        return self.graph.mux(
            top, self._pick(options[half:], select[:-1]), self._pick(options[:half], select[:-1])
        )


class Floats(Values):
    """Whether each net is Z. Wires, multiplexers and registers pass Z on; operators do not."""

    def __init__(self, values: Values) -> None:
        super().__init__(values.netlist, values.graph, by_word=False)
        self.control = values
        self.known[ONE] = FALSE

    def _constant(self, net: int) -> int:
        return TRUE if net == FLOATING else FALSE

    def _operator(self, cell: Cell, index: int) -> None:
        self.known[cell.output[index]] = FALSE

    def _pad(self, cell: Cell, index: int) -> int:
        return self.graph.and_(
            self.bit(cell.inputs["A"][index]), self.control.bit(cell.inputs["driven"][index]) ^ 1
        )
