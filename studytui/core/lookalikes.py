"""Moved to core.text."""

from studytui.core.text import as_seen as as_seen
from studytui.core.text import how_they_differ as how_they_differ
