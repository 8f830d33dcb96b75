"""How values of slang's types lie in bits.

Every value is one word. An unpacked array or struct lies as it would stream: its leftmost element or first
field is the most significant. A real number is the 64 bits of its floating-point form.
"""

from typing import Any, NamedTuple

from pyslang import ast

from notb.frontend.faults import Unmodelled

_KIND = ast.SymbolKind
REAL_WIDTH = 64


class Dimension(NamedTuple):
    """One unpacked dimension of a variable, or a slice of it."""

    left: int
    right: int
    lowest: int
    """The index with address 0."""
    stride: int

    @property
    def indices(self) -> range:
        """From left to right."""
        step = 1 if self.right >= self.left else -1
        return range(self.left, self.right + step, step)


def is_array(kind: Any) -> bool:
    """An unpacked array of a fixed size."""
    return bool(kind.canonicalType.kind == _KIND.FixedSizeUnpackedArrayType)


def is_real(kind: Any) -> bool:
    return bool(kind.isFloating and kind.bitWidth == REAL_WIDTH)


def fields_of(kind: Any) -> list[Any]:
    return [member for member in kind.canonicalType if member.kind == _KIND.Field]


def width_of(kind: Any) -> int:
    if (kind.isIntegral and not kind.isTaggedUnion) or is_real(kind):
        return int(kind.bitWidth)
    if is_array(kind):
        return int(kind.fixedRange.width) * width_of(kind.arrayElementType)
    if kind.isUnpackedStruct:
        return sum(width_of(field.type) for field in fields_of(kind))
    raise Unmodelled(f"a value of the type {kind} is not modelled")


def offset_of(field: Any, parent: Any) -> int:
    """The lowest bit of a field of a struct or a union."""
    if parent.isIntegral:
        return int(field.bitOffset)
    return sum(width_of(later.type) for later in fields_of(parent)[field.fieldIndex + 1 :])


def dimensions_of(kind: Any) -> tuple[tuple[Dimension, ...], Any]:
    """The unpacked dimensions, outermost first, and the type of one word."""
    if not is_array(kind):
        return (), kind
    inner, word = dimensions_of(kind.arrayElementType)
    stride = inner[0].stride * len(inner[0].indices) if inner else 1
    bounds = kind.fixedRange
    return (Dimension(bounds.left, bounds.right, bounds.lower, stride), *inner), word


def spelled(kind: Any) -> str:
    """The type as text that needs no other declaration. Unpacked dimensions follow a `$`."""
    kind = kind.canonicalType
    signed = " signed" * kind.isSigned
    if kind.isEnum:
        return spelled(kind.baseType)
    if is_array(kind):
        dimensions, word = dimensions_of(kind)
        return spelled(word) + " $" + "".join(f"[{each.left}:{each.right}]" for each in dimensions)
    if kind.isStruct or kind.isPackedUnion:
        head = ("union" if kind.isPackedUnion else "struct") + f" packed{signed}" * kind.isIntegral
        return f"{head} {{{''.join(declaration(spelled(f.type), f.name) + '; ' for f in fields_of(kind))}}}"
    if kind.isScalar:
        return f"logic{signed}"
    if kind.kind != _KIND.PackedArrayType:
        return f"logic{signed} [{kind.bitWidth - 1}:0]"
    ranges = ""
    while kind.kind == _KIND.PackedArrayType:
        ranges += f"[{kind.fixedRange.left}:{kind.fixedRange.right}]"
        kind = kind.elementType.canonicalType
    return f"logic{signed} {ranges}" if kind.isScalar else f"{spelled(kind)} {ranges}"


def declaration(kind: str, name: str) -> str:
    """Of a name, with a type from `spelled`."""
    word, mark, dimensions = kind.rpartition(" $[")
    return f"{word} \\{name} [{dimensions}" if mark else f"{kind} \\{name} "
