"""Triage model-written RTL by proven equivalence.

The names here are the public API. Everything in a submodule may change.
"""

import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from notb.api import batch, equiv, triage
    from notb.errors import NotbError
    from notb.options import Options
    from notb.results import Comparison, Result
    from notb.source.candidate import Candidate

__all__ = ["Candidate", "Comparison", "NotbError", "Options", "Result", "batch", "equiv", "triage"]

_HOMES = {
    "Candidate": "source.candidate",
    "Comparison": "results",
    "NotbError": "errors",
    "Options": "options",
    "Result": "results",
}

if not TYPE_CHECKING:

    class _Package(ModuleType):
        def __getattr__(self, name: str) -> object:
            """Imports on first use, so that `notb --help` and the workers start quickly."""
            if name not in __all__:
                raise AttributeError(f"module 'notb' has no attribute {name!r}")
            return getattr(importlib.import_module(f"notb.{_HOMES.get(name, 'api')}"), name)

        def __setattr__(self, name: str, value: object) -> None:
            """Importing the folder `triage/` must not put it in place of the function `triage`."""
            if name not in __all__ or not isinstance(value, ModuleType):
                super().__setattr__(name, value)

    sys.modules[__name__].__class__ = _Package
