import pytest
from msgspec import Struct

from notb import NotbError
from notb.store.journal import Journal


class Row(Struct, kw_only=True):
    format: int = 1
    key: str
    value: int = 0


def journal(path):
    return Journal(path, Row, lambda row: row.key)


def test_the_last_row_of_a_key_counts_and_kept_rows_stay_as_they_were(tmp_path):
    path, later = tmp_path / "rows.jsonl", '{"format":1,"key":"a","new field":true}\n'
    path.write_text(later)
    first = journal(path)
    for key, value in [("b", 1), ("c", 2), ("b", 3)]:
        first.add(Row(key=key, value=value))
    assert first.get("b") == journal(path).get("b") == Row(key="b", value=3)
    first.keep(["b", "absent", "a"])
    assert path.read_text() == '{"format":1,"key":"b","value":3}\n' + later
    assert first.get("c") is None


def test_a_kill_at_any_byte_loses_at_most_the_row_under_way(tmp_path):
    path = tmp_path / "rows.jsonl"
    journal(path).replace([Row(key="é"), Row(key="b")])
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        journal(path).add(Row(key="next"))
        assert journal(path).keys() == [*["é", "b"][: whole[:length].count(b"}")], "next"]


def test_somebody_else_s_file_is_refused_and_left_whole(tmp_path):
    path = tmp_path / "rows.jsonl"
    path.write_text("my notes")
    with pytest.raises(NotbError, match="choose another --out") as raised:
        journal(path)
    assert (raised.value.kind, path.read_text()) == ("folder", "my notes")
