"""The designer's answers as a testbench, and as lines for the specification."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from notb.render.markup import code
from notb.render.timeline import assignments
from notb.resolve.answers import Answer, Probe
from notb.results import Assumptions, Step
from notb.witness.testbench import PREAMBLE, Instance, quoted, stimulus, wiring
from notb.witness.values import literal, number
from notb.witness.vcd import STEP_NS


def regression_testbench(answers: Sequence[Answer], assumed: Assumptions) -> str | None:
    """Each answer starts from power-up, so each has its own instance. None if no answer checks a value."""
    checks = {n: answer for n, answer in enumerate(answers, 1) if answer.probe.output and answer.values}
    if not checks or assumed.top is None:
        return None
    passed = " && ".join(f"answer{n}.passed" for n in checks)
    lines = [
        "// Checks the designer's answers. Compile it with the design: the top module is notb_answers.",
        PREAMBLE,
        "",
        "module notb_answers;",
        *(f"  notb_answer{n} answer{n} ();" for n in checks),
        "",
        "  initial begin",
        f"    #{max(len(answer.probe.steps) for answer in checks.values()) * STEP_NS + 1};",
        f'    if ({passed}) $display("PASS");',
        '    else $fatal(1, "FAIL");',
        "    $finish;",
        "  end",
        "endmodule",
    ]
    clocks = [name.partition("[")[0] for name in assumed.clocks]
    for n, answer in checks.items():
        lines += _check(n, answer, Instance("dut", assumed.top), clocks)
    return "\n".join(lines) + "\n"


def _check(n: int, answer: Answer, dut: Instance, clocks: list[str]) -> Iterator[str]:
    probe = answer.probe
    assert probe.output is not None
    wire, relation = dut.wire(probe.output), "!==" if answer.expected is None else "==="
    yield f"\nmodule notb_answer{n};\n  reg passed = 1'b0;"
    yield from wiring(probe.steps[0], {probe.output: len(answer.values[0])}, clocks, [dut], probe.parameters)
    yield "\n  initial begin"
    yield from stimulus(probe.steps, clocks)
    yield f"    passed = {' && '.join(f'{wire} {relation} {literal(value)}' for value in answer.values)};"
    complaint = f"answer {n}: {quoted(probe.output)} is %0d, but {_demand(answer)}"
    yield f'    if (!passed) $display("{complaint}", {wire});'
    yield "  end\nendmodule"


def _demand(answer: Answer) -> str:
    if answer.expected is not None:
        return f"must be {number(answer.expected)}"
    return (
        f"must not be {' or '.join(map(number, answer.rejected))}"
        if answer.rejected
        else "may have any value"
    )


def spec_additions(answers: Sequence[Answer]) -> str:
    """Markdown, an item for each answer."""
    return "".join(f"- {line}\n" for line in map(_sentence, answers) if line)


def _sentence(answer: Answer) -> str:
    probe, suggestion = answer.probe, answer.suggestion
    where = "".join(f"With {code(f'{name}={value}')}: " for name, value in probe.parameters.items())
    if probe.output is None:
        verb = "are not" if answer.expected is None else "are"
        return f"{where}The ports {verb} {' or '.join(map(code, answer.values))}." if answer.values else ""
    if suggestion and suggestion.flag == "assume":
        return f"The inputs always keep to {code(suggestion.condition)}. Otherwise, any behaviour is fine."
    if suggestion:
        return (
            f"{code(probe.output)} matters only while {code(suggestion.condition.partition(':')[2])} holds."
        )
    return f"{where}{_story(probe)} {code(probe.output)} {_demand(answer)}."


def _story(probe: Probe) -> str:
    if len(probe.steps) == 1:
        inputs = assignments(probe.steps[0], list(probe.steps[0].inputs))
        return f"For {code(inputs)}," if inputs else "The output"

    def active(step: Step) -> str:
        names = [
            name for name, digits in step.inputs.items() if digits.strip("0") and name != probe.regular_clock
        ]
        return code(assignments(step, names)) if names else "nothing"

    unit, steps = ("cycle", probe.steps[::2]) if probe.regular_clock else ("step", probe.steps)
    parts, at = [], 0
    for inputs, group in groupby(steps, active):
        count = len(list(group))
        parts.append(f"{inputs} in {unit}" + (f" {at}" if count == 1 else f"s {at} to {at + count - 1}"))
        at += count
    return f"From power-up, drive {'; '.join(parts)} (other inputs are 0). In {unit} {at - 1},"
