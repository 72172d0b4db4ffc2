"""Lays a seat's pages out as chat messages. The log alone determines them."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace

from studytui.agents.formats import (
    ANSWER_KEY,
    TOOL,
    answers_of,
    format_fields,
    format_instruction,
    json_form,
    questions_of,
    tool_call_stub,
)
from studytui.agents.plain_text import reply_labels
from studytui.agents.reasoning import split_reasoning
from studytui.core.answers import Text
from studytui.core.calls import Call
from studytui.core.conversation import TIMED_OUT
from studytui.core.interface import Prompts
from studytui.core.pages import Page
from studytui.core.playthrough import Step
from studytui.core.records import Json, to_json
from studytui.study.models import Prompting

_REASONING = "reasoning_content"
_SENT_BACK = ("phase", "thinking")
_NO_THOUGHTS = {"google": {"thought_signature": "skip_thought_signature_validator"}}
"""Gemini's own stand-in for the sealed reasoning that comes with a tool call."""


def calls_of(step: Step) -> list[Json]:
    return [note.data for note in step.notes if note.type == Call.type]


@dataclass
class _EarlierPages:
    """Their messages are kept from one request to the next, so that each is made once."""

    sees: tuple[str, ...] | None = None
    gone_through: int = 0
    last: Step | None = None
    """Of the seat's history, so many pages have been gone through, up to this one."""
    system: list[str] = field(default_factory=list)
    messages: list[Json] = field(default_factory=list)
    unsent: list[str] = field(default_factory=list)
    """The pages since the last question."""


class Chat:
    def __init__(
        self,
        style: Prompting,
        prompts: Prompts,
        *,
        own_replies: bool = True,
        persona: str | None = None,
        open_tool: Json | None = None,
        labelled: bool = False,
    ) -> None:
        """Without `own_replies`, earlier answers are written as if the model had given them.

        An `open_tool` takes the place of each page's own. `labelled` messages can be written as
        plain text, and are no longer fit for a chat API.
        """
        self.open_tool = open_tool
        self._labelled = labelled and style == "direct"
        self._own_replies = own_replies
        self._persona = [persona] if persona else []
        self._style = style
        self._prompts = prompts
        self._carried, self._past = _EarlierPages(), _EarlierPages()
        self._needs_reasoning = False
        self._latest_question: tuple[Page | None, str] = None, ""

    def messages(self, current: Step, history: Sequence[Step]) -> list[Json]:
        """A page that asks nothing is sent with the next one that does.

        Replies that could not be read are in view only while their page is asked again.
        """
        past = self._lay_out(current, history)
        messages, system = past.messages.copy(), self._persona + past.system
        system += filter(None, [current.page.private])
        self._ask(messages, system, current, past.unsent)

        for call in calls_of(current):
            # A cut-off or empty reply gives nothing to correct, so the page is simply sent again.
            reply = _assistant_message(call)
            if call["outcome"] != "cut_off" and (reply["content"] or "tool_calls" in reply):
                messages.append(reply)
                objection = call.get("objection")
                complaint = [objection] if objection else self._complaint(current, reply)
                self._add_question(messages, current, complaint, self._instruction(current))
        if system:
            messages.insert(0, {"role": "system", "content": "\n\n".join(system)})
        self._note_echoes(current)
        return list(map(_with_reasoning, messages)) if self._needs_reasoning else messages

    def carry_over(self, prompts: Prompts, pages: Sequence[Step]) -> None:
        """Puts all pages of an earlier part of the visit ahead of this one's."""
        own, self._prompts = self._prompts, prompts
        self._add_pages(self._carried, pages)
        self._prompts = own

    def fields(self, page: Page) -> Json:
        """What the style adds to the page's request."""
        if page.talk:
            # The tool comes before the chat, so it stays where other pages use it.
            return self.open_tool | {"tool_choice": "none"} if self.open_tool else {}
        return self.open_tool or format_fields(page.answer, self._style)

    def requests(self, history: Sequence[Step]) -> Iterator[tuple[list[Json], Json]]:
        """Each logged call of a seat's pages, after the messages that it answered."""
        for step in history:
            for position, note in enumerate(step.notes):
                if note.type == Call.type:
                    so_far = replace(step, notes=step.notes[:position])
                    yield self.messages(so_far, history[: step.pages_before]), note.data

    def _note_echoes(self, step: Step) -> None:
        self._needs_reasoning |= any(_REASONING in c.get("echo", ()) for c in calls_of(step))

    def _lay_out(self, current: Step, history: Sequence[Step]) -> _EarlierPages:
        past, done = self._past, self._past.gone_through
        goes_on = 0 < done <= len(history) and history[done - 1] is past.last
        if not goes_on or past.sees != current.page.sees:
            past = self._past = replace(deepcopy(self._carried), sees=current.page.sees)
        added = history[past.gone_through :]
        if added:
            past.gone_through, past.last = len(history), added[-1]
        self._add_pages(past, current.context(added))
        return past

    def _add_pages(self, past: _EarlierPages, steps: Sequence[Step]) -> None:
        for step in steps:
            past.system += filter(None, [step.page.private])
            if step.page.system:
                past.system.append(self._words(step))
            elif not step.page.asks:
                past.unsent.append(self._words(step))
            elif step.answer == TIMED_OUT:
                past.unsent.append(step.page.text())
            else:
                self._ask(past.messages, past.system, step, past.unsent)
                # A substitute has not given the earlier answers of its seat itself.
                own = calls_of(step)[-1:] if self._own_replies else []
                call = own[0] if own and own[0]["outcome"] == "answered" else self._as_reply(step)
                past.messages.append(_assistant_message(call))
                past.unsent = []
            self._note_echoes(step)

    def _ask(self, messages: list[Json], system: list[str], step: Step, unsent: list[str]) -> None:
        page, asking = step.page, self._words(step)
        if page.talk and page.quote and not messages:
            # Where the other opens the whole chat, every user turn can be their words alone.
            ours = page.model_copy(update={"quote": None}).text()
            system += [*unsent, ours, self._instruction(step)]
            unsent, asking = [], page.quote
        self._add_question(messages, step, unsent, asking)

    def _complaint(self, step: Step, reply: Json) -> list[str]:
        # Models count characters badly, and would send the same long text again.
        said = to_json(reply.get("tool_calls") or reply["content"])
        questions = questions_of(step.page.answer).values()
        if any(isinstance(each, Text) and len(said) > each.max_length for each in questions):
            return [self._prompts.again, self._prompts.shorter]
        return [self._prompts.again]

    def _add_question(
        self, messages: list[Json], step: Step, unsent: list[str], asking: str
    ) -> None:
        if messages and "tool_calls" in messages[-1]:
            # What follows from a choice is the result of the tool call that made it.
            result = "\n\n".join(unsent) or self._prompts.tool_result
            call_id = messages[-1]["tool_calls"][0]["id"]
            messages.append({"role": "tool", "tool_call_id": call_id, "content": result})
            unsent = []
        messages.append({"role": "user", "content": "\n\n".join([*unsent, asking])})
        if self._labelled and not step.page.talk:
            messages[-1] |= reply_labels(step.page.answer, self._prompts.answer_label)

    def _as_reply(self, step: Step) -> Json:
        if step.page.talk:
            return {"reply": step.answer}
        lone_name = ANSWER_KEY if self._style in ("json", "tool") else self._prompts.answer_label
        fields = answers_of(step.answer, lone_name)
        if self._style == "tool":
            function = {"name": TOOL, "arguments": to_json(fields)}
            return {"reply": "", "tool_call": tool_call_stub(step.number) | {"function": function}}
        lines = "\n".join(f"{name}: {value}" for name, value in fields.items())
        return {"reply": to_json(fields) if self._style == "json" else lines}

    def _words(self, step: Step) -> str:
        if step.page.talk and not step.page.asks:
            return f"{step.page.quote_text}\n\n{self._prompts.talk_over}".lstrip()
        if step.page.talk and step.page.talk.turn > 1:
            return step.page.quote or ""
        if not step.page.asks:
            return step.page.text()
        # A question is written when it is asked, and again as a part of the next request.
        if self._latest_question[0] is not step.page:
            self._latest_question = step.page, f"{step.page.text()}\n\n{self._instruction(step)}"
        return self._latest_question[1]

    def _instruction(self, step: Step) -> str:
        if step.page.talk and isinstance(box := step.page.answer, Text):
            return self._prompts.talk.format(turns=step.page.talk.turns, max_length=box.max_length)
        instruction = format_instruction(step.page.answer, self._style, self._prompts)
        if self.open_tool:
            return f"{instruction}\n{json_form(step.page.answer, self._prompts)}"
        return instruction


def _with_reasoning(message: Json) -> Json:
    """A server that needs the field back needs it in every reply, even a shadow's."""
    return {_REASONING: ""} | message if message["role"] == "assistant" else message


def _assistant_message(call: Json) -> Json:
    """Without the model's reasoning, which some styles would otherwise keep and others lose."""
    _, visible = split_reasoning(call["reply"])
    message: Json = {"role": "assistant", "content": visible}
    message |= {name: value for name, value in call.get("echo", {}).items() if name in _SENT_BACK}
    if tool_call := call.get("tool_call"):
        if "google" in tool_call.get("extra_content", ()):
            tool_call = tool_call | {"extra_content": _NO_THOUGHTS}
        message |= {"content": visible or None, "tool_calls": [tool_call]}
    return message
