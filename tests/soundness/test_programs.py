"""Random modules, through the whole front end, against Icarus: widths, signs, selects and nested branches."""

import random

import pytest

from benchmarks.audit.waves import X

BINARY = "+ - * & | ^ ~^ << >> <<< >>> < <= > >= == != && ||".split()  # noqa: SIM905
UNARY = "- ~ ! & | ^ ~& ~| ~^ $signed $unsigned".split()  # noqa: SIM905
UNKNOWN = "`u"
"""Stands for three bits: X for us, and a random input for Icarus."""


class Program:
    """Selects that are read stay in range, so that only UNKNOWN is X. Those that are assigned need not."""

    def __init__(self, seed, unknowns):
        self.rng, self.unknowns = random.Random(seed), unknowns
        self.bounds = {}
        self.ports = [f"input {self.declare(f'i{n}')}" for n in range(4)]
        self.readable = list(self.bounds)
        stored, computed = ["r0", "r1", "r2"], ["c0", "c1", "c2"]
        self.ports += [f"output reg {self.declare(name)}" for name in stored + computed]
        self.readable += stored
        defaults = ""
        for name in computed:
            defaults += f"{name} = i0 ^ {self.expression(3)};\n"
            self.readable.append(name)
        self.body = (
            f"always @* begin\n{defaults}{self.statements(computed, '=', 3)}end\n"
            f"always @(posedge clk{self.rng.choice(['', ', posedge rst'])}) if (rst) {{r0, r1, r2}} <= 5;\n"
            f"else begin\n{self.statements(stored, '<=', 3)}end\n"
        )

    def text(self, unknown):
        ports = ", ".join(["input clk, rst, input [2:0] u", *self.ports])
        body = f"wire [2:0] unknown = {UNKNOWN};\n{self.body}".replace(UNKNOWN, unknown)
        return f"module t({ports});\n{body}endmodule\n"

    def declare(self, name):
        low, width = self.rng.choice([0, 0, 1, 3]), self.rng.choice([2, 3, 4, 5, 7, 9, 17, 34])
        self.bounds[name] = low, low + width - 1
        left, right = self.bounds[name][:: self.rng.choice([-1, -1, 1])]
        return f"{self.rng.choice(['', 'signed'])} [{left}:{right}] {name}"

    def leaf(self):
        rng = self.rng
        name, width = rng.choice(self.readable), rng.randint(1, 6)
        low, high = self.bounds[name]
        if self.unknowns and rng.random() < 0.06:
            return UNKNOWN
        return rng.choice(
            [
                *[name] * 4,
                f"{name}[{rng.randint(low, high)}]",
                f"{name}[{rng.randint(low, high - 1)} +: 2]",
                f"{name}[{low} + (|{rng.choice(self.readable)})]",
                f"{width}'{rng.choice(['', 's'])}d{rng.getrandbits(width)}",
            ]
        )

    def expression(self, depth):
        rng = self.rng
        if not depth or rng.random() < 0.15:
            return self.leaf()
        form = rng.choice(
            [
                *[f"(# {rng.choice(BINARY)} #)"] * 6,
                f"(# {rng.choice('+-')} #)",
                f"({rng.choice(UNARY)}(#))",
                f"(# {rng.choice('/%')} $signed({{{self.leaf()}, 1'b1}}))",
                "(# ? # : #)",
                "{#, #}",
                "{2{#}}",
            ]
        )
        return "".join(self.expression(depth - 1) if part == "#" else part for part in form)

    def statements(self, targets, operator, depth):
        return "".join(self.statement(targets, operator, depth) for _ in range(self.rng.randint(1, 3)))

    def statement(self, targets, operator, depth):
        rng = self.rng

        def block():
            return f"begin\n{self.statements(targets, operator, depth - 1)}end\n"

        kind = rng.choice(["if", "if", "case", "casez", "casex", "=", "=", "="]) if depth else "="
        if kind == "if":
            return f"if ({self.expression(2)}) {block()}{f'else {block()}' if rng.random() < 0.6 else ''}"
        if kind != "=":
            digits = {"case": "01", "casez": "01?", "casex": "01xz"}[kind]
            labels = [f"2'b{''.join(rng.choices(digits, k=2))}" for _ in range(5)]
            labels = [f"{labels[0]}, {labels[1]}", *labels[2:], "default"]
            arms = "".join(f"{label}: {block()}" for label in rng.sample(labels, rng.randint(1, 3)))
            selector = f"{{^({self.expression(1)}), ^({self.expression(1)})}}".replace(UNKNOWN, "unknown")
            return f"{kind} ({selector})\n{arms}endcase\n"
        name, index = rng.choice(targets), f"{rng.choice(self.readable[:4])} & 7"
        target = rng.choice([name, name, f"{name}[{index}]", f"{name}[{index} {rng.choice('+-')}: 2]"])
        return f"{target} {operator} {self.expression(2)};\n"


@pytest.mark.parametrize("seed", range(15))
def test_random_module_agrees_with_icarus(elaborate, check, seed):
    text = Program(seed, unknowns=False).text("u")
    ours, _ = check(elaborate(text), text, cycles=60)
    assert (ours != X).all()


@pytest.mark.parametrize("seed", range(100, 115))
def test_known_bits_hold_whatever_the_unknowns_are(elaborate, check, seed):
    program = Program(seed, unknowns=True)
    ours, _ = check(elaborate(program.text("3'bxxx")), program.text("u"), cycles=60)
    assert (ours != X).any()
