"""The one prompt that every model gets."""

import re

from notb.errors import NotbError
from notb.generate.specs import Spec

TEMPLATE = """\
Implement this specification in synthesizable SystemVerilog.

<specification>
{spec}
</specification>

Name the top module `{top}`.

Use exactly this interface:
{interface}

These files are for reference. What their Verilog defines is compiled with your code, so use it \
without copying or including it, unless you are asked to change it.
{context}

Keep the names, directions and widths of ports and parameters as they are specified. Reply with the \
complete design, including every module that it needs, in one fenced code block. Write no testbench.
"""

_FIELD = re.compile(r"\{(spec|top|interface|context)\}")


def render(spec: Spec, template: str = TEMPLATE, project: dict[str, str] | None = None) -> str:
    """Fills in the fields. A paragraph whose fields are all empty is left out."""
    files = (project or {}) | spec.context
    values = {
        "spec": spec.prompt.strip("\n"),
        "top": spec.top or "",
        "interface": spec.interface and f"<interface>\n{spec.interface}\n</interface>",
        "context": "\n".join(f'<file name="{name}">\n{text}\n</file>' for name, text in files.items()),
    }
    for name in ("spec", "interface", "context"):
        if values[name] and name not in _FIELD.findall(template):
            raise NotbError(f"the template has no {{{name}}}, so the models would not see it. Add it.")
    paragraphs = [
        _FIELD.sub(lambda match: values[match[1]], paragraph)
        for paragraph in re.split(r"\n[ \t]*\n", template.strip("\n"))
        if not (fields := _FIELD.findall(paragraph)) or any(values[name] for name in fields)
    ]
    return "\n\n".join(paragraphs)
