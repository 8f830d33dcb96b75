"""Values as people read and write them."""

import pytest

from notb import NotbError
from notb.witness.values import number, read_number


@pytest.mark.parametrize(
    ("digits", "text"),
    [
        ("1010", "10"),
        ("0" * 32, "0"),
        ("1" * 20, "'hfffff"),
        ("xxx", "x"),
        ("1z0", "'b1z0"),
        ("1xxxx10x0" + "0" * 8, "'h1xX00"),
    ],
)
def test_buses_are_shown_as_numbers(digits, text):
    assert number(digits) == text


def test_numbers_are_read_as_people_write_them():
    assert {read_number(text, 5) for text in ("31", "-1", "0x1F", "5'h1f", "'b1_1111")} == {"11111"}
    assert [read_number(text, 5) for text in ("", "f", "1f", "'b2")] == [None] * 4
    with pytest.raises(NotbError, match="32 does not fit in 5 bits"):
        read_number("32", 5)
