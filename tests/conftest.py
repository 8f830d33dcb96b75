import json
import os

import pytest
from click.testing import CliRunner

from notb import Options
from notb.cli._main import cli
from notb.triage.session import Session


@pytest.fixture(autouse=True)
def private_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("NOTB_CACHE", raising=False)


@pytest.fixture(scope="session")
def session():
    """Warm workers, with no cache."""
    with Session(Options(cache=False, jobs=1)) as session:
        yield session


@pytest.fixture
def notb():
    """Runs a command in this process, and lets a traceback fail the test."""
    return lambda *args: CliRunner().invoke(cli, list(map(str, args)), catch_exceptions=False)


@pytest.fixture
def jsonl(tmp_path):
    def write(name, rows):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return write


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Elsewhere, tests skip when Icarus or Chromium is missing. In CI, that is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report
