"""Which module of each candidate is compared."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from notb.errors import NotbError, Refusal
from notb.frontend.failures import IDENTIFIER
from notb.triage.context import Context
from notb.triage.elaboration import possible_tops
from notb.triage.entries import Entry


class Tops(NamedTuple):
    common: str | None
    """None if the candidates have tops of different names, or none at all."""
    by_id: dict[str, str | Refusal]
    notes: Sequence[str] = ()


def choose_tops(context: Context, entries: Sequence[Entry], own_tops: bool) -> Tops:
    """With `own_tops`, designs that each have one possible top need not call it the same."""
    if (top := context.options.top) is not None:
        return Tops(top, {entry.id: top for entry in entries})
    refused: dict[str, str | Refusal] = {}
    roots = {}
    for id, found in possible_tops(context, entries).items():
        if isinstance(found, Refusal):
            refused[id] = found
        else:
            roots[id] = [name for name in found if IDENTIFIER.fullmatch(name)]
    single = {id: names[0] for id, names in roots.items() if len(names) == 1}
    if own_tops and len(single) == len(roots) and len(set(single.values())) > 1:
        return Tops(None, refused | single, [f"the top modules are {' and '.join(single.values())}"])
    top = _common_top(roots.values())
    return Tops(
        top, refused | dict.fromkeys(roots, top or Refusal("invalid", "there is no module with ports"))
    )


def _common_top(roots: Iterable[Sequence[str]]) -> str | None:
    """The module that is a possible top in the most candidates."""
    counts = Counter(name for names in roots for name in names)
    best = sorted(name for name, count in counts.items() if count == max(counts.values()))
    if len(best) > 1:
        raise NotbError(f"the top module could be {' or '.join(best)}. Choose one with --top.")
    return best[0] if best else None
