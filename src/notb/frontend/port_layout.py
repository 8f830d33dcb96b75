"""How the interfaces, arrays and enums among the top's ports are made up, for a testbench."""

from collections.abc import Iterator
from typing import Any

from pyslang import ast

from notb.frontend.types import dimensions_of, fields_of, is_array, offset_of, width_of
from notb.source.exported import Aggregate, InterfacePort, PortLayout, PortPiece

_KIND = ast.SymbolKind


def port_layout(top: Any) -> PortLayout:
    layout, signals = PortLayout(), {}
    for port in top.body.portList:
        if port.kind == _KIND.Port:
            signals[port.name] = port.type
        elif port.kind == _KIND.InterfacePort:
            dimensions, elements = _instances(port.name, port.connection[0])
            body = next(iter(elements.values())).body
            own_ports = [each.name for each in body.portList]
            layout.interfaces[port.name] = InterfacePort(body.name, dimensions, list(elements), own_ports)
            members = [each for each in body if each.kind in (_KIND.Net, _KIND.Variable)]
            signals |= {f"{element}.{each.name}": each.type for element in elements for each in members}
    for name, kind in signals.items():
        if is_array(kind) or kind.isUnpackedStruct or _enum_name(kind):
            bounds, word = dimensions_of(kind)
            dimensions = "".join(f"[{each.left}:{each.right}]" for each in bounds)
            pieces = list(_pieces(kind, "", 0))
            layout.aggregates[name] = Aggregate(
                _type_name(word), dimensions, pieces, word.isIntegral and word.isFourState
            )
    return layout


def _instances(name: str, symbol: Any) -> tuple[str, dict[str, Any]]:
    """The dimensions of an array of interfaces, and its elements from left to right."""
    if symbol.kind != _KIND.InstanceArray:
        return "", {name: symbol}
    bounds = symbol.range
    rows = [_instances(f"{name}[{index}]", each) for index, each in enumerate(symbol.elements, bounds.lower)]
    ordered = rows if bounds.left <= bounds.right else rows[::-1]
    elements = {path: instance for _, row in ordered for path, instance in row.items()}
    return f"[{bounds.left}:{bounds.right}]{rows[0][0]}", elements


def _global_name(kind: Any) -> str | None:
    """Of a type that a package or the file scope declares."""
    while kind.isAlias:
        if "." not in (path := str(kind.lexicalPath)):
            return path.removeprefix("$unit::")
        kind = kind.targetType.type
    return None


def _enum_name(kind: Any) -> str | None:
    return _global_name(kind) if kind.isEnum else None


def _type_name(kind: Any) -> str:
    vector = f"{'logic' if kind.isFourState else 'bit'}{' signed' * kind.isSigned} [{width_of(kind) - 1}:0]"
    return _global_name(kind) or vector


def _pieces(kind: Any, selector: str, low: int) -> Iterator[PortPiece]:
    if is_array(kind):
        element = kind.arrayElementType
        for position, index in enumerate(reversed(dimensions_of(kind)[0][0].indices)):
            yield from _pieces(element, f"{selector}[{index}]", low + position * width_of(element))
    elif kind.isUnpackedStruct:
        for field in fields_of(kind):
            yield from _pieces(field.type, f"{selector}.{field.name}", low + offset_of(field, kind))
    else:
        yield PortPiece(selector, low, width_of(kind), _enum_name(kind))
