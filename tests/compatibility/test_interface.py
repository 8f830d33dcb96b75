"""The commands, flags and Python names of commit 90db7e6 keep working."""

import inspect
from pathlib import Path

import click
import pytest
from format1 import INTERFACE, records

import notb
from notb.cli._main import cli


def command_named(name):
    command = cli
    for word in name.split():
        command = command.get_command(click.Context(command), word)
    return command


@pytest.mark.parametrize("name", INTERFACE["commands"])
def test_a_command_takes_its_old_flags_and_arguments(name):
    old, parameters = INTERFACE["commands"][name], command_named(name).params
    options = {flag: each for each in parameters for flag in each.opts + each.secondary_opts}
    assert all(options[flag].is_flag for flag in old["switches"].split())
    assert all(options[flag].multiple for flag in old["repeatable"].split())
    assert not any(options[flag].is_flag for flag in old["single"].split())
    arguments = [each for each in parameters if isinstance(each, click.Argument)]
    assert sum(each.required for each in arguments) <= old["arguments"] <= len(arguments)


@pytest.mark.parametrize("name", sorted(INTERFACE["python"].keys() - {"NotbError"}))
def test_a_python_name_takes_its_old_parameters(name):
    positional, keyword = (INTERFACE["python"][name][kind].split() for kind in ("positional", "keyword"))
    signature = inspect.signature(getattr(notb, name))
    assert name in notb.__all__
    assert list(signature.parameters)[: len(positional)] == positional
    signature.bind(*positional, **dict.fromkeys(keyword))
    signature.bind(**dict.fromkeys(positional + keyword))


def test_the_functions_work_as_they_were_called():
    options = notb.Options(top="count", resets={"rst": "high"}, params={"W": ["2"]}, min_families=2, jobs=1)
    result = notb.triage("inputs/counters", options, task="t", out="new", warnings=["mine"])
    assert isinstance(result, notb.Result)
    assert (result.task, result.decision, result.selected) == ("t", "accept", "a/1.sv")
    assert "mine" in result.warnings

    own = notb.Candidate(id="own", family="f", code=Path("inputs/counters/b/1.sv").read_text())
    comparison = notb.equiv(Path("inputs/counters/a/1.sv"), own, options)
    assert isinstance(comparison, notb.Comparison)
    assert comparison.verdict == "equivalent"

    results, progress = [], []
    path = notb.batch(
        "inputs/samples.jsonl",
        "new batch",
        tasks="inputs/tasks.jsonl",
        options=notb.Options(jobs=1, cache=False),
        on_result=results.append,
        on_progress=lambda done, total: progress.append((done, total)),
    )
    assert (
        [row["decision"] for row in records(path)]
        == [each.decision for each in results]
        == ["accept", "defer"]
    )
    assert progress[-1] == (2, 2)


def test_bad_input_raises_the_same_error():
    with pytest.raises(notb.NotbError):
        notb.triage("no such folder")
    assert str(notb.NotbError("a message")) == "a message"
