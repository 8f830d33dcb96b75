"""Writes cli.md from the commands' own help."""

from pathlib import Path

import click

from notb.cli._main import cli

PAGE = Path(__file__).with_name("cli.md")
INTRODUCTION = """\
# Commands

`docs/cli_reference.py` generates this page from `--help`.

| exit status | `triage`, `run` | `equiv` |
|---|---|---|
| 0 | accept | equivalent |
| 1 | defer | different |
| 2 | bad usage or input | the same, or a design is excluded |
| 3 | defer, and undecided proofs could change that | undecided |

`--json` prints one object on stdout, as [Formats](formats.md) describes. Progress goes to stderr.
"""


def commands(group, context):
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        inner = click.Context(command, context, name)
        yield from commands(command, inner) if isinstance(command, click.Group) else [inner]


def block(context, records, usage=False):
    text = click.HelpFormatter(width=100)
    if usage:
        context.command.format_usage(context, text)
        context.command.format_help_text(context, text)
    if records:
        with text.section("Options"):
            text.write_dl(records)
    return f"```text\n{text.getvalue().strip()}\n```\n"


def page():
    contexts = {each.command_path: each for each in commands(cli, click.Context(cli, info_name="notb"))}
    flags = {
        path: [
            each.get_help_record(context) for each in context.command.params if isinstance(each, click.Option)
        ]
        for path, context in contexts.items()
    }
    shared = [flag for flag in flags["notb equiv"] if flag in flags["notb batch"]]
    parts = [INTRODUCTION]
    for path, context in contexts.items():
        compares = set(shared) <= set(flags[path])
        own = [flag for flag in flags[path] if flag and not (compares and flag in shared)]
        parts += [f"## {path}\n", block(context, own, usage=True)]
        parts += ["It also takes the [shared options](#shared-options).\n"] * compares
    return "\n".join([*parts, "## Shared options\n", block(None, shared)])


if __name__ == "__main__":
    PAGE.write_text(page())
