"""The one error type that users are meant to see, and remedies that many errors share."""

import sys
from collections.abc import Iterable
from difflib import get_close_matches

MOST_NAMES_LISTED = 12

EXTRAS = {
    "acronyms": ["wordfreq>=3.1,<4"],
    "anthropic": ["anthropic[aiohttp]>=2.25,<3"],
    "local": ["peft>=0.22,<1", "psutil>=5.9", "torch>=2.6", "transformers>=5.27,<6"],
    "spss": ["pyreadstat>=1.3.7,<2"],
}
"""As in pyproject.toml. An editable install's own record of them goes stale."""


class StudyError(Exception):
    """Something that the user can put right, with how to do so."""

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(f"{problem}\n{remedy}")
        self.problem = problem
        self.remedy = remedy


def suggest(word: str, valid: Iterable[str]) -> str:
    """A remedy for a name that does not exist: the nearest one, or else the valid ones."""
    names = {name.casefold(): name for name in valid}
    if close := get_close_matches(word.casefold(), names, n=1):
        return f"Did you mean '{names[close[0]]}'?"
    listed = list(names.values())
    more = ", …" if len(listed) > MOST_NAMES_LISTED else "."
    return f"Use one of: {', '.join(listed[:MOST_NAMES_LISTED])}{more}"


def how_to_install(extra: str) -> str:
    """A remedy that ends with a command, which works however studytui itself was installed.

    It names the packages themselves: in a package index, `studytui` would be someone else's.
    """
    python = sys.executable
    if " " in python:
        # PowerShell runs a quoted path only after an &.
        python = f'& "{python}"' if sys.platform == "win32" else f'"{python}"'
    packages = " ".join(f'"{package}"' for package in EXTRAS[extra])
    return f"To install the extra studytui[{extra}], run:\n  {python} -m pip install {packages}"
