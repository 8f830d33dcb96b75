"""NoTB's verdicts on changed designs, beside what a simulator saw."""

from collections import Counter

from msgspec import Struct

from benchmarks.audit.tables import table

_VERDICTS = ("equivalent", "different", "undecided", "excluded")


class Row(Struct, omit_defaults=True):
    design: str
    name: str
    kind: str
    verdict: str
    apart: bool | None = None
    """Whether a simulator tells the two apart. None if none ran."""
    rewrite: bool = False
    """The change was meant to keep the behaviour."""
    text: str = ""
    """Of a corpus design's variant that needs a look."""

    @property
    def false_merge(self) -> bool:
        return self.verdict == "equivalent" and bool(self.apart)


def report(rows: list[Row]) -> bool:
    """Prints each problem and the figures. True if no merge is refuted."""
    for row in rows:
        if row.false_merge or (row.verdict == "equivalent" and row.apart is None):
            print(f"{row.design}, {row.name}, {row.kind}: {'FALSE MERGE' if row.apart else 'not simulated'}")
    for title, rewrite in (("mutants", False), ("rewrites", True)):
        if part := [row for row in rows if row.rewrite == rewrite]:
            print(f"\n{len(part):,} legal {title} of {len({row.design for row in part}):,} designs")
            head = ["change", title, *_VERDICTS, "simulated", "told apart", "of those, equivalent"]
            kinds = sorted({row.kind for row in part})
            lines = [_line(kind, [row for row in part if row.kind == kind]) for kind in kinds]
            table(head, [*lines, _line("**all**", part)])
    return not any(row.false_merge for row in rows)


def _line(title: str, rows: list[Row]) -> list[str | int]:
    verdicts, simulated = Counter(row.verdict for row in rows), [row for row in rows if row.apart is not None]
    apart = [sum(row.apart for row in simulated), sum(row.false_merge for row in simulated)]
    return [title, len(rows), *(verdicts[each] for each in _VERDICTS), len(simulated), *apart]
