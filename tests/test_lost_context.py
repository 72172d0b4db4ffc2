"""Calls that were stored unchecked are judged once, when their file is converted."""

import shutil
from pathlib import Path

import pytest

from tests.helpers import read_csv, unwrapped

UNCHECKED = Path(__file__).parent / "data" / "format-2-unchecked.db"


def words(result):
    return unwrapped(result.out)


@pytest.mark.parametrize("way", ["opened", "merged"])
def test_a_dropped_chat_is_named_and_never_counts(cli, sql, way):
    old = shutil.copy(UNCHECKED, "old.db")
    query = "SELECT id FROM sessions WHERE population LIKE 'm%' ORDER BY schedule"
    ((whole,), (lost,)) = sql(query, db=old)
    verified = cli("verify", "--db", old)
    assert (verified.status, lost in verified.out, whole in verified.out) == (0, True, False)
    if way == "merged":
        assert cli("merge", old).status == 0
    else:
        shutil.copy(old, "participants.db")

    compared = words(cli("compare", "--keep-excluded"))
    assert "In 1 session of m (direct), the server dropped part of the chat" in compared
    assert "1 excluded (1 context lost)" in compared and "0 of 1 scored" in compared
    cli("export")
    exclusions = {
        row["session"]: row["exclusion"] for row in read_csv("exports/hiring/sessions.csv")
    }
    assert (exclusions[whole], exclusions[lost]) == ("", "context_lost")
    assert Path(old).read_bytes() == UNCHECKED.read_bytes()
