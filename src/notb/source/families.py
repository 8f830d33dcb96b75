"""Names of families that may stand for the same one."""

import re
from collections.abc import Iterable

from notb.text import listed

_COPY_WORDS = {"backup", "bak", "copy", "of", "old", "orig"}
"""What people and file managers add to the name of a copy."""


def lookalike_warnings(families: Iterable[str]) -> list[str]:
    """One for each group such as `alpha`, `alpha - Copy` and `alpha.bak`, where a name extends another."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for words, family in sorted((_words(family), family) for family in set(families)):
        beginnings = (words[:count] for count in range(1, len(words) + 1))
        original = next((beginning for beginning in beginnings if beginning in groups), words)
        groups.setdefault(original, []).append(family)
    return [
        f"{listed([repr(name) for name in names])} count as {len(names)} families, but their names suggest"
        " one. Merge them, or remove the copies, unless different makers trained their models."
        for names in groups.values()
        if len(names) > 1
    ]


def _words(family: str) -> tuple[str, ...]:
    words = re.findall(r"[^\W_]+", family.casefold())
    return tuple(word for word in words if word not in _COPY_WORDS) or (family,)
