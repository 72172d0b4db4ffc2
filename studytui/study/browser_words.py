"""Moved to study.words."""

from studytui.study.words import BrowserWords as BrowserWords
