"""What the stages of an import have to tell: which columns they read, and what they left out."""

from studytui.core.errors import StudyError
from studytui.core.text import counted, first_few
from studytui.sheets.tables import LeftOutRows


class Notes:
    def __init__(self) -> None:
        self.rows = LeftOutRows()
        self._empty_files: dict[str, StudyError] = {}
        self._said: list[str] = []

    def add(self, note: str) -> None:
        self._said.append(note)

    def add_empty_file(self, name: str, why: StudyError) -> None:
        self._empty_files[name] = why

    def nothing_found(self) -> StudyError:
        nobody = StudyError(" ".join(self.in_words()), "Nobody is left. Check --map and --where.")
        return next(reversed(self._empty_files.values()), nobody)

    def in_words(self) -> list[str]:
        notes = [*self.rows.notes(), *dict.fromkeys(self._said)]
        if names := list(self._empty_files):
            notes.append(
                f"Left out {counted(len(names), 'file')} with no round: {first_few(names)}."
            )
        return notes
