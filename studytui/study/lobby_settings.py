"""Moved to study.lab_settings."""

from studytui.study.lab_settings import LobbySettings as LobbySettings
