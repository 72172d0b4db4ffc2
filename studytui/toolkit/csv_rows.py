"""Moved to sheets.rows."""

from studytui.sheets.rows import read_rows as read_rows
