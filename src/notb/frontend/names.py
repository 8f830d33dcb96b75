"""Checks the names that a user gives, without loading slang."""

import re

from notb.errors import NotbError

IDENTIFIER = re.compile(r"[A-Za-z_][\w$]*", re.A)


def check_names(top: str | None, params: dict[str, list[str]]) -> None:
    """Names and values go into exported testbenches too, so a value must be one expression."""
    for name in [*([] if top is None else [top]), *params]:
        if not IDENTIFIER.fullmatch(name):
            raise NotbError(f"{name!r} is not a plain Verilog name", "options")
    for name, values in params.items():
        for value in values:
            if not is_one_expression(value):
                examples = """such as 8, 4'hf, "text" or pkg::FAST"""
                raise NotbError(
                    f"the parameter {name} takes a constant, {examples}, not {value!r}", "options"
                )


def is_one_expression(text: str) -> bool:
    """Whether the text stays within a pair of brackets that is put around it. slang checks the rest."""
    bare, depth = re.sub(r'"(?:[^"\\\n]|\\.)*"', "0", text), 0
    for character in bare:
        depth += (character == "(") - (character == ")")
        if depth < 0:
            return False
    return depth == 0 and bool(bare.strip()) and not re.search(r'[;`"]|//|/\*', bare)
