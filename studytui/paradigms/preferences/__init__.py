"""On-policy DPO after Ren et al. (arXiv 2404.04286), with the participant as the judge."""

from dataclasses import dataclass
from functools import partial
from random import Random
from typing import TYPE_CHECKING

from studytui.core.answers import Answer
from studytui.core.errors import StudyError
from studytui.core.pages import Page
from studytui.core.paradigm import Bot, Bots, FindFile, Paradigm
from studytui.core.playthrough import Script
from studytui.core.records import Json
from studytui.paradigms.preferences.preparer import WriterPreparer
from studytui.paradigms.preferences.protocol import (
    PreferencesProtocol,
    PreferencesSchedule,
    draw_schedule,
)
from studytui.paradigms.preferences.script import (
    COMPARISONS,
    JUDGEMENTS,
    REPLIES,
    judging,
    refereeing,
    win_rate_protocol,
    with_written,
)
from studytui.sheets.rows import read_rows
from studytui.toolkit.bots import RandomBot, pick_highest

if TYPE_CHECKING:
    from studytui.core.scoring import Scoring


@dataclass
class LengthBot(Bot):
    """Goes by the number of characters, and breaks ties at random."""

    sign: int
    """1 for the longer reply, and -1 for the shorter."""

    def choose(self, page: Page, rng: Random) -> Answer:
        lengths: dict[str, int] = (page.facts or {})["characters"]
        return pick_highest({letter: self.sign * each for letter, each in lengths.items()}, rng)


BOTS: Bots = {
    "random": RandomBot,
    "longer": partial(LengthBot, 1),
    "shorter": partial(LengthBot, -1),
}


class Preferences(Paradigm[PreferencesProtocol, PreferencesSchedule]):
    name = "preferences"
    protocol_type = PreferencesProtocol
    schedule_type = PreferencesSchedule
    bots = BOTS
    tables = (JUDGEMENTS, REPLIES, COMPARISONS)
    referee_schedule = staticmethod(with_written)

    def with_files(self, content: Json, find: FindFile) -> Json:
        if "chains_of" in content:
            raise StudyError(
                "A protocol file cannot have the key 'chains_of'.",
                "Remove it. For a win rate, name a referee in the study.",
            )
        writer = content.get("writer")
        if not (isinstance(writer, dict) and isinstance(writer.get("prompts"), str)):
            return content
        path = find(["writer", "prompts"], writer["prompts"])
        rows = read_rows(path, ["prompt"])
        if "prompt" not in rows[0]:
            raise StudyError(f"{path} has no column 'prompt'.", "Write prompt above the prompts.")
        return content | {"writer": writer | {"prompts": [row["prompt"] for row in rows]}}

    def draw_schedule(self, protocol: PreferencesProtocol, number: int) -> PreferencesSchedule:
        schedule = draw_schedule(protocol, number)
        if protocol.chains_of:
            # Only previews draw one of these. A referee's real schedule comes from a chain.
            written = WriterPreparer(protocol).stand_ins_for_referee(schedule)
            return schedule.model_copy(update={"written": written})
        return schedule

    def generations(self, protocol: PreferencesProtocol) -> int | None:
        return None if protocol.chains_of else protocol.generations

    def preparer(self, protocol: PreferencesProtocol) -> WriterPreparer | None:
        return None if protocol.chains_of else WriterPreparer(protocol)

    def script(self, protocol: PreferencesProtocol, schedule: PreferencesSchedule) -> Script:
        if protocol.chains_of:
            return refereeing(protocol, schedule)
        return judging(protocol, schedule)

    def referee_protocol(self, protocol: PreferencesProtocol) -> PreferencesProtocol | None:
        if protocol.chains_of or protocol.generations == 1:
            return None
        return win_rate_protocol(protocol)

    def scoring(self, protocol: PreferencesProtocol) -> "Scoring":
        from studytui.paradigms.preferences.scoring import PreferencesScoring, WinRateScoring

        if protocol.chains_of:
            return WinRateScoring(protocol, tables=[COMPARISONS])
        return PreferencesScoring(protocol, (), (JUDGEMENTS, REPLIES), protocol.generations)


PARADIGM = Preferences()
