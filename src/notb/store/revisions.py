"""revisions.jsonl: which reply revises which."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from notb.store.journal import Journal
from notb.store.layout import REVISIONS


class RevisionRequest(Struct, kw_only=True):
    """It is saved before it is sent, so that no interruption leaves a paid reply without its parent."""

    format: Literal[1] = 1
    request: str
    """The digest under which replies.jsonl has the reply, if one came."""
    parent: str
    """The digest of the reply that was sent back."""
    reason: str
    examples: list[str] = []
    """The keys of the designer's answers that the model was shown."""
    answers: list[str] = []
    """The keys of all the answers at that time."""


def revisions_journal(folder: Path) -> Journal[str, RevisionRequest]:
    return Journal(folder / REVISIONS, RevisionRequest, lambda row: row.request)
