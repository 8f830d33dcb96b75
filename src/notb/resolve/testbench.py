"""The designer's answers as a testbench."""

from collections.abc import Callable, Iterator, Sequence

from notb.resolve.answers import DesignerAnswer
from notb.results import StoredOptions
from notb.source.exported import PortLayout
from notb.witness.instances import DesignInstance
from notb.witness.testbench import PREAMBLE, TWO_STATES, quoted, stimulus, wiring
from notb.witness.values import literal
from notb.witness.vcd import STEP_NS


def regression_testbench(
    answers: Sequence[DesignerAnswer],
    options: StoredOptions,
    layout_for: Callable[[dict[str, str]], PortLayout],
) -> str | None:
    """Each answer starts from power-up, so each has its own instance. None if no answer checks a value."""
    checks = {n: answer for n, answer in enumerate(answers, 1) if answer.probe.output and answer.values}
    checks = {n: answer for n, answer in checks.items() if not answer.probe.word}  # these fix no cycle
    if not checks or options.top is None:
        return None
    passed = " && ".join(f"answer{n}.passed" for n in checks)
    lines = [
        "// Checks the designer's answers. Compile it with the design: the top module is notb_answers.",
        *([TWO_STATES] if any(answer.probe.power_up for answer in checks.values()) else []),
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
    clocks = [name.partition("[")[0] for name in options.clocks]
    for n, answer in checks.items():
        names = [*answer.probe.steps[0].inputs, answer.probe.output or ""]
        layout = layout_for(answer.probe.parameters)
        dotted = [name for name in names if "." in name and not layout.is_member(name)]
        box_ports = {name: name for name in dotted if options.blackboxes}
        lines += _check(
            n, answer, DesignInstance("dut", options.top, box_ports=box_ports, layout=layout), clocks
        )
    return "\n".join(lines) + "\n"


def _check(n: int, answer: DesignerAnswer, dut: DesignInstance, clocks: list[str]) -> Iterator[str]:
    probe = answer.probe
    assert probe.output is not None
    wire, relation = dut.wire(probe.output), "!==" if answer.expected is None else "==="
    yield f"\nmodule notb_answer{n};\n  reg passed = 1'b0;"
    yield from wiring(probe.steps[0], {probe.output: len(answer.values[0])}, clocks, [dut], probe.parameters)
    yield "\n  initial begin"
    yield from stimulus(probe.steps, clocks)
    yield f"    passed = {' && '.join(f'{wire} {relation} {literal(value)}' for value in answer.values)};"
    complaint = f"answer {n}: {quoted(probe.output)} is %0d, but {answer.demand}"
    yield f'    if (!passed) $display("{complaint}", {wire});'
    yield "  end\nendmodule"
