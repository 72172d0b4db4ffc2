"""What we know of other tools' exports. The readers hold no tool's words of their own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from studytui.core.importing import PARTICIPANT, ROUND

CHOICE = "choice"
"""Stands for whichever column holds a task's choice."""


@dataclass(frozen=True)
class NoParticipant:
    """How a tool marks a row that must not count."""

    why: str
    """Follows "Left out 3 rows"."""
    words: tuple[str, ...]
    headers: tuple[str, ...] = ()
    """Where they stand. With none, in any cell."""
    codes: tuple[str, ...] = ()
    """The words as numbers. These count only in a file that shows the tool's `signs`."""


@dataclass(frozen=True)
class Tool:
    """Letter case and punctuation in a header make no difference. Patterns are regexes."""

    name: str
    signs: tuple[str, ...] = ()
    """A file with two of these headers is this tool's."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Its name for one of our columns, taken if a file has none of the plainer ones."""
    likely_headers: Mapping[str, str] = field(default_factory=dict)
    """Patterns of headers that may hold a column. They are only ever suggested."""
    row_labels: tuple[str, ...] = ()
    """Headers of a first column that tells the rows apart, where there is no ID."""
    prefix: str = ""
    """The pattern of what it puts before a field's name."""
    round_header: str = ""
    """The pattern of a header that holds a task, a round's number and a field."""

    record_id: tuple[str, str] | None = None
    """The header of its own IDs and how they begin, which tells data from more header rows."""
    unnamed_header: str = ""
    """The pattern of a header whose real name stands in the row below."""
    last_header_row: str = ""
    """The pattern with which each cell of a further header row begins."""

    no_participants: tuple[NoParticipant, ...] = ()
    missing: tuple[str, ...] = ()
    """What it writes in place of a value, in a column of any kind."""

    screen_header: str = ""
    """The column that gives each row's kind of screen."""
    json_headers: tuple[str, ...] = ()
    """The columns of a screen's answers, where one cell may hold several as JSON."""
    rating_screens: tuple[str, ...] = ()
    """These store a rating's position from 0."""
    button_screens: tuple[str, ...] = ()
    """These store a button's position from 0. The buttons may have been shuffled."""


_STATUS = ("Status", "Response Type")
_REVOKED = ("CONSENT_REVOKED", "CONSENT REVOKED")

TOOLS = (
    Tool(
        "Qualtrics",
        signs=(
            *("ResponseId", "Finished", "IPAddress", "RecordedDate", "DistributionChannel"),
            *("Duration (in seconds)", "UserLanguage"),
        ),
        record_id=("ResponseId", "R_"),
        unnamed_header=r"V\d+",
        last_header_row=r"""\{['"]ImportId['"]""",
        no_participants=(
            NoParticipant(
                "from a Qualtrics preview or test", ("preview", "test"), ("DistributionChannel",)
            ),
            NoParticipant(
                "from a Qualtrics preview or test",
                ("Survey Preview", "Survey Test", "Survey Preview Spam", "Offline Survey Preview"),
                _STATUS,
                codes=("1", "2", "9", "17"),
            ),
            NoParticipant(
                "that Qualtrics marks as spam or synthetic",
                ("Spam", "Imported Spam", "EX Spam", "Synthetic"),
                _STATUS,
                codes=("8", "12", "40", "256"),
            ),
        ),
    ),
    Tool(
        "Prolific",
        no_participants=(NoParticipant("of people who revoked consent on Prolific", _REVOKED),),
        missing=("DATA_EXPIRED", "DATA EXPIRED"),
    ),
    Tool(
        "jsPsych",
        likely_headers={ROUND: "trial_index", CHOICE: "response"},
        prefix=r"responses?\.|data\.",
        screen_header="trial_type",
        json_headers=("response", "responses", "button_pressed"),
        rating_screens=("survey-likert",),
        button_screens=tuple(
            f"{shown}-button-response" for shown in ("html", "image", "audio", "video", "canvas")
        ),
    ),
    Tool(
        "oTree",
        headers={PARTICIPANT: "participant.code", ROUND: "subsession.round_number"},
        # It fills player.payoff in every study, whether or not that is used.
        prefix=r"(?:\w+\.)?player\.(?!payoff$)",
        round_header=r"(\w+)\.(\d{1,6})\.((?:player|group|subsession)\..+)",
        no_participants=(
            NoParticipant("of oTree's bots", ("1", "True"), ("participant._is_bot",)),
        ),
    ),
    Tool("Gorilla", headers={PARTICIPANT: "Participant Private ID"}, prefix="spreadsheet: "),
    Tool(
        "PsychoPy",
        headers={ROUND: "trials.thisN"},
        likely_headers={ROUND: r".*\.thisN", CHOICE: r".*\.(keys|clicked_name)"},
    ),
    Tool("hBayesDM", headers={PARTICIPANT: "subjID"}),
    Tool("R and pandas", row_labels=("", "rownames", "row.names", "Unnamed: 0", "...1")),
    Tool("Google Forms", row_labels=("Timestamp",)),
)


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(filter(None, patterns)) or "(?!)", re.IGNORECASE)


MISSING_WORDS = frozenset(word.casefold() for tool in TOOLS for word in tool.missing)
EMPTY_WORDS = MISSING_WORDS.union(
    ("", "na", "n/a", "#n/a", "nan", "null", "#null!", "undefined", "<na>", ".")
)
"""In lower case. "None" is not among them, since it answers many a question."""
_TOTAL = (
    r"((grand |sub)?totals?|sum|mean|median|average|avg|std?\.? ?dev|standard deviation"
    r"|summe|gesamt|mittelwert|durchschnitt|moyenne|promedio|totale|totaal|gemiddelde|合[计計]|平均)"
)
_SYMBOL = (
    r"(m|n|s\.?d|s\.?e|sem|std|md|mdn|mw|min|max|minimum|maximum|mode|range|iqr|var|variance"
    r"|skew|skewness|kurtosis|count|all|overall|m[eé]dia|percent|%|m\W+sd|standard error)"
)
TOTAL_WORD = any_of(rf"{_TOTAL}\W*(\(.*\))?")
"""What people call a row that they add under a table in a spreadsheet."""
STATISTIC = any_of(
    rf"({_TOTAL}|{_SYMBOL})\W*(\(.*\)|[=:].*)?", rf"{_TOTAL}[ _][^\W\d]+", rf"[^\W\d]+[ _]{_TOTAL}"
)
"""Those, and names for such a row that could also be someone's initials or an answer."""
