"""Behavioural studies in which people and language models play the same task.

The names here, in `studytui.tasks` and in `studytui.extending` are public. Every other module is
internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from studytui.core.version import __version__ as __version__

if TYPE_CHECKING:
    from studytui.agents.python_function import Seen as Seen
    from studytui.api.results import Comparison as Comparison
    from studytui.api.results import compare as compare
    from studytui.api.results import read_table as read_table
    from studytui.api.running import RunResult as RunResult
    from studytui.api.running import load_protocol as load_protocol
    from studytui.api.running import run as run
    from studytui.api.running import run_async as run_async
    from studytui.core.answers import Answer as Answer
    from studytui.core.errors import StudyError as StudyError
    from studytui.core.pages import Page as Page
    from studytui.core.protocol import Protocol as Protocol
else:
    # Importing on first use keeps `studytui --help` quick.
    _NAMES = {
        "agents.python_function": ("Seen",),
        "api.results": ("Comparison", "compare", "read_table"),
        "api.running": ("RunResult", "load_protocol", "run", "run_async"),
        "core.answers": ("Answer",),
        "core.errors": ("StudyError",),
        "core.pages": ("Page",),
        "core.protocol": ("Protocol",),
    }
    __all__ = sorted(name for names in _NAMES.values() for name in names)

    def __getattr__(name: str) -> object:
        for module, names in _NAMES.items():
            if name in names:
                return getattr(import_module(f"studytui.{module}"), name)
        raise AttributeError(f"module 'studytui' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return __all__
