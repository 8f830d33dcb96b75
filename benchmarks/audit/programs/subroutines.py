"""Tasks and functions. Most are written for one call, so that they can follow its rules about X."""

from dataclasses import replace

from benchmarks.audit.programs.scope import Function, Scope, Variable
from benchmarks.audit.programs.statements import Statements


class Subroutines(Statements):
    def _formal(self, scope: Scope) -> Variable:
        return Variable(self.fresh("x"), self.variable_type(scope), scope.unknown, local=True)

    def _arguments(self, names: list[str], values: list[str]) -> str:
        in_order = ", ".join(values)
        if self.chance(0.8):
            return in_order
        named = [f".{name}({value})" for name, value in zip(names, values, strict=True)]
        return self.spelled(", ".join(reversed(named)), icarus=in_order)

    def call(self, scope: Scope, depth: int) -> str:
        """Of a function that reads only its arguments."""
        self.uses("function")
        if scope.block.functions and self.chance(0.5):
            function = self.pick(scope.block.functions)
            values = [self.value(type, scope.known(), depth) for type in function.arguments]
            return f"{function.name}({', '.join(values)})"
        name, formals = self.fresh("f"), [self._formal(scope) for _ in range(self.pick([1, 2]))]
        type = self.vector(two_state=not scope.unknown and self.chance(0.15))
        result = Variable(self.spelled(name, icarus="result"), type, scope.unknown, local=True)
        inner = Scope(scope.block, (), unknown=scope.unknown, subroutine="function", result=result)
        start, inner = self.defaults([result], inner.writing(*formals))
        body = start + self.statements(inner, 1)
        body = self.spelled(body, icarus=f"{type.name} result;\n{body}return result;\n")
        ports = ", ".join(f"input {each.type.name} {each.name}" for each in formals)
        head = f"function {self.pick(['automatic ', ''])}{result.type.name} {name}({ports});"
        scope.block.subroutines.append(self.removable(f"{head}\n{body}endfunction\n"))
        if not scope.unknown:
            scope.block.functions.append(Function(name, tuple(each.type for each in formals)))
        values = [self.value(each.type, scope, depth) for each in formals]
        return f"{name}({self._arguments([each.name for each in formals], values)})"

    def procedure_call(self, scope: Scope, depth: int) -> str:
        """Of a task, or a function that writes its arguments. Icarus gets a task, with no `ref`."""
        actuals = [each for each in scope.targets if each.operator == "=" and each.type.kind != "memory"]
        actuals = self.rng.sample(actuals, min(len(actuals), self.pick([1, 2])))
        registers = tuple(each for each in scope.targets if each.operator == "<=")
        kind = self.pick(["task", "task", "function void", *["function"] * (len(actuals) == 2)])
        receiver = actuals.pop() if kind == "function" else None
        ports = [("input", formal, self.value(formal.type, scope, 1)) for formal in [self._formal(scope)]]
        ports += [self._written_port(actual, scope) for actual in actuals]
        self.rng.shuffle(ports)
        name = self.fresh("p")
        result = receiver and Variable(
            self.spelled(name, icarus="result"), receiver.type, scope.unknown, local=True
        )
        outside = tuple(each for each in scope.readable if scope.clocked and not each.local)
        inner = Scope(scope.block, outside, registers, scope.unknown, subroutine="task", result=result)
        inner = inner.writing(*(formal for direction, formal, _ in ports if direction != "output"))
        outputs = [formal for direction, formal, _ in ports if direction == "output"]
        start, inner = self.defaults(outputs + [result] * bool(result), inner)
        written = tuple(
            each for each in inner.targets if each not in [f for d, f, _ in ports if d == "input"]
        )
        body = start + self.statements(replace(inner, targets=written), 1)
        self._declare(kind, name, ports, result, body, scope)
        values = [value for _, _, value in ports]
        if receiver:
            text = f"{receiver.name} = {name}({', '.join(values)});\n"
            return self.spelled(text, icarus=f"{name}({', '.join([*values, receiver.name])});\n")
        return f"{name}({self._arguments([formal.name for _, formal, _ in ports], values)});\n"

    def _written_port(self, actual: Variable, scope: Scope) -> tuple[str, Variable, str]:
        direction, type = self.pick(["output", "inout", "ref"]), actual.type
        self.uses(f"{direction} argument")
        if direction != "ref" and type.kind == "vector" and self.chance(0.4):
            type = self.vector()
        return direction, Variable(self.fresh("x"), type, scope.unknown, local=True), actual.name

    def _declare(
        self,
        kind: str,
        name: str,
        ports: list[tuple[str, Variable, str]],
        result: Variable | None,
        body: str,
        scope: Scope,
    ) -> None:
        self.uses("task" if kind == "task" else "function")
        formals = [f"{direction} {formal.type.name} {formal.name}" for direction, formal, _ in ports]
        lifetime = "automatic " * (any(port[0] == "ref" for port in ports) or self.chance(0.5))
        keyword, _, returned = kind.partition(" ")
        returned = result.type.name if result else returned
        text = f"{keyword} {lifetime}{returned} {name}({', '.join(formals)});\n{body}end{keyword}\n"
        formals = [each.replace("ref ", "inout ") for each in formals]
        formals += [f"output {returned} result"] if result else []
        as_task = f"task {name}({', '.join(formals)});\n{body}endtask\n"
        scope.block.subroutines.append(self.removable(self.spelled(text, icarus=as_task)))
