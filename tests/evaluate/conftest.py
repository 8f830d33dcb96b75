import pytest
from evaluate.inverters import TESTBENCH, rows


@pytest.fixture
def arguments(jsonl, tmp_path):
    def write(codes, **task):
        samples = [
            {"task": "t", "id": id, "family": "f", "code": ""}
            | (code if isinstance(code, dict) else {"code": code})
            for id, code in codes.items()
        ]
        tasks = jsonl("tasks.jsonl", [{"task": "t", "top": "inv", "testbench": TESTBENCH} | task])
        return ["label", jsonl("samples.jsonl", samples), "--tasks", tasks, "--out", tmp_path / "out"]

    return write


@pytest.fixture
def label(notb, arguments, tmp_path):
    def run(codes, *flags, **task):
        done = notb(*arguments(codes, **task), *flags)
        assert done.exit_code == 0, done.output
        return {row["id"]: row["result"] for row in rows(tmp_path / "out/labels.jsonl")}

    return run
