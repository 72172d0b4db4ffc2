"""Moved to study.words."""

from studytui.study.words import language_named as language_named
