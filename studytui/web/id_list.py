"""Moved to sheets.rows."""

from pathlib import Path

from studytui.sheets import rows
from studytui.store.people import checked_id


def read_ids(path: Path) -> list[str]:
    return list(map(checked_id, rows.read_ids(path)))
