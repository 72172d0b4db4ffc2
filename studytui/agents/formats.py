"""Tells a model how to format an answer: in words, and as a JSON schema."""

from collections.abc import Iterable

from studytui.core.answers import (
    Answer,
    AnswerSpec,
    Choice,
    Continue,
    FieldAnswer,
    Form,
    Number,
    Question,
    Text,
    takes_whole_numbers,
)
from studytui.core.interface import Prompts
from studytui.core.numbers import write_number
from studytui.core.records import Json
from studytui.study.models import Prompting

TOOL = "answer"
ANSWER_KEY = "answer"


def format_instruction(spec: AnswerSpec, style: Prompting, prompts: Prompts) -> str:
    if style == "tool":
        return prompts.tool.format(tool=TOOL)
    if style == "json":
        return prompts.structured.format(format=json_form(spec, prompts))
    lines = (
        f"{name}: <{_slot(question, prompts, prompts.language)}>"
        for name, question in questions_of(spec, prompts.answer_label).items()
    )
    return (prompts.cot if style == "cot" else prompts.direct).format(format="\n".join(lines))


def json_form(spec: AnswerSpec, prompts: Prompts) -> str:
    # JSON's numbers are the same in every language.
    members = (
        f'"{name}": <{_slot(question, prompts, "")}>'
        for name, question in questions_of(spec).items()
    )
    return f"{{{', '.join(members)}}}"


def format_fields(spec: AnswerSpec, style: Prompting) -> Json:
    """What the style adds to a request."""
    if style == "json":
        schema = {"name": TOOL, "strict": True, "schema": _schema(spec)}
        return {"response_format": {"type": "json_schema", "json_schema": schema}}
    if style == "tool":
        return _tool(_schema(spec))
    return {}


def open_tool(names: Iterable[str]) -> Json:
    """One tool for all of a chat's pages. Each page's words then say which fields to fill."""
    properties = {name: {"type": "string"} for name in names}
    return _tool({"type": "object", "properties": properties, "additionalProperties": True})


def _tool(parameters: Json) -> Json:
    tool = {"type": "function", "function": {"name": TOOL, "parameters": parameters}}
    return {"tools": [tool], "tool_choice": "required"}


def tool_call_stub(page_number: int) -> Json:
    """What a tool call needs beside its function, where the server or a bot gave none."""
    return {"id": f"call{page_number:05}", "type": "function"}


def answers_of(answer: Answer, lone_name: str = ANSWER_KEY) -> dict[str, FieldAnswer]:
    """Under the names that `questions_of` gives."""
    assert answer is not None
    return answer if isinstance(answer, dict) else {lone_name: answer}


def questions_of(spec: AnswerSpec, lone_name: str = ANSWER_KEY) -> dict[str, Question]:
    assert not isinstance(spec, Continue), "a model is never asked to turn a page"
    return spec.fields if isinstance(spec, Form) else {lone_name: spec}


def _slot(question: Question, prompts: Prompts, language: str) -> str:
    if isinstance(question, Choice):
        return prompts.choice_slot
    if isinstance(question, Text):
        slot = prompts.text_slot.format(max_length=question.max_length)
    else:
        whole = isinstance(question, Number) and question.whole
        slot = (prompts.whole_number_slot if whole else prompts.number_slot).format(
            minimum=write_number(question.minimum, language),
            maximum=write_number(question.maximum, language),
        )
    return prompts.optional_slot.format(slot=slot, skip=question.skip) if question.skip else slot


def _schema(spec: AnswerSpec) -> Json:
    fields = questions_of(spec)
    return {
        "type": "object",
        "properties": {name: _property(question) for name, question in fields.items()},
        "required": list(fields),
        "additionalProperties": False,
    }


def _property(question: Question) -> Json:
    # Ranges and lengths are left to the words: several providers reject those keywords.
    if isinstance(question, Choice):
        return {"type": "string", "enum": question.names}
    if isinstance(question, Text):
        return {"type": "string"}
    number = {"type": "integer" if takes_whole_numbers(question) else "number"}
    if question.skip:
        return {"anyOf": [number, {"type": "string", "enum": [question.skip]}]}
    return number
