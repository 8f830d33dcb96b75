"""One family must not count twice."""

import json

import pytest
from designs import AGREEING, counter, pool, write_pool

import notb as api
from notb import NotbError
from notb.source.families import lookalike_warnings


@pytest.mark.parametrize("family", ["Alpha", "alpha ", "alpha.", "\uff41lpha", ""])
def test_one_family_does_not_count_as_two(family):
    with pytest.raises(NotbError, match="would count as two" if family else "is no name for a family"):
        api.triage(pool(AGREEING | {f"{family}/2": counter()}))


def test_copies_of_a_family_s_folder_get_a_warning(notb, tmp_path):
    folder = write_pool(
        tmp_path / "pool", {f"{family}/1.sv": counter() for family in ("alpha", "alpha - Copy", "alpha.bak")}
    )
    (warning,) = json.loads(notb("triage", folder, "--json", "-j", 1).stdout)["warnings"]
    assert warning.startswith("'alpha', 'alpha - Copy' and 'alpha.bak' count as 3 families")


@pytest.mark.parametrize(
    "copy", ["Copy of alpha", "alpha (2)", "alpha copy 2", "alpha~", "alpha - Kopie", "old_alpha"]
)
def test_the_usual_names_of_a_copy_are_noticed(copy):
    assert len(lookalike_warnings(["alpha", copy, "beta"])) == 1


def test_other_names_get_no_warning():
    assert lookalike_warnings(["model-a", "model-b", "m1", "m2", "meta", "metal", "old", "copy"]) == []
