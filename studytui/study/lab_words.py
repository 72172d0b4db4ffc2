"""Moved to study.words."""

from studytui.study.words import LabWords as LabWords
