"""Compiles a design with slang, refuses what is illegal or cannot be modelled, and prepares it for Yosys."""

import re
from typing import Any

import pyslang
from pyslang import ast

from notb.errors import Refusal
from notb.frontend.accesses import path_of
from notb.frontend.constants import digits_of
from notb.frontend.facts import Facts
from notb.frontend.lifetimes import keep
from notb.frontend.processes import Processes
from notb.frontend.rewrite import Rewriter
from notb.frontend.syntax import Parsed
from notb.frontend.usage import Usage

MAX_VARIABLE_BITS = 1 << 18
_KIND = ast.SymbolKind
_SKIP = ast.VisitAction.Skip
_INERT = {
    *(_KIND.Subroutine, _KIND.Parameter, _KIND.TypeAlias, _KIND.TransparentMember, _KIND.EnumValue),
    *(_KIND.Property, _KIND.Sequence, _KIND.LetDecl, _KIND.CovergroupType, _KIND.ClockingBlock),
    *(_KIND.SpecifyBlock, _KIND.Specparam, _KIND.DefParam, _KIND.ElabSystemTask),
}
_RESERVED = re.compile(r"notb\$[knz]\b")
_GATES = re.compile("n?and|n?or|xn?or|not|buf|(buf|not)if[01]")


def inspect(parsed: Parsed, top: str, params: dict[str, str], data: dict[str, str]) -> tuple[Rewriter, Facts]:
    if found := _RESERVED.search(parsed.text):
        raise Refusal(
            "unsupported", f"the name {found[0]} is reserved", parsed.text.count("\n", 0, found.start()) + 1
        )
    options = ast.CompilationOptions()
    options.topModules = {top}
    options.paramOverrides = [f"{name}={value}" for name, value in params.items()]
    compilation = ast.Compilation(pyslang.Bag([options]))
    keep(compilation)
    compilation.addSyntaxTree(parsed.tree)
    parsed.check(compilation.getAllDiagnostics())
    (instance,) = compilation.getRoot().topInstances
    rewriter = Rewriter(parsed, data)
    rewriter.drop_attributes()
    inspector = _Inspector(rewriter, top)
    instance.visit(inspector.visit)
    facts = inspector.finish()
    facts.parameters = {
        parameter.name: _shown(parameter)
        for parameter in instance.body.parameters
        if not parameter.isLocalParam and parameter.kind == _KIND.Parameter
    }
    for name in sorted(params.keys() - facts.parameters.keys()):
        raise Refusal("unsupported", f"it has no parameter {name} to set", rewriter.line(instance))
    for port in instance.body.portList:
        if port.kind != _KIND.Port or not port.name or port.direction == ast.ArgumentDirection.Ref:
            raise Refusal("unsupported", "a port of the top that is no plain signal", rewriter.line(port))
        facts.declarations[port.name] = _declaration(port.type)
    return rewriter, facts


def _shown(parameter: Any) -> str:
    value = parameter.value.value
    return str(int(value)) if isinstance(value, pyslang.SVInt) and not value.hasUnknown else str(value)


def _has_wrapped(signal: Any) -> bool:
    """To slang, `[0:2**32-1]` is `[0:-1]`: two words. A bound that is written as negative is meant."""
    kind = signal.type.canonicalType
    while kind.kind == _KIND.FixedSizeUnpackedArrayType:
        if kind.range.lower < 0 and not re.search(r"[\[:][\s(]*-", str(signal.syntax)):
            return True
        kind = kind.elementType.canonicalType
    return False


def _declaration(kind: Any) -> str:
    if not kind.isSimpleBitVector:
        return f"[{kind.bitstreamWidth - 1}:0]"
    bounds = kind.getBitVectorRange()
    return f"{'signed ' * kind.isSigned}[{bounds.left}:{bounds.right}]"


class _Inspector:
    def __init__(self, rewriter: Rewriter, top: str) -> None:
        self._rewriter = rewriter
        self._processes = Processes(rewriter, top)
        self._spoils_z = self._floats = False
        self._has_z: dict[int, bool] = {}
        """By where a parameter is declared."""
        self._pads: set[str] = set()
        self._on_pads: list[Any] = []
        """The outputs of submodules that drive an inout."""

    def _refuse(self, node: Any, what: str) -> None:
        raise Refusal("unsupported", f"{what} is not modelled", self._rewriter.line(node))

    def visit(self, node: Any) -> Any:
        if isinstance(node, ast.Expression):
            self._processes.expression(node)
            return _SKIP
        return self._symbol(node) if isinstance(node, ast.Symbol) else _SKIP

    def _symbol(self, node: Any) -> Any:
        kind = node.kind
        if kind == _KIND.ProceduralBlock:
            self._processes.block(node)
            return _SKIP
        if kind == _KIND.Parameter:
            self._parameter(node)
        if kind in _INERT or (kind == _KIND.GenerateBlock and node.isUninstantiated):
            return _SKIP
        if kind in (_KIND.Variable, _KIND.Port):
            self._port(node) if kind == _KIND.Port else self._signal(node)
            if node.initializer is not None:
                self._processes.initial_value(node.initializer, path_of(node))
            return _SKIP
        if kind == _KIND.Net:
            self._signal(node)
        elif kind == _KIND.Instance and self._pads:
            self._instance(node)
        elif kind == _KIND.PrimitiveInstance:
            self._gate(node)
        elif kind in (_KIND.NetAlias, _KIND.UninstantiatedDef):
            self._refuse(node, "an alias" if kind == _KIND.NetAlias else "an unknown module")
        if kind in (_KIND.Net, _KIND.ContinuousAssign, _KIND.PrimitiveInstance):
            self._processes.facts.delayed |= node.delay is not None
            if any(strength is not None for strength in node.driveStrength):
                self._refuse(node, "a drive strength")
        return None

    def _gate(self, node: Any) -> None:
        name = node.primitiveType.name
        if not _GATES.fullmatch(name):
            self._refuse(node, f"the primitive {name}")
        if name in ("buf", "not") and len(node.portConnections) > 2:
            self._refuse(node, f"a {name} gate with several outputs")
        self._spoils_z |= name == "buf"
        self._floats |= "if" in name

    def _parameter(self, node: Any) -> None:
        """All instances share one text, so a Z cannot be spelled out in only some of them."""
        has_z = node.value.hasUnknown() and "z" in digits_of(node.value.value)
        if self._has_z.setdefault(node.location.offset, has_z) != has_z:
            self._refuse(node, "a parameter that has Z in only some instances")

    def _port(self, port: Any) -> None:
        if port.direction != ast.ArgumentDirection.Out and port.internalSymbol is not None:
            self._processes.changing.add(path_of(port.internalSymbol))
            if port.direction == ast.ArgumentDirection.InOut:
                self._floats = True
                self._pads.add(path_of(port.internalSymbol))

    def _instance(self, instance: Any) -> None:
        for connection in instance.portConnections:
            port, outside = connection.port, connection.expression
            if (
                port.kind == _KIND.Port
                and port.direction == ast.ArgumentDirection.Out
                and outside is not None
            ):
                drives = Usage(self._rewriter).walk(outside).writes()
                if drives & self._pads and port.internalSymbol is not None:
                    self._pads.add(path_of(port.internalSymbol))
                    self._on_pads.append(port.internalSymbol)

    def _signal(self, node: Any) -> None:
        if _has_wrapped(node):
            reason = f"{node.name} has a bound below 0, as 2^32 words or more give"
            raise Refusal("limit", reason, self._rewriter.line(node))
        if node.type.bitstreamWidth > MAX_VARIABLE_BITS:
            reason = f"{node.name} has more than {MAX_VARIABLE_BITS:,} bits"
            raise Refusal("limit", reason, self._rewriter.line(node))
        if node.kind == _KIND.Net:
            self._processes.changing.add(path_of(node))
            if node.netType.name not in ("wire", "tri", "uwire"):
                self._refuse(node, f"the net type {node.netType.name}")

    def finish(self) -> Facts:
        if (self._floats or self._rewriter.floats) and (self._spoils_z or self._processes.two_state):
            raise Refusal("unsupported", "Z beside a buf gate or a two-state variable is not modelled")
        for output in self._on_pads:
            if path_of(output) in self._processes.read:  # simulators join the two nets, Yosys does not
                self._refuse(output, f"reading the output {output.name}, which drives an inout,")
        return self._processes.finish()
