"""Options, as Python callers write them."""

import pytest

from notb import NotbError, Options


def test_options_take_numbers_and_name_a_missing_list():
    assert Options(params={"W": [4, 8]}).params == {"W": ["4", "8"]}
    with pytest.raises(NotbError, match="clocks must be a list, not 'clk'"):
        Options(clocks="clk")
