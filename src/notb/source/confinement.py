"""A limit on the folders that a project's files may come from, for a caller who may not read them all."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from notb.errors import NotbError

_folders: ContextVar[Sequence[Path] | None] = ContextVar("folders", default=None)


@contextmanager
def confined(folders: Sequence[Path]) -> Iterator[None]:
    """In this thread, a Disk refuses whatever really lies elsewhere, however it came to be named."""
    token = _folders.set([Path(os.path.realpath(folder)) for folder in folders])
    try:
        yield
    finally:
        _folders.reset(token)


def is_confined() -> bool:
    return _folders.get() is not None


def check_allowed(path: Path, real: Path) -> None:
    """`real` is where `path` leads, once its links are followed."""
    folders = _folders.get()
    if folders is not None and not any(real.is_relative_to(folder) for folder in folders):
        allowed = ", ".join(map(str, folders))
        raise NotbError(f"{path} leads outside the folders that NoTB was started with: {allowed}")
