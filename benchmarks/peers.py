"""Hard pairs on NoTB, on Yosys's equiv passes, and on ABC's dprove: each from cold, on one core.

python benchmarks/peers.py CASES/hard.toml PROJECTS

PROJECTS adds its `rewritten` patches. Times are CPU seconds. A peer that is stopped counts as --limit.
"""

import json
import re
import resource
import shutil
import stat
import subprocess
import sys
import tempfile
import tomllib
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import click
from measuring import finished_seconds
from pairwise import PYOSYS

ABC = Path(find_spec("pyosys").origin).with_name("yosys-abc")
CLOCKS = ("clk", "clk_i")
RESETS = {"rst": "-reset", "rst_n": "-resetn", "rst_ni": "-resetn", "reset_n": "-resetn"}
MEMORY = 4 << 30


class Case(NamedTuple):
    name: str
    verdict: str
    top: str
    a: Path
    b: Path
    flags: tuple[str, ...] = ()


def hard_cases(path, scratch):
    for name, case in tomllib.loads(path.read_text()).items():
        files = [scratch / f"{name}.{side}.sv" for side in "ab"]
        for file, side in zip(files, "ab", strict=True):
            file.write_text(case[side])
        yield Case(name, case["verdict"], "t", *files, tuple(case.get("flags", ())))


def rewritten_cases(folder, scratch):
    for top, case in tomllib.loads((folder / "cases.toml").read_text()).items():
        if (patch := folder / "changes" / f"{top}.rewritten.patch").exists():
            original = folder / case["project"]
            edited = shutil.copytree(original, scratch / top)
            for path in [edited, *edited.rglob("*")]:
                path.chmod(path.stat().st_mode | stat.S_IWUSR)
            subprocess.run(["patch", "-s", "-p1", "-d", edited, "-i", patch], check=True)
            lists = original / f"{top}.f", edited / f"{top}.f"
            yield Case(top, "equivalent", top, *lists, tuple(case.get("flags", ())))


def run_peer(command, limit, scratch):
    """Its output. Raises TimeoutError if it was stopped, or ran out of memory."""

    def set_limits():
        resource.setrlimit(resource.RLIMIT_CPU, (max(1, round(limit)),) * 2)
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY,) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, preexec_fn=set_limits)
    if done.returncode < 0:
        raise TimeoutError
    return done.stdout + done.stderr


def run_yosys(case, commands, limit, scratch):
    """The commands find the two designs as the flat modules `gold` and `gate`."""
    script = []
    for name, path in (("gold", case.a), ("gate", case.b)):
        source = f"-F {path}" if path.suffix == ".f" else path
        script += [
            f"read_slang --ignore-assertions --top {case.top} {source}",
            f"prep -flatten -top {case.top}",
        ]
        script += [
            "memory_map",
            "async2sync",
            "opt -fast",
            f"rename {case.top} {name}",
            f"design -stash {name}",
        ]
    script += [f"design -copy-from {name} -as {name} {name}" for name in ("gold", "gate")]
    (scratch / "peer.ys").write_text("\n".join(script + commands) + "\n")
    return run_peer([*PYOSYS, "peer.ys"], limit, scratch)


def yosys_equiv(case, limit, scratch):
    """It pairs signals by name, and cannot show a difference."""
    passes = [
        "equiv_make gold gate equiv",
        "hierarchy -top equiv",
        "equiv_simple -seq 5",
        "equiv_induct -seq 5",
    ]
    (scratch / "status.txt").unlink(missing_ok=True)
    output = run_yosys(case, [*passes, "tee -o status.txt equiv_status"], limit, scratch)
    if not (scratch / "status.txt").exists():
        return failure(output)
    return "equivalent" if "successfully proven" in (scratch / "status.txt").read_text() else "undecided"


def abc_dprove(case, limit, scratch):
    """The miter starts from zeros, and then from one cycle of reset."""
    texts = [case.a] if case.a.suffix != ".f" else list(case.a.parent.rglob(f"{case.top}.*v"))
    header = re.search(rf"module\s+{case.top}\b.*?\)\s*;", texts[0].read_text(), re.DOTALL)[0]
    names = set(re.findall(r"\w+", header))
    reset = [f"{flag} in_{name}" for name, flag in RESETS.items() if name in names]
    clock = [f"-clock in_{name}" for name in CLOCKS if name in names]
    commands = ["miter -equiv -flatten gold gate miter", "hierarchy -top miter", "setundef -zero -init"]
    commands += [f"sim {clock[0]} {reset[0]} -n 1 -zinit -w miter"] if reset else []
    commands += ["techmap", "opt -fast", "dffunmap", "setundef -undriven -zero -init", "aigmap"]
    (scratch / "miter.aig").unlink(missing_ok=True)
    start = finished_seconds()
    output = run_yosys(case, [*commands, "write_aiger -zinit miter.aig"], limit, scratch)
    if not (scratch / "miter.aig").exists():
        return failure(output)
    left = limit - (finished_seconds() - start)
    output = run_peer([ABC, "-q", "read miter.aig; dprove; print_status"], left, scratch)
    status = re.search(r"Status = (-?\d)", output)
    return {"1": "equivalent", "0": "different"}.get(status and status[1], "undecided")


def failure(output):
    click.echo(output.strip()[-300:], err=True)
    return "error"


def notb(case, limit, scratch):
    """With its default limits, and with the search for a short witness."""
    flags = ["--top", case.top, *case.flags, "--no-cache", "--jobs", "1", "--json"]
    command = [sys.executable, "-m", "notb", "equiv", case.a, case.b, *flags]
    return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["verdict"]


TOOLS = {"notb": notb, "yosys": yosys_equiv, "dprove": abc_dprove}


def measure(tool, case, limit, scratch):
    start = finished_seconds()
    try:
        verdict = TOOLS[tool](case, limit, scratch)
    except TimeoutError:
        return "stopped", limit
    wanted = case.verdict.replace("never-equivalent", "different").replace("never-different", "equivalent")
    if verdict in ("equivalent", "different"):
        verdict = "settled" if verdict == wanted else "wrong"
    return verdict, finished_seconds() - start


@click.command(help=__doc__)
@click.argument("cases", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("projects", type=click.Path(exists=True, resolve_path=True, path_type=Path), required=False)
@click.option("--limit", default=60, help="CPU seconds for a peer on one pair.")
@click.option("--tool", "tools", type=click.Choice(list(TOOLS)), multiple=True, default=list(TOOLS))
@click.option("--only", multiple=True, help="Only the pairs with these names.")
def main(cases, projects, limit, tools, only):
    print("| pair |", " | ".join(tools), "|\n|---" + "|--:" * len(tools) + "|")
    rows = []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for case in [*hard_cases(cases, scratch), *(rewritten_cases(projects, scratch) if projects else ())]:
            if not only or case.name in only:
                rows.append([measure(tool, case, limit, scratch) for tool in tools])
                cells = [f"{seconds:.1f}" + f", {end}" * (end != "settled") for end, seconds in rows[-1]]
                print(f"| `{case.name}` |", " | ".join(cells), "|", flush=True)
    columns = list(zip(*rows, strict=True))
    print("| settled |", " | ".join(str(sum(end == "settled" for end, _ in each)) for each in columns), "|")
    print("| total |", " | ".join(f"{sum(seconds for _, seconds in each):.0f}" for each in columns), "|")


if __name__ == "__main__":
    main()
