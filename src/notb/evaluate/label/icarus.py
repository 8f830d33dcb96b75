"""Compile and run Verilog texts on Icarus."""

import re
import shutil
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from notb.errors import NotbError
from notb.evaluate.process import Exit, crash, run, scratch

_INSTALL = (
    "Install Icarus Verilog with `apt install iverilog`, `brew install icarus-verilog` or "
    "`conda install -c conda-forge iverilog=12.0`, or name its folder with --icarus."
)


class Simulation(Struct, frozen=True):
    status: Literal["finished", "compile-error", "timeout", "aborted"]
    """`aborted` is an exit status other than 0, as after `$fatal`."""
    output: str


class Icarus(Struct, frozen=True):
    folder: Path
    """Where `iverilog` and `vvp` are."""
    version: str

    @classmethod
    def find(cls, folder: Path | None = None) -> "Icarus":
        """The installation in `folder` or its bin/, or else the first on PATH."""
        found = shutil.which("iverilog", path=folder and f"{folder}:{folder / 'bin'}")
        if not found or not Path(found).with_name("vvp").exists():
            raise NotbError(
                f"found no iverilog and vvp {f'in {folder}' if folder else 'on PATH'}. {_INSTALL}"
            )
        program = Path(found).absolute()
        with scratch({}) as empty:
            version = re.search(r"version (\d+\.\d+)", run([str(program), "-V"], empty, 60).output)
        if not version:
            raise NotbError(f"{program} does not run. {_INSTALL}")
        return cls(program.parent, version[1])

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])

    def compile(self, folder: Path, sources: Sequence[str], flags: Sequence[str], timeout: float) -> Exit:
        """Run `iverilog` on files in a scratch folder."""
        paths = [f"./{name}" for name in sources]  # so that no name is taken for a flag
        command = [str(self.folder / "iverilog"), "-g2012", *flags, *paths]
        done = run(command, folder, timeout)
        if not done.signal:
            return done
        # Icarus rejects some code by crashing, and a high count of errors looks like a signal in its exit
        # status. Both happen again on a second try, unlike a kill from outside.
        again = run(command, folder, timeout)
        if again.signal and (again.signal != done.signal or again.signal in (signal.SIGKILL, signal.SIGTERM)):
            raise crash("iverilog", again.signal)
        return again

    def simulate(
        self,
        sources: Mapping[str, str],
        *,
        tops: Sequence[str] = (),
        files: Mapping[str, str] | None = None,
        timeout: float = 45,
    ) -> Simulation:
        """Compile `sources` in order, and run them with `files` beside them. No waveform is written.

        The texts are run as they are: pass a model's through `guard.confine` first. Raises Crash.
        """
        with scratch({**(files or {}), **sources}) as folder:
            flags = ["-o", "notb.vvp", *(f"-s{top}" for top in tops)]
            status, output = self.compile(folder, list(sources), flags, timeout)
            if status != 0:
                return Simulation("timeout" if status is None else "compile-error", output)
            command = [str(self.folder / "vvp"), "-n", "notb.vvp", "-none"]
            status, output = done = run(command, folder, timeout)
        if done.signal:
            raise crash("vvp", done.signal)
        if status is None:
            return Simulation("timeout", output)
        return Simulation("finished" if status == 0 else "aborted", output)


def first_error(output: str) -> str:
    """The line of a tool's output that best says what went wrong."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"error|sorry:|fatal|not found", line, re.IGNORECASE)]
    if not lines:
        return "no output"
    best = errors[0] if errors else lines[-1]
    return best.removeprefix("./")[:300]
