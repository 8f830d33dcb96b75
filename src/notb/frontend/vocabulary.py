"""The system tasks and statements that a design may or may not use."""

import re

from pyslang import ast

_S = ast.StatementKind

PRINTS = re.compile(
    r"\$(f?(display|write|strobe|monitor)[boh]?|monitoro(n|ff)|info|warning|error|fatal|finish|stop"
    r"|dump\w+|timeformat|printtimescale|assert\w+|fflush)"
)
PURE = re.compile(
    r"\$((un)?signed|clog2|bits|size|left|right|low|high|increment|(unpacked_)?dimensions"
    r"|countones|onehot0?|rtoi|itor|ceil|floor|ln|log10|exp|sqrt|pow|sin|cos)"
)
QUERIES = re.compile(r"\$(bits|size|left|right|low|high)")
"""These look at a type, and read nothing."""
NOT_HARDWARE = {
    _S.Wait: "wait",
    _S.WaitFork: "wait fork",
    _S.WaitOrder: "wait_order",
    _S.DisableFork: "disable fork",
    _S.EventTrigger: "an event trigger",
    _S.ProceduralAssign: "force or procedural assign",
    _S.ProceduralDeassign: "release or deassign",
    _S.RandCase: "randcase",
    _S.RandSequence: "randsequence",
}
