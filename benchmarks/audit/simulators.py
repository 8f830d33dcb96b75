"""Runs a design's own text in Icarus Verilog or Verilator. Simulators run code: give them trusted files."""

import math
import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs

from benchmarks.audit.waves import Trace, Waves, output_bits
from notb.circuit.environment import Pin
from notb.runtime.cache import digest

SECONDS = 16
"""Processor time for all the runs of one design in Icarus."""


class SimulatorError(Exception):
    """The simulator does not take this design, or did not finish."""

    def __init__(self, message: str, slow: bool = False) -> None:
        super().__init__(message)
        self.slow = slow


def testbench(top: str, waves: Waves, params: Mapping[str, str]) -> str:
    """Clocks start low with no edge. Other inputs start as X, so that their first values wake every block."""
    environment, width = waves.environment, (len(waves.pins) // 8 + 1) * 8
    declarations, updates = [], []
    for number, port in enumerate(environment.ports):
        bounds = f"[{port.width - 1}:0]"
        if port.direction != "input":
            declarations.append(f"wire {bounds} p{number};")
        if port.direction == "output":
            continue
        low = waves.pins.index(Pin("in", port.name))
        if port.direction == "input":
            start = "0" if any(clock.port == port.name for clock in environment.clocks) else "'x"
            declarations.append(f"reg {bounds} p{number} = {start};")
            updates.append(f"p{number} = step[{low} +: {port.width}];")
        else:
            drive = waves.pins.index(Pin("drive", port.name))
            declarations += [
                f"assign p{number}[{bit}] = step[{drive + bit}] ? step[{low + bit}] : 1'bz;"
                for bit in range(port.width)
            ]
    overrides = f"#({', '.join(f'.{name}({value})' for name, value in params.items())})" if params else ""
    connections = ", ".join(f".\\{port.name} (p{n})" for n, port in enumerate(environment.ports))
    outputs = ", ".join(f"p{n}" for n, port in enumerate(environment.ports) if port.direction != "input")
    return f"""`resetall
`timescale 1ns/1ps
module audit_bench;
  reg [{width - 1}:0] step;
  integer source, sink;
  {" ".join(declarations)}
  {top} {overrides} dut({connections});
  initial begin
    source = $fopen("in.bin", "rb");
    sink = $fopen("out.txt", "w");
    #1000;
    while ($fread(step, source)) begin
      {" ".join(updates)}
      #1000 $fwrite(sink, "%b", {{{outputs}}});
    end
    $fclose(sink);
    $finish;
  end
endmodule
"""


def _call(command: list[str], folder: Path, seconds: int = 300) -> None:
    done = subprocess.run(
        ["sh", "-c", f'ulimit -c 0; ulimit -t {seconds}; exec "$@"', "sh", *command],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
    )
    if done.returncode in (-signal.SIGKILL, -signal.SIGXCPU):
        raise SimulatorError(f"{Path(command[0]).name} took more than {seconds} s", slow=True)
    if done.returncode:
        raise SimulatorError(f"{Path(command[0]).name}: {done.stderr[:400]}")


def _icarus(folder: Path, binaries: str) -> list[str]:
    _call([str(Path(binaries, "iverilog")), "-g2012", "-s", "audit_bench", "-o", "bench", "all.sv"], folder)
    return [str(Path(binaries, "vvp")), "-n", "bench"]


@cache
def _verilator_runtime() -> list[str]:
    """Compiler flags, with Verilator's library built once: it takes far longer than a design."""
    root = subprocess.check_output(["verilator", "--getenv", "VERILATOR_ROOT"], text=True).strip()
    flags = ["-std=c++20", "-w", "-DVL_TIME_CONTEXT", f"-I{root}/include", f"-I{root}/include/vltstd"]
    version = subprocess.check_output(["verilator", "--version"]) + subprocess.check_output(
        ["g++", "--version"]
    )
    built = platformdirs.user_cache_path("notb-audit", ensure_exists=True) / digest(root, version)[:16]
    if not built.exists():
        folder = Path(tempfile.mkdtemp(dir=built.parent))
        parts = [f"{root}/include/verilated{part}.cpp" for part in ("", "_timing", "_threads")]
        (folder / "common.h").write_text('#include "verilated.h"\n#include "verilated_timing.h"\n')
        _call(["g++", *flags, "-c", "common.h", *parts], folder)
        folder.rename(built)
    return [*flags, "-include", str(built / "common.h"), *map(str, built.glob("*.o")), "-pthread"]


def _verilator(folder: Path) -> list[str]:
    quiet = ["-Wno-fatal", "-Wno-lint", "-Wno-style", "-Wno-BLKANDNBLK", "-Wno-ENUMVALUE", "--no-assert"]
    unknowns = ["--x-assign", "unique", "--x-initial", "unique"]
    _call(
        ["verilator", "--cc", "--main", "--timing", *quiet, *unknowns, "--top", "audit_bench", "all.sv"],
        folder,
    )
    parts = sorted(folder.glob("obj_dir/*.cpp"))
    (folder / "all.cpp").write_text("".join(f'#include "{part}"\n' for part in parts))
    _call(["g++", "all.cpp", *_verilator_runtime(), "-o", "bench"], folder)
    return [str(folder / "bench"), "+verilator+rand+reset+2", "+verilator+seed+1"]


def simulated(
    text: str, top: str, waves: Waves, simulator: str = "icarus", params: Mapping[str, str] = {}
) -> Trace:
    """`icarus` is the one on PATH, `icarus 13` the one in $ICARUS_13. `verilator` makes X random."""
    with tempfile.TemporaryDirectory(prefix="notb-audit-") as name:
        folder = Path(name)
        source = f"`timescale 1ns/1ps\n{text}\n{testbench(top, waves, params)}"
        (folder / "all.sv").write_text(source, encoding="utf-8")
        if simulator == "verilator":
            command = _verilator(folder)
        else:
            command = _icarus(folder, os.environ["ICARUS_13"] if simulator == "icarus 13" else "")
        seconds = math.ceil(SECONDS * (10 if simulator == "verilator" else 1) / len(waves.levels))
        return np.stack([_run(command, folder, seconds, levels, waves) for levels in waves.levels])


def _run(command: list[str], folder: Path, seconds: int, levels: Trace, waves: Waves) -> Trace:
    padded = np.pad(levels, [(0, 0), (0, 8 - levels.shape[1] % 8)])
    (folder / "in.bin").write_bytes(np.packbits(padded[:, ::-1], axis=1).tobytes())
    (folder / "out.txt").write_bytes(b"")  # a design can finish before the bench opens it
    _call(command, folder, seconds)
    shown = np.fromfile(folder / "out.txt", np.uint8)
    if shown.size != len(levels) * len(output_bits(waves.environment)):
        raise SimulatorError("the simulation ended early, or its ports have other widths")
    return shown.reshape(len(levels), -1)
