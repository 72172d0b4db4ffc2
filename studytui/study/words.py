"""The visit's own words, which a study can replace, and the language that they are in."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from math import ceil
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import ValidationInfo, model_validator

from studytui.core.numbers import locale_of
from studytui.core.records import Record
from studytui.core.text import Plain, placeholders

if TYPE_CHECKING:
    from babel import Locale

WithId = Annotated[str, placeholders("id")]
WithAmount = Annotated[str, placeholders("amount", "currency")]


class LabWords(Record):
    """A study's `[lab.words]` table."""

    pilot: Plain = "Pilot: this visit is not counted."

    welcome_title: Plain = "Welcome"
    welcome: Plain = "Please type the ID that you were given, and not your name."
    id_question: Plain = "What is your participant ID?"
    id_unfit: Plain = "That is not an ID of this study. Please check it, or ask the experimenter."
    id_typed: WithId = "You typed: {id}"
    id_check: Plain = "Is that your ID?"
    id_right: Plain = "Yes, that is my ID"
    id_wrong: Plain = "No, type it again"
    id_begun: Annotated[str, placeholders("time")] = (
        "Someone began with this ID on {time} and has not finished."
    )
    id_begun_check: Plain = "Was that you?"
    id_begun_right: Plain = "Yes, go on where I stopped"
    id_finished: Plain = "That ID has already taken part. Please check it, or ask the experimenter."

    sorry_title: Plain = "Sorry"
    full: Plain = "This study has all the participants it needs. Thank you for your interest."
    no_place_yet: Plain = "No place is open at the moment. Please try again later."
    played_before: Plain = "You have done this task before, so you cannot take part again."
    place_gone: Plain = (
        "You were away for a while, and your place could not be kept. "
        "Please contact the experimenter."
    )
    open_elsewhere: Plain = (
        "This ID is in use in another window. Go on there, or close it and try again."
    )
    withdrawn: Plain = "You have withdrawn from the study, and your answers are erased."

    part_count: Annotated[str, placeholders("number", "count")] = "Part {number} of {count}"
    part_done: Plain = "This part is finished. The study goes on with the next."

    lobby_title: Plain = "Waiting for others"
    lobby_missing: Annotated[str, placeholders("count")] = (
        "The game starts when everyone is here. People still missing: {count}"
    )
    lobby_chain: Plain = "Your turn comes when the person before you has finished."
    lobby_paused: Plain = "The game cannot start yet, because of a technical problem on our side."
    lobby_wait: Annotated[str, placeholders("time")] = (
        "You will wait {time} at most. Please stay on this page: it goes on by itself."
    )
    lobby_pay: WithAmount = "If there is no game, or you leave, you get {amount} {currency}."
    lobby_turn: Annotated[str, placeholders("time")] = (
        "In the game, you have {time} for each page, since the others wait for you."
    )
    lobby_leave: Plain = "Stop waiting, and leave"

    paused_question: Plain = "The problem is still there. What would you like to do?"
    paused_again: Plain = "Try again"
    paused_end: Plain = "End the game here. This counts as taking part."
    lost_chain: Plain = (
        "Your task built on an earlier participant's answers, which we can no longer use. "
        "So it ends here. That is not your fault, and it counts as taking part."
    )

    demographics_title: Plain = "About you"
    demographics_count: Annotated[str, placeholders("number", "count")] = (
        "Question {number} of {count}"
    )
    skip_option: Plain = "Prefer not to say"
    skip_typing: Plain = "If you prefer not to say, leave the answer empty."

    end_title: Plain = "Thank you"
    completed: Plain = "You have finished, and your answers are saved."
    screened_out: Plain = "The study ends here for you. Thank you for your time."
    unmatched: Plain = "No game came together for you this time. Thank you for waiting."
    lost_seat: Plain = "You did not answer in time, so you are no longer in the game."
    declined: Plain = "You chose not to take part. Your ID has not been stored."
    base: WithAmount = "For taking part: {amount} {currency}"
    bonus: WithAmount = "Bonus: {amount} {currency}"
    total: WithAmount = "Your payment: {amount} {currency}"
    code: Annotated[str, placeholders("code")] = "Your completion code: {code}"
    link: Annotated[str, placeholders("link")] = "To finish, open {link}"


class BrowserWords(Record):
    """`[lab.browser]`: the words that only web pages have. A notice's first line is its heading."""

    language: str = "en"
    direction: Literal["ltr", "rtl"] | None = None
    """That of the language, unless it is given."""
    record_activity: bool = False
    """Count each person's pastes and time away from the tab."""

    title: str = "Study"
    welcome: str = "Welcome\nIf you are interrupted, open the same link in this browser to go on."
    id_label: str = "Your participant ID"
    unusable_id: str = "Please enter your ID as you were given it, without spaces."
    begin_label: str = "Begin"
    id_in_use: str = (
        "This ID is already in use\nPlease go on in the browser where you began, "
        "or ask the researcher for your personal link."
    )
    unknown_link: str = (
        "This link does not work\nPlease check that you copied all of it and that your browser "
        "allows cookies, or ask the researcher for a new link."
    )
    wrong_address: str = "This is not the study's address\nPlease open the link that you were sent."
    busy: str = (
        "Please wait a moment\nMany people are taking part right now. "
        "Keep this page open, and the study will start when there is room."
    )

    progress_label: str = "Progress"
    earlier_label: str = "Earlier pages"
    answered_before: str = "That page had already been answered. This is where you are now."
    too_much: str = "That was too much text\nPlease shorten your answer."
    offline: str = (
        "The connection was lost\nEvery finished page is saved. "
        "Keep this page open, and the study will go on when the connection is back."
    )
    fault: str = (
        "Something went wrong\nEvery finished page is saved. "
        "Please try again, and tell the researcher if this happens again."
    )
    again_label: str = "Try again"

    declined: str = "Thank you\nYou chose not to take part."
    code_label: str = "Your code"
    copy_label: str = "Copy"
    copied_label: str = "Copied"
    return_label: str = "Return to the recruitment site"
    close_hint: str = "You can close this page."

    @model_validator(mode="before")
    @classmethod
    def _as_stored_with_a_visit(cls, words: Any, info: ValidationInfo) -> Any:
        """A visit keeps the words of its day, and some of them are no longer on any page."""
        if info.mode == "json" and isinstance(words, dict):
            return {key: value for key, value in words.items() if key in cls.model_fields}
        return words


@dataclass(frozen=True)
class Language:
    locale: "Locale"
    known: bool
    """An unknown language writes numbers as English does."""

    @property
    def direction(self) -> str:
        return self.locale.text_direction

    @property
    def is_english(self) -> bool:
        return self.known and self.locale.language == "en"

    def duration(self, seconds: float) -> str:
        """Never rounded down, since it tells people how long they may have to wait."""
        from babel.units import format_unit

        if seconds % 60:
            return format_unit(ceil(seconds), "duration-second", locale=self.locale)
        return format_unit(seconds // 60, "duration-minute", locale=self.locale)

    def amount(self, amount: Decimal) -> str:
        """With as many decimals as it has, so that 3.50 keeps its zero."""
        from babel.numbers import format_decimal

        decimals = len(f"{amount:f}".partition(".")[2])
        return format_decimal(amount, f"#,##0.{'0' * decimals}".rstrip("."), self.locale)


@cache
def language_named(tag: str) -> Language:
    """`tag` is such as de, pt-BR or zh_Hant."""
    # Every command that reads a study imports this module, and few of them need babel.
    from babel import Locale

    locale = locale_of(tag)
    return Language(locale or Locale("en"), known=locale is not None)
