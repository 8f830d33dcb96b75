"""Everything that a user can set about a comparison."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from notb.errors import NotbError


class Options(Struct, frozen=True, kw_only=True):
    """What is left as None is inferred from the pool."""

    top: str | None = None
    min_families: int = 3
    clocks: list[str] | None = None
    resets: dict[str, Literal["low", "high"]] | None = None
    reset_cycles: int = 1
    params: dict[str, list[str]] = {}
    """Values by parameter. Designs must be equivalent in every combination."""
    assume: list[str] = []
    """Verilog expressions over the ports that limit the inputs."""
    compare: list[str] = []
    """`OUTPUT:EXPRESSION`: compare that output only while the expression holds."""
    include: list[Path] = []
    """Folders from which `include and $readmem may take files."""
    proof_timeout: float = 10
    pool_timeout: float = 120
    """Seconds for all the hard proofs of one pool."""
    elaboration_timeout: float = 30
    memory_limit: int = 1800
    """Megabytes, for each child process."""
    jobs: int | None = None
    cache: Path | bool = True
    """A folder, True for the user's cache folder, or False for none."""

    def __post_init__(self) -> None:
        for name in (
            "min_families",
            "reset_cycles",
            "proof_timeout",
            "pool_timeout",
            "elaboration_timeout",
            "memory_limit",
        ):
            if not getattr(self, name) > 0:
                raise NotbError(f"{name} must be above 0, not {getattr(self, name)}")
        if self.jobs is not None and self.jobs < 1:
            raise NotbError(f"jobs must be at least 1, not {self.jobs}")
        for name, level in (self.resets or {}).items():
            if level not in ("low", "high"):
                raise NotbError(f"the reset {name} must be active low or high, not {level!r}")
        for name, values in self.params.items():
            if not values or isinstance(values, str):
                raise NotbError(f"the parameter {name} needs a list of values, not {values!r}")
