"""What one process reads and writes, and the constructs in it that need care."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from pyslang import ast

from notb.errors import Refusal
from notb.frontend.rewrite import Rewriter
from notb.frontend.syntax import span

_E, _S, _SYMBOL = ast.ExpressionKind, ast.StatementKind, ast.SymbolKind
_SKIP = ast.VisitAction.Skip
_NAMES = (_E.NamedValue, _E.HierarchicalValue)
_SELECTS = (_E.ElementSelect, _E.RangeSelect, _E.MemberAccess)
_SIGNALS = (_SYMBOL.Net, _SYMBOL.Variable, _SYMBOL.FormalArgument, _SYMBOL.ModportPort)
_UNARY, _BINARY = ast.UnaryOperator, ast.BinaryOperator
_STEPS = (_UNARY.Preincrement, _UNARY.Predecrement, _UNARY.Postincrement, _UNARY.Postdecrement)
_PRINTS = re.compile(
    r"\$(f?(display|write|strobe|monitor)[boh]?|monitoro(n|ff)|info|warning|error|fatal|finish|stop"
    r"|dump\w+|timeformat|printtimescale|assert\w+|fflush)"
)
_PURE = re.compile(
    r"\$((un)?signed|clog2|bits|size|left|right|low|high|increment|(unpacked_)?dimensions"
    r"|countones|onehot0?|rtoi|itor|ceil|floor|ln|log10|exp|sqrt|pow|sin|cos)"
)
_NOT_HARDWARE = {
    _S.Wait: "wait",
    _S.WaitFork: "wait fork",
    _S.WaitOrder: "wait_order",
    _S.DisableFork: "disable fork",
    _S.EventTrigger: "an event trigger",
    _S.ProceduralAssign: "force or procedural assign",
    _S.ProceduralDeassign: "release or deassign",
    _S.RandCase: "randcase",
    _S.RandSequence: "randsequence",
}


class Access(NamedTuple):
    path: str
    write: bool = False
    blocking: bool = False
    called: bool = False
    """Inside a function, where `@*` does not look."""


class Usage:
    """Walks a statement or an expression in the order of execution."""

    def __init__(self, rewriter: Rewriter, combinational: bool = False) -> None:
        self.accesses: list[Access] = []
        self.problems: list[Refusal] = []
        self.addressed: set[str] = set()
        """Arrays indexed by a signal: memories."""
        self.counters: set[str] = set()
        self.automatic: set[str] = set()
        self.listed: set[str] = set()
        """Selects that the sensitivity list names, as text."""
        self.delayed = self.two_state = False
        self._rewriter, self._combinational = rewriter, combinational
        self._calls: list[str] = []
        self._patterns = 0
        self._handlers: dict[Any, Callable[[Any], Any]] = {
            **dict.fromkeys(_NAMES, self._name),
            **dict.fromkeys((_E.IntegerLiteral, _E.UnbasedUnsizedIntegerLiteral), self._literal),
            **dict.fromkeys((_E.ElementSelect, _E.RangeSelect), self._select),
            **dict.fromkeys(_NOT_HARDWARE, lambda node: self.refuse(node, _NOT_HARDWARE[node.kind])),
            **dict.fromkeys((_S.ImmediateAssertion, _S.ConcurrentAssertion), self._assertion),
            **dict.fromkeys((_S.WhileLoop, _S.DoWhileLoop, _S.RepeatLoop, _S.ForeachLoop), self._loop),
            _E.Assignment: self._assignment,
            _E.UnaryOp: self._unary,
            _E.BinaryOp: self._binary,
            _E.Inside: self._inside,
            _E.Call: self._call,
            _S.ExpressionStatement: self._statement,
            _S.VariableDeclaration: self._declaration,
            _S.ForLoop: self._for,
            _S.Block: self._block,
            _S.Case: self._case,
            _S.Conditional: lambda node: rewriter.drop_check(node.syntax),
            _S.Timed: lambda node: self._timing(node.timing),
        }

    def walk(self, *nodes: Any) -> "Usage":
        for node in nodes:
            if node is not None:
                node.visit(lookup_table=self._handlers)
        return self

    def reads(self) -> set[str]:
        return {access.path for access in self.accesses if not access.write}

    def writes(self) -> set[str]:
        return {access.path for access in self.accesses if access.write}

    def refuse(self, node: Any, what: str, why: str = "has no meaning in hardware") -> None:
        self.problems.append(Refusal("unsupported", f"{what} {why}", self._rewriter.line(node)))

    def _note(self, symbol: Any, write: bool = False, blocking: bool = False) -> None:
        if symbol.kind == _SYMBOL.ModportPort and symbol.internalSymbol is not None:
            symbol = symbol.internalSymbol
        path = symbol.hierarchicalPath
        if not (self._calls and path.startswith(self._calls[-1])):
            self.accesses.append(Access(path, write, blocking, bool(self._calls)))

    def _name(self, node: Any) -> None:
        symbol = node.symbol
        if symbol.kind in _SIGNALS:
            self._note(symbol)
        elif symbol.kind in (_SYMBOL.Parameter, _SYMBOL.EnumValue) and symbol.value.hasUnknown():
            self._constant(node, symbol.value.value)

    def _literal(self, node: Any) -> None:
        if node.value.hasUnknown:
            self._constant(node, node.value)

    def _constant(self, node: Any, value: Any) -> None:
        if not self._patterns:
            self._rewriter.keep_z(node, value)

    def _select(self, node: Any) -> Any:
        self._indices(node)
        if not (self.listed and self._rewriter.words(node) in self.listed):
            self.walk(node.value)
        return _SKIP

    def _indices(self, node: Any) -> None:
        if node.kind == _E.RangeSelect:
            self.walk(node.left, node.right)
        elif node.kind == _E.ElementSelect and node.selector.constant is None:
            start = len(self.accesses)
            self.walk(node.selector)
            if node.value.type.isUnpackedArray and {a.path for a in self.accesses[start:]} - self.counters:
                root = node.value
                while root.kind in _SELECTS:
                    root = root.value
                if root.kind in _NAMES:
                    self.addressed.add(root.symbol.hierarchicalPath)

    def _target(self, node: Any, blocking: bool) -> None:
        if node.kind in _NAMES:
            self._note(node.symbol, True, blocking)
        elif node.kind in _SELECTS:
            self._indices(node)
            self._target(node.value, blocking)
        elif node.kind == _E.Concatenation:
            for operand in node.operands:
                self._target(operand, blocking)
        else:  # a stream or a pattern: count all in it as both read and written
            start = len(self.accesses)
            self.walk(node)
            self.accesses += [a._replace(write=True, blocking=blocking) for a in self.accesses[start:]]

    def _assignment(self, node: Any) -> Any:
        if node.timingControl is not None:
            self._timing(node.timingControl)
        self.walk(node.left if node.isCompound else None, node.right)
        self._target(node.left, not node.isNonBlocking)
        if (
            not node.left.type.isFourState
            and self.accesses[-1:]
            and self.accesses[-1].path not in self.counters
        ):
            self.two_state = True
        return _SKIP

    def _unary(self, node: Any) -> Any:
        if node.op not in _STEPS:
            return None
        self.walk(node.operand)
        self._target(node.operand, True)
        return _SKIP

    def _unknown_digits(self, node: Any) -> set[str]:
        """Which of x and z the constants in an expression hold."""
        digits: set[str] = set()

        def look(value: Any) -> None:
            digits.update(set(self._rewriter.digits(value)) & {"x", "z"})

        def name(leaf: Any) -> None:
            if leaf.symbol.kind in (_SYMBOL.Parameter, _SYMBOL.EnumValue) and leaf.symbol.value.hasUnknown():
                look(leaf.symbol.value.value)

        literals = (_E.IntegerLiteral, _E.UnbasedUnsizedIntegerLiteral)
        table: dict[Any, Any] = dict.fromkeys(
            literals, lambda leaf: (leaf.value.hasUnknown and look(leaf.value)) or None
        )
        node.visit(lookup_table=table | dict.fromkeys(_NAMES, name))
        return digits

    def _pattern(self, *nodes: Any) -> None:
        self._patterns += 1
        self.walk(*nodes)
        self._patterns -= 1

    def _binary(self, node: Any) -> Any:
        if node.op in (_BINARY.CaseEquality, _BINARY.CaseInequality) and self._unknown_digits(node):
            self.refuse(node, "a comparison with X or Z")
        elif node.op in (_BINARY.WildcardEquality, _BINARY.WildcardInequality):
            self.walk(node.left)
            self._pattern(node.right)
            return _SKIP
        return None

    def _inside(self, node: Any) -> Any:
        self.walk(node.left)
        self._pattern(*node.rangeList)
        return _SKIP

    def _case(self, node: Any) -> Any:
        self._rewriter.drop_check(node.syntax)
        condition = ast.CaseStatementCondition
        literal = {condition.Normal: {"x", "z"}, condition.WildcardJustZ: {"x"}}.get(node.condition, set())
        labels = [label for item in node.items for label in item.expressions]
        for label in labels:
            if literal and self._unknown_digits(label) & literal:
                self.refuse(label, "a case label that matches only X or Z")
        if self._unknown_digits(node.expr):
            self.refuse(node.expr, "a case on a constant X or Z")
        self.walk(node.expr)
        self._pattern(*labels)
        self.walk(*(item.stmt for item in node.items), node.defaultCase)
        return _SKIP

    def _call(self, node: Any) -> Any:
        name = node.subroutineName
        if node.isSystemCall:
            if name.startswith("$") and not _PURE.fullmatch(name):
                self.refuse(node, name)
            # A query such as $bits looks at the type, and reads nothing.
            return _SKIP if re.fullmatch(r"\$(bits|size|left|right|low|high)", name) else None
        routine = node.subroutine
        if routine.flags & ast.MethodFlags.DPIImport:
            self.refuse(node, f"the foreign function {name}")
            return _SKIP
        outputs = [argument for argument in node.arguments if argument.kind == _E.Assignment]
        self.walk(*(argument for argument in node.arguments if argument.kind != _E.Assignment))
        for formal, argument in zip(routine.arguments, node.arguments, strict=False):
            if formal.direction == ast.ArgumentDirection.InOut and argument.kind == _E.Assignment:
                self.walk(argument.left)
            elif formal.direction == ast.ArgumentDirection.Ref:
                self._target(argument, True)
        if (scope := routine.hierarchicalPath + ".") not in self._calls:
            self._calls.append(scope)
            self.walk(routine.body)
            self._calls.pop()
        self.walk(*outputs)
        return _SKIP

    def _statement(self, node: Any) -> Any:
        action = node.expr
        if action.kind == _E.Call and action.isSystemCall:
            if _PRINTS.fullmatch(action.subroutineName):
                return self._ignore(node, "a print")
            if action.subroutineName in ("$readmemh", "$readmemb"):
                self._rewriter.load_memory(action)
                self.walk(*action.arguments[1:])
                return _SKIP
        if self._combinational and action.kind == _E.Assignment and not action.isCompound:
            left, right = self._rewriter.words(action.left), self._rewriter.words(action.right)
            if left == right and not self._calls and not re.search(r"\+\+|--|[(=]", left):
                self._rewriter.replace(span(node.syntax), ";")  # `q = q` spells out a latch, not a loop
                return _SKIP
        return None

    def _assertion(self, node: Any) -> Any:
        return self._ignore(node, "an assertion")

    def _ignore(self, node: Any, what: str) -> Any:
        inner = Usage(self._rewriter)
        for kind in (_S.ImmediateAssertion, _S.ConcurrentAssertion, _S.ExpressionStatement):
            del inner._handlers[kind]
        inner._handlers[_E.Call] = lambda call: None if call.isSystemCall else inner._call(call)
        inner._patterns, inner._calls = 1, list(self._calls)
        if inner.walk(node).writes():
            self.refuse(node, what, "that also assigns a variable cannot be ignored")
            self.accesses += inner.accesses
        self._rewriter.replace(span(node.syntax), ";")
        return _SKIP

    def _declaration(self, node: Any) -> None:
        symbol = node.symbol
        self.walk(symbol.initializer)
        if symbol.lifetime == ast.VariableLifetime.Automatic:
            self.automatic.add(symbol.hierarchicalPath)
            self._note(symbol, True, True)

    def _for(self, node: Any) -> Any:
        for step in node.steps:
            counter = step.left if step.kind == _E.Assignment else getattr(step, "operand", step)
            if counter.kind in _NAMES:
                self.counters.add(counter.symbol.hierarchicalPath)
        self.counters |= {symbol.hierarchicalPath for symbol in node.loopVars}
        self.walk(*node.initializers)
        return self._repeat(node.stopExpr, node.body, *node.steps)

    def _loop(self, node: Any) -> Any:
        return self._repeat(*(getattr(node, part, None) for part in ("cond", "count", "body")))

    def _repeat(self, *parts: Any) -> Any:
        start = len(self.accesses)
        self.walk(*parts)
        self.accesses += dict.fromkeys(self.accesses[start:])  # the next time round
        return _SKIP

    def _block(self, node: Any) -> None:
        if node.blockKind != ast.StatementBlockKind.Sequential:
            self.refuse(node, "fork")

    def _timing(self, timing: Any) -> None:
        if timing.kind in (ast.TimingControlKind.Delay, ast.TimingControlKind.Delay3):
            self.delayed = True
        else:
            self.refuse(timing, "waiting for an event inside a block", "is not modelled")
