"""The version of studytui, which each session records."""

__version__ = "0.3.0"
