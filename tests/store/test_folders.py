"""No command destroys another's result, or a user's file."""

import pytest
from designs import AGREEING, counter, pool, rows, write_pool
from processes import start

import notb as api
from notb import NotbError, Options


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


@pytest.mark.parametrize("family", ["Alpha", "alpha ", "alpha.", "\uff41lpha", ""])
def test_one_family_does_not_count_as_two(family):
    with pytest.raises(NotbError, match="would count as two" if family else "is no name for a family"):
        api.triage(pool(AGREEING | {f"{family}/2": counter()}))


def test_slips_in_tasks_are_not_passed_over(notb, jsonl, commands, tmp_path):
    batch = (*commands["batch"], "--out", tmp_path / "out", "--tasks")
    run = notb(*batch, jsonl("t.jsonl", [{"task": "t", "params": {"W": [1]}}]))
    assert "t.jsonl:1: the field 'params' is spelt 'param'" in run.stderr
    notb(*batch, jsonl("t.jsonl", [{"task": "T"}]))
    assert "t.jsonl has no row for this task" in (tmp_path / "out" / "results.jsonl").read_text()


def test_a_failed_generation_is_an_empty_candidate(notb, jsonl, tmp_path):
    samples = jsonl("s.jsonl", [{"task": "t", "id": "1", "family": "a", "code": None}])
    assert notb("batch", samples, "--out", tmp_path / "out", "-j", 1).exit_code == 0
    assert "the candidate is empty" in (tmp_path / "out" / "results.jsonl").read_text()


def test_an_ascii_terminal_does_not_turn_an_accept_into_a_defer(commands, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    process = start(*commands["triage"])
    assert (process.communicate()[1], process.returncode) == ("", 0)


def test_options_take_numbers_and_name_a_missing_list():
    assert Options(params={"W": [4, 8]}).params == {"W": ["4", "8"]}
    with pytest.raises(NotbError, match="clocks must be a list, not 'clk'"):
        Options(clocks="clk")
