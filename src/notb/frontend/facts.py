"""What only the source can tell about a design. Variables go by their path below the top."""

from dataclasses import dataclass, field


@dataclass
class Facts:
    writers: dict[str, set[int]] = field(default_factory=dict)
    """The always blocks that assign each variable, by number."""
    blocking: set[str] = field(default_factory=set)
    read_early: set[str] = field(default_factory=set)
    """Read in a combinational block before a blocking assignment to it in that block."""
    overtaken: set[tuple[str, str]] = field(default_factory=set)
    """What a block assigns with = or wakes on, and a signal that it reads before that could follow."""
    lagging: set[str] = field(default_factory=set)
    """Assigned with <= in a combinational block, or with both = and <=: it changes late, or twice."""
    memories: set[str] = field(default_factory=set)
    parameters: dict[str, str] = field(default_factory=dict)
    declarations: dict[str, str] = field(default_factory=dict)
    open_loops: set[int] = field(default_factory=set)
    """The lines of loops whose end may depend on a signal."""
    delayed: bool = False
