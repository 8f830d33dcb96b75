"""What users stored opens whole in every later version, and no reply is paid for twice."""

import json
import shutil

import msgspec
import pytest
from evaluate.inverters import needs_icarus
from format1 import COMMANDS, FORMAT1, fields, lost_values, records

from notb import Comparison, Options, Result

RESULTS = [*FORMAT1.glob("*/result.json"), *FORMAT1.glob("*/results.jsonl")]


def as_json(record):
    return json.loads(msgspec.json.encode(record))


def decisions(results):
    return [
        (
            each["task"],
            each["decision"],
            each["selected"],
            [cluster["members"] for cluster in each["clusters"]],
        )
        for each in results
    ]


@pytest.mark.parametrize("path", sorted(RESULTS), ids=lambda path: path.parent.name)
def test_a_result_is_read_with_every_value(path):
    for old in records(path):
        new = msgspec.convert(old, Comparison if "verdict" in old else Result)
        assert not list(lost_values(old, as_json(new)))


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("triage", ["q differs in cycle", "W=2,3", "c/2.sv", "by your answer"]),
        ("include", ["Selected: a/1.sv", "q differs in cycle"]),
        ("equiv", ["q differs in cycle", "up || q != 0", "q:!rst"]),
        ("batch", ["nand, split", "y differs", "the reply was cut off", "by your answer"]),
        ("run", ["Selected: anthropic/claude-haiku-4-5-1"]),
    ],
)
def test_a_folder_is_reported_without_its_inputs(notb, stored, folder, expected):
    shutil.rmtree(stored / "inputs")
    assert notb("report", folder, "-j", 1).exit_code == 0
    page = (stored / folder / "report.html").read_text()
    assert [text for text in expected if text not in page.replace("<code>", "")] == []
    assert "could not be worked out" not in page


@pytest.mark.parametrize(
    ("name", "arguments"), [("resolve", ["triage"]), ("resolve-batch", ["batch", "--task", "nand, split"])]
)
def test_saved_answers_lead_to_the_same_choice(notb, name, arguments):
    printed = json.loads(notb("resolve", *arguments, "--json", "-j", 1).stdout)
    assert not list(lost_values(COMMANDS[name]["printed"], printed))


def test_a_bare_result_with_an_answer_opens(notb):
    assert "q differs in cycle" in notb("report", "answered", "--markdown").stdout.replace("`", "")
    assert json.loads(notb("resolve", "answered", "--json").stdout)["chosen"] == "a/1.sv"
    assert notb("batch", "answered/candidates.jsonl", "--out", "again", "-j", 1).exit_code == 0


@pytest.mark.parametrize("name", ["eval", "eval-judge", "eval-testbench", "eval-random", "calibrate"])
def test_results_and_labels_give_the_same_figures(rerun, name):
    def rounded(value):
        return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 9))

    assert not list(lost_values(rounded(COMMANDS[name]["printed"]), rounded(rerun(name))))


def test_a_calibration_decides_as_it_did(notb, stored):
    (old,) = records(stored / "calibration.json")
    assert not list(lost_values(old, as_json(Options(calibration="calibration.json").calibration)))
    done = notb("triage", "inputs/counters", "--calibration", "calibration.json", "--json", "-j", 1)
    result = json.loads(done.stdout)
    assert (result["rule"], result["min_families"]) == ("calibration", old["rule"]["min_families"])


@pytest.mark.parametrize("name", ["run", "generate", "judge", pytest.param("testbench", marks=needs_icarus)])
def test_no_paid_reply_is_asked_for_again(rerun, stored, name):
    printed = rerun(name)
    assert fields(COMMANDS[name]["printed"]) <= fields(printed)
    assert not list(lost_values(*(records(home / name / "replies.jsonl") for home in (FORMAT1, stored))))


@pytest.mark.parametrize("name", ["batch", "random"])
def test_a_batch_resumes_to_the_same_decisions(rerun, stored, name):
    rerun(name)
    old, new = (records(home / name / "results.jsonl") for home in (FORMAT1, stored))
    assert decisions(new) == decisions(old)
    assert fields(old) <= fields(new)
    for answers in (FORMAT1 / name).glob("resolved/*/answers.jsonl"):
        assert records(stored / answers.relative_to(FORMAT1)) == records(answers)


def test_a_batch_believes_none_of_its_old_results(rerun, stored):
    path = stored / "batch" / "results.jsonl"
    old = records(path)
    path.write_text("".join(json.dumps(row | {"model_count": 99}) + "\n" for row in old))
    rerun("batch")
    new = records(path)
    assert [row["model_count"] for row in new] == [row["model_count"] for row in old]
    assert any("Run notb resolve again" in warning for row in new for warning in row["warnings"])


@pytest.mark.parametrize("name", ["triage", "include"])
def test_triage_into_its_old_folder_prints_the_same_decision_and_fields(rerun, name):
    old, new = COMMANDS[name]["printed"], rerun(name)
    assert decisions([new]) == decisions([old])
    assert not fields(old) - fields(new)


def test_equiv_into_its_old_folder_prints_the_same_verdict_and_fields(rerun):
    old, new = COMMANDS["equiv"]["printed"], rerun("equiv")
    assert (new["verdict"], new["designs"]) == (old["verdict"], old["designs"])
    assert not fields(old) - fields(new)


@needs_icarus
def test_labels_are_kept(rerun, stored):
    assert fields(COMMANDS["label"]["printed"]) <= fields(rerun("label"))
    old, new = (records(home / "labels" / "labels.jsonl") for home in (FORMAT1, stored))
    assert [(row["task"], row["id"], row["result"]) for row in new] == [
        (row["task"], row["id"], row["result"]) for row in old
    ]
    assert fields(old) <= fields(new)
