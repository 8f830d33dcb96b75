"""Candidates with every file that they need pasted in, ready for a machine that shares no disk with us."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, structs

from notb.errors import NotbError, Refusal
from notb.options import Options
from notb.results import Exclusion
from notb.runtime.cache import digest
from notb.source.assembly import Source, assemble
from notb.source.candidate import MAX_CANDIDATES, Candidate
from notb.triage.rules import rule_name, rule_of


class Entry(Struct):
    id: str
    family: str
    source: Source | Refusal

    def exclusion(self, refusal: Refusal) -> Exclusion:
        file, line = self.source.locate(refusal.line) if isinstance(self.source, Source) else (None, None)
        return Exclusion(id=self.id, kind=refusal.kind, reason=refusal.reason, file=file, line=line)


def _check_families(families: set[str]) -> None:
    """A slip of spelling must not make one family count twice."""
    spellings: dict[str, str] = {}
    for family in sorted(families):
        if not (plain := unicodedata.normalize("NFKC", family).casefold().strip().rstrip(".")):
            raise NotbError(f"{family!r} is no name for a family")
        if (other := spellings.setdefault(plain, family)) != family:
            raise NotbError(f"the families {other!r} and {family!r} would count as two. Spell them alike.")


def entries_of(candidates: Sequence[Candidate], options: Options) -> list[Entry]:
    if len(candidates) > MAX_CANDIDATES:
        raise NotbError(f"the pool has {len(candidates):,} candidates; the limit is {MAX_CANDIDATES:,}")
    for id, count in Counter(candidate.id for candidate in candidates).items():
        if count > 1:
            raise NotbError(f"{count} candidates have the id {id!r}")
    _check_families({candidate.family for candidate in candidates})
    folders = [Path(folder) for folder in options.include]
    for folder in folders:
        if not folder.is_dir():
            raise NotbError(f"there is no --include folder {folder}")
    entries = []
    for candidate in sorted(candidates, key=lambda candidate: candidate.id):
        try:
            entries.append(Entry(candidate.id, candidate.family, assemble(candidate, folders)))
        except Refusal as refusal:
            entries.append(Entry(candidate.id, candidate.family, refusal))
    return entries


def fingerprint(entries: Sequence[Entry], options: Options) -> str:
    """Changes with anything that could change the result. Defaults are left out, so new options keep it."""
    defaults = structs.asdict(Options())
    settings = {
        name: value
        for name, value in structs.asdict(options).items()
        if value != defaults[name] and name not in ("jobs", "cache", "include", "min_families", "rule")
    }
    return digest(entries, settings, rule_name(options), rule_of(options))[:32]
