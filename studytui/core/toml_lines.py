"""Moved to core.settings_file."""

from studytui.core.settings_file import line_of as line_of
