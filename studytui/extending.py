"""What a paradigm or a bot in another package is built from. docs/python.md shows how."""

from studytui.api.checking import check_protocol
from studytui.core.answers import Answer, Choice, Continue, Form, Number, Option, Scale, Text
from studytui.core.errors import StudyError
from studytui.core.events import Answered, Entry, Event
from studytui.core.free_text import FreeText
from studytui.core.importing import YES_OR_NO, ImportColumn, Importer, Round
from studytui.core.measures import MeasureList
from studytui.core.pages import Page
from studytui.core.paradigm import Bot, Paradigm
from studytui.core.playthrough import About, Script
from studytui.core.protocol import Protocol, Schedule
from studytui.core.records import Record
from studytui.core.scoring import (
    Curve,
    DerivedTable,
    Drawing,
    Estimate,
    Finding,
    Grid,
    Jackknife,
    ReadSessions,
    Scores,
    Scoring,
)
from studytui.core.tables import RT_MS, Column, table
from studytui.core.text import placeholders
from studytui.toolkit.bots import RandomBot
from studytui.toolkit.chains import ChainParadigm, ChainProtocol, logged
from studytui.toolkit.randomness import stream

__all__ = [
    "RT_MS",
    "YES_OR_NO",
    "About",
    "Answer",
    "Answered",
    "Bot",
    "ChainParadigm",
    "ChainProtocol",
    "Choice",
    "Column",
    "Continue",
    "Curve",
    "DerivedTable",
    "Drawing",
    "Entry",
    "Estimate",
    "Event",
    "Finding",
    "Form",
    "FreeText",
    "Grid",
    "ImportColumn",
    "Importer",
    "Jackknife",
    "MeasureList",
    "Number",
    "Option",
    "Page",
    "Paradigm",
    "Protocol",
    "RandomBot",
    "ReadSessions",
    "Record",
    "Round",
    "Scale",
    "Schedule",
    "Scores",
    "Scoring",
    "Script",
    "StudyError",
    "Text",
    "check_protocol",
    "logged",
    "placeholders",
    "stream",
    "table",
]
