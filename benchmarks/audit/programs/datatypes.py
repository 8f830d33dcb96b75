"""Random data types. Icarus lacks most operations on aggregates, so there each is one flat vector."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Literal, TypeVar

from benchmarks.audit.programs.program import Part, Program

T = TypeVar("T")
_WIDTHS = (1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9)
_WIDE = (17, 32, 33, 64, 67)
_INTEGERS = {"byte": 8, "shortint": 16, "int": 32, "longint": 64}


@dataclass(frozen=True)
class Type:
    kind: Literal["vector", "array", "struct", "union", "enum", "memory"]
    name: str
    width: int
    signed: bool = False
    two_state: bool = False
    packed: bool = True
    bounds: tuple[int, int] | None = None
    element: "Type | None" = None
    """None in a vector, whose elements are bits."""
    fields: tuple[tuple[str, "Type"], ...] = ()
    members: tuple[str, ...] = ()

    @property
    def indices(self) -> range:
        """From left to right."""
        left, right = self.bounds or (0, 0)
        return range(left, right + 1) if left < right else range(left, right - 1, -1)


def plain(width: int, signed: bool = False, two_state: bool = False) -> Type:
    name = f"{'bit' if two_state else 'logic'}{' signed' * signed} [{width - 1}:0]"
    return Type("vector", name, width, signed, two_state, bounds=(width - 1, 0))


class Types:
    """The base of the generator: chance, names, parts and types."""

    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.program = Program()
        self.typedefs: list[str] = []
        self._numbers = count()
        self._widths = _WIDTHS + _WIDE * self.chance(0.12)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, choices: Sequence[T]) -> T:
        return self.rng.choice(choices)

    def weighted(self, weights: dict[T, float]) -> T:
        return self.rng.choices(list(weights), list(weights.values()))[0]

    def fresh(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def uses(self, feature: str) -> None:
        self.program.features.add(feature)

    def spelled(self, standard: str, **spellings: str) -> str:
        return self.program.add(Part(standard, spellings))

    def removable(self, text: str) -> str:
        return self.program.add(Part(text, simpler=[""]))

    def mutable(self, kind: str, text: str, changes: Sequence[str]) -> str:
        return self.program.add(Part(text, changes=[each for each in changes if each != text], kind=kind))

    def one_of(self, kind: str, choices: Sequence[str]) -> str:
        """A mutant takes another of the choices."""
        return self.mutable(kind, self.pick(choices), choices)

    def filler(self, width: int) -> str:
        """A constant that stands for X."""
        return self.spelled(f"{width}'h{self.rng.getrandbits(width):x}", zeros=f"{width}'h0")

    def bounds(self, size: int) -> tuple[int, int]:
        low = self.pick([0, 0, 0, 0, 1, 3, -2])
        return (low, low + size - 1) if self.chance(0.25) else (low + size - 1, low)

    def vector(self, two_state: bool = False, integers: bool = True) -> Type:
        if integers and self.chance(0.12 if two_state else 0.02):
            name = self.pick(["byte", "byte", *_INTEGERS]) if two_state else "integer"
            width, signed = _INTEGERS.get(name, 32), self.chance(0.7)
            return Type(
                "vector", name + " unsigned" * (not signed), width, signed, two_state, True, (width - 1, 0)
            )
        width, signed = self.pick(self._widths), self.chance(0.35)
        left, right = self.bounds(width)
        name = f"{'bit' if two_state else 'logic'}{' signed' * signed} [{left}:{right}]"
        return Type("vector", name, width, signed, two_state, bounds=(left, right))

    def datatype(self, two_state: bool, depth: int = 2, packed: bool = False) -> Type:
        """A vector, or now and then an array, a struct or a union."""
        if not depth or self.chance(0.68):
            return self.vector(two_state, integers=not packed)
        packed = packed or self.chance(0.5)
        kind = self.pick(["array", "array", "struct", "struct", *["union"] * packed])
        self.uses(f"{'packed' if packed else 'unpacked'} {kind}")
        if kind == "array":
            return self._array(self.datatype(two_state, depth - 1, packed), packed)
        types = [self.datatype(two_state, depth - 1, packed) for _ in range(self.pick([2, 2, 3]))]
        if kind == "union":
            types = [types[0], plain(types[0].width, self.chance(0.5), two_state)]
        fields = tuple((f"f{number}", each) for number, each in enumerate(types))
        width = types[0].width if kind == "union" else sum(each.width for each in types)
        signed = packed and self.chance(0.2)
        inside = " ".join(f"{each.name} {name};" for name, each in fields)
        definition = f"{kind}{' packed' * packed}{' signed' * signed} {{{inside}}}"
        name = self._typedef(definition, "", plain(width, signed, two_state))
        return Type(kind, name, width, signed, two_state, packed, fields=fields)

    def _array(self, element: Type, packed: bool) -> Type:
        size = self.pick([2, 3, 4])
        left, right = self.bounds(size)
        flat = plain(size * element.width, False, element.two_state)
        if not packed:
            name = self._typedef(
                element.name, f" [{size}]" if left == 0 < right else f" [{left}:{right}]", flat
            )
        elif element.kind == "vector" and not element.signed:
            name = self._typedef(element.name.replace("[", f"[{left}:{right}]["), "", flat)
        else:
            name = self._typedef(f"{self._typedef(element.name, '', element)} [{left}:{right}]", "", flat)
        return Type("array", name, flat.width, False, element.two_state, packed, (left, right), element)

    def enum(self, two_state: bool) -> Type:
        self.uses("enum")
        base = plain(self.pick([2, 3, 4]), self.chance(0.15), two_state)
        codes = self.rng.sample(range(1 << base.width), self.pick([2, 3, 4]))
        values = {self.fresh("E"): f"{base.width}'{'s' * base.signed}h{code:x}" for code in codes}
        inside = ", ".join(f"{name} = {value}" for name, value in values.items())
        name = self._typedef(f"enum {base.name} {{{inside}}}", "", base)
        members = tuple(self.spelled(name, icarus=value) for name, value in values.items())
        return Type("enum", name, base.width, base.signed, two_state, members=members)

    def _typedef(self, definition: str, dimensions: str, flat: Type) -> str:
        name = self.fresh("type")
        self.typedefs.append(self.removable(f"typedef {definition} {name}{dimensions};\n"))
        return self.spelled(name, icarus=flat.name)
