"""Finds the values for a persona's placeholders: a row of its table, or a person's answers."""

from collections.abc import Collection, Mapping

from studytui.core.errors import StudyError, suggest
from studytui.core.text import counted
from studytui.store.database import Store
from studytui.store.runs import FilledPersona
from studytui.store.sessions import Assignment
from studytui.store.visits import demographics_by_person, demographics_by_session
from studytui.study.lab_settings import answers_in_own_words
from studytui.study.models import Model
from studytui.study.personas import filled, names_in

LONGEST_SHOWN = 300


def personas_of_people(store: Store, model: Model, sessions: Collection[str]) -> dict[str, str]:
    """By session, for those who were asked every question that the template names."""
    template = model.persona or ""
    known, names = demographics_by_session(store), names_in(template)
    answers = {
        session: {question.casefold(): answer for question, answer in own}
        for session, own in known.items()
    }
    asked = dict.fromkeys(question for own in answers.values() for question in own)
    if missing := next((name for name in names if name not in asked), None):
        raise StudyError(
            f"The persona holds {{{missing}}}, and nobody has answered a question of that name.",
            suggest(missing, asked)
            if asked
            else "Ask it under [[lab.demographics]], or fill the persona with --personas FILE.",
        )
    if not model.with_typed_text:
        typed = answers_in_own_words(store, demographics_by_person(store))
        questions = {name.casefold() for each in sessions for name, _ in typed.get(each, ())}
        if name := next((name for name in names if name in questions), None):
            raise StudyError(
                f"The persona holds {{{name}}}, which people answered in their own words. "
                "Those would be sent to the model.",
                "Take it out of the persona. If they agreed to that, add --with-typed-text.",
            )
    # A session is completed before its questions are asked, so someone may still be at them.
    return {
        session: filled(template, answers[session])
        for session in sessions
        if answers.get(session, {}).keys() >= set(names)
    }


def persona_for(
    model: Model, assignment: Assignment, of_people: Mapping[str, str], number: int
) -> FilledPersona:
    """The `number` of a schedule or a run keeps its row in every cell and for every model."""
    assert model.persona
    if model.personas:
        row = model.personas[(number - 1) % len(model.personas)]
        return FilledPersona(filled(model.persona, row))
    return FilledPersona(of_people[assignment.matched or ""], assignment.matched)


def table_note(model: Model, schedules: int | None) -> str:
    """Shows how a table was read, since a row of units or questions would pass for a person."""
    assert model.persona and model.personas
    rows, first = len(model.personas), filled(model.persona, model.personas[0])
    shown = first[:LONGEST_SHOWN] + ("…" if len(first) > LONGEST_SHOWN else "")
    note = f"The table gives {counted(rows, 'persona')}. The first is “{shown}”"
    if schedules and schedules < rows:
        note += f"\nn is {schedules:,}, so only {schedules:,} of them will be used, in their order."
    elif schedules and schedules > rows:
        note += (
            f"\nn is {schedules:,}, so personas will be used again. "
            "Tests count the sessions of one persona as one observation."
        )
    return note
