"""The reads and writes of one process, and which of them can come before which."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class Access(NamedTuple):
    path: str
    write: bool = False
    blocking: bool = False
    whole: bool = False
    """A write to all of the variable."""
    called: bool = False
    """Inside a function, where `@*` does not look."""


def path_of(symbol: Any) -> str:
    """As Yosys names it, with no escapes."""
    path: str = symbol.hierarchicalPath
    return path.replace("\\", "").replace(" ", "")


class Accesses:
    def __init__(self) -> None:
        self.log: list[Access] = []
        """In the order of the text, with each loop twice."""
        self.past: set[Access] = set()
        """What can have happened on the way to the present statement."""
        self.before: dict[Access, set[Access]] = defaultdict(set)

    def add(self, access: Access) -> None:
        self.log.append(access)
        self.before[access] |= self.past
        self.past.add(access)

    def either(self, branches: Iterable[Any], walk: Callable[[Any], object]) -> None:
        start, joined = self.past, set(self.past)
        for branch in branches:
            self.past = set(start)
            walk(branch)
            joined |= self.past
        self.past = joined

    def repeat(self, start: int) -> None:
        """The log from `start` on is the body of a loop."""
        for access in dict.fromkeys(self.log[start:]):
            self.add(access)

    def after(self, path: str, blocking: bool) -> set[Access]:
        """What can happen to a variable once it has been assigned with = or with <=."""
        own = [access for access in self.before if access.path == path]
        writes = {access for access in own if access.write and access.blocking == blocking}
        return {access for access in own if writes & self.before[access]}

    def reads(self, called: bool | None = None) -> set[str]:
        return {a.path for a in self.before if not a.write and called in (None, a.called)}

    def writes(self, blocking: bool | None = None) -> set[str]:
        return {a.path for a in self.before if a.write and blocking in (None, a.blocking)}
