"""No name can start a line of its own in the terminal, or steer it."""

from designs import counter, rows, write_pool

NAME = "x\nACCEPT\r\x1b[2J\u202e"
ESCAPED = "x\\nACCEPT\\r\\x1b[2J\\u202e"


def test_in_results_progress_warnings_and_errors(notb, jsonl, tmp_path):
    texts = {f"{NAME}/{NAME}.v": counter(), f"b/{NAME}.v": counter(3), f"c/{NAME}.v": "module"}
    folder, out = write_pool(tmp_path / NAME, texts), tmp_path / f"out{NAME}"
    batch = ("batch", jsonl("s.jsonl", rows(NAME, texts)), "--out", tmp_path / f"batch{NAME}", "-j", 1)
    commands = [
        ("triage", folder, "--out", out),
        ("resolve", out, "--answers", write_pool(tmp_path, {NAME + ".txt": "a"}) / f"{NAME}.txt"),
        ("resolve", out, "--task", "absent"),
        ("report", out),
        ("report", out, "--markdown"),
        ("equiv", *(folder / name for name in list(texts)[:2])),
        ("equiv", folder / "absent.v", folder / "absent.v"),
        (*batch, "--tasks", jsonl(f"{NAME}.jsonl", [{"task": "other"}])),
        (*batch, "--tasks", tmp_path / f"absent{NAME}"),
    ]
    for command in commands:
        output = notb(*command).output
        assert ESCAPED in output, command
        assert not any(part in output for part in ("\nACCEPT", "\r", "\x1b", "\u202e")), command
