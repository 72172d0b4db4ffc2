"""Moved to study.lab_settings."""

from studytui.study.lab_settings import answers_in_own_words as answers_in_own_words
