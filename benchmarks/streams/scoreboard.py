"""A scoreboard on Icarus. It shares nothing with NoTB: it drives words with stalls, and logs those out."""

import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

ROUNDS, WORDS, CYCLES = 6, 24, 400
CUT_SHORT = 2
"""A reset interrupts this round, so that the next starts from a busy design."""


def ports_of(text):
    """The direction and range of each port, from a header in the style of `designs`."""
    ports, kind = {}, None
    for part in text[text.index("(") + 1 : text.index(");")].split(","):
        found = re.fullmatch(r"\s*(?:(input|output)\s+(?:reg\s+)?(\[\d+:0\])?\s*)?(\w+)\s*", part)
        kind = (found[1], found[2] or "") if found[1] else kind
        ports[found[3]] = kind
    return ports


def _source(index, valid, ready, data):
    fresh = " ".join(f"{name} <= $random(words{index});" for name in data)
    junk = " ".join(f"{name} <= $random(timing);" for name in data)
    return f"""
  integer sent{index}, words{index};
  always @(posedge clk)
    if (rst) begin {valid} <= 0; sent{index} = 0; words{index} = 77 * round + {index}; {junk} end
    else if (!{valid} || ({ready or 1})) begin
      if (sent{index} < {WORDS} && ($random(timing) & 7) < offers) begin
        {valid} <= 1; sent{index} = sent{index} + 1; {fresh}
      end else begin {valid} <= 0; {junk} end
    end"""


def _sink(index, valid, ready, data):
    word = "{" + ", ".join(data) + "}"
    stalls = f"{ready} <= ($random(timing) & 7) < takes;" if ready else ""
    return f"""
  reg waiting{index}; reg [255:0] held{index};
  always @(posedge clk) begin
    {stalls}
    if (!rst && {valid} && ({ready or 1})) $display("%0d {valid} %h", round, {word});
    if (!rst && waiting{index} && ({valid} !== 1 || held{index} !== {word})) $display("0 rules broken");
    waiting{index} <= !rst && {valid} && !({ready or 1}); held{index} <= {word};
  end"""


def testbench(text, channels, seed):
    ports = ports_of(text)
    lines = [f"  {'reg' if way == 'input' else 'wire'} {bits} {name};" for name, (way, bits) in ports.items()]
    for index, channel in enumerate(channels):
        valid, ready, data = channel.split(":")
        lines.append((_source if ports[valid][0] == "input" else _sink)(index, valid, ready, data.split(",")))
    body = "\n".join(lines)
    return f"""module tb;
  integer timing = {seed}, round, offers, takes;
{body}
  t dut(.*);
  initial begin
    clk = 0;
    for (round = 1; round <= {ROUNDS}; round = round + 1) begin
      offers = round % 2 ? 8 : 3; takes = round % 3 == 0 ? 8 : round % 3 == 1 ? 4 : 2;
      rst = 1; #1 clk = 1; #1 clk = 0; rst = 0;
      repeat (round == {CUT_SHORT} ? 21 : {CYCLES}) begin #1 clk = 1; #1 clk = 0; end
      takes = 8;
      if (round != {CUT_SHORT}) repeat (100) begin #1 clk = 1; #1 clk = 0; end
    end
    $finish;
  end
endmodule
"""


def words_out(text, channels, seed):
    """By round and channel. None if the design does not compile, or loops in zero time."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "all.sv").write_text(testbench(text, channels, seed) + text)
        try:
            for command in (["iverilog", "-g2012", "-o", "sim", "all.sv"], ["vvp", "-n", "sim"]):
                done = subprocess.run(
                    command, cwd=folder, capture_output=True, text=True, check=True, timeout=5
                )
        except subprocess.SubprocessError:
            return None
    words = defaultdict(list)
    for place, channel, word in re.findall(r"^(\d+) (\w+) (\w+)$", done.stdout, re.M):
        if int(place) != CUT_SHORT:
            words[place, channel].append(word)
    return dict(words)
