"""The schema, as one step for each format. A released step is never edited: add another."""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

from sqlite_utils import Database, Migrations

from studytui.core.calls import Call
from studytui.core.context_loss import ContextCheck
from studytui.core.events import PAGE, Answered, Entry
from studytui.core.pages import Page
from studytui.core.playthrough import Step
from studytui.core.records import Json

APPLICATION_ID = int.from_bytes(b"STUI")

_MAY_HOLD_REASONING = re.compile(r"[<\[◁]|\Aanalysis|\Afinal|assistant\w")
"""Later requests left such a reply's reasoning out."""
_LEAST_SLOT = "Answer: <one option>"

migrations = Migrations("studytui")


@migrations()
def m001_event_log(db: Database) -> None:
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    _run_script(db, "001_format_1.sql")


@migrations()
def m002_second_format(db: Database) -> None:
    _run_script(db, "002_format_2.sql")


@migrations()
def m003_third_format(db: Database) -> None:
    _run_script(db, "003_format_3.sql")
    _note_lost_context(db)


@cache
def own_definitions() -> dict[str, str]:
    """The SQL of each table and view in a new file. Users and paradigms may add others."""
    with closing(Database(memory=True, execute_plugins=False)) as new:
        migrations.apply(new)
        query = "SELECT name, sql FROM sqlite_master WHERE type IN ('table', 'view') AND name != ?"
        return dict(new.execute(query, [migrations.migrations_table]))


def own_tables() -> list[str]:
    return [name for name, sql in own_definitions().items() if sql.startswith("CREATE TABLE")]


def _run_script(db: Database, name: str) -> None:
    script = (Path(__file__).with_name("schema") / name).read_text(encoding="utf-8")
    created = set(re.findall(r"CREATE (?:TABLE|VIEW) (\w+)", script))
    for new in created - set(re.findall(r"DROP (?:TABLE|VIEW) (\w+)", script)):
        _make_room_for(db, new)
    # Inside a transaction, `executescript` splits a script letter by letter, in quadratic time.
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""


def _make_room_for(db: Database, name: str) -> None:
    """A user's table or a paradigm's view may have a name that a later format needs."""
    query = "SELECT type, sql FROM sqlite_master WHERE lower(name) = ?"
    for type_, sql in db.execute(query, [name]).fetchall():
        if type_ == "table":
            db.execute(f"ALTER TABLE {name} RENAME TO own_{name}")
        else:
            db.execute(f"DROP {type_} {name}")
            db.execute(re.sub(name, f"own_{name}", sql, count=1, flags=re.IGNORECASE))


def _note_lost_context(db: Database) -> None:
    """Finds dropped chats among the calls that nobody checked.

    It works from the log alone, so it needs no paradigm. Where the log leaves a request's words in
    doubt it takes the fewest, which raises no false alarm.
    """
    unchecked = db.execute(
        "SELECT id, role, content FROM sessions JOIN protocols ON hash = protocol"
        " WHERE EXISTS (SELECT 1 FROM events WHERE session = id AND type = ?"
        """ AND instr(data, '"prompt_tokens"') AND NOT instr(data, '"context_lost"'))""",
        [Call.type],
    )
    for session, role, protocol in unchecked.fetchall():
        # `verify` reports a session that cannot be read.
        with suppress(ValueError, LookupError, TypeError):
            checks: defaultdict[int, ContextCheck] = defaultdict(ContextCheck)
            requests = _requests(_log(db, session), json.loads(protocol)["prompts"], role)
            if any(checks[seat].judge(sent, call) == "lost" for seat, sent, call in requests):
                db.execute("INSERT INTO lost_context VALUES (?)", [session])


def _log(db: Database, session: str) -> list[Entry]:
    def with_text(value: Json) -> object:
        if "$text_id" not in value:
            return value
        query = "SELECT max(text) FROM texts WHERE id = ?"
        return db.execute(query, [value["$text_id"]]).fetchone()[0] or ""

    rows = db.execute(
        "SELECT type, page, data FROM events WHERE session = ? ORDER BY seq", [session]
    )
    return [
        Entry(type_, page, json.loads(data, object_hook=with_text))
        for type_, page, data in rows.fetchall()
    ]


def _requests(log: list[Entry], prompts: Json, role: str) -> Iterator[tuple[int, list[Json], Json]]:
    """Each call's seat, its messages and its own fields."""
    steps: dict[int | None, Step] = {}
    answered: defaultdict[int, list[Step]] = defaultdict(list)
    for entry in log:
        if entry.type == PAGE and entry.page:
            page = Page.model_validate(entry.data)
            steps[entry.page] = Step(entry.page, page, pages_before=len(answered[page.seat]))
        elif step := steps.get(entry.page):
            if entry.type == Answered.type:
                answered[step.page.seat].append(step)
            step.note(entry)

    said: dict[int, list[Json]] = {}
    for step in steps.values():
        calls = [note.data for note in step.notes if note.type == Call.type]
        words = step.page.text()
        if calls:
            words += f" {_instruction(calls[0], prompts)}"
        said[step.number] = [{"content": words}]
        seen = step.context(answered[step.page.seat][: step.pages_before])
        messages = [message for each in (*seen, step) for message in said[each.number]]
        for call in calls:
            yield step.page.seat, messages, call
            if call["outcome"] != "cut_off" and (reply := _reply(call))["content"]:
                messages = [*messages, reply, {"content": prompts["again"]}]
        # A shadow went on as if it had given the answer of the session that it followed.
        if calls and calls[-1]["outcome"] == "answered" and role != "shadow":
            said[step.number].append(_reply(calls[-1]))


def _instruction(call: Json, prompts: Json) -> str:
    settings = call.get("settings", {})
    if "tools" in settings:
        return str(prompts["tool"])
    key = "structured" if "response_format" in settings else "direct"
    return str(prompts[key]).replace("{format}", _LEAST_SLOT)


def _reply(call: Json) -> Json:
    return {"content": "" if _MAY_HOLD_REASONING.search(call["reply"]) else call["reply"]}
