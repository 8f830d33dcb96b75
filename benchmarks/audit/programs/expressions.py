"""Expressions of every operator, at mixed widths and signs."""

from abc import abstractmethod

from benchmarks.audit.programs.datatypes import Type
from benchmarks.audit.programs.program import Part
from benchmarks.audit.programs.scope import Scope
from benchmarks.audit.programs.selects import Selects

_BINARY = (
    ["+", "-"],
    ["+", "-"],
    ["&", "|", "^", "~^"],
    ["<<", ">>", "<<<", ">>>"],
    ["<", "<=", ">", ">=", "==", "!="],
    ["&&", "||"],
)
_UNARY = (["-", "~", "+"], ["!", "&", "|", "^", "~&", "~|", "~^"], ["$signed", "$unsigned"])
_REALS = {"int'(2.5)": 3, "int'(-1.5)": -2, "$rtoi(7.9)": 7, "int'($ceil(10.0 / 4))": 3, "int'(1e1 / 4.1)": 2}


class Expressions(Selects):
    @abstractmethod
    def call(self, scope: Scope, depth: int) -> str: ...

    def may_be_two_state(self, scope: Scope) -> bool:
        return not scope.unknown or self.program.sink == "a two-state variable"

    def constant(self, width: int | None = None, signed: bool | None = None) -> str:
        width = width or self.rng.randint(1, 7)
        sign = "s" * (self.chance(0.4) if signed is None else signed)
        value = self.pick([0, 1, (1 << width) - 1, 1 << width - 1, *[self.rng.getrandbits(width)] * 6])
        other = value ^ 1 << self.rng.randrange(width)
        return self.mutable("constant", f"{width}'{sign}h{value:x}", [f"{width}'{sign}h{other:x}"])

    def leaf(self, scope: Scope, depth: int = 0) -> str:
        variables = scope.visible()
        if scope.unknown and self.program.source == "'x" and self.chance(0.15):
            width = self.rng.randint(1, 5)
            text = f"{width}'{self.pick(['', 's'])}b{''.join(self.rng.choices('01xx', k=width))}"
            filled = "".join(self.pick("01") if each == "x" else each for each in text)
            return self.spelled(text, filled=filled, zeros=text.replace("x", "0"))
        if not variables or self.chance(0.12):
            return self.constant()
        recent = self.chance(0.5)
        return self.read(self.pick(variables[-4:] if recent else variables), scope, depth)

    def expression(self, scope: Scope, depth: int) -> str:
        if depth <= 0 or self.chance(0.15):
            return self.program.add(Part(self.leaf(scope, min(depth, 1)), simpler=["a", "1'b1"]))
        dividing = scope.unknown and self.program.source == "division by zero"
        form = self.weighted(
            {
                self._binary: 10,
                self._unary: 3,
                self._conditional: 2.5,
                self._concatenation: 2,
                self._cast: 2,
                self._unsized: 1,
                self._product: 1,
                self._quotient: 0.5,
                self._any_quotient: 5 * dividing,
                self._power: 0.2,
                self._matching: 1,
                self._system_call: 0.6,
                self._comparison_of_aggregates: 0.3,
                self._call: 0.7 * (scope.subroutine is None or self.chance(0.3)),
            }
        )
        passes_x_on = form in (self._concatenation, self._cast, self._any_quotient, self._call)
        if self.program.sink == "a two-state variable" and not passes_x_on:
            scope = scope.known()  # a simulator would spread X further than NoTB, and then make it 0
        text, operands = form(scope, depth - 1)
        return self.program.add(Part(text, simpler=["a", *operands]))

    def _operands(self, count: int, scope: Scope, depth: int) -> list[str]:
        return [self.expression(scope, depth) for _ in range(count)]

    def _binary(self, scope: Scope, depth: int) -> tuple[str, list[str]]:
        a, b = operands = self._operands(2, scope, depth)
        operators = self.pick(_BINARY)
        if "<<" in operators and self.chance(0.7):
            b = f"{self.pick([1, 2, 3])}'({b})"
        return f"({a} {self.one_of('operator', operators)} {b})", operands

    def _unary(self, scope: Scope, depth: int) -> tuple[str, list[str]]:
        a = self.expression(scope, depth)
        return f"({self.one_of('operator', self.pick(_UNARY))}({a}))", [a]

    def _conditional(self, scope: Scope, depth: int) -> tuple[str, list[str]]:
        condition, a, b = operands = self._operands(3, scope, depth)
        return f"({condition} ? {a} : {b})", operands

    def _concatenation(self, scope: Scope, depth: int) -> tuple[str, list[str]]:
        operands = self._operands(self.pick([1, 2, 2, 3]), scope, depth)
        text = f"{{{', '.join(operands)}}}"
        return (f"{{{self.pick([1, 2, 3])}{text}}}" if self.chance(0.25) else text), operands

    def _cast(self, scope: Scope, depth: int) -> tuple[str, list[str]]:
        self.uses("cast")
        a, width = self.expression(scope, depth), self.rng.randint(1, 12)
        if self.chance(0.5):
            return f"{self.mutable('width', str(width), [str(width + 1)])}'({a})", [a]
        if self.chance(0.5):
            sign = self.one_of("signedness", ["signed", "unsigned"])
            return self.spelled(f"{sign}'({a})", icarus=f"${sign}({a})"), [a]
        if self.may_be_two_state(scope) and self.chance(0.5):
            name, width = self.pick([("byte", 8), ("byte", 8), ("shortint", 16), ("int", 32)])
            return self.spelled(f"{name}'({a})", icarus=f"{name}'({width}'({a}))"), [a]
        type = self.datatype(False, 1, packed=True)
        name = type.name if type.kind != "vector" else self._typedef(type.name, "", type)
        flat = f"${'signed' if type.signed else 'unsigned'}({type.width}'({a}))"
        return self.spelled(f"{name}'({a})", icarus=flat), [a]

    def _unsized(self, scope: Scope, depth: int) -> tuple[str, list[str]]:
        a, number = self.expression(scope, depth), self.rng.randint(0, 9)
        real = self.pick(list(_REALS))
        text, sized = self.pick(
            [
                *[(str(number), f"32'sd{number}")] * 2,
                (f"(-{number})", f"(-32'sd{number})"),
                (f"'d{number}", f"32'd{number}"),
                ("'1", "(~1'b0)"),
                ("'0", "1'b0"),
                (real, f"32'sh{_REALS[real] % (1 << 32):x}"),
            ]
        )
        operator = self.one_of("operator", ["+", "-", "&", "^", "==", "<", ">="])
        return f"({a} {operator} {self.spelled(text, icarus=sized)})", [a]

    def _narrow(self, scope: Scope, depth: int) -> str:
        """Wide products and quotients would take most of the audit's time."""
        return f"{self.rng.randint(2, 5)}'({self.expression(scope, depth)})"

    def _product(self, scope: Scope, depth: int) -> tuple[str, list[str]]:
        self.uses("multiplication")
        a, b = self.expression(scope, 0), self._narrow(scope, depth)
        return f"({a} {self.mutable('operator', '*', ['+'])} {b})", [a, b]

    def _quotient(self, scope: Scope, depth: int) -> tuple[str, list[str]]:
        self.uses("division")
        a, b = self._narrow(scope, depth), self._narrow(scope, 0)
        divisor = self.pick([f"{{{b}, 1'b1}}", f"$signed({{{b}, 1'b1}})", "3'sd2", "3'd4", "3'sd3", "2'sb11"])
        text = f"({a} {self.one_of('operator', '/%')} {divisor})"
        return (text if self.chance(0.15) else f"{self.pick(['$signed', '$unsigned'])}{text}"), [a, b]

    def _any_quotient(self, scope: Scope, depth: int) -> tuple[str, list[str]]:
        a, b = self._narrow(scope, depth), f"2'({self.expression(scope, 0)})"
        text = f"{{5'({a} {self.one_of('operator', '/%')} {b})}}"
        filled = f"({b} == 2'sd0 ? {self.filler(5)} : {text})"
        return self.spelled(text, filled=filled, verilator=filled), [a, b]

    def _power(self, scope: Scope, depth: int) -> tuple[str, list[str]]:
        self.uses("power")
        a, b = self._narrow(scope, depth), self._narrow(scope, 0)
        odd = f"$signed({{{a}, 1'b1}})"
        text = self.pick(
            [f"{a} ** 2'd2", f"{a} ** {{2'({b})}}", f"6'd2 ** {{{b}}}", f"{odd} ** $signed(3'({b}))"]
        )
        return f"{self.pick(['$signed', '$unsigned'])}({text})", [a, b]

    def set_item(self, subject: str, width: int, signed: bool, scope: Scope) -> tuple[str, str]:
        """An item for `inside`, and the test that it stands for."""
        sign = "$signed" if signed else "$unsigned"

        def bound() -> str:
            if self.chance(0.75):
                return self.constant(width + self.pick([0, 0, 0, 1]), signed)
            return f"{sign}({width}'({self.leaf(scope)}))"

        if self.chance(0.35):
            low, high = bound(), bound()
            return f"[{low}:{high}]", f"({subject} >= {low} && {subject} <= {high})"
        if self.chance(0.5):
            item = bound()
            return self.spelled(item, verilator=f"[{item}:{item}]"), f"({subject} == {item})"
        item = f"{width}'{'s' * signed}b{''.join(self.pick('0011?x') for _ in range(width))}"
        return item, f"({subject} ==? {item})"

    def subject(self, scope: Scope, depth: int) -> tuple[str, int, bool]:
        """A narrow value to match, with its width and its sign."""
        width, signed = self.pick([2, 2, 3, 4]), self.chance(0.25)
        text = self.expression(scope, depth)
        if scope.signals():  # NoTB refuses a case on a constant X
            text = f"{text} ^ {self.read(self.pick(scope.signals()), scope, 0)}"
        return f"{'$signed' if signed else '$unsigned'}({width}'({text}))", width, signed

    def _matching(self, scope: Scope, depth: int) -> tuple[str, list[str]]:
        subject, width, signed = self.subject(scope, depth)
        if self.chance(0.25):
            a, b = operands = self._operands(2, scope.known(), depth)
            return f"({a} {self.one_of('operator', ['===', '!=='])} {b})", operands
        if self.chance(0.25):
            pattern = f"{width}'b{''.join(self.pick('01?x') for _ in range(width))}"
            return f"({subject} {self.one_of('operator', ['==?', '!=?'])} {pattern})", [subject]
        self.uses("inside")
        items = [self.set_item(subject, width, signed, scope.known()) for _ in range(self.pick([1, 2, 3]))]
        text = f"({subject} inside {{{', '.join(item for item, _ in items)}}})"
        return self.spelled(text, icarus=f"({' || '.join(test for _, test in items)})"), [subject]

    def _system_call(self, scope: Scope, depth: int) -> tuple[str, list[str]]:
        self.uses("system function")
        arrays = [each for each in scope.readable if each.type.bounds and not each.local]
        if arrays and self.chance(0.3):
            variable = self.pick(arrays)
            indices = variable.type.indices
            facts = {"$bits": variable.type.width, "$size": len(indices), "$left": indices[0]}
            facts |= {"$right": indices[-1], "$low": min(indices), "$high": max(indices)}
            name = self.pick(list(facts))
            return self.spelled(f"{name}({variable.name})", icarus=f"32'sh{facts[name] % (1 << 32):x}"), []
        a = f"{{4'({self.expression(scope.known(), depth)})}}"
        ones = f"({' + '.join(f'(({a} >> {bit}) & 4{chr(39)}d1)' for bit in range(4))})"
        above = " + ".join(f"32'({a} > 4'd{1 << bit})" for bit in range(4))
        meanings = {"$countones": f"$signed(32'({ones}))", "$clog2": f"$signed({above})"}
        meanings |= {"$onehot": f"({ones} == 4'd1)", "$onehot0": f"({ones} <= 4'd1)"}
        name = self.pick(list(meanings))
        return self.spelled(f"{name}({a})", icarus=meanings[name]), [a]

    def _comparison_of_aggregates(self, scope: Scope, depth: int) -> tuple[str, list[str]]:
        types = [each.type for each in scope.visible() if each.type.kind in ("array", "struct")]
        if not types:
            return self._binary(scope, depth)
        type = self.pick(types)
        a, b = (self.pick([each.name for each in scope.visible() if each.type == type]) for _ in "ab")
        return f"({a} {self.one_of('operator', ['==', '!='])} {b})", []

    def _call(self, scope: Scope, depth: int) -> tuple[str, list[str]]:
        return self.call(scope, depth), []

    def value(self, type: Type, scope: Scope, depth: int) -> str:
        """Something to assign to the type."""
        if type.kind == "enum":
            return self._enum_value(type, scope, depth)
        if type.kind in ("array", "struct") and (not type.packed or self.chance(0.4)):
            alike = [each.name for each in scope.visible() if each.type == type]
            if not alike or self.chance(0.5):
                return self._pattern(type, scope, depth)
            if self.chance(0.5):
                return self.pick(alike)
            return f"({self.expression(scope.known(), 1)} ? {self.pick(alike)} : {self.pick(alike)})"
        return self.expression(scope, depth)

    def stream(self, width: int, scope: Scope, depth: int) -> str:
        """Something to assign to a target of just this width."""
        self.uses("streaming")
        size, operand = self.pick([1, 1, 2, 3]), f"{width}'({self.expression(scope, depth)})"
        pieces = [f"{min(size, width - low)}'({{{operand}}} >> {low})" for low in range(0, width, size)]
        return self.spelled(f"{{<<{size}{{{operand}}}}}", icarus=f"{{{', '.join(pieces)}}}")

    def _pattern(self, type: Type, scope: Scope, depth: int) -> str:
        self.uses("assignment pattern")
        slots = dict(type.fields) or {str(index): type.element for index in type.indices}
        values = {key: self.value(each, scope, depth - 1) for key, each in slots.items()}
        if self.chance(0.5) or min(type.indices) < 0:  # slang takes no negative key
            items = list(values.values())
        else:
            keys = self.rng.sample(list(slots), len(slots))
            rest = [key for key in keys if slots[key].kind == "vector" and self.chance(0.5)]
            values |= dict.fromkeys(rest, values[rest[0]]) if rest else {}
            items = [f"{key}: {values[key]}" for key in keys if key not in rest]
            items += [f"default: {values[key]}" for key in rest[:1]]
        flat = ", ".join(f"{each.width}'({values[key]})" for key, each in slots.items())
        return self.spelled(f"'{{{', '.join(items)}}}", icarus=f"{{{flat}}}")

    def _enum_value(self, type: Type, scope: Scope, depth: int) -> str:
        """Always one of the members."""
        members, alike = type.members, [each.name for each in scope.visible() if each.type == type]
        if depth > 0 and self.chance(0.6):
            a, b = (self._enum_value(type, scope, depth - 1) for _ in "ab")
            return f"({self.expression(scope.known(), 1)} ? {a} : {b})"
        if not alike or self.chance(0.3):
            return self.one_of("constant", members)
        self.uses("enum method")
        name = self.pick(alike)
        steps = {"next()": 1, "next": 1, "prev()": -1, "next(2)": 2, "prev(3)": -3}
        method = self.pick([*steps, "first()", "last()"])
        if method not in steps:
            return self.spelled(f"{name}.{method}", icarus=members[0 if method == "first()" else -1])
        following = [members[(at + steps[method]) % len(members)] for at in range(len(members))]
        chain = "".join(
            f"{name} == {old} ? {new} : " for old, new in zip(members[1:], following[1:], strict=True)
        )
        return self.spelled(f"{name}.{method}", icarus=f"({chain}{following[0]})")
