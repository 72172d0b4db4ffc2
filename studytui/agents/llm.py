"""A language model in a seat."""

from collections.abc import Sequence
from random import Random
from zlib import crc32

from studytui.agents.apis import APIS
from studytui.agents.budget import Spending
from studytui.agents.chat import Chat, calls_of
from studytui.agents.context_probe import context_lost, not_counted
from studytui.agents.endpoint import Endpoint, ForcedToolError, keep_in_step
from studytui.agents.formats import (
    ANSWER_KEY,
    answers_of,
    questions_of,
    tool_call_stub,
)
from studytui.agents.logprobs import read_probabilities
from studytui.agents.messages_api import with_valid_thinking
from studytui.agents.options import (
    OptionRequest,
    mass_outside,
    normalised,
    options_of,
    sample_option,
)
from studytui.agents.providers import (
    ASK_FOR_CACHE,
    is_worth_keeping,
    must_be_asked,
    prices_of,
    request_fields,
)
from studytui.agents.reader import looks_like_refusal, read_answer
from studytui.agents.reasoning import split_reasoning
from studytui.agents.replies import Reply
from studytui.agents.samples import open_tool_for
from studytui.catalog import paradigm_of
from studytui.core.answers import Answer, Choice, Continue, FieldAnswer, Form, Text
from studytui.core.calls import Call
from studytui.core.context_loss import ContextCheck
from studytui.core.engine import Response, SessionFailedError, Turn
from studytui.core.errors import StudyError
from studytui.core.events import Event, Predicted, Probabilities, StartedOver
from studytui.core.pages import Page
from studytui.core.playthrough import Step
from studytui.core.protocol import Protocol
from studytui.core.records import Json, to_json
from studytui.core.text import printable
from studytui.study.models import DEFAULT_API, Model

_FAILURES = {
    "unreadable": "its replies could not be read as an answer. See them in calls.csv, "
    "and try {firmer}",
    "refused": "it refused to answer",
    "cut_off": "its replies were cut off. Raise the token cap or the server's context size, "
    "or lower the reasoning effort",
    "context_overflow": "the chat outgrew its context window. Give it a larger one, "
    "or use a protocol without the history",
}
_FIRMER = {
    "completions": "a model that was trained to follow instructions",
    "local": "--options-only",
}
"""By API, a surer way to get an answer."""


class LlmParticipant:
    turns_pages = False

    def __init__(
        self,
        model: Model,
        protocol: Protocol,
        endpoint: Endpoint,
        spending: Spending,
        shadow: bool,
        seed: str,
        persona: str | None,
    ) -> None:
        self._model = model
        self._seed = seed
        self._protocol = protocol
        self._prompts = protocol.prompts
        self._endpoint = endpoint
        self._spending = spending
        self._chat = Chat(
            model.style,
            protocol.prompts,
            own_replies=not shadow,
            persona=persona,
            open_tool=open_tool_for(protocol) if model.style == "tool" else None,
            labelled=model.api in ("completions", "local"),
        )
        self._persona = persona
        self._fields = request_fields(model)
        if "seed" in self._fields:
            # Sessions that shared one would not be independent.
            self._fields["seed"] = crc32(f"{self._fields['seed']}/{seed}".encode()) >> 1
        self._prices = prices_of(model)
        self._asks_for_cache = must_be_asked(model)
        self._api = APIS[model.api or DEFAULT_API]
        self._context: ContextCheck | None = None

    def carry_over(self, protocol: Protocol, pages: Sequence[Step]) -> None:
        self._chat.carry_over(protocol.prompts, pages)

    async def respond(self, turn: Turn) -> Response:
        page = turn.step.page
        if self._model.options_only and all(map(options_of, questions_of(page.answer).values())):
            return await self._among_options(turn)
        asks_logprobs = bool(page.wants_probabilities and self._model.tokens_to_weigh)
        context = self._context or self._take_up(turn)
        while True:
            self._fail_if_out_of_asks(turn)
            try:
                messages, reply, fields = await self._ask(turn, asks_logprobs)
            except ForcedToolError:
                continue
            answer, fields["outcome"] = self._read(reply, turn)
            fields["context_lost"] = await self._lost_context(context, messages, fields, turn)
            if fields["context_lost"] and not self._model.allow_context_loss:
                answer, fields["outcome"] = None, "context_overflow"
            elif self._stop_if_cap_is_ignored(reply):
                answer, fields["outcome"] = None, "cut_off"
            if answer is not None and (objection := self._objection(turn, answer)):
                answer = None
                fields |= {"outcome": "unreadable", "objection": objection}
            call = Call(**fields, persona=self._persona)
            self._spending.count(call, self._prices)
            if answer is not None:
                break
            await turn.note(call)
        await keep_in_step()
        notes: list[Event] = [call]
        if page.wants_probabilities:
            label = self._prompts.answer_label
            notes.append(
                read_probabilities(reply.logprobs, page.answer, answer, asks_logprobs, label)
            )
        return Response(answer, call.latency_ms, notes)

    async def _ask(self, turn: Turn, asks_logprobs: bool) -> tuple[list[Json], Reply, Json]:
        """The messages that were sent, the reply, and the fields of its `Call`."""
        messages, checksum = self._chat.messages(turn.step, turn.history), None
        settings = self._settings(turn.step.page, messages, asks_logprobs)
        if self._model.api == "messages":
            messages, checksum = with_valid_thinking(messages, settings.get("tools"))
        request = settings | self._api.prompt(messages)
        reply = await self._endpoint.ask(self._api, request, turn.note)
        if reply.echo and "thinking" in reply.echo:
            reply.echo["thinking"]["after"] = checksum
        fields = reply.logged | {"reply": reply.text, "echo": reply.echo}
        fields |= {"server": self._endpoint.server, "settings": settings}
        if self._model.style == "tool" and reply.tool_calls:
            fields["tool_call"] = tool_call_stub(turn.step.number) | reply.tool_calls[0]
        return messages, reply, fields

    def _settings(self, page: Page, messages: list[Json], asks_logprobs: bool) -> Json:
        """All of a request but the chat."""
        settings = self._chat.fields(page).copy()
        if not self._endpoint.takes_forced_tool:
            settings.pop("tool_choice", None)
        if self._asks_for_cache and is_worth_keeping(page, messages):
            settings |= ASK_FOR_CACHE
        if asks_logprobs:
            settings |= {"logprobs": True, "top_logprobs": self._model.tokens_to_weigh}
        return self._api.settings(settings | self._fields)

    async def predict(self, turn: Turn, followed: Answer) -> Response:
        """Its probabilities for each of the page's choices, after the answers above that one."""
        return await self._among_options(turn, answers_of(followed, self._prompts.answer_label))

    async def _among_options(
        self, turn: Turn, followed: dict[str, FieldAnswer] | None = None
    ) -> Response:
        """Writes the reply line by line, and samples each answer from its scored options."""
        if any(call["outcome"] == "answered" for call in calls_of(turn.step)[-1:]):
            await turn.note(StartedOver(reason="stopped in the middle of the page"))
        self._fail_if_out_of_asks(turn)
        page, rng = turn.step.page, Random(f"{self._seed}/{turn.step.number}")
        questions = questions_of(page.answer, self._prompts.answer_label)
        messages = self._chat.messages(turn.step, turn.history)
        is_form = isinstance(page.answer, Form)
        own: dict[str, FieldAnswer] = {}
        calls: list[Call] = []
        predictions, weighed, lines = [], {}, ""
        for number, (name, question) in enumerate(questions.items(), start=1):
            if followed is None or isinstance(question, Choice):
                if calls:
                    # It was paid for, even if the next request never gets a reply.
                    await turn.note(calls[-1])
                options = options_of(question)
                texts = list(map(str, options))
                request = OptionRequest(
                    messages, f"{lines}{name}:", texts, number == len(questions)
                )
                scores, fields = await self._score(turn, request)
                own[name] = sample_option(options, scores, self._model.temperature, rng)
                calls.append(Call(**fields, reply=f"{lines}{name}: {own[name]}"))
                self._spending.count(calls[-1], self._prices)
                shares = dict(zip(texts, normalised(scores), strict=True))
                if isinstance(question, Choice):
                    weighed[name if is_form else ANSWER_KEY] = shares
                if followed:
                    predictions.append(
                        Predicted(
                            question=name if is_form else None,
                            options=shares,
                            chosen=str(followed[name]),
                            outside=mass_outside(scores),
                        )
                    )
            lines += f"{name}: {(followed or own)[name]}\n"
        notes: list[Event] = [*calls[-1:], *predictions]
        if page.wants_probabilities and not followed:
            notes.append(Probabilities(options=weighed))
        latency_ms = sum(call.latency_ms or 0 for call in calls)
        return Response(own if is_form else own[name], latency_ms, notes)

    async def _score(self, turn: Turn, request: OptionRequest) -> tuple[list[float], Json]:
        """The options' log probabilities, and the fields of the call."""
        # A temperature is left out, since some servers would apply it to the probabilities.
        sent = {"model": self._model.model, **(self._model.params or {})}
        reply = await self._endpoint.score(self._api, sent, request, turn.note)
        fields = {"settings": self._fields} | reply.logged | {"server": self._endpoint.server}
        fields["persona"] = self._persona
        if reply.outcome:
            await turn.note(Call(**fields | {"outcome": reply.outcome, "reply": reply.text}))
            self._fail_if_out_of_asks(turn)
        assert isinstance(reply.logprobs, list)
        scored = {"outcome": "answered", "finish_reason": "options_scored", "context_lost": False}
        return reply.logprobs, fields | scored

    def _take_up(self, turn: Turn) -> ContextCheck:
        """A resumed session keeps its kind of tool, and is checked against its earlier counts."""
        steps = [*turn.history, turn.step]
        first = next((call for step in steps for call in calls_of(step)), {})
        if '"additionalProperties":false' in to_json(first.get("settings")):
            self._chat.open_tool = None
        self._context = ContextCheck()
        for messages, call in self._chat.requests(steps):
            self._context.judge(messages, call)
        return self._context

    async def _lost_context(
        self, context: ContextCheck, messages: list[Json], call: Json, turn: Turn
    ) -> bool | None:
        name, verdict = self._model.model, context.judge(messages, call)
        probe, tokens = self._endpoint.context_probe, call.get("prompt_tokens") or 0

        async def send(text: str) -> Reply:
            prompt = self._api.prompt([{"role": "user", "content": text}])
            request = self._api.settings(self._fields) | prompt
            return await self._endpoint.ask(self._api, request, turn.note)

        may_be_cut = tokens and verdict != "lost" and not self._model.is_local
        if may_be_cut and (verdict == "uncounted" or probe.doubts(messages, tokens)):
            try:
                verdict = "lost" if await probe.is_too_long(messages, tokens, send) else verdict
            except StudyError:
                # The reply was paid for, and cannot be trusted.
                self._spending.count(unchecked := Call(**call, persona=self._persona), self._prices)
                await turn.note(unchecked)
                await turn.note(StartedOver(reason="stopped before the context was checked"))
                raise
        if verdict == "uncounted" and call["outcome"] == "answered":
            self._endpoint.notify_once("uncounted", not_counted(name, call))
        elif verdict == "lost" and self._model.allow_context_loss:
            self._endpoint.notify_once(
                "context lost",
                f"{name}: the server is dropping part of the chat to fit its context. You allowed "
                "that, so the sessions go on, and each such call is marked in calls.csv.",
            )
        return None if verdict == "uncounted" else verdict == "lost"

    def _stop_if_cap_is_ignored(self, reply: Reply) -> bool:
        cap, counts = self._model.max_tokens, reply.logged
        visible = (counts.get("completion_tokens") or 0) - (counts.get("reasoning_tokens") or 0)
        # The text's length guards against a count that includes hidden reasoning.
        if not cap or visible <= cap or len(reply.text) <= cap:
            return False
        self._endpoint.stop_signal.stop(
            StudyError(
                f"{self._model.model}: a reply took {visible:,} tokens, so the server ignores the "
                f"cap of {cap:,}.",
                f"In place of --max-tokens, try --param max_tokens={cap}.",
            )
        )
        return True

    def _fail_if_out_of_asks(self, turn: Turn) -> None:
        # Counting from the log keeps a restart from granting further asks.
        calls = calls_of(turn.step)
        outcomes = [call["outcome"] for call in calls]
        if outcomes[-1:] == ["context_overflow"] and calls[-1].get("context_lost"):
            # The cell's other sessions would meet the same limit. Stopped, they can resume.
            self._endpoint.stop_signal.stop(
                StudyError(
                    f"{self._model.model} starts no more sessions of this protocol, since its "
                    "context (how much of the chat it can read) is too small.",
                    "Give it a larger one, and run the command again with --retry-failed.",
                )
            )
            raise SessionFailedError("context_lost", context_lost(turn.step.number, calls[-1]))
        if len(outcomes) >= self._model.asks or "context_overflow" in outcomes:
            reason = "refused" if "refused" in outcomes else outcomes[-1]
            firmer = _FIRMER.get(self._model.api or DEFAULT_API, "the json prompting style")
            if self._model.style == "json":
                firmer = "another model, or a server that holds it to the schema"
            if turn.step.page.talk:
                firmer = "a conversation that allows longer messages, unless they were empty"
            cause = _FAILURES[reason].format(firmer=firmer)
            raise SessionFailedError(reason, f"On page {turn.step.number}, {cause}.")

    def _objection(self, turn: Turn, answer: Answer) -> str | None:
        """What a person would be told. An answer that would only be dropped is queried once."""
        paradigm, calls = paradigm_of(self._protocol), calls_of(turn.step)
        about = self._protocol, turn.step.page, answer
        was_told = any("objection" in call for call in calls)
        is_last_ask = len(calls) + 1 >= self._model.asks
        if (was_told or is_last_ask) and not paradigm.misreads(*about):
            return None
        return paradigm.objection(*about)

    def _read(self, reply: Reply, turn: Turn) -> tuple[Answer, str]:
        """The answer, or None, and the call's outcome."""
        if reply.outcome:
            return None, reply.outcome
        spec, shown = turn.step.page.answer, [step.page for step in (*turn.history, turn.step)]
        assert not isinstance(spec, Continue)
        _, visible = split_reasoning(reply.text)
        if turn.step.page.talk and isinstance(spec, Text):
            message = printable(visible).strip()
            fits = 0 < len(message) <= spec.max_length
            return (message, "answered") if fits else (None, "unreadable")
        language = self._prompts.language
        # Under the tool style, taking an answer in words would quietly change the condition.
        if self._model.style == "tool":
            texts = [call["function"]["arguments"] for call in reply.tool_calls]
            answers = [read_answer(text, spec, shown=shown, language=language) for text in texts]
            answer = answers[0] if answers and answers.count(answers[0]) == len(answers) else None
        else:
            answer = read_answer(visible, spec, self._prompts.answer_label, shown, language)
        if answer is not None:
            return answer, "answered"
        return None, "refused" if looks_like_refusal(visible, shown) else "unreadable"
