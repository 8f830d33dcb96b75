import json

import pytest
from evaluate.inverters import needs_icarus
from loopback import KEYS, Fail, Provider, Say


def design(body):
    return f"module both(input [7:0] a, output y); {body} endmodule"


CODES = {
    "a/0": design("assign y = &a;"),
    "a/1": design("assign y = &a;"),
    "b/0": design('assign y = a == 255; initial $display("chatter");'),
    "c/0": design("assign y = a >= 254;"),
    "c/1": design("assign y = |a;"),
    "c/2": "module both(",
}
PASSING = ("a/0", "a/1", "b/0")
TESTBENCH = """module tb; reg [7:0] a; wire y; both dut(.a(a), .y(y));
  initial begin $dumpfile("w.vcd"); $dumpvars;
  for (int i = 0; i < 4; i++) begin a = i * 85; #1 $display(y); end
  $finish; end
endmodule"""


@pytest.fixture
def pool(jsonl, monkeypatch, tmp_path):
    for name, key in KEYS.items():
        monkeypatch.setenv(name, key)
    monkeypatch.chdir(tmp_path)
    jsonl(
        "samples.jsonl",
        [{"task": "t", "id": id, "family": id[0], "code": code} for id, code in CODES.items()],
    )
    jsonl(
        "labels.jsonl",
        [{"task": "t", "id": id, "result": "pass" if id in PASSING else "fail"} for id in CODES],
    )
    jsonl(
        "tasks.jsonl",
        [{"task": "t", "top": "both", "prompt": "All {ones}.", "reference": "SECRET", "testbench": "SECRET"}],
    )
    return "samples.jsonl", "--tasks", "tasks.jsonl", "--out", "out"


def evaluated(notb, *flags, folder="out"):
    return json.loads(notb("eval", folder, "--labels", "labels.jsonl", "--json", *flags).stdout)


def only_result(tmp_path):
    return json.loads((tmp_path / "out/results.jsonl").read_text())


def test_a_judge_is_scored_by_generating_family(notb, pool):
    def script(call):
        if "|a" in call.prompt:
            return Say("VERDICT: PASS, or", stop="length")
        if "chatter" in call.prompt:
            return "At first VERDICT: PASS, but no.\n**Verdict:** `fail`"
        return "Hard to say." if "endmodule" not in call.prompt else "It would not fail.\nVERDICT: PASS"

    with Provider(script) as server:
        for _ in range(2):
            done = notb("baseline", "judge", *pool, "--model", server.model("anthropic:claude-haiku-4-5"))
    assert "3 pass, 1 fail, 2 neither" in done.stdout
    assert len(server.calls) == 5  # once for each distinct text, and not again
    assert all("All {ones}." in call.prompt and "SECRET" not in call.prompt for call in server.calls)
    report = evaluated(notb)
    scores = {
        row["family"]: (row["correct"], row["accepted"], row["total"], row["no_verdict"])
        for row in report["judges"]
    }
    assert scores == {"a": (2, 2, 2, 0), "b": (0, 0, 1, 0), "c": (0, 1, 1, 2), None: (2, 3, 4, 2)}
    assert report["cost"]["replies"] == 5
    assert "by the family that wrote them" in notb("eval", "out", "--labels", "labels.jsonl").stdout


def test_a_judge_reads_a_fenced_sample_as_written_so_that_its_saved_replies_hold(notb, pool, jsonl):
    fenced = f"```verilog\n{CODES['a/0']}\n```"
    jsonl("samples.jsonl", [{"task": "t", "id": "a/0", "family": "a", "code": fenced}])
    with Provider(lambda call: "VERDICT: PASS") as server:
        notb("baseline", "judge", *pool, "--model", server.model("anthropic:claude-haiku-4-5"))
    assert [fenced in call.prompt for call in server.calls] == [True]


def test_a_judge_that_never_answers_is_an_error(notb, pool):
    with Provider(lambda call: Fail(401, "bad key")) as server:
        done = notb("baseline", "judge", *pool, "--model", server.model("anthropic:claude-haiku-4-5"))
    assert done.exit_code == 2
    assert "bad key" in done.stderr


@needs_icarus
def test_a_models_testbench_merges_what_its_stimulus_misses(notb, pool, tmp_path):
    reply = f"The design:\n```verilog\n{CODES['a/0']}\n```\nAnd its test:\n```verilog\n{TESTBENCH}\n```"
    with Provider(lambda call: reply) as server:
        for _ in range(2):
            done = notb("baseline", "testbench", *pool, "--model", server.model("anthropic:claude-haiku-4-5"))
    assert "1 accept" in done.stdout
    (call,) = server.calls
    assert "assign" not in call.prompt and "SECRET" not in call.prompt
    result = only_result(tmp_path)
    assert [cluster["members"] for cluster in result["clusters"]] == [["a/0", "a/1", "b/0", "c/0"], ["c/1"]]
    assert [row["id"] for row in result["excluded"]] == ["c/2"]
    report = evaluated(notb)
    assert report["method"] == "testbench simulation"
    assert (report["thresholds"][2]["correct"], report["thresholds"][2]["accepted"]) == (0, 1)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (TESTBENCH.replace("wire y;", "wire y"), "it does not compile"),
        (TESTBENCH.replace(".y(y)", ".z(y)"), "with every design, it does not compile"),
        (TESTBENCH.replace("$finish;", "forever #1;"), "with every design, it hangs"),
        (TESTBENCH.replace("$display(y)", ""), "it prints nothing"),
        (TESTBENCH.replace("$finish", 'a = $fopen("x")'), "it calls $fopen"),
        ("I cannot help.", "the model refused"),
    ],
    ids=["syntax", "port", "hang", "silent", "file", "refusal"],
)
@needs_icarus
def test_an_unusable_testbench_is_reported(notb, pool, tmp_path, reply, reason):
    timeout = 0.5 if "forever" in reply else 45
    with Provider(lambda call: reply) as server:
        model = server.model("anthropic:claude-haiku-4-5")
        done = notb("baseline", "testbench", *pool, "--model", model, "--timeout", timeout)
    assert "0 accept, 0 defer, 1 unusable" in done.stdout
    error = only_result(tmp_path)["error"]
    assert error.startswith("the testbench is unusable: ") and reason in error


@needs_icarus
def test_the_users_own_testbench(notb, pool, tmp_path):
    (tmp_path / "tb.sv").write_text(TESTBENCH.replace("i < 4", "i < 256").replace("i * 85", "i"))
    assert (
        "1 defer"
        in notb("baseline", "testbench", "samples.jsonl", "--testbench", "tb.sv", "--out", "out").stdout
    )
    assert only_result(tmp_path)["clusters"][0]["members"] == list(PASSING)


@needs_icarus
def test_a_baseline_does_not_overwrite_proofs(notb, pool, jsonl, tmp_path):
    proof = {"task": "t", "decision": "defer", "model_count": 0, "selected": None, "seconds": 0}
    path = jsonl("out/results.jsonl", [proof | {"clusters": [], "excluded": [], "undecided": []}])
    before = path.read_text()
    (tmp_path / "tb.sv").write_text(TESTBENCH)
    assert "another method" in notb("baseline", "testbench", *pool, "--testbench", "tb.sv").stderr
    assert path.read_text() == before


def counter(terminal):
    return f"""module c(input clk, rst, output y); reg [7:0] n;
      always @(posedge clk) n <= rst ? 0 : n + 1; assign y = {terminal}; endmodule"""


def test_random_simulation_merges_what_proof_overturns(notb, jsonl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    codes = {
        "a/0": counter("n == 40"),
        "b/0": counter("n - 8'd40 == 0"),
        "c/0": counter("n == 41"),
        "c/1": counter("n == 40").replace("output y", "input more, output y"),
        "c/2": "module c(",
    }
    jsonl("s.jsonl", [{"task": "t", "id": id, "family": id[0], "code": code} for id, code in codes.items()])
    jsonl("labels.jsonl", [{"task": "t", "id": id, "result": "pass" if id < "c" else "fail"} for id in codes])
    notb("batch", "s.jsonl", "--out", "proof", "--jobs", 1)
    baseline = ("baseline", "random", "s.jsonl", "--out", "out", "--jobs", 1)

    assert "1 accept" in notb(*baseline, "--cycles", 30).stdout
    result = only_result(tmp_path)
    assert [cluster["members"] for cluster in result["clusters"]] == [["a/0", "b/0", "c/0"], ["c/1"]]
    assert [row["id"] for row in result["excluded"]] == ["c/2"]
    report = evaluated(notb, "--against", "proof")
    assert report["method"] == "random simulation"
    assert (report["merges"]["proven"], report["merges"]["overturned"]) == (1, 2)

    assert "1 defer" in notb(*baseline, "--cycles", 50).stdout
    assert evaluated(notb, "--against", "proof")["merges"]["overturned"] == 0
