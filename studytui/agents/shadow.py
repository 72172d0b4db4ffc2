"""Asks a model or a bot for each choice, and then goes on as another session did."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol, cast

from studytui.agents.formats import questions_of
from studytui.core.answers import Answer, AnswerSpec, Choice, Form, Number, Scale, Text
from studytui.core.engine import Participant, Response, Turn
from studytui.core.errors import StudyError
from studytui.core.events import PAGE, Answered, Event, Shadowed, TypedTextLeftOut
from studytui.core.free_text import LEFT_OUT, unmarked
from studytui.core.pages import Page
from studytui.core.paradigm import SessionEvents
from studytui.core.playthrough import Step
from studytui.core.population import Occupant
from studytui.core.protocol import Protocol as AnyProtocol
from studytui.tasks.protocol import TaskProtocol
from studytui.toolkit.comprehension import CHECK


class Predictor(Protocol):
    async def predict(self, turn: Turn, followed: Answer) -> Response:
        """Its own answer, and a `Predicted` note for each of the page's choices."""


def is_asked_of_shadows(page: Page, protocol: AnyProtocol, probabilities: bool) -> bool:
    """Choices that share a page with other questions get probabilities, and no pick."""
    if isinstance(protocol, TaskProtocol) and not probabilities:
        # Its moves may be amounts. In other paradigms, a number belongs to the closing questions.
        return isinstance(page.answer, Choice | Number | Scale)
    asked = questions_of(page.answer).values() if probabilities and page.asks else [page.answer]
    return page.name != CHECK and any(isinstance(each, Choice) for each in asked)


def followed_seats(occupants: Sequence[Occupant], own_seat: int) -> list[int]:
    """In a mix, only those of the kind that the session is about, such as its people."""
    alike = [seat for seat, each in enumerate(occupants) if each.kind == occupants[own_seat].kind]
    return alike or [own_seat]


class Shadow:
    """Of one seat. Without a player, it only repeats the seat's answers."""

    turns_pages = False

    def __init__(
        self,
        protocol: AnyProtocol,
        followed: SessionEvents,
        probabilities: bool,
        shareable: SessionEvents | None,
        seat: int,
        player: Participant | None,
    ) -> None:
        """With `shareable`, the player gets no typed answer, and no quote but those in it."""
        self._quotes = None
        if shareable is not None:
            self._quotes = {unmarked(e.data.get("quote")) for e in shareable if e.type == PAGE}
        self._has_left_out = False
        self._player = player
        self._probabilities = probabilities
        self._is_asked = partial(
            is_asked_of_shadows, protocol=protocol, probabilities=probabilities
        )
        seats = {entry.page: entry.data["seat"] for entry in followed if entry.type == PAGE}
        self._answers = [
            entry.data
            for entry in followed
            if entry.type == Answered.type
            and "value" in entry.data
            and seats.get(entry.page, 0) == seat
        ]

    async def respond(self, turn: Turn) -> Response:
        spec, asked_before = turn.step.page.answer, sum(step.page.asks for step in turn.history)
        try:
            answer = spec.accept(unmarked(self._answers[asked_before]["value"]))
        except (IndexError, ValueError) as error:
            raise StudyError(
                f"A session to be shadowed has no answer to the page '{turn.step.page.name}'.",
                "If it was imported, import it under a protocol that has only the rounds, "
                "and no other questions.",
            ) from error
        if self._answers[asked_before].get("kind"):  # A substitute's, and not the seat's own.
            return Response(answer)
        if not self._player or not self._is_asked(turn.step.page):
            return Response(answer)
        shown, whole = answer, turn
        notes: list[Event] = []
        if self._quotes is not None:
            history = [self._without_typing(step) for step in turn.history]
            turn = replace(turn, step=self._without_typing(turn.step), history=history)
            shown = _without_text(spec, answer)
            as_played = shown == answer and [*history, turn.step] == [*whole.history, whole.step]
            if not (as_played or self._has_left_out):
                self._has_left_out = True
                notes.append(TypedTextLeftOut())
        if self._probabilities:
            own = await cast("Predictor", self._player).predict(turn, shown)
        else:
            own = await self._player.respond(turn)
        pick = [] if isinstance(spec, Form) else [Shadowed(value=str(spec.accept(own.value)))]
        return replace(own, value=answer, notes=[*notes, *own.notes, *pick])

    def _without_typing(self, step: Step) -> Step:
        # After a person has typed, even a model's words may repeat theirs.
        if step.page.quote and step.page.quote not in (self._quotes or ()):
            step = replace(step, page=step.page.model_copy(update={"quote": LEFT_OUT}))
        answer = _without_text(step.page.answer, step.answer)
        return step if answer == step.answer else replace(step, answer=answer)


def _without_text(spec: AnswerSpec, answer: Answer) -> Answer:
    if isinstance(spec, Form) and isinstance(answer, dict):
        return {
            name: LEFT_OUT if isinstance(spec.fields[name], Text) else value
            for name, value in answer.items()
        }
    return LEFT_OUT if isinstance(spec, Text) and answer is not None else answer
