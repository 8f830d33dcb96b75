"""Everything that a user can set about a comparison."""

from pathlib import Path
from typing import Literal

from msgspec import Struct, structs

from notb.errors import NotbError
from notb.files import StrPath, read_json
from notb.rule import Calibration

_POSITIVE = (
    "reset_cycles",
    "proof_timeout",
    "pool_timeout",
    "elaboration_timeout",
    "memory_limit",
    "cache_limit",
)
MAX_LATENCY = 256
_LISTS = (
    "clocks",
    "assume",
    "compare",
    "streams",
    "include",
    "file_lists",
    "library",
    "defines",
    "blackboxes",
)


def _bad(message: str) -> NotbError:
    return NotbError(message, "options")


class Options(Struct, frozen=True, kw_only=True):
    """What is left as None is inferred from the pool. Time limits are in seconds of processor time.

    A new field that changes how designs are compared also belongs in `results.StoredOptions`.
    """

    top: str | None = None
    min_families: int | None = None
    """Families that must agree under the paper's rule. None means 3."""
    rule: Literal["families", "calibrated"] | None = None
    """The paper's, which None means too, or ours, which also weighs dissent."""
    calibration: Calibration | StrPath | None = None
    """The file from `notb calibrate`, whose rule then holds. It is read at once."""
    clocks: list[str] | None = None
    resets: dict[str, Literal["low", "high"]] | None = None
    reset_cycles: int = 1
    params: dict[str, list[str]] = {}
    """Values by parameter. Designs must be equivalent in every combination."""
    assume: list[str] = []
    """Verilog expressions over the ports, or rules over time, that limit the inputs."""
    compare: list[str] = []
    """`OUTPUT:EXPRESSION`: compare that output only while the expression holds."""
    latency: int = 0
    """All of one design's outputs may lag by one fixed number of cycles, up to this."""
    streams: list[str] = []
    """`VALID:READY:DATA,...` for each channel. Transfers are then compared, and not cycles."""
    include: list[Path] = []
    """Folders from which `include and $readmem may take files."""
    file_lists: list[Path] = []
    """The project's shared sources, as simulators take them. They are trusted."""
    library: list[Path] = []
    """More shared sources, file by file."""
    defines: list[str] = []
    """Macros, as `NAME` or `NAME=VALUE`."""
    synthesis: bool = False
    """Trust the designs, and read them as a synthesis tool would."""
    blackboxes: list[str] = []
    """Modules whose behaviour is not known."""
    proof_timeout: float = 10
    pool_timeout: float = 120
    """Seconds for all the hard proofs of one pool."""
    elaboration_timeout: float = 30
    memory_limit: int = 1800
    """Megabytes, for each child process."""
    jobs: int | None = None
    cache: Path | bool = True
    """A folder, True for the user's cache folder, or False for none."""
    cache_limit: int = 1000
    """Megabytes. Beyond them, the entries that were used longest ago are removed."""

    def __post_init__(self) -> None:
        for name in _POSITIVE:
            if not getattr(self, name) > 0:
                raise _bad(f"{name} must be above 0, not {getattr(self, name)}")
        self._settle_rule()
        self._check_timing()
        if self.jobs is not None and self.jobs < 1:
            raise _bad(f"jobs must be at least 1, not {self.jobs}")
        for name, level in (self.resets or {}).items():
            if level not in ("low", "high"):
                raise _bad(f"the reset {name} must be active low or high, not {level!r}")
        for name in _LISTS:
            if isinstance(getattr(self, name), str | Path):
                raise _bad(f"{name} must be a list, not {getattr(self, name)!r}")
        for name, values in self.params.items():
            if not values or not isinstance(values, list | tuple):
                raise _bad(f"the parameter {name} needs a list of values, not {values!r}")
        as_text = {name: [str(value) for value in values] for name, values in self.params.items()}
        structs.force_setattr(self, "params", as_text)

    def _check_timing(self) -> None:
        if not isinstance(self.latency, int) or not 0 <= self.latency <= MAX_LATENCY:
            raise _bad(f"latency must be a whole number from 0 to {MAX_LATENCY}, not {self.latency!r}")
        if self.latency and self.streams:
            raise _bad("--stream allows any latency, so --latency cannot be given too")

    def _settle_rule(self) -> None:
        if self.rule not in (None, "families", "calibrated"):
            raise _bad(f"rule must be families or calibrated, not {self.rule!r}")
        if self.min_families is not None and not self.min_families > 0:
            raise _bad(f"min_families must be above 0, not {self.min_families}")
        if self.min_families and (self.calibration or self.rule == "calibrated"):
            other = "--calibration" if self.calibration else "--rule calibrated"
            raise _bad(f"{other} has its own threshold, so --min-families cannot be given too")
        if self.calibration and self.rule == "families":
            raise _bad("--calibration has its own rule, so --rule families cannot be given too")
        if not isinstance(self.calibration, Calibration | None):
            structs.force_setattr(self, "calibration", read_json(Path(self.calibration), Calibration))
