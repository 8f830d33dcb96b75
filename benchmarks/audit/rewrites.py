"""Changes to a design's text that are meant to keep its behaviour. A simulator checks that they did."""

import random
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pyslang import SourceManager, ast, syntax

from benchmarks.audit.subject import keep, without_macros

_KIND, _SYMBOL = syntax.SyntaxKind, ast.SymbolKind
_PROCESSES = (_KIND.AlwaysBlock, _KIND.AlwaysCombBlock, _KIND.AlwaysFFBlock, _KIND.ContinuousAssign)


class Parsed:
    """A text and its tree. The text is ASCII, so that slang's byte offsets index it."""

    def __init__(self, text: str) -> None:
        self.text = text.encode("ascii", "replace").decode()
        self.manager = SourceManager()
        self.tree: Any = syntax.SyntaxTree.fromFileInMemory(self.text, self.manager)
        keep(self.tree, self.manager)
        modules = (each for each in self.tree.root.members if each.kind == _KIND.ModuleDeclaration)
        self.units = {module.header.name.valueText: module for module in modules}


def span(node: Any) -> tuple[int, int]:
    return node.sourceRange.start.offset, node.sourceRange.end.offset


def edited(text: str, edits: dict[tuple[int, int], str]) -> str:
    """Replaces spans that do not overlap."""
    for start, end in sorted(edits, reverse=True):
        text = text[:start] + edits[start, end] + text[end:]
    return text


def rewrites(text: str, top: str, rng: random.Random) -> Iterator[tuple[str, str]]:
    parsed = Parsed(without_macros(text, top))
    compilation = ast.Compilation()
    compilation.addSyntaxTree(parsed.tree)
    (body,) = (each.body for each in compilation.getRoot().topInstances if each.name == top)
    made = {
        "renamed": _renamed(parsed, body, rng),
        "reordered": _reordered(parsed),
        "states permuted": _re_encoded(parsed, body, one_hot=False),
        "states one-hot": _re_encoded(parsed, body, one_hot=True),
        "split into modules": _split(parsed, body),
    }
    return ((kind, new) for kind, new in made.items() if new != parsed.text)


def _nodes(root: Any, *kinds: Any) -> list[Any]:
    found: list[Any] = []
    root.visit(lookup_table=dict.fromkeys(kinds, found.append))
    return found


def _renamed(parsed: Parsed, body: Any, rng: random.Random) -> str:
    declared = {node.name.valueText for node in _nodes(parsed.tree.root, _KIND.Declarator)}
    inner = sorted((declared | set(parsed.units)) - {port.name for port in body.portList} - {body.name})
    names = {name: f"n{rng.getrandbits(40):x}" for name in inner}
    return re.sub(r"(?<![\w'$`])\w+", lambda found: names.get(found[0], found[0]), parsed.text)


def _reordered(parsed: Parsed) -> str:
    """Each module's processes and instances move to its end, last first."""
    edits: dict[tuple[int, int], str] = {}
    for unit in parsed.units.values():
        spans = [span(m) for m in unit.members if m.kind in (*_PROCESSES, _KIND.HierarchyInstantiation)]
        if len(spans) > 1:
            end = unit.endmodule.range.start.offset
            edits |= dict.fromkeys(spans, "")
            edits[end, end] = "".join(parsed.text[slice(*where)] + "\n" for where in reversed(spans))
    return edited(parsed.text, edits)


def _re_encoded(parsed: Parsed, body: Any, one_hot: bool) -> str:
    """The states are the named labels of a case on a variable with `state` in its name."""
    for case in _nodes(body, ast.StatementKind.Case):
        labels = [label for item in case.items for label in item.expressions]
        names = [n.symbol for label in labels for n in _nodes(label, ast.ExpressionKind.NamedValue)]
        states = list({s.name: s for s in names if s.kind in (_SYMBOL.Parameter, _SYMBOL.EnumValue)}.values())
        if len(states) > 1 and "state" in parsed.text[slice(*span(case.expr))].lower():
            break
    else:
        return parsed.text
    codes = [int(state.value.value) for state in states]
    codes = [1 << n for n in range(len(states))] if one_hot else codes[1:] + codes[:1]
    width = len(states) if one_hot else states[0].type.bitWidth
    edits = {span(s.syntax): f"{s.name} = {width}'d{code}" for s, code in zip(states, codes, strict=True)}
    text = edited(parsed.text, edits)
    if not one_hot:
        return text
    bounds, first = r"\s*(?:\[[^\]]*\])?\s*", "|".join(state.name for state in states)
    text = re.sub(rf"\benum\s*(?:reg|logic)?{bounds}(?={{)", f"enum logic [{width - 1}:0] ", text)
    text = re.sub(rf"\b(localparam|parameter)\b{bounds}(?=(?:{first})\b)", r"\1 ", text)
    return re.sub(rf"\b(reg|logic)\b{bounds}(?=\w*(?i:state|next))", rf"\1 [{width - 1}:0] ", text)


def _split(parsed: Parsed, body: Any) -> str:
    """Each process of the top that uses only plain vectors, and alone assigns them, gets a module."""
    processes = [m for m in body if m.kind in (_SYMBOL.ProceduralBlock, _SYMBOL.ContinuousAssign)]
    written = [{_root(a.left) for a in _nodes(p, ast.ExpressionKind.Assignment)} for p in processes]
    writers = Counter(name for names in written for name in names)
    edits, modules = {}, []
    for number, (process, outputs) in enumerate(zip(processes, written, strict=True)):
        member = process.syntax if process.kind == _SYMBOL.ProceduralBlock else process.syntax.parent
        used = {n.symbol.name: n.symbol for n in _nodes(process, ast.ExpressionKind.NamedValue)}
        used = {name: symbol for name, symbol in used.items() if body.find(name) is not None}
        alone = all(name in used and writers[name] == 1 for name in outputs)
        calls = [call for call in _nodes(process, ast.ExpressionKind.Call) if not call.isSystemCall]
        single = len(getattr(member, "assignments", [member])) == 1
        if (
            member.kind in _PROCESSES
            and single
            and alone
            and not calls
            and all(map(_is_plain, used.values()))
        ):
            signals = [name for name, symbol in used.items() if symbol.kind != _SYMBOL.Parameter]
            ports = [
                f"{'output' if name in outputs else 'input'} logic {_declared(used[name])}"
                for name in signals
            ]
            constants = [
                f"localparam {_declared(s)} = {s.value};" for name, s in used.items() if name not in signals
            ]
            inner = "\n".join([*constants, parsed.text[slice(*span(member))]])
            modules.append(f"module part{number}({', '.join(ports)});\n{inner}\nendmodule\n")
            edits[span(member)] = f"part{number} split{number}({', '.join(signals)});"
    return edited(parsed.text, edits) + "".join(modules)


def _root(target: Any) -> str | None:
    selects = (ast.ExpressionKind.ElementSelect, ast.ExpressionKind.RangeSelect)
    while target.kind in selects:
        target = target.value
    return target.symbol.name if target.kind == ast.ExpressionKind.NamedValue else None


def _is_plain(symbol: Any) -> bool:
    if symbol.kind == _SYMBOL.Variable and symbol.initializer is not None:
        return False
    kinds = (_SYMBOL.Parameter, _SYMBOL.Net, _SYMBOL.Variable)
    return bool(symbol.kind in kinds and symbol.type.isSimpleBitVector and symbol.type.isFourState)


def _declared(symbol: Any) -> str:
    bounds = symbol.type.getBitVectorRange()
    return f"{'signed ' * symbol.type.isSigned}[{bounds.left}:{bounds.right}] {symbol.name}"
