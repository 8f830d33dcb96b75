"""Simulate to split, prove to merge.

Designs start in classes that simulation could not tell apart. A proof joins two groups in a class. A
counterexample is replayed on the whole class and splits it for good, so no difference is looked for twice.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from itertools import combinations
from typing import Generic, TypeVar

Run = TypeVar("Run")
Pair = tuple[str, str]
_QUICK_TRIES = 3


class Clustering(Generic[Run]):
    """Each design has a key. A group is a set of proven equals, and is named by the least of their keys."""

    def __init__(self, classes: Mapping[str, Hashable], families: Mapping[str, list[str]]) -> None:
        """`families` has an entry for each candidate that has that design."""
        self._families = families
        self.groups = {key: [key] for key in sorted(classes)}
        self._group = {key: key for key in classes}
        self._class: dict[str, tuple[Hashable, ...]] = {key: (label,) for key, label in classes.items()}
        self._runs: dict[str, list[Run]] = {key: [] for key in classes}
        self._tried: dict[bool, set[frozenset[str]]] = {False: set(), True: set()}

    def group_of(self, key: str) -> str:
        return self._group[key]

    def members(self, key: str) -> list[str]:
        """The designs that are proven equivalent to this one, itself included."""
        return self.groups[self._group[key]]

    def class_of(self, key: str) -> Hashable:
        return self._class[self._group[key]]

    def apart(self, a: str, b: str) -> bool:
        return self.class_of(a) != self.class_of(b)

    def is_open(self, a: str, b: str) -> bool:
        return self._group[a] != self._group[b] and not self.apart(a, b)

    def telling_run(self, a: str, b: str) -> Run | None:
        """The counterexample that split two designs; None if the first simulation did."""
        a, b = self._group[a], self._group[b]
        labels = zip(self._class[a], self._class[b], [None, *self._runs[a]], strict=False)
        return next(run for left, right, run in labels if left != right)

    def telling_labels(self, a: str, b: str) -> tuple[Hashable, Hashable]:
        """What each of two designs showed in the run that split them."""
        labels = zip(self._class[self._group[a]], self._class[self._group[b]], strict=False)
        return next((left, right) for left, right in labels if left != right)

    def join(self, a: str, b: str) -> None:
        keep, gone = sorted((self._group[a], self._group[b]))
        self._group |= dict.fromkeys(self.groups[gone], keep)
        self.groups[keep] += self.groups.pop(gone)

    def split(self, key: str, run: Run, replay: Callable[[str, Run], Hashable]) -> None:
        """Replays a run on every group in a design's class."""
        label = self._class[self._group[key]]
        for group in [group for group in self.groups if self._class[group] == label]:
            self._class[group] = (*label, replay(group, run))
            self._runs[group].append(run)

    def give_up(self, a: str, b: str, thorough: bool) -> None:
        self._tried[thorough].add(frozenset((a, b)))

    def _weight(self, groups: Iterable[str]) -> tuple[int, int]:
        families = [
            family for group in groups for key in self.groups[group] for family in self._families[key]
        ]
        return len(families), len(set(families))

    def classes(self) -> list[list[str]]:
        """The groups that are not yet told apart. What could dominate, and so decide, comes first."""
        classes = defaultdict(list)
        for group in sorted(self.groups, key=lambda group: self._weight([group]), reverse=True):
            classes[self._class[group]].append(group)
        return sorted(
            (groups for groups in classes.values() if len(groups) > 1), key=self._weight, reverse=True
        )

    def questions(self, thorough: bool) -> Iterator[Pair]:
        """The proofs worth trying, best first. After an undecided one, another member may be provable."""
        tried = self._tried[thorough]
        for groups in self.classes():
            for left, right in combinations(groups, 2):
                pairs = [(a, b) for a in self.groups[left] for b in self.groups[right]]
                fresh = [pair for pair in pairs if frozenset(pair) not in tried]
                if fresh and len(pairs) - len(fresh) < (1 if thorough else _QUICK_TRIES):
                    yield fresh[0]
