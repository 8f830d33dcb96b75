"""Runs Yosys's slang front end. An error in it ends the process, so only a worker may call this."""

from pathlib import Path

from pyosys import libyosys

from notb.frontend.failures import DESIGN_FILE

MAX_UNROLL = 70_000
_READ = (
    "read_slang --threads 1 --no-proc --no-implicit-memories --ignore-timing --ignore-assertions"
    " --no-synthesis-define --no-default-translate-off-format --max-include-depth 1"
    f" --unroll-limit {MAX_UNROLL} -Wno-index-oob -Wno-range-oob -Wno-range-width-oob"
)


def read_rtlil(text: str, files: dict[str, str], top: str, params: dict[str, str]) -> str:
    """The flat design as RTLIL, through files in the working directory. No pass has touched it.

    The name of the top and the parameters become part of a command: see `check_names`.
    """
    for name in (*files, DESIGN_FILE, "design.il"):
        Path(name).unlink(missing_ok=True)  # to write over a file costs more than slang takes to read it
    for name, content in (files | {DESIGN_FILE: text}).items():
        Path(name).write_text(content, encoding="utf-8")
    design = libyosys.Design()
    overrides = "".join(f" -G {name}={value}" for name, value in params.items())
    libyosys.run_pass(f"{_READ} --top {top}{overrides} {DESIGN_FILE}", design)
    libyosys.run_pass("write_rtlil design.il", design)
    libyosys.run_pass("design -reset", design)
    return Path("design.il").read_text(encoding="utf-8", errors="replace")
