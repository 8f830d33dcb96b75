"""Procedural code: assignments, branches, loops and jumps."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from benchmarks.audit.programs.datatypes import Type, plain
from benchmarks.audit.programs.expressions import Expressions
from benchmarks.audit.programs.program import Part
from benchmarks.audit.programs.scope import Scope, Variable

_COMPOUND = [*"+-^" * 4, "&", "|", "<<", ">>", ">>>"]
"""Most keep what was assigned before in sight."""
_INT = Type("vector", "int", 32, signed=True, two_state=True)


def _joinable(target: Variable) -> bool:
    """Through a concatenation, Icarus stores X even in a two-state variable."""
    return target.type.kind == "vector" and not (target.type.two_state and target.unknown)


class Statements(Expressions):
    @abstractmethod
    def procedure_call(self, scope: Scope, depth: int) -> str: ...

    def variable_type(self, scope: Scope) -> Type:
        two_state = self.may_be_two_state(scope) and self.chance(0.5 if scope.unknown else 0.15)
        if two_state:
            self.uses("two-state type")
        if not scope.unknown and self.chance(0.08):
            return self.enum(two_state)
        return self.datatype(two_state)

    def steering(self, scope: Scope, sink: str) -> Scope:
        """Where a condition or the index of a target is read."""
        if scope.steering is not None:
            return replace(scope, readable=scope.steering, unknown=False)
        return scope if self.program.sink == sink else scope.known()

    def condition(self, scope: Scope) -> str:
        """Most wide values are seldom zero, so most conditions are cut to one bit."""
        steering = self.steering(scope, "a condition")
        text = self.expression(steering, self.pick([0, 1, 1, 2]))
        if signals := steering.signals():  # so that it is seldom constant
            mixed = f"1'({text} ^ {self.read(self.pick(signals), steering, 0)})"
            text = self.pick([text, f"1'({text})", f"(^{{{text}}})", mixed, mixed])
        return self.mutable("negated condition", text, [f"!({text})"])

    def defaults(self, variables: Sequence[Variable], scope: Scope) -> tuple[str, Scope]:
        """Assigns each variable in turn, and returns the scope in which all can be read and written."""
        text = ""
        for variable in variables:
            text += f"{variable.name} = {self.value(variable.type, scope, self.pick([0, 1, 2]))};\n"
            scope = scope.writing(variable)
        return text, scope

    def statements(self, scope: Scope, depth: int) -> str:
        return "".join(self.statement(scope, depth) for _ in range(self.pick([1, 1, 2])))

    def _body(self, scope: Scope, depth: int) -> str:
        return f"begin\n{self.statements(scope, depth)}end\n"

    def statement(self, scope: Scope, depth: int) -> str:
        nested, free = depth > 0, scope.steering is None
        can_jump = bool(scope.loop) or bool(scope.labels) or scope.subroutine is not None
        form = self.weighted(
            {
                self._assignment: 4,
                self._if: 3 * nested,
                self._case: 2 * nested,
                self._loop: 2.5 * nested * free * (0.3 if scope.loop else 1),
                self._block: 1 * nested * free,
                self._jump: 2 * can_jump,
                self.procedure_call: 1.2 * nested * free * (scope.subroutine is None),
                self._inert: 0.1 * (scope.subroutine is None),
            }
        )
        text = form(scope, depth - 1)
        return self.program.add(Part(text, simpler=[""], changes=[""], kind="dropped statement"))

    def _assignment(self, scope: Scope, depth: int = 0) -> str:
        variable = self.pick(scope.targets)
        name, type, operator = variable.name, variable.type, variable.operator
        if type.kind == "enum" or (type.kind != "memory" and self.chance(0.2)):
            return f"{name} {operator} {self.value(type, scope, 2)};\n"
        others = [each for each in scope.targets if each != variable and each.operator == operator]
        others = [each for each in others if _joinable(each)]
        if _joinable(variable) and others and self.chance(0.1):
            return f"{{{name}, {self.pick(others).name}}} {operator} {self.expression(scope, 2)};\n"
        path = self.path(variable, self.steering(scope, "the index of a write"), 1, may_miss=True)
        if path.type.width < 10 and self.chance(0.06):
            value = self.stream(path.type.width, scope, 1)
        else:
            value = self.expression(scope, self.pick([1, 1, 2]))
        text, flat = f"{path.text} {operator} {value};\n", f"{path.flat} {operator} {value};\n"
        if type.kind in ("vector", "memory"):
            flat = text
        if path.overhangs:
            self.program.suits_verilator = False
        elif operator == "=" and self.chance(0.55):
            sign, old = self.one_of("operator", _COMPOUND), path.typed(self._cut(path))
            value, step = self.expression(scope, 1), self.pick("+-")
            text, new = self.pick(
                [
                    *[(f"{path.text} {sign}= {value};\n", f"{old} {sign} {value}")] * 3,
                    (f"{path.text}{step}{step};\n", f"{old} {step} 1'b1"),
                ]
            )
            if path.text == name:
                new = new.replace(old, name, 1)
            flat = f"{path.text if type.kind == 'vector' else path.flat} = {new};\n"
        if not path.guards:
            return self.spelled(text, icarus=flat)
        guard = f"if ({path.in_range}) "
        return self.spelled(text, icarus=guard + flat, verilator=guard + text)

    def _if(self, scope: Scope, depth: int) -> str:
        text = f"if ({self.condition(scope)}) {self._body(scope, depth)}"
        if self.chance(0.2):
            text += f"else if ({self.condition(scope)}) {self._body(scope, 0)}"
        return text + (f"else {self._body(scope, depth)}" if self.chance(0.5) else "")

    def _case(self, scope: Scope, depth: int) -> str:
        steering = self.steering(scope, "a condition")
        kind = self.pick(["case", "case", "casez", "casex", "case inside", "reverse case"])
        self.uses(kind)
        if kind == "casex":  # X in its subject matches every label, which NoTB refuses
            steering = steering.known()
        subject, width, signed = self.subject(steering, 1)
        enums = [each for each in steering.visible() if each.type.kind == "enum"]
        head, labels = f"{kind} ({subject})", []
        count = self.pick([2, 3, 4])
        if kind == "case inside":
            expanded = ["icarus", *["verilator"] * signed]
            head = self.spelled(f"case ({subject}) inside", **dict.fromkeys(expanded, "case (1'b1)"))
            items = [self.set_item(subject, width, signed, steering.known()) for _ in range(count)]
            labels = [self.spelled(item, **dict.fromkeys(expanded, test)) for item, test in items]
        elif kind == "reverse case":
            head, labels = "case (1'b1)", [f"{{1'({self.expression(steering, 1)})}}" for _ in range(count)]
        elif kind == "case" and enums:
            enum = self.pick(enums)
            head, labels = f"case ({enum.name})", self.rng.sample(enum.type.members, 2)
        else:
            signs = [self.chance(0.8 if signed else 0.3) for _ in range(count)]
            labels = [self._label(kind, width, sign, steering.known()) for sign in signs]
            if not (signed and all(signs)):  # all are unsigned then, but Verilator extends each by its sign
                head = self.spelled(head, verilator=f"{kind} ({{{subject}}})")
                labels = [self.spelled(label, verilator=f"{{{label}}}") for label in labels]
        if self.chance(0.3):
            labels[:2] = [f"{labels[0]}, {labels[1]}"]
        if self.chance(0.6):
            labels.insert(self.pick([len(labels), len(labels), 0]), "default")
        arms = "".join(
            f"{label}: {self._body(scope, depth if n == 0 else 0)}" for n, label in enumerate(labels)
        )
        qualifier = self.spelled(self.pick(["", "", "unique ", "priority "]), icarus="", verilator="")
        return f"{qualifier}{head}\n{arms}endcase\n"

    def _label(self, kind: str, width: int, signed: bool, scope: Scope) -> str:
        if self.chance(0.15):
            return f"{'$signed' if signed else '$unsigned'}({self.leaf(scope)})"
        width += self.pick([0, 0, 0, 0, 1, -1])
        if kind == "case":
            return self.constant(width, signed)
        digits = "".join(self.pick("0011?z" if kind == "casez" else "0011?x") for _ in range(width))
        return f"{width}'{'s' * signed}b{digits}"

    def _loop(self, scope: Scope, depth: int) -> str:
        """In Icarus, `break` disables a block around the loop, and `continue` one around its body.

        Not so in a subroutine, which has no block inside a loop, and where Icarus crashes on nested blocks.
        """
        arrays = [each for each in scope.readable if each.type.bounds and len(each.type.indices) <= 4]
        arrays = [each for each in arrays if each.type.kind != "vector" or not each.local]
        kinds = ["for", "for", "while", "do", "repeat", "forever", "while on data"]
        kind = self.pick(kinds + ["foreach"] * bool(arrays))
        self.uses(kind)
        i, label = self.fresh("i"), self.fresh("loop")
        counter = Variable(i, _INT if kind in ("for", "foreach") else plain(3), local=True)
        inner = replace(scope if kind == "repeat" else scope.reading(counter), loop=label)
        body = self.statement(inner, depth) + self.statement(inner, 0)
        if not scope.subroutine:
            body = self.spelled(body, icarus=f"begin : {label}_body\n{body}end\n")
        if kind in ("for", "foreach", "repeat"):
            head = (
                self._foreach(i, self.pick(arrays)) if kind == "foreach" else self._counting(kind, i, scope)
            )
            loop = f"{head} begin\n{body}end\n"
            return loop if scope.subroutine else self.spelled(loop, icarus=f"begin : {label}\n{loop}end\n")
        limit, data = self._limits(scope)
        loop = {
            "while": f"{i} = 0;\nwhile ({i} < {limit}) begin\n{i}++;\n{body}end\n",
            "do": f"{i} = 0;\ndo begin\n{i}++;\n{body}end while ({i} < {self.pick([limit, data])});\n",
            "forever": f"{i} = 0;\nforever begin\nif ({i} == {limit}) break;\n{i}++;\n{body}end\n",
            "while on data": f"{i} = {data};\nwhile ({i} != 0) begin\n{i} = {i} >> 1;\n{body}end\n",
        }[kind]
        return f"begin : {label}\nlogic [2:0] {i};\n{loop}end\n"

    def _limits(self, scope: Scope) -> tuple[str, str]:
        """A constant number of rounds, and one that depends on data."""
        rounds = self.pick([2, 3])
        constant = self.mutable("loop bound", str(rounds), [str(rounds - 1)])
        return constant, f"{{2'({self.expression(scope.known(), 1)})}}"

    def _foreach(self, i: str, array: Variable) -> str:
        indices = array.type.indices
        counted = f"for (int {i} = {indices.start}; {i} != {indices.stop}; {i} += {indices.step})"
        return self.spelled(f"foreach ({array.name}[{i}])", icarus=counted)

    def _counting(self, kind: str, i: str, scope: Scope) -> str:
        """The head of a `for` or a `repeat`."""
        limit, data = self._limits(scope)
        if kind == "repeat":
            times = self.pick([limit, data])
            return self.spelled(f"repeat ({times})", icarus=f"for (int {i} = {times}; {i} > 0; {i}--)")
        return self.pick(
            [
                f"for (int {i} = 0; {i} < {limit}; {i}++)",
                f"for (int {i} = {limit} - 1; {i} >= 0; {i}--)",
                f"for (int {i} = -1; {i} <= {limit}; {i} += 2)",
                f"for (int {i} = 0; {i} < {limit} && {self.condition(scope.known())}; {i} = {i} + 1)",
                f"for (int {i} = 0; {i} < {data}; ++{i})",
            ]
        )

    def _block(self, scope: Scope, depth: int) -> str:
        """A named block, with a variable of its own."""
        label = self.fresh("block")
        local = Variable(self.fresh("l"), self.variable_type(scope), scope.unknown, local=True)
        declaration, value = f"{local.type.name} {local.name}", self.value(local.type, scope, 1)
        start = f"{declaration};\n{local.name} = {value};\n"
        if self.chance(0.4):
            start = self.spelled(f"automatic {declaration} = {value};\n", icarus=start)
        inner = replace(scope.writing(local), labels=(*scope.labels, label))
        last = self._assignment(replace(inner, targets=scope.targets))
        return f"begin : {label}\n{start}{self.statements(inner, depth)}{self.removable(last)}end\n"

    def _jump(self, scope: Scope, depth: int) -> str:
        kinds = ["break", "continue"] * bool(scope.loop) + ["disable"] * bool(scope.labels)
        kind = self.pick(kinds + ["return"] * (scope.subroutine is not None))
        self.uses(kind)
        if kind == "disable":
            jump = f"disable {self.pick(scope.labels)};"
        elif kind != "return":
            labels = {"break": scope.loop, "continue": f"{scope.loop}_body"}
            jumps = {name: self.spelled(f"{name};", icarus=f"disable {to};") for name, to in labels.items()}
            jumps = {name: f"{name};" for name in labels} if scope.subroutine else jumps
            jump = self.mutable("jump", jumps[kind], list(jumps.values()))
        elif scope.result is None:
            jump = "return;"
        else:
            value = self.value(scope.result.type, scope, 1)
            jump = f"return {value};"
            if scope.subroutine == "task":
                jump = self.spelled(jump, icarus=f"begin result = {value}; return; end")
        before = self.removable(self._assignment(scope)) if self.chance(0.3) else ""
        return f"if ({self.condition(scope)}) begin\n{before}{jump}\nend\n"

    def _inert(self, scope: Scope, depth: int) -> str:
        self.uses("assertion or print")
        value = self.expression(scope, 1)
        text = self.pick([f'assert ({value}) else $error("no");\n', f'$display("%d", {value});\n'])
        return self.spelled(text, icarus="", verilator="")
