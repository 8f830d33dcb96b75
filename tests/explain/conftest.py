import shutil
import subprocess
from pathlib import Path

import pytest

from notb import Candidate, Options
from notb.render.wording import rivals_of
from notb.witness.differences import explain
from notb.witness.exports import files_of


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[2] / "examples"


@pytest.fixture
def explained(session):
    """The difference between two texts, and its files. Proofs get time enough for a busy machine."""

    def run(a, b, **settings):
        designs = [Candidate(id=name, family=name, code=code) for name, code in (("a", a), ("b", b))]
        comparison, analysis = session.compare(*designs, Options(proof_timeout=100, **settings))
        assert comparison.verdict == "different", comparison
        (rival,) = rivals_of(comparison)
        explain(analysis, [rival])
        return rival.difference, files_of(analysis, rival)

    return run


@pytest.fixture
def pool(tmp_path):
    """Writes a folder of candidates, from their texts by id."""

    def write(designs, name="pool"):
        for id, code in designs.items():
            path = tmp_path / name / id
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(code, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def icarus(tmp_path):
    """Compiles and runs texts, given by file name."""
    if not shutil.which("iverilog"):
        pytest.skip("needs Icarus Verilog")

    def run(files):
        folder = tmp_path / "icarus"
        folder.mkdir(exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
        sources = [name for name in files if name.endswith(".sv")]
        subprocess.run(["iverilog", "-g2012", "-o", "sim", *sources], cwd=folder, check=True)
        return subprocess.run(["vvp", "-n", "sim"], cwd=folder, capture_output=True, text=True, check=False)

    return run
