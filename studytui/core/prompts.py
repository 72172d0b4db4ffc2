"""Moved to core.interface."""

from studytui.core.interface import Prompts as Prompts
