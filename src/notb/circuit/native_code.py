"""A program as WebAssembly of its own, which is slow to compile but far quicker than the interpreter.

It is made of numbers alone: no name from a design is in it.
"""

from collections.abc import Iterator

from notb.circuit.native_program import Program

_LAST_CODE = 15


def with_own_step(interpreter: str, program: Program) -> str:
    """The text of native.wat, with the program's gates in place of the loop that reads its table."""
    gates = sorted({out // 16 for out in program.table[::4] if out > _LAST_CODE})
    variables = " ".join(f"(local ${node} i64)" for node in gates)
    start = interpreter[: interpreter.index("(func $step")]
    return "\n".join([start, f"(func $step (param i32 i32) {variables}", *_instructions(program), "))"])


def _instructions(program: Program) -> Iterator[str]:
    """A gate's value stays in a variable. It only goes to memory if something reads it there."""
    stored, computed = {literal >> 1 for literal in program.in_memory}, set[int]()

    def value(offset: int) -> str:
        node, inverted = divmod(offset // 8, 2)
        if not node:
            return f"i64.const {-inverted}"
        if node not in computed:
            return f"i32.const 0 i64.load offset={offset}"
        return f"local.get ${node}" + " i64.const -1 i64.xor" * inverted

    for out, s, a, b in zip(*[iter(program.table)] * 4, strict=True):
        if out <= _LAST_CODE:
            yield f"i32.const {out} i32.const {s} i32.const {a} i32.const {b} call $special"
            continue
        if s == 8:
            gate = value(a)
        elif b == 0:
            gate = f"{value(s)} {value(a)} i64.and"
        elif a == b ^ 8:
            gate = f"{value(s)} {value(b)} i64.xor"
        else:
            gate = f"{value(a)} {value(b)} i64.xor {value(s)} i64.and {value(b)} i64.xor"
        yield f"{gate} local.set ${out // 16}"
        computed.add(out // 16)
        if out // 16 in stored:
            yield from (f"i32.const 0 {value(at)} i64.store offset={at}" for at in (out, out + 8))
