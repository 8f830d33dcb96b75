import json

import pytest
from report_pools import POOLS, SPECIFICATION, run


@pytest.fixture(scope="session")
def batch(tmp_path_factory):
    """The folder of a batch of the pools, with its report."""
    inputs, out = tmp_path_factory.mktemp("inputs"), tmp_path_factory.mktemp("the batch")
    rows = [
        {"task": task, "id": family, "family": family, "code": code}
        for task, pool in POOLS.items()
        for family, code in pool.items()
    ]
    tasks = [{"task": task, "prompt": SPECIFICATION, "reference": "SECRET"} for task in POOLS]
    for name, content in {"samples.jsonl": rows, "tasks.jsonl": tasks}.items():
        (inputs / name).write_text("".join(json.dumps(row) + "\n" for row in content))
    run("batch", inputs / "samples.jsonl", "--tasks", inputs / "tasks.jsonl", "--out", out, "-j1")
    run("report", out, "-j1")
    return out
