"""Triage model-written RTL by proven equivalence.

The names here are the public API. Everything in a submodule may change.
"""

import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from notb.api.functions import batch, equiv, generate, report, resolve, run, triage
    from notb.api.session import Session
    from notb.errors import Cancelled, NotbError
    from notb.generate.settings import Sampling
    from notb.options import Options
    from notb.results import Comparison, Result
    from notb.source.candidate import Candidate

__all__ = [
    "Cancelled",
    "Candidate",
    "Comparison",
    "NotbError",
    "Options",
    "Result",
    "Sampling",
    "Session",
    "batch",
    "equiv",
    "generate",
    "report",
    "resolve",
    "run",
    "triage",
]

_CLASS_MODULES = {
    "Cancelled": "errors",
    "Candidate": "source.candidate",
    "Comparison": "results",
    "NotbError": "errors",
    "Options": "options",
    "Result": "results",
    "Sampling": "generate.settings",
    "Session": "api.session",
}

if not TYPE_CHECKING:

    class _Package(ModuleType):
        def __getattr__(self, name: str) -> object:
            """Imports on first use, so that `notb --help` and the workers start quickly."""
            if name not in __all__:
                raise AttributeError(f"module 'notb' has no attribute {name!r}")
            module = _CLASS_MODULES.get(name, "api.functions")
            return getattr(importlib.import_module(f"notb.{module}"), name)

        def __setattr__(self, name: str, value: object) -> None:
            """Importing the folder `triage/`, `generate/` or `resolve/` must not replace that function."""
            if name not in __all__ or not isinstance(value, ModuleType):
                super().__setattr__(name, value)

        def __dir__(self) -> list[str]:
            return sorted({*super().__dir__(), *__all__})

    sys.modules[__name__].__class__ = _Package
