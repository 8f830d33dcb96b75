"""What one process reads and writes, and the constructs in it that need care."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from pyslang import ast

from notb.errors import Refusal
from notb.frontend.accesses import Access, Accesses, path_of
from notb.frontend.constants import LITERALS, NAMES, unknown_digits, unknown_value
from notb.frontend.rewrite import Rewriter
from notb.frontend.syntax import span
from notb.frontend.vocabulary import NOT_HARDWARE, PRINTS, PURE, QUERIES

_E, _S, _SYMBOL = ast.ExpressionKind, ast.StatementKind, ast.SymbolKind
_SKIP = ast.VisitAction.Skip
_SELECTS = (_E.ElementSelect, _E.RangeSelect, _E.MemberAccess)
_SIGNALS = (_SYMBOL.Net, _SYMBOL.Variable, _SYMBOL.FormalArgument, _SYMBOL.ModportPort)
_UNARY, _BINARY = ast.UnaryOperator, ast.BinaryOperator
_STEPS = (_UNARY.Preincrement, _UNARY.Predecrement, _UNARY.Postincrement, _UNARY.Postdecrement)
_SHORT_CIRCUITS = (_BINARY.LogicalAnd, _BINARY.LogicalOr, _BINARY.LogicalImplication)


class Usage(Accesses):
    """Walks a statement or an expression in the order of execution."""

    def __init__(self, rewriter: Rewriter, combinational: bool = False, initial: bool = False) -> None:
        super().__init__()
        self.problems: list[Refusal] = []
        self.addressed: set[str] = set()
        """Arrays indexed by a signal: memories."""
        self.counters: set[str] = set()
        self.automatic: set[str] = set()
        self.remembered: set[str] = set()
        """Variables of functions that are read and then assigned, and so may hold a value between calls."""
        self.listed: set[str] = set()
        """Selects that the sensitivity list names, as text."""
        self.operators: dict[tuple[str, bool], list[Any]] = defaultdict(list)
        """By variable and by whether it blocks: each = or <=, or None where the other cannot replace it."""
        self.open_loops: list[int] = []
        """The lines of loops whose end may depend on a signal."""
        self.delayed = self.two_state = False
        self._rewriter, self._combinational = rewriter, combinational
        self._calls: list[str] = []
        self._locals_read: set[str] = set()
        self._initialised: set[str] = set()
        self._pure: list[tuple[Any, int]] = []
        self._verbatim, self._loops = int(initial), 0
        self._handlers: dict[Any, Callable[[Any], Any]] = {
            **dict.fromkeys(NAMES + LITERALS, self._leaf),
            **dict.fromkeys((_E.ElementSelect, _E.RangeSelect), self._select),
            **dict.fromkeys(NOT_HARDWARE, lambda node: self.refuse(node, NOT_HARDWARE[node.kind])),
            **dict.fromkeys((_S.ImmediateAssertion, _S.ConcurrentAssertion), self._assertion),
            **dict.fromkeys((_S.WhileLoop, _S.DoWhileLoop, _S.RepeatLoop, _S.ForeachLoop), self._loop),
            _E.Assignment: self._assignment,
            _E.UnaryOp: self._unary,
            _E.BinaryOp: self._binary,
            _E.ConditionalOp: self._ternary,
            _E.Inside: self._inside,
            _E.Call: self._call,
            _S.ExpressionStatement: self._statement,
            _S.VariableDeclaration: self._declaration,
            _S.ForLoop: self._for,
            _S.Block: self._block,
            _S.Case: self._case,
            _S.Conditional: self._if,
            _S.Disable: rewriter.disable_as_jump,
            _S.Timed: lambda node: self._timing(node.timing),
        }

    def walk(self, *nodes: Any) -> "Usage":
        for node in nodes:
            if node is not None:
                node.visit(lookup_table=self._handlers)
        return self

    def _walk_pure(self, *nodes: Any) -> None:
        """Where a simulator evaluates once or not at all, and Yosys always, or twice."""
        for node in nodes:
            self._pure.append((node, len(self._calls)))
            self.walk(node)
            self._pure.pop()

    def refuse(self, node: Any, what: str, why: str = "has no meaning in hardware") -> None:
        self.problems.append(Refusal("unsupported", f"{what} {why}", self._rewriter.line(node)))

    def _note(self, symbol: Any, write: bool = False, blocking: bool = False, whole: bool = False) -> None:
        if symbol.kind == _SYMBOL.ModportPort and symbol.internalSymbol is not None:
            symbol = symbol.internalSymbol
        path = path_of(symbol)
        local = bool(self._calls) and path.startswith(self._calls[-1])
        if write and self._pure and (not local or self._pure[-1][1] == len(self._calls)):
            what = "an assignment inside an index, a label, or an operand that can be skipped"
            self.refuse(self._pure[-1][0], what, "is not modelled")
        if not local:
            self.add(Access(path, write, blocking, whole, bool(self._calls)))
        elif not write:
            self._locals_read.add(path)
        elif path in self._initialised - self.counters:
            self.refuse(
                symbol,
                f"{symbol.name} is static, so it is initialised once and not at each call:",
                "that is not modelled",
            )
        elif path in self._locals_read:
            self.remembered.add(path)

    def _leaf(self, node: Any) -> None:
        if node.kind in NAMES and node.symbol.kind in _SIGNALS:
            self._note(node.symbol)
        elif (value := unknown_value(node)) is not None:
            self._rewriter.keep_unknown(node, value, verbatim=bool(self._verbatim))

    def _select(self, node: Any) -> Any:
        self._indices(node)
        if not (self.listed and self._rewriter.words(node) in self.listed):
            self.walk(node.value)
        return _SKIP

    def _indices(self, node: Any) -> None:
        if node.kind == _E.RangeSelect:
            self._walk_pure(node.left, node.right)
        elif node.kind == _E.ElementSelect and node.selector.constant is None:
            start = len(self.log)
            self._walk_pure(node.selector)
            if node.value.type.isUnpackedArray and {a.path for a in self.log[start:]} - self.counters:
                root = node.value
                while root.kind in _SELECTS:
                    root = root.value
                if root.kind in NAMES:
                    self.addressed.add(path_of(root.symbol))

    def _target(self, node: Any, blocking: bool, operator: Any = None, whole: bool = True) -> None:
        if node.kind in NAMES:
            self._note(node.symbol, True, blocking, whole)
            self.operators[path_of(node.symbol), blocking].append(None if self._calls else operator)
        elif node.kind in _SELECTS:
            self._indices(node)
            self._target(node.value, blocking, operator, whole=False)
        elif node.kind == _E.Concatenation:
            start = len(self.log)
            for operand in node.operands:
                self._target(operand, blocking)
            read = {access.path for access in self.log[start:] if not access.write}
            if read & {access.path for access in self.log[start:] if access.blocking}:
                self.refuse(node, "a concatenation that assigns one of its own indices", "is not modelled")
        else:  # a stream or a pattern: count all in it as both read and written
            start = len(self.log)
            self.walk(node)
            for access in self.log[start:]:
                self.add(access._replace(write=True, blocking=blocking))
                self.operators[access.path, blocking].append(None)

    def _assignment(self, node: Any, operator: Any = None) -> Any:
        if node.timingControl is not None:
            self._timing(node.timingControl)
        self.walk(node.left if node.isCompound else None, node.right)
        self._target(node.left, not node.isNonBlocking, operator)
        if not node.left.type.isFourState and self.log and self.log[-1].path not in self.counters:
            self.two_state = True
        return _SKIP

    def _unary(self, node: Any) -> Any:
        if node.op not in _STEPS:
            return None
        self.walk(node.operand)
        self._target(node.operand, True)
        return _SKIP

    def _pattern(self, *nodes: Any) -> None:
        self._verbatim += 1
        self._walk_pure(*nodes)
        self._verbatim -= 1

    def _binary(self, node: Any) -> Any:
        op = node.op
        if op in (_BINARY.CaseEquality, _BINARY.CaseInequality) and unknown_digits(node):
            self.refuse(node, "a comparison with X or Z")
        elif op in (_BINARY.WildcardEquality, _BINARY.WildcardInequality):
            self.walk(node.left)._pattern(node.right)
        elif op in _SHORT_CIRCUITS:
            self.walk(node.left)._walk_pure(node.right)
        else:
            return None
        return _SKIP

    def _ternary(self, node: Any) -> Any:
        self.walk(*(condition.expr for condition in node.conditions))._walk_pure(node.left, node.right)
        return _SKIP

    def _inside(self, node: Any) -> Any:
        self.walk(node.left)._pattern(*node.rangeList)
        return _SKIP

    def _if(self, node: Any) -> Any:
        self._rewriter.drop_check(node.syntax)
        self.walk(*(condition.expr for condition in node.conditions))
        self.either((node.ifTrue, node.ifFalse), self.walk)
        return _SKIP

    def _case(self, node: Any) -> Any:
        self._rewriter.drop_check(node.syntax)
        condition = ast.CaseStatementCondition
        literal = {condition.Normal: {"x", "z"}, condition.WildcardJustZ: {"x"}}.get(node.condition, set())
        labels = [label for item in node.items for label in item.expressions]
        for label in labels:
            if literal and unknown_digits(label) & literal:
                self.refuse(label, "a case label that matches only X or Z")
        if unknown_digits(node.expr):
            self.refuse(node.expr, "a case on a constant X or Z")
        self.walk(node.expr)._pattern(*labels)
        self.either([*(item.stmt for item in node.items), node.defaultCase], self.walk)
        return _SKIP

    def _call(self, node: Any) -> Any:
        name = node.subroutineName
        if node.isSystemCall:
            if name.startswith("$") and not PURE.fullmatch(name):
                self.refuse(node, name)
            return _SKIP if QUERIES.fullmatch(name) else None
        routine = node.subroutine
        if routine.flags & ast.MethodFlags.DPIImport:
            self.refuse(node, f"the foreign function {name}")
            return _SKIP
        outputs = [argument for argument in node.arguments if argument.kind == _E.Assignment]
        self.walk(*(argument for argument in node.arguments if argument.kind != _E.Assignment))
        for formal in routine.arguments:
            if formal.direction in (ast.ArgumentDirection.InOut, ast.ArgumentDirection.Ref):
                self.refuse(node, "an inout or ref argument", "is not modelled")
        if (scope := path_of(routine) + ".") not in self._calls:
            self._calls.append(scope)
            self.walk(routine.body)
            self._calls.pop()
        self.walk(*outputs)
        return _SKIP

    def _statement(self, node: Any) -> Any:
        action = node.expr
        if action.kind == _E.Call and action.isSystemCall:
            if PRINTS.fullmatch(action.subroutineName):
                return self._ignore(node, "a print")
            if action.subroutineName in ("$readmemh", "$readmemb"):
                self._rewriter.load_memory(action)
                self.walk(*action.arguments[2:])
                self._target(getattr(action.arguments[1], "left", action.arguments[1]), True)
                return _SKIP
        if action.kind != _E.Assignment or action.isCompound:
            return None
        if self._combinational and self._changes_nothing(action):
            self._rewriter.replace(span(node.syntax), ";")  # `q = q` spells out a latch, not a loop
            return _SKIP
        return self._assignment(action, getattr(action.syntax, "operatorToken", None))

    def _changes_nothing(self, action: Any) -> bool:
        """`q <= q` does change something if it takes back an earlier `<=`."""
        left = self._rewriter.words(action.left)
        if left != self._rewriter.words(action.right) or self._calls or re.search(r"\+\+|--|[(=]", left):
            return False
        pending = {access.path for access in self.past if access.write and not access.blocking}
        reads = Usage(self._rewriter).walk(action.right).reads()
        return not action.isNonBlocking or not (self._loops or pending & reads)

    def _assertion(self, node: Any) -> Any:
        return self._ignore(node, "an assertion")

    def _ignore(self, node: Any, what: str) -> Any:
        inner = Usage(self._rewriter)
        for kind in (_S.ImmediateAssertion, _S.ConcurrentAssertion, _S.ExpressionStatement):
            del inner._handlers[kind]
        inner._handlers[_E.Call] = lambda call: None if call.isSystemCall else inner._call(call)
        inner._verbatim, inner._calls = 1, list(self._calls)
        if inner.walk(node).writes():
            self.refuse(node, what, "that also assigns a variable cannot be ignored")
            for access in inner.log:
                self.add(access)
        self._rewriter.replace(span(node.syntax), ";")
        return _SKIP

    def _declaration(self, node: Any) -> None:
        symbol = node.symbol
        if symbol.lifetime == ast.VariableLifetime.Automatic:
            self.walk(symbol.initializer)
            self.automatic.add(path_of(symbol))
            self._note(symbol, True, True, True)
        elif symbol.initializer is not None:
            self.walk(symbol.initializer)
            self._initialised.add(path_of(symbol))

    def _for(self, node: Any) -> Any:
        for step in node.steps:
            counter = step.left if step.kind == _E.Assignment else getattr(step, "operand", step)
            if counter.kind in NAMES:
                self.counters.add(path_of(counter.symbol))
        self.counters |= {path_of(symbol) for symbol in node.loopVars}
        self.walk(*node.initializers)
        return self._around(node, node.stopExpr, node.body, *node.steps)

    def _loop(self, node: Any) -> Any:
        if node.kind == _S.RepeatLoop:
            self._rewriter.repeat_as_for(node)
        return self._around(node, getattr(node, "cond", getattr(node, "count", None)), node.body)

    def _around(self, loop: Any, condition: Any, *parts: Any) -> Any:
        start = len(self.log)
        self._loops += 1
        self.walk(condition)
        if self._calls or {access.path for access in self.log[start:]} - self.counters:
            self.open_loops.append(self._rewriter.line(loop))
        self.walk(*parts)
        self._loops -= 1
        self.repeat(start)
        return _SKIP

    def _block(self, node: Any) -> None:
        if node.blockKind != ast.StatementBlockKind.Sequential:
            self.refuse(node, "fork")

    def _timing(self, timing: Any) -> None:
        if timing.kind in (ast.TimingControlKind.Delay, ast.TimingControlKind.Delay3):
            self.delayed = True
        else:
            self.refuse(timing, "waiting for an event inside a block", "is not modelled")
