from designs import write_pool
from evaluate.inverters import RIGHT, TESTBENCH, WRONG, needs_icarus


@needs_icarus
def test_labels_of_other_code_are_refused_and_never_overwritten(notb, jsonl, tmp_path):
    pool, out, labels = tmp_path / "inv", tmp_path / "out", tmp_path / "out" / "labels.jsonl"
    notb("triage", write_pool(pool, {"a/1.sv": RIGHT}), "--out", out)
    tasks = jsonl("t.jsonl", [{"task": "inv", "top": "inv", "testbench": TESTBENCH}])
    notb("label", out, "--tasks", tasks, "--out", out)
    assert notb("eval", out, "--labels", labels).exit_code == 0
    assert "is no calibration" in notb("calibrate", out, "--labels", labels, "--out", labels).stderr
    notb("triage", write_pool(pool, {"a/1.sv": WRONG}), "--out", out)
    assert "'a/1.sv' has changed since this label" in notb("eval", out, "--labels", labels).stderr
