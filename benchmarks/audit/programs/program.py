"""A program as a tree of parts, so that it can be spelled for each simulator, mutated and shrunk."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

Dialect = Literal["standard", "verilator", "icarus", "filled", "zeros"]
"""NoTB reads `standard`. The simulators' dialects mean the same, and avoid what each lacks or gets wrong.

`filled` is `icarus` with a random constant in place of each source of X, and `zeros` has 0 there.
"""
SUFFIX = "`suffix`"
"""Ends each global name, so that many programs can share one compilation."""
KEY = 0x9E3779B1
"""The audit often gives the input `key` this value. NoTB has to find it by proof."""
INPUTS = {"a": 4, "b": 5, "c": 8, "d": 3, "s": 1, "w": 70}
SIGNED_INPUTS = ("b", "d")
CONTROLS = ("clk", "clk2", "rst", "rst_n", "en")
_DERIVED_FROM = {"zeros": "filled", "filled": "icarus", "icarus": "standard", "verilator": "standard"}
_REFERENCE = re.compile(r"`(\d+)`")


@dataclass(frozen=True)
class Part:
    """Its texts refer to other parts by number, between backticks."""

    text: str
    spellings: dict[str, str] = field(default_factory=dict)
    simpler: Sequence[str] = ()
    """What shrinking may put in its place."""
    changes: Sequence[str] = ()
    """What a mutant may put in its place."""
    kind: str = ""
    """What such a mutant is called."""

    def spelled(self, dialect: Dialect) -> str:
        while dialect != "standard" and dialect not in self.spellings:
            dialect = _DERIVED_FROM[dialect]
        return self.spellings.get(dialect, self.text)


@dataclass
class Program:
    parts: list[Part] = field(default_factory=list)
    units: str = ""
    """The package, the interfaces and the submodules."""
    body: str = ""
    outputs: dict[str, tuple[int, str]] = field(default_factory=dict)
    """Each output's width, and the part that assigns it."""
    source: str | None = None
    """Where X comes from. With None, no output is ever X after the opening reset."""
    sink: str | None = None
    """What X may reach, besides operators and four-state variables."""
    suits_verilator: bool = True
    features: set[str] = field(default_factory=set)

    def add(self, part: Part) -> str:
        self.parts.append(part)
        return f"`{len(self.parts) - 1}`"

    def output_widths(self) -> dict[str, int]:
        """Of the outputs that shrinking has left."""
        return {name: width for name, (width, part) in self.outputs.items() if self._expand(part, "standard")}

    def text(self, dialect: Dialect = "standard", suffix: str = "") -> str:
        """The top module is `t` with the suffix."""
        ports = [f"input {', '.join(CONTROLS)}", "input [31:0] key"]
        for name, width in INPUTS.items():
            ports.append(f"input {'signed ' * (name in SIGNED_INPUTS)}[{width - 1}:0] {name}")
        ports += [f"output [{width - 1}:0] {name}" for name, width in self.output_widths().items()]
        text = f"{self.units}module t{SUFFIX}({', '.join(ports)});\n{self.body}endmodule\n"
        return self._expand(text, dialect).replace(SUFFIX, suffix)

    def _expand(self, text: str, dialect: Dialect) -> str:
        if "`" not in text:
            return text
        return _REFERENCE.sub(lambda at: self._expand(self.parts[int(at[1])].spelled(dialect), dialect), text)

    def _below(self, text: str) -> Iterator[int]:
        """The parts that a text uses, outermost first."""
        for number in map(int, _REFERENCE.findall(text)):
            yield number
            yield from self._below(self.parts[number].text)

    def _used(self) -> list[int]:
        return list(dict.fromkeys(self._below(self.body + self.units)))

    def _with(self, number: int, text: str) -> "Program":
        return replace(self, parts=[*self.parts[:number], Part(text), *self.parts[number + 1 :]])

    def mutant(self, rng: random.Random) -> "tuple[str, Program] | None":
        """The kind of a random change, and the program with it. None if nothing can be changed."""
        used = [number for number in self._used() if self.parts[number].changes]
        if not used:
            return None
        statements = [number for number in used if self.parts[number].kind == "dropped statement"]
        if statements and rng.random() < 0.35:
            return "hidden behind a key", self._hidden_mutant(rng.choice(statements), rng)
        kind = rng.choice(sorted({self.parts[number].kind for number in used}))
        number = rng.choice([number for number in used if self.parts[number].kind == kind])
        return kind, self._with(number, rng.choice(self.parts[number].changes))

    def _hidden_mutant(self, statement: int, rng: random.Random) -> "Program":
        """The statement is changed only while `key` has one value, which random inputs never hit."""
        site = rng.choice([number for number in self._below(f"`{statement}`") if self.parts[number].changes])
        changed = self._with(site, rng.choice(self.parts[site].changes))
        mutant = replace(self, parts=list(self.parts))
        spellings = {each: changed._expand(f"`{statement}`", each) for each in _DERIVED_FROM}
        new = mutant.add(Part(changed._expand(f"`{statement}`", "standard"), spellings))
        old = mutant.add(self.parts[statement])
        return mutant._with(
            statement, f"if (key == 32'h{KEY:x}) begin : hidden\n{new}end else begin\n{old}end\n"
        )

    def shrunk(self, fails: Callable[["Program"], bool]) -> "Program":
        """A program that still fails, and has no part that could be simpler."""
        program, size = self, 0
        while size != (size := len(program.text())):
            waiting = program._used()
            while waiting:
                number = waiting.pop(0)
                tries = (program._with(number, text) for text in program.parts[number].simpler)
                if smaller := next((each for each in tries if each.output_widths() and fails(each)), None):
                    program, used = smaller, set(smaller._used())
                    waiting = [number for number in waiting if number in used]
        return program
