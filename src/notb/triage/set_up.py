"""Tells a fault in the user's set-up from a pool of bad candidates."""

from collections import Counter
from collections.abc import Mapping, Sequence

from notb.errors import MissingKind, NotbError, Refusal
from notb.source.source import Source
from notb.triage.entries import Entry

_REMEDIES: dict[MissingKind, str] = {
    "package": "Give the project's sources with -F",
    "module": "Give the project's sources with -F",
    "interface": "Give the project's sources with -F",
    "macro": "Define it with -D, or through -F",
    "file": "Give its folder with -I",
}


def check_set_up(entries: Sequence[Entry], refused: Mapping[str, Refusal]) -> None:
    """Raises if no candidate could be read, and most of those with code fail for one cause outside them.

    The others may have faults of their own that come first.
    """
    if len(refused) < len(entries):
        return
    sources = {entry.id: entry.source for entry in entries if isinstance(entry.source, Source)}
    causes = Counter(_cause(source, refused[id], len(sources)) for id, source in sources.items())
    for cause, count in causes.items():
        if cause and 2 * count > len(sources):
            raise NotbError(cause)


def _cause(source: Source, refusal: Refusal, pool_size: int) -> str | None:
    if refusal.file in source.trusted_texts and refusal.file not in source.own.texts:
        what = "does not compile" if refusal.kind == "invalid" else "cannot be used"
        return f"the project {what}: {refusal.file}:{refusal.line}: {refusal.reason}"
    if pool_size > 1 and (missing := refusal.missing) and missing.kind in _REMEDIES:
        return f"the candidates lack the {missing.kind} {missing.name}. {_REMEDIES[missing.kind]}."
    return None
