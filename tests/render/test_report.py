"""The HTML report in a real browser, and the Markdown summary."""

import base64
import io
import json
import os
import shutil

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright
from rich.console import Console

from notb import Candidate, Options, triage
from notb.cli._main import cli
from notb.render.terminal.outcomes import show_outcome

MARKUP = "<img/src=x/onerror=document.title=1>|`@team`[a](b)"
LONG = """module m(input clk, rst, input [255:0] a, output [255:0] y);
  reg [8:0] count;
  always @(posedge clk) count <= rst ? 0 : count + (a[0] != count[0]);
  assign y = count == 60 ? {} : count;
endmodule"""
POOLS = {
    "long": {"a": LONG.format("~256'd0"), "b": LONG.format("~256'd8")},
    "agreed": dict.fromkeys("abc", "module m(input a, output y); assign y = a; endmodule"),
    MARKUP: {
        MARKUP: f"module m(input a, output \\{MARKUP} ); // <script>\n assign \\{MARKUP} = a; endmodule",
        "b": f"module m(input a, output \\{MARKUP} ); assign \\{MARKUP} = 0; endmodule",
        "c": f"module m(input a, output y); assign y = \\{MARKUP} ; endmodule",
    },
    "broken": {"a": ""},
}


def run(*args):
    outcome = CliRunner().invoke(
        cli, [*map(str, args), "--no-cache", "--proof-timeout", "100"], catch_exceptions=False
    )
    assert outcome.exit_code == 0, outcome.output
    return outcome.stdout


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    out = tmp_path_factory.mktemp("batch")
    rows = [
        {"task": task, "id": family, "family": family, "code": code}
        for task, pool in POOLS.items()
        for family, code in pool.items()
    ]
    (out / "samples.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    run("batch", out / "samples.jsonl", "--out", out, "-j1")
    run("report", out)
    return out


@pytest.fixture
def browse():
    """Opens a file. The page must load nothing else, and log no error."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs Chromium")
    requests, errors = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, chromium_sandbox=os.geteuid() != 0)
        page = browser.new_page(viewport={"width": 1100, "height": 800}, offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)

        def visit(path):
            page.goto(path.as_uri())
            return page

        yield visit
        browser.close()
    assert (len(requests), errors) == (1, [])


def test_a_batch_has_a_sortable_index_and_pages_that_keep_text_as_text(batch, browse):
    page = browse(batch / "report.html")
    tasks = page.locator("#index tbody td:first-child")
    assert page.locator("h1:visible").all_inner_texts() == ["4 tasks, 1 accepted, 3 deferred"]
    page.get_by_role("button", name="Families").click()
    assert tasks.all_inner_texts() == ["broken", "long", MARKUP, "agreed"]
    page.get_by_role("button", name="Families").click()
    assert tasks.first.inner_text() == "agreed"

    page.get_by_role("link", name=MARKUP).click()
    page.wait_for_selector("#index", state="hidden")
    for part in ("h1", ".grid thead", ".waves", ".excluded", ".code"):
        assert MARKUP in page.locator(f"{part}:visible").first.inner_text()
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    left, right = (each.bounding_box() for each in page.locator(".code:visible").all())
    assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]
    page.locator("nav a:visible").click()
    page.wait_for_selector("#index")


def test_a_long_trace_of_wide_buses_opens_at_its_difference(batch, browse, tmp_path):
    run("report", batch, "--task", "long", "--out", tmp_path / "long.html")
    page = browse(tmp_path / "long.html")
    assert page.evaluate("document.documentElement.scrollWidth") == 1100
    for selector in (".mark", ".waves th code"):
        box = page.locator(selector).last.bounding_box()
        assert 0 < box["x"] < box["x"] + box["width"] < 1100
    step = page.locator(".mark").first.bounding_box()["width"]
    assert (
        max(page.locator(".waves text").evaluate_all("all => all.map(each => each.getBBox().width)")) < step
    )
    assert "y differs in bit 3." in page.locator(".aside").inner_text()
    assert f"'h{'f' * 63}7" in page.locator(".values").text_content()
    assert page.locator(".code .own").inner_text().strip().startswith("assign y")
    link = page.get_by_role("link", name="cluster2.vcd").get_attribute("href")
    assert b"$enddefinitions" in base64.b64decode(link.partition(",")[2])


def test_markdown_keeps_text_as_text(batch):
    tokens = MarkdownIt("commonmark").enable("table").parse(run("report", batch, "--markdown"))
    inline = [child for token in tokens for child in token.children or ()]
    assert inline[0].content == "NoTB: 4 tasks, 1 accepted, 3 deferred"
    assert {token.type for token in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    assert MARKUP in [token.content for token in inline if token.type == "code_inline"]
    assert not [token for token in inline if token.type == "text" and "@" in token.content]
    assert "html_block" not in {token.type for token in tokens}


def test_names_and_comments_bring_no_control_codes_to_a_report_or_the_terminal(notb, tmp_path):
    odd, visible = "a\x1b[2J\u202e\x9b\nACCEPT", r"a\x1b[2J\u202e\x9b\nACCEPT"
    design = "module m(input a, output y); assign y = {}; endmodule // \u202e\x1b\u2066"
    codes = {odd: design.format("a"), "b": design.format("!a"), f"{odd} 2": "module"}
    pool = [Candidate(id=id, family=id.removesuffix(" 2"), code=code) for id, code in codes.items()]
    result = triage(pool, Options(jobs=1), task=odd, out=tmp_path / "out", warnings=[odd])
    terminal = Console(width=200, record=True, file=io.StringIO())
    show_outcome(terminal, result)
    run("report", tmp_path / "out")
    texts = [
        terminal.export_text(),
        (tmp_path / "out/report.html").read_text(encoding="utf-8"),
        run("report", tmp_path / "out", "--markdown"),
        notb("resolve", tmp_path / "out").stdout,
        notb("report", tmp_path / odd).stderr,
    ]
    for text in texts:
        assert text.replace("\n", "").isprintable()
        assert "\nACCEPT" not in text
        assert visible in text


def test_a_page_says_when_the_stored_designs_have_changed(batch, tmp_path):
    out = shutil.copytree(batch, tmp_path / "out")
    stored = out / "candidates.jsonl"
    stored.write_text(stored.read_text().replace("~256'd8", "~256'd0"))
    assert "the stored witness does not tell cluster 1 from cluster 2" in run(
        "report", out, "--task", "long", "--markdown"
    )


def test_a_comparison_and_a_choice_have_reports_too(notb, pool, tmp_path):
    folder, out = (
        pool({f"{n}/1.sv": f"module m(output [1:0] y); assign y = {n}; endmodule" for n in (1, 2)}),
        tmp_path / "out",
    )
    notb("equiv", folder / "1/1.sv", folder / "2/1.sv", "--out", out)
    run("report", out)
    assert "A against B" in (out / "report.html").read_text(encoding="utf-8")
    assert "| **1** | **2** |" in run("report", out, "--markdown")
    assert "resolve needs the result of a pool" in notb("resolve", out).stderr
    out = tmp_path / "triaged"
    notb("triage", folder, "--out", out)
    (tmp_path / "reply").write_text("b")
    run("resolve", out, "--answers", tmp_path / "reply")
    assert "Chosen: 2/1.sv (cluster 2), by your answer and not by consensus." in run(
        "report", out, "--markdown"
    )
