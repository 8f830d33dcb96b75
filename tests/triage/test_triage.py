import json

import pytest
from designs import AGREEING, EXPANDED, SQUARE, counter, members, pool, write_pool

import notb as api
from notb import NotbError, Options


def triage(session, texts, **options):
    return session.triage(pool(texts), Options(**options), "task")


def test_enough_families_accept_and_the_design_is_saved(notb, tmp_path):
    folder = write_pool(tmp_path / "my pool", AGREEING | {"gamma/2.sv": counter(3), "gamma/3.sv": ""})
    run = notb("triage", folder, "--json", "--out", tmp_path / "out")
    result = json.loads(run.stdout)
    assert (run.exit_code, result["decision"], result["model_count"]) == (0, "accept", 3)
    assert [cluster["members"] for cluster in result["clusters"]] == [list(AGREEING), ["gamma/2.sv"]]
    assert [(each["id"], each["kind"]) for each in result["excluded"]] == [("gamma/3.sv", "invalid")]
    assert (result["checks"]["calls"], result["checks"]["naive"]) == (2, 10)
    assert (tmp_path / "out" / "selected.sv").read_text() == AGREEING[result["selected"]]
    assert json.loads((tmp_path / "out" / "result.json").read_text()) == result


def test_too_few_families_defer_and_say_why(notb, tmp_path):
    folder = write_pool(tmp_path, AGREEING | {"beta/2.sv": "module t;\nwire;\nendmodule"})
    run = notb("triage", folder, "--min-families", 4)
    assert run.exit_code == 1
    text = " ".join(run.stdout.split())
    assert "3 designs from 3 families are proven equivalent, but 4 families are needed" in text
    assert "beta/2.sv:2" in text
    assert "rst active high" in text


def test_undecided_proofs_join_nothing_and_exit_with_3(notb, tmp_path):
    folder = write_pool(tmp_path, {"a/1.v": SQUARE, "b/1.v": EXPANDED})
    run = notb("triage", folder, "--min-families", 2, "--proof-timeout", 0.3, "--json")
    assert (run.exit_code, json.loads(run.stdout)["undecided"]) == (3, [["a/1.v", "b/1.v"]])
    assert notb("triage", folder, "--proof-timeout", 0.3).exit_code == 1  # three families are out of reach


@pytest.mark.parametrize(
    ("a", "b", "status"),
    [(counter(), counter(style=1), 0), (counter(), counter(3), 1), (counter(), "", 2), (SQUARE, EXPANDED, 3)],
    ids=["equivalent", "different", "excluded", "undecided"],
)
def test_equiv_exit_status(notb, tmp_path, a, b, status):
    write_pool(tmp_path, {"a.sv": a, "b.sv": b})
    limit = 0.3 if status == 3 else 10
    assert notb("equiv", tmp_path / "a.sv", tmp_path / "b.sv", "--proof-timeout", limit).exit_code == status


def test_size_wins_then_families_then_the_smallest_id(session):
    many = {f"c/{n}": counter(3) for n in range(3)}
    assert members(triage(session, many | {"a/1": counter(), "b/1": counter()}))[0] == list(many)
    pair = {"a/1": counter(3), "a/2": counter(3), "b/1": counter(), "c/1": counter()}
    assert members(triage(session, pair))[0] == ["b/1", "c/1"]
    assert members(triage(session, {"b/1": counter(), "a/1": counter(3)}))[0] == ["a/1"]


def test_one_counterexample_splits_a_whole_class(session):
    plain = "module t(input [31:0] a, output y); assign y = a[0]%s; endmodule"
    needles = {f"b/{n}": plain % f" ^ (a == 32'h1234567{n})" for n in (0, 0, 2)}
    result = triage(session, {"a/1": plain % "", "a/2": plain % " // again\n"} | needles)
    assert members(result) == [["a/1", "a/2"], ["b/0"], ["b/2"]]
    assert result.checks.calls == 2
    witness = result.clusters[1].difference.witness
    assert (int(witness.steps[-1].inputs["a"], 2), witness.values) == (0x12345670, ("0", "1"))


def test_the_common_top_is_found_and_a_real_ambiguity_is_an_error(session):
    extra = "module other(input a, output y); assign y = a; endmodule"
    assert triage(session, {"a/1": counter() + extra, "b/1": counter()}).assumptions.top == "t"
    with pytest.raises(NotbError, match=r"the top module could be other or t\. Choose one with --top\."):
        triage(session, {"a/1": counter() + extra})


def test_the_reset_and_its_length_can_be_overridden(session):
    head = "module t(input clk, clear, d, output reg q); reg p; always @(posedge clk) begin"
    texts = {
        "a/1": f"{head} p <= d & !clear; q <= p; end endmodule",
        "c/1": f"{head} p <= d & !clear; q <= p; end initial p = 1; endmodule",
    }
    assert len(triage(session, texts).clusters) == 2
    assert len(triage(session, texts, resets={"clear": "high"}).clusters) == 2
    result = triage(session, texts, resets={"clear": "high"}, reset_cycles=2)
    assert (members(result), result.assumptions.resets) == ([list(texts)], {"clear": "high"})
    with pytest.raises(NotbError, match="the reset rst is no one-bit input of any design"):
        triage(session, texts, resets={"rst": "low"})


LOAD = (
    "module t(input clk, load, d, output q); reg r; always @(posedge clk{}) r <= load ? d : !r; {} endmodule"
)


def test_an_asynchronous_load_must_agree_both_in_hardware_and_in_a_simulator(session):
    texts = {
        "a/1": LOAD.format(", posedge load", "assign q = r;"),
        "b/1": LOAD.format(", posedge load", "assign q = !r;").replace("? d", "? !d"),
        "c/1": LOAD.format(", posedge load", "assign q = load ? d : r;"),  # the same in hardware alone
        "d/1": LOAD.format("", "assign q = r;"),
    }
    result = triage(session, texts)
    assert members(result) == [["a/1", "b/1"], ["c/1"], ["d/1"]]
    assert "asynchronous load of a signal in a/1, b/1, c/1" in result.assumptions.notes[0]


def test_a_difference_in_hardware_alone_says_so(session):
    # After a clock edge under load, a simulator has r equal to s. In hardware, r goes on following d.
    head = "module t(input clk, load, d, output q); reg r = 0, s = 0;"
    head += " always @(posedge clk, posedge load) if (load) r <= d; else r <= r;"
    head += " always @(posedge clk) s <= d;"
    head += " reg held = 0; always @(posedge clk, negedge load) if (!load) held <= 0; else held <= 1;"
    texts = {"a/1": f"{head} assign q = held & (r ^ s); endmodule", "b/1": f"{head} assign q = 0; endmodule"}
    summary = triage(session, texts, resets={}).clusters[1].difference.summary
    assert summary.endswith("in hardware but not in a simulator")


WIDE = "module t #(parameter W = {w})(input [W-1:0] a, output y); assign y = {y}; endmodule"


def test_designs_join_only_if_equivalent_at_every_parameter_value(session):
    texts = {"a/1": WIDE.format(w=8, y="&a"), "b/1": WIDE.format(w=8, y="a == 255")}
    at_default = triage(session, texts)
    assert (members(at_default), list(at_default.assumptions.defaults)) == ([list(texts)], ["W"])
    swept = triage(session, texts, params={"W": ["8", "32"]})
    assert (len(swept.clusters), swept.assumptions.defaults) == (2, {})
    assert swept.clusters[1].difference.witness.parameters == {"W": "32"}
    with pytest.raises(NotbError, match="no design has a parameter N to set"):
        triage(session, texts, params={"N": ["1"]})


def test_defaults_that_differ_are_reported(session):
    texts = {"a/1": WIDE.format(w=8, y="&a"), "b/1": WIDE.format(w=4, y="&a")}
    assert triage(session, texts).assumptions.defaults == {"W": {"8": ["a/1"], "4": ["b/1"]}}


def test_a_consensus_says_when_its_outputs_can_be_unknown(session):
    code = "module t(input clk, rst, en, d, output reg q, r); always @(posedge clk)"
    code += " begin r <= d & !rst; if (en) q <= d; end endmodule"
    assert triage(session, {"a/1": code}).clusters[0].unknown_outputs == ["q"]


def test_missing_and_empty_folders_are_named(notb, tmp_path):
    assert notb("triage", tmp_path / "nope").stderr == f"Error: there is no folder {tmp_path / 'nope'}\n"
    with pytest.raises(NotbError, match="holds no candidates"):
        api.triage(tmp_path)


def test_files_as_people_save_them(tmp_path):
    code = counter()
    saved = {
        "a/clean.sv": code,
        "a/bom and crlf.SV": b"\xef\xbb\xbf" + code.replace("\n", "\r\n\r\n").encode(),
        "a/latin.V": "// café\n".encode("latin-1") + code.encode(),
        "a/chinese.v": "// 计数器\n".encode("gbk") + code.encode() + "/* 计数器 */".encode(),
        "a/reply.md": f"Here it is:\n```verilog\n{code}```\n",
        "a/parts/top.sv": "module t(input clk, rst, output [3:0] q); inner i(.*); endmodule",
        "a/parts/rtl/inner.sv": '`include "step.svh"\n'
        + counter("`STEP").replace("module t", "module inner"),
        "a/parts/step.svh": "`define STEP 1\n",
    }
    clutter = dict.fromkeys([".DS_Store", "a/.DS_Store", "a/clean.sv~", "a/._clean.sv", "a/#x.sv#"], b"\0")
    result = api.triage(write_pool(tmp_path / "pool", saved | clutter | {"a/wide.v": code.encode("utf-16")}))
    assert [len(cluster.members) for cluster in result.clusters] == [6]
    assert [(each.id, each.reason) for each in result.excluded] == [
        ("a/wide.v", "the file holds NUL bytes, as UTF-16 does; save it as UTF-8")
    ]


@pytest.mark.parametrize("values", [["0", "1"], ["1", "0"]])
def test_the_order_of_parameter_values_does_not_matter(session, values):
    code = """module t #(N = 1)(input clk, rst, d, output y); if (N == 0) assign y = d;
        else begin reg r {}; always @(posedge clk) r <= d & !rst; assign y = r; end endmodule"""
    result = triage(session, {"a/1": code.format("= 0"), "b/1": code.format("")}, params={"N": values})
    assert result.model_count == 2
