"""Estimates the calls, tokens and cost of the sessions that are still to be played."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

from studytui.agents.formats import questions_of
from studytui.agents.providers import cache_rules, is_worth_keeping, must_be_asked, prices_of
from studytui.agents.samples import SampleRequest, SampleSession, sample_sessions
from studytui.agents.shadow import is_asked_of_shadows
from studytui.catalog import paradigm_of
from studytui.core.answers import Choice, Form, Text
from studytui.core.events import UNFINISHED, Completed
from studytui.core.pages import Page
from studytui.core.records import to_json
from studytui.runner.plan import PlannedCell
from studytui.runner.resolving import resolve
from studytui.store.calls import sample_of_replies
from studytui.store.database import Store
from studytui.store.earlier_runs import (
    has_completed,
    questions_answered,
)
from studytui.store.runs import latest_attempt
from studytui.study.models import Model

CHARACTERS_PER_TOKEN = 4
TOKENS_PER_MESSAGE = 4
ASSUMED_REPLY_TOKENS = {"direct": 5, "cot": 200, "json": 8, "tool": 15}
GAMES_SAMPLED = 30
"""In a mix, a model's number of turns varies by schedule. Later ones are taken to be like these."""


@dataclass
class UsageEstimate:
    population: str
    sessions: int
    models: list[Model]
    calls: int = 0
    prompt_tokens: float = 0
    completion_tokens: float = 0
    cost: float = 0
    """Of the models that have prices."""


class _ReplyTokens(NamedTuple):
    generated: float
    resent: float
    """Reasoning is paid for once, but the visible reply again in every later request."""


class _MissingSession(NamedTuple):
    generation: int
    seat: int = 0
    answered: int = 0
    like_schedule: int = 1


def estimate_usage(
    store: Store, cell: PlannedCell, among: Sequence[PlannedCell], *, retry_failed: bool
) -> UsageEstimate:
    """What the cell's missing sessions will take and cost, going by sample sessions."""
    carried = _carried_tokens(store, cell, among) if cell.carries_chat else 0
    numbers_of = cell.match if cell.shadow and cell.match else cell.population
    if cell.prerequisite and not has_completed(store, cell.prerequisite, numbers_of):
        generations = range(1, cell.generations + 1)
        missing = Counter({_MissingSession(each): len(cell.schedules) for each in generations})
    else:
        cell = resolve(store, cell)
        missing = Counter(_missing_sessions(store, cell, retry_failed))
    seats = paradigm_of(cell.protocol).seats(cell.protocol)
    samples = cache(partial(sample_sessions, cell.protocol))
    replies = {
        model.model: _reply_tokens(store, cell, model, samples(model.style, 1)[0])
        for model in cell.lineup.models
    }
    cached = {
        name: _cache_shares(store, cell.protocol.name, cell.population, name) for name in replies
    }

    usage = UsageEstimate(cell.population, missing.total(), cell.lineup.models)
    for session, times in missing.items():
        players = cell.lineup.seated(seats, session.seat, session.generation)
        for model in {id(player.llm): player.llm for player in players if player.llm}.values():
            sample = samples(model.style, session.like_schedule)[session.generation - 1]
            reply = replies[model.model]
            requests = [
                request
                for request in sample.requests[session.answered :]
                if players[request.page.seat].llm is model
                for _ in range(_requests_for(request.page, cell, model))
            ]
            prompts = [carried + _prompt_tokens(request, model, reply) for request in requests]
            sent, generated = times * sum(prompts), times * len(prompts) * reply.generated
            usage.calls += times * len(prompts)
            usage.prompt_tokens += sent
            usage.completion_tokens += generated
            if prices := prices_of(model):
                shares = cached[model.model] or _expected_cache_shares(model, requests, prompts)
                usage.cost += prices.cost(sent, generated, *(sent * each for each in shares))
    return usage


def _carried_tokens(store: Store, cell: PlannedCell, among: Sequence[PlannedCell]) -> float:
    """Of the earlier parts in its chat, on average over its runs."""
    model, total = cell.lineup.models[0], 0.0
    positions = {each.run: each.position for each in (cell.runs or {}).values()}
    for other in among:
        runs = (other.runs or {}).values()
        if times := sum(each.position < positions.get(each.run, 0) for each in runs):
            sample = sample_sessions(other.protocol, model.style, 1)[0]
            pages = sum(len(each.messages[-1]["content"]) for each in sample.requests)
            reply = _reply_tokens(store, other, model, sample).resent + 2 * TOKENS_PER_MESSAGE
            total += times * (pages / CHARACTERS_PER_TOKEN + reply * len(sample.requests))
    return total / max(len(positions), 1)


def _expected_cache_shares(
    model: Model, requests: list[SampleRequest], prompts: list[float]
) -> tuple[float, float]:
    """Of the tokens sent, those that will be read from the cache and written to it."""
    rules, read, written = cache_rules(model), 0.0, 0.0
    if not rules or not prompts:
        return 0, 0
    latest: dict[int, tuple[SampleRequest, float]] = {}
    for request, tokens in zip(requests, prompts, strict=True):
        is_kept = is_worth_keeping(request.page, request.messages) or not must_be_asked(model)
        if tokens < rules.shortest or not is_kept:
            continue
        earlier, known = latest.get(request.page.seat, (request, 0))
        goes_on = request.messages[: len(earlier.messages)] == earlier.messages
        if not goes_on or request.fields != earlier.fields:
            known = 0
        read += known
        written += tokens - known if rules.bills_writes else 0
        latest[request.page.seat] = request, tokens
    return read / sum(prompts), written / sum(prompts)


def _requests_for(page: Page, cell: PlannedCell, model: Model) -> int:
    if cell.shadow and not is_asked_of_shadows(page, cell.protocol, cell.probabilities):
        return 0
    if cell.probabilities and not model.is_local:
        questions = questions_of(page.answer).values()
        return sum(len(each.options) for each in questions if isinstance(each, Choice))
    return 1


def _missing_sessions(
    store: Store, cell: PlannedCell, retry_failed: bool
) -> Iterator[_MissingSession]:
    fingerprint = cell.protocol.fingerprint()
    mixes_seats = cell.lineup.across == "seats" and cell.lineup.population.kind == "mixed"
    claimed: set[str] = set()
    for place in cell.places():
        like_schedule = (place.assignment.number - 1) % GAMES_SAMPLED + 1 if mixes_seats else 1
        begun = True
        for generation in range(1, cell.generations + 1):
            latest = None
            if begun and (
                latest := latest_attempt(store, fingerprint, cell.population, place, claimed)
            ):
                claimed.add(latest.session)
            if latest and latest.status == Completed.type:
                place = replace(place, parent=latest.session)
                continue
            begun, answered = False, 0
            if latest and latest.status == UNFINISHED:
                answered = questions_answered(store, latest.session)
            elif latest and not retry_failed:
                break
            yield _MissingSession(generation, place.assignment.seat, answered, like_schedule)


def _prompt_tokens(request: SampleRequest, model: Model, reply: _ReplyTokens) -> float:
    said = [message for message in request.messages if message["role"] != "assistant"]
    characters = sum(len(message["content"]) for message in said)
    characters += len(to_json(request.fields)) + len(model.persona or "")
    return (
        characters / CHARACTERS_PER_TOKEN
        + TOKENS_PER_MESSAGE * len(request.messages)
        + reply.resent * (len(request.messages) - len(said))
    )


def _reply_tokens(
    store: Store, cell: PlannedCell, model: Model, sample: SampleSession
) -> _ReplyTokens:
    """As the model has replied in this population so far, or else as assumed for its style."""
    if logged := _from_log(store, cell.protocol.name, cell.population, model):
        return logged
    # Replies in another task show how long the model reasons, but not what this one has it write.
    assumed = ASSUMED_REPLY_TOKENS[model.style]
    generated, resent = _from_log(store, None, cell.population, model) or (assumed, assumed)
    written = (step.answer for step in sample.steps if isinstance(step.page.answer, Form | Text))
    characters = sum(len(to_json(answer)) for answer in written)
    added = characters / CHARACTERS_PER_TOKEN / max(len(sample.requests), 1)
    return _ReplyTokens(generated + added, resent + added)


def _cache_shares(
    store: Store, protocol_name: str, population: str, model: str
) -> tuple[float, float] | None:
    """Of the tokens sent so far, the shares read from the server's cache and written to it."""
    usage = sample_of_replies(store, protocol_name, population, model).usage
    return (usage.cached / usage.sent, usage.written / usage.sent) if usage.sent else None


def _from_log(
    store: Store, protocol_name: str | None, population: str, model: Model
) -> _ReplyTokens | None:
    replies = sample_of_replies(store, protocol_name, population, model.model)
    if "completion_tokens" not in replies.tokens:
        return None
    calls = replies.outcomes.total()
    generated, characters = replies.usage.generated / calls, replies.characters / calls
    visible = max(characters / CHARACTERS_PER_TOKEN, ASSUMED_REPLY_TOKENS["direct"])
    return _ReplyTokens(generated, min(generated, visible))
