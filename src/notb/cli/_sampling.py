"""What `run` and `generate` have in common."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from notb.errors import NotbError
from notb.text import printable

if TYPE_CHECKING:
    from notb.generate.client import Listener
    from notb.generate.panel import Config
    from notb.generate.sampler import Sampler
    from notb.generate.summary import Summary
    from notb.options import Options

F = TypeVar("F", bound=Callable[..., Any])
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
COUNT = click.IntRange(1)

_OPTIONS = [
    click.option(
        "--out",
        type=click.Path(file_okay=False, path_type=Path),
        metavar="DIR",
        required=True,
        help="Where replies and samples go. A rerun resumes from it.",
    ),
    click.option(
        "--model",
        "-m",
        "models",
        multiple=True,
        metavar="[FAMILY=]PROVIDER:NAME[@URL]",
        help="A model to ask. Repeatable.  [default: the panel in notb.toml]",
    ),
    click.option("--samples", "-k", type=COUNT, metavar="N", help="Samples from each model.  [default: 5]"),
    click.option(
        "--adaptive/--no-adaptive", default=None, help="Sample in rounds, and stop once the families agree."
    ),
    click.option("--config", type=FILE, help="The panel and its settings.  [default: ./notb.toml]"),
    click.option("--interface", type=FILE, help="A module header that the answers must have."),
    click.option("--context", type=FILE, multiple=True, help="A file to show the models. Repeatable."),
    click.option(
        "--template", type=FILE, help="Your own prompt, with {spec}, {top}, {interface}, {context}."
    ),
    click.option(
        "--max-cost",
        type=click.FloatRange(0),
        metavar="USD",
        help="The most that all replies in --out may cost.",
    ),
    click.option("--max-tokens", type=COUNT, metavar="N", help="The longest reply, reasoning included."),
    click.option(
        "--concurrency", type=COUNT, metavar="N", help="Requests at once, to each provider.  [default: 4]"
    ),
    click.option(
        "--retries", type=click.IntRange(0), metavar="N", help="Further attempts at a request.  [default: 5]"
    ),
    click.option(
        "--request-timeout",
        type=click.FloatRange(0, min_open=True),
        metavar="SECONDS",
        help="For each attempt.  [default: 900]",
    ),
]


def sampling_options(command: F) -> F:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@dataclass
class Plan:
    """All that can be checked before anything is spent."""

    sampler: "Sampler"
    config: "Config"
    options: "Options"

    def shortfall(self) -> str | None:
        from notb.triage.rules import rule_of

        needed = rule_of(self.options).min_families
        families = sorted({model.family for model in self.sampler.models})
        if len(families) >= needed:
            return None
        return (
            f"{needed} families must agree, but the panel has only {len(families)} "
            f"({', '.join(families)}). Add a model of another family, or set a lower --min-families."
        )


def plan(
    source: Path,
    out: Path,
    options: "Options",
    *,
    models: tuple[str, ...],
    config: Path | None,
    interface: Path | None,
    context: tuple[Path, ...],
    **flags: Any,
) -> Plan:
    from msgspec import structs

    from notb.frontend.failures import check_names
    from notb.generate.outputs import check_free
    from notb.generate.panel import panel, parse_model
    from notb.generate.prompt import TEMPLATE
    from notb.generate.sampler import Sampler
    from notb.generate.specs import read_shown, read_specs
    from notb.source.candidate import MAX_CANDIDATES
    from notb.triage.entries import entries_of
    from notb.triage.rules import rule_name

    settings = _settings(config or Path("notb.toml"), flags)
    if rule_name(options) == "families":
        options = structs.replace(options, min_families=options.min_families or settings.min_families)
    entries_of([], options)  # checks the --include folders
    asked = panel([parse_model(text, settings.model) for text in models] or settings.model)
    if len(asked) * settings.samples > MAX_CANDIDATES:
        raise NotbError(
            f"{settings.samples:,} samples from each model are more than the {MAX_CANDIDATES:,} "
            "that a pool may hold. Lower -k."
        )
    template = read_shown(Path(settings.template)) if settings.template else TEMPLATE
    sampler = Sampler(read_specs(source, options.top, interface, context), asked, template)
    for spec in sampler.specs:
        own = spec.applied_to(options)
        check_names(own.top, own.params)
    check_free(out, source)
    return Plan(sampler, settings, options)


def _settings(path: Path, flags: dict[str, Any]) -> "Config":
    from msgspec import structs

    from notb.generate.panel import Config, read_config

    given = {name: value for name, value in flags.items() if value is not None}
    settings = structs.replace(read_config(path) if path.exists() else Config(), **given)
    if not all(map(math.isfinite, (settings.max_cost or 0, settings.request_timeout))):
        raise NotbError("--max-cost and --request-timeout must be finite numbers")
    return settings


def sample(plan: Plan, out: Path) -> "Summary":
    from notb.generate.client import connect
    from notb.generate.outputs import write_samples
    from notb.generate.summary import summarise

    sampler, config = plan.sampler, plan.config
    with connect(out, config) as client:
        with _progress(len(sampler.specs) * len(sampler.models) * config.samples) as on_answer:
            if config.adaptive:
                sampler.sample_adaptively(client, on_answer, plan.options)
            else:
                sampler.sample(client, on_answer)
        summary = summarise(sampler, config.samples, client.received)
        if summary.missing == summary.requests:
            raise NotbError("\n  ".join(["no model replied.", *summary.warnings]))
        write_samples(out, sampler)
    return summary


@contextmanager
def _progress(total: int) -> Iterator["Listener"]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = ("Sampling", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, disable=not sys.stderr.isatty()) as bar:
        row = bar.add_task("", total=total)
        yield lambda *_: bar.advance(row)


def show(summary: "Summary", *, err: bool) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    table.add_column("model", overflow="fold")
    table.add_column("family", overflow="fold")
    for heading in ("replies", "with code", "tokens", "cost"):
        table.add_column(heading, justify="right", no_wrap=True)
    for usage in summary.models:
        known = usage.input_tokens is not None and usage.output_tokens is not None
        cells = (
            usage.model,
            usage.family,
            f"{usage.replies}/{usage.requests}",
            str(usage.with_code),
            f"{(usage.input_tokens or 0) + (usage.output_tokens or 0):,}" if known else "unknown",
            _dollars(usage.cost),
        )
        table.add_row(*(Text(printable(cell)) for cell in cells))
    Console(stderr=err).print(table)
    for usage in summary.models:
        if others := [name for name in usage.reported_models if name != usage.model.partition(":")[2]]:
            click.echo(printable(f"{usage.model} replied as {', '.join(others)}."), err=err)
    notes = [f"Cost: {_dollars(summary.cost)}."]
    if summary.reused:
        notes.append(f"Replies from an earlier run: {summary.reused}.")
    if summary.spared:
        notes.append(f"Requests spared by --adaptive: {summary.spared}.")
    if summary.missing:
        notes.append(f"Missing replies, which a rerun asks for: {summary.missing}.")
    click.echo(" ".join(notes) + "\n", err=err)


def _dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:.4f}"
