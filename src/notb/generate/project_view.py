"""What the models are shown of the user's project."""

from dataclasses import dataclass, field

from notb.errors import NotbError, Refusal
from notb.generate.specs import VERILOG, Spec
from notb.options import Options
from notb.runtime import remote
from notb.runtime.jobs import Job
from notb.source.assembly import in_project
from notb.source.gathering import declared_names
from notb.source.source import Files, Source
from notb.triage.elaboration import front_end
from notb.triage.engine import Engine
from notb.triage.entries import project_of


@dataclass
class ProjectView:
    shown: dict[str, str] = field(default_factory=dict)
    """By file: packages, macros and the headers of modules."""
    pasted: list[str] = field(default_factory=list)
    """The Verilog among the --context files that the project does not have. An answer gets what it uses."""


def project_view(engine: Engine, spec: Spec, options: Options) -> ProjectView:
    """Raises if the project does not parse, before anything is spent."""
    context = [text for name, text in spec.context.items() if name.lower().endswith(VERILOG)]
    project = project_of(options)
    if not options.file_lists and not options.library:
        return ProjectView(pasted=context)
    if options.top is None:
        raise NotbError(
            "name the module to write with --top, so that the project's own is not shown", "options"
        )
    task = f"{spec.prompt}\n{spec.interface}"
    lent = in_project(Files(texts={"specification": task}), project)  # with the -y modules that it mentions
    source = Source(own=Files(), shared=lent.shared, borrowed=lent.borrowed)
    job = Job(remote.outline.outline, source, options.top, task)
    (shown,) = front_end(engine.bench(options), [job], dict[str, str])
    if isinstance(shown, Refusal):
        raise NotbError(f"the project cannot be read: {shown.reason}")
    texts = {"".join(text.split()) for text in source.trusted_texts.values()}
    names = declared_names(source.trusted_texts.values())
    pasted = [
        text for text in context if "".join(text.split()) not in texts and not declared_names([text]) & names
    ]
    return ProjectView(shown, pasted)
