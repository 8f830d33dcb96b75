"""What users stored opens in every later release. Never rewrite the folders that this reads."""

import json
import shutil
from pathlib import Path


def test_a_folder_of_format_1_opens(notb, tmp_path):
    out = shutil.copytree(Path(__file__).parent / "data" / "format1", tmp_path / "out")
    assert "q differs in cycle" in notb("report", out, "--markdown").stdout.replace("`", "")
    assert json.loads(notb("resolve", out, "--json").stdout)["chosen"] == "a/1.sv"
    assert notb("batch", out / "candidates.jsonl", "--out", tmp_path / "again", "-j", 1).exit_code == 0
