"""No command destroys another's result, or a user's file."""

import json

import pytest
from designs import AGREEING, counter, rows, write_pool
from processes import start


@pytest.fixture
def commands(jsonl, tmp_path):
    folder = write_pool(tmp_path / "pool", AGREEING | {"gamma/2.sv": counter(3)})
    return {
        "triage": ("triage", folder),
        "equiv": ("equiv", folder / "alpha/1.sv", folder / "beta/1.sv"),
        "batch": ("batch", jsonl("s.jsonl", rows("t", AGREEING)), "-j", 1),
    }


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


@pytest.mark.parametrize("first", ["triage", "equiv", "batch"])
def test_a_folder_holds_one_kind_of_result(notb, commands, tmp_path, first):
    out, command = tmp_path / "out", commands.pop(first)
    assert [notb(*command, "--out", out).exit_code for _ in range(2)] == [0, 0]
    before = contents(out)
    for other in commands.values():
        assert f"holds the result of notb {first}" in notb(*other, "--out", out).stderr
    assert contents(out) == before


@pytest.mark.parametrize("name", ["selected.sv", "result.json", "candidates.jsonl"])
def test_a_user_s_file_is_not_overwritten(notb, commands, tmp_path, name):
    out = write_pool(tmp_path / "out", {name: "mine"})
    assert "notb did not write it" in notb(*commands["triage"], "--out", out).stderr
    assert contents(out) == {out / name: b"mine"}


def test_a_new_result_leaves_no_old_report_or_selection(notb, commands, tmp_path):
    out = tmp_path / "pool"  # its own output folder, whose witnesses are no family
    notb(*commands["triage"], "--out", out)
    assert notb("report", out).exit_code == 0
    assert notb("report", out, "--markdown", "--out", out / "result.json").exit_code == 2
    run = notb(*commands["triage"], "--out", out, "--min-families", 4)
    assert "the pool has 3 families" in run.stdout
    assert not {"report.html", "selected.sv"} & {path.name for path in out.iterdir()}


def test_slips_in_tasks_are_not_passed_over(notb, jsonl, commands, tmp_path):
    batch = (*commands["batch"], "--out", tmp_path / "out", "--tasks")
    run = notb(*batch, jsonl("t.jsonl", [{"task": "t", "params": {"W": [1]}}]))
    assert "t.jsonl:1: the field 'params' is spelt 'param'" in run.stderr
    notb(*batch, jsonl("t.jsonl", [{"task": "T"}]))
    assert "t.jsonl has no row for this task" in (tmp_path / "out" / "results.jsonl").read_text()


def test_an_ascii_terminal_does_not_turn_an_accept_into_a_defer(commands, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    process = start(*commands["triage"])
    assert (process.communicate()[1], process.returncode) == ("", 0)


@pytest.mark.parametrize("kind", ["triage", "equiv"])
def test_a_result_keeps_its_kind_when_a_tool_reorders_its_fields(notb, commands, tmp_path, kind):
    result = tmp_path / "out" / "result.json"
    notb(*commands[kind], "--out", result.parent)
    result.write_text(json.dumps(json.loads(result.read_text()), sort_keys=True))
    assert f"holds the result of notb {kind}" in notb(*commands["batch"], "--out", result.parent).stderr
