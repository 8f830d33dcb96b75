"""Triage model-written RTL by proven equivalence.

The names here are the public API. Everything in a submodule may change.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from notb.api import batch, equiv, triage
    from notb.errors import NotbError
    from notb.options import Options
    from notb.pool.candidate import Candidate
    from notb.results import Comparison, Result

__all__ = ["Candidate", "Comparison", "NotbError", "Options", "Result", "batch", "equiv", "triage"]

_HOMES = {
    "Candidate": "pool.candidate",
    "Comparison": "results",
    "NotbError": "errors",
    "Options": "options",
    "Result": "results",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports on first use, so that `notb --help` and the workers start quickly."""
        if name not in __all__:
            raise AttributeError(f"module 'notb' has no attribute {name!r}")
        return getattr(importlib.import_module(f"notb.{_HOMES.get(name, 'api')}"), name)
