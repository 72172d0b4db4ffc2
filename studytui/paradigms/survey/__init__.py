"""Vignettes and questionnaires, written in TOML alone. Its bots are baselines that do not read."""

import re
from collections.abc import Mapping
from random import Random
from typing import TYPE_CHECKING

from studytui.core.answers import Answer, Choice, FieldAnswer, Form, Number, Scale
from studytui.core.errors import StudyError
from studytui.core.numbers import write_number
from studytui.core.pages import Page
from studytui.core.paradigm import FindFile, Paradigm
from studytui.core.playthrough import Script
from studytui.core.records import Json
from studytui.paradigms.survey.importing import SurveyImporter
from studytui.paradigms.survey.measures import measures_of
from studytui.paradigms.survey.protocol import SurveyProtocol
from studytui.paradigms.survey.questionnaire import MAX_PAGES, MAX_STIMULI
from studytui.paradigms.survey.schedule import SurveySchedule, draw_schedule
from studytui.paradigms.survey.script import ANSWERS, PROFILES, SurveyScript
from studytui.toolkit.bots import RandomBot, number_at, option_names

if TYPE_CHECKING:
    from studytui.core.scoring import Scoring

MAX_BYTES = 50_000_000
"""Of all of a survey's files of stimuli."""


class FirstOptionBot(RandomBot):
    """Takes the first option as shown, and the low end of every scale or number."""

    def choose(self, page: Page, rng: Random) -> Answer:
        spec, any_answer = page.answer, super().choose(page, rng)
        if isinstance(any_answer, dict):
            assert isinstance(spec, Form)
            return {name: _first(spec.fields[name], each) for name, each in any_answer.items()}
        return None if any_answer is None else _first(spec, any_answer)

    def probabilities(self, page: Page) -> Mapping[str, float]:
        return {name: float(place == 0) for place, name in enumerate(option_names(page))}


def _first(question: object, otherwise: FieldAnswer) -> FieldAnswer:
    if isinstance(question, Choice):
        return question.names[0]
    return number_at(question, 0) if isinstance(question, Number | Scale) else otherwise


BOTS = {"random": RandomBot, "first": FirstOptionBot}


class Survey(Paradigm[SurveyProtocol, SurveySchedule]):
    name = "survey"
    protocol_type = SurveyProtocol
    schedule_type = SurveySchedule
    bots = BOTS
    tables = (ANSWERS, PROFILES)
    schedules_hold_luck = False
    draw_schedule = staticmethod(draw_schedule)

    def with_files(self, content: Json, find: FindFile) -> Json:
        """Puts the rows of each file of stimuli in place of its name."""
        if "values" in content:
            content = content | {"values": _without_exponents(content["values"])}
        if not isinstance(content.get("pages"), list):
            return content
        pages, unsampled, size = list(content["pages"]), 0, 0
        for index, page in enumerate(pages):
            name = page.get("stimuli") if isinstance(page, dict) else None
            if isinstance(name, list):
                pages[index] = page | {"stimuli": list(map(_without_exponents, name))}
            if not isinstance(name, str):
                continue
            from studytui.sheets.rows import read_rows  # Most surveys need not wait for it.

            placeholders = re.findall(r"\{([^{}]*)\}", str(page).casefold())
            path = find(["pages", index, "stimuli"], name)
            stimuli = read_rows(path, placeholders, most_rows=MAX_STIMULI, most_bytes=MAX_BYTES)
            pages[index] = page | {"stimuli": stimuli}
            # Counted as they are read, since many pages can name one large file.
            size += path.stat().st_size
            unsampled += 0 if "sample" in page else len(stimuli)
            if unsampled > MAX_PAGES or size > MAX_BYTES:
                raise StudyError(
                    f"With {path} on page {index + 1}, the survey has too many stimuli.",
                    f"One participant can get {MAX_PAGES:,}, from {MAX_BYTES // 10**6} MB of files "
                    "in all. Cut some, or give each a part of them, as with sample = 20.",
                )
        return content | {"pages": pages}

    def has_randomness(self, protocol: SurveyProtocol) -> bool:
        draws = any(page.sample or page.attributes for page in protocol.pages)
        return draws or bool(protocol.shuffled_parts)

    def script(self, protocol: SurveyProtocol, schedule: SurveySchedule) -> Script:
        return SurveyScript(protocol, schedule).session()

    def importer(self, protocol: SurveyProtocol) -> SurveyImporter:
        return SurveyImporter(protocol)

    def scoring(self, protocol: SurveyProtocol) -> "Scoring":
        from studytui.paradigms.survey.scoring import SurveyScoring

        return SurveyScoring(protocol, measures_of(protocol))


def _without_exponents(values: object) -> object:
    """A page would show 0.00001 as 1e-05. Stored protocols keep the number, and so replay."""
    if not isinstance(values, dict):
        return values
    return {
        name: write_number(value) if isinstance(value, float) and "e" in str(value) else value
        for name, value in values.items()
    }


PARADIGM = Survey()
