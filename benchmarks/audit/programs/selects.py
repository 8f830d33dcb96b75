"""Paths into variables: members, elements, bits and slices, in range or not."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from benchmarks.audit.programs.datatypes import Type, Types, plain
from benchmarks.audit.programs.scope import Scope, Variable


@dataclass
class Path:
    variable: Variable
    type: Type
    text: str
    base: str
    """The flat vector that holds it in Icarus."""
    offsets: list[str] = field(default_factory=list)
    """Their sum is its lowest bit there."""
    guards: list[str] = field(default_factory=list)
    """All hold if it is in range."""
    overhangs: bool = False
    """It is a slice of a vector, and may be partly in range."""

    @property
    def flat(self) -> str:
        return f"{self.base}[{' + '.join(self.offsets)} +: {self.type.width}]" if self.offsets else self.base

    @property
    def in_range(self) -> str:
        return " && ".join(self.guards)

    def typed(self, bits: str) -> str:
        return f"$signed({bits})" if self.type.signed else bits


class Selects(Types, ABC):
    @abstractmethod
    def expression(self, scope: Scope, depth: int) -> str: ...

    def path(self, variable: Variable, scope: Scope, depth: int, may_miss: bool) -> Path:
        """Ends at a packed type. Its indices are read in the scope."""
        path = Path(variable, variable.type, variable.name, variable.name)
        while not path.type.packed or self.chance(0.3 if path.type.kind == "vector" else 0.8):
            if path.type.fields:
                self._member(path)
            elif path.type.bounds is None:
                break
            elif path.type.packed and self.chance(0.5 if path.type.element is None else 0.2):
                self._slice(path, scope, depth, may_miss)
                break
            else:
                last = path.type.element is None
                self._element(path, scope, depth, may_miss)
                if last:
                    break
        return path

    def _member(self, path: Path) -> None:
        fields = path.type.fields
        number = self.rng.randrange(len(fields))
        below = sum(each.width for _, each in fields[number + 1 :]) if path.type.kind == "struct" else 0
        path.offsets.append(str(below))
        path.text, path.type = f"{path.text}.{fields[number][0]}", fields[number][1]

    def _index(self, low: int, high: int, scope: Scope, depth: int, may_miss: bool) -> tuple[str, str, bool]:
        """Its text, its value as a wide signed number, and whether it is surely between the bounds."""
        if depth <= 0 or self.chance(0.3) or not scope.signals():
            constant = str(self.rng.randint(low, high))
            return constant, f"({constant})", True
        # slang rejects a constant index that is X, or very wide.
        operand, span = self.read(self.pick(scope.signals()), scope, depth - 1), high - low + 1
        if self.chance(0.2):
            operand = f"({operand} {self.pick('+-^')} {self.expression(scope, 0)})"
        if may_miss and self.chance(0.7):
            self.uses("index out of range")
            width = self.pick([span.bit_length(), span.bit_length(), 1 + span.bit_length(), 2, 34])
            text = f"{self.pick(['$signed', '$unsigned', '$unsigned'])}({width}'({operand}))"
            return text, f"$signed(44'({text}))", False
        if span == 1:
            return str(low), f"({low})", True
        text = f"{{{span.bit_length() - 1}'({operand})}}"
        if low:
            text = f"(9'sd0 + $signed({{1'b0, {text}}}) {'+' if low > 0 else '-'} 9'sd{abs(low)})"
        return text, f"$signed(44'({text}))", True

    def _element(self, path: Path, scope: Scope, depth: int, may_miss: bool) -> None:
        outer, (left, right) = path.type, path.type.bounds or (0, 0)
        low, high = sorted((left, right))
        text, value, inside = self._index(low, high, scope, depth, may_miss)
        path.text, path.type = f"{path.text}[{text}]", outer.element or plain(1, False, outer.two_state)
        if not inside:
            path.guards.append(f"{value} >= {low} && {value} <= {high}")
        if outer.kind == "memory":
            path.base = path.text
        else:
            position = f"({value} - ({right}))" if left >= right else f"({right} - {value})"
            path.offsets.append(f"{position} * {path.type.width}")

    def _slice(self, path: Path, scope: Scope, depth: int, may_miss: bool) -> None:
        outer, (left, right) = path.type, path.type.bounds or (0, 0)
        low, high = sorted((left, right))
        count, form = self.rng.randint(1, high - low + 1), self.pick([":", "+:", "-:"])
        may_miss = may_miss and path.variable.type.kind == "vector" and not outer.two_state
        shift = count - 1 if form == "-:" else 0
        text, value, inside = self._index(
            low + shift, high - count + 1 + shift, scope, 0 if form == ":" else depth, may_miss
        )
        if form == ":":
            ends = [text, str(int(text) + count - 1)]
            path.text += f"[{':'.join(ends if left < right else ends[::-1])}]"
        else:
            path.text += f"[{text} {form} {count}]"
        lowest = f"({value} - {shift})"
        position = f"({lowest} - ({right}))" if left >= right else f"({right - count + 1} - {lowest})"
        stride = outer.element.width if outer.element else 1
        path.offsets.append(f"{position} * {stride}")
        path.type, path.overhangs = plain(count * stride, False, outer.two_state), not inside

    def read(self, variable: Variable, scope: Scope, depth: int) -> str:
        may_miss = scope.unknown and self.program.source == "select out of range"
        path = self.path(variable, scope.known() if variable.type.two_state else scope, depth, may_miss)
        if path.text == variable.name:
            return path.text
        width = path.type.width
        if variable.type.kind == "vector" and not path.guards and not path.overhangs:
            return (
                path.text if variable.type.bounds[1] == 0 else self.spelled(path.text, icarus=self._cut(path))
            )
        if path.overhangs:
            return self.spelled(
                path.text,
                icarus=self._overhang(path, f"{width}'bx"),
                filled=self._overhang(path, self.filler(width)),
                verilator=self._overhang(path, self.filler(width)),
            )
        if not path.guards:
            return self.spelled(path.text, icarus=path.typed(self._cut(path)))

        def guarded(inside: str, outside: str) -> str:
            return path.typed(f"({path.in_range} ? {{{inside}}} : {outside})")

        missing, other = (
            [f"{width}'b0"] * 2 if variable.type.two_state else (f"{width}'bx", self.filler(width))
        )
        return self.spelled(
            path.text,
            icarus=guarded(self._cut(path), missing),
            filled=guarded(self._cut(path), other),
            verilator=guarded(path.text, other),
        )

    def _cut(self, path: Path) -> str:
        """A path's bits, by a shift that does not depend on how the vector is numbered."""
        return f"{path.type.width}'({{{path.base}}} >> ({' + '.join(path.offsets) or 0}))"

    def _overhang(self, path: Path, outside: str) -> str:
        width, offset = path.type.width, path.offsets[0]
        touches = f"{offset} > -{width} && {offset} < {path.variable.type.width}"
        padded = f"{{{outside}, {path.base}, {outside}}}"
        return f"({touches} ? {width}'({padded} >> ({offset} + {width})) : {outside})"

    def flattened(self, name: str, type: Type) -> str:
        """All of a variable's bits."""
        if type.packed:
            return name
        if type.fields:
            parts = [self.flattened(f"{name}.{member}", each) for member, each in type.fields]
        else:
            parts = [self.flattened(f"{name}[{index}]", type.element) for index in type.indices]
        text = f"{{{', '.join(parts)}}}"
        return text if type.kind == "memory" else self.spelled(text, icarus=name)
