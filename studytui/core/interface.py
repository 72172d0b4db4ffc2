"""Our own words to people and to models. A protocol can replace any of them.

Each is a template for `str.format`, including those that take no placeholder.
"""

from typing import Annotated, Self

from pydantic import AfterValidator, StringConstraints

from studytui.core.numbers import locale_of
from studytui.core.records import Record, added_later
from studytui.core.text import Plain, placeholders

WithKeys = Annotated[str, placeholders("first", "last")]
WithRange = Annotated[str, placeholders("minimum", "maximum")]
WithFormat = Annotated[str, placeholders("format")]
WithCount = Annotated[str, placeholders("count")]
OneLetter = Annotated[str, StringConstraints(pattern=r"^\w$")]


def _known_language(tag: str) -> str:
    if tag and not locale_of(tag):
        raise ValueError(f"'{tag}' is not a known language code. Write one such as de or pt-BR.")
    return tag


def _has_a_number(template: str) -> str:
    if template.format(number=1) == template.format(number=2):
        raise ValueError("Write {number} where the question's number belongs, as in Q{number}.")
    return template.removesuffix(".")


class Interface(Record):
    """`[interface]`: the words of the app and of the web pages."""

    language: Annotated[str, AfterValidator(_known_language)] = ""
    """How numbers are typed and written. Without it, the study's language counts for people."""
    question_number: Annotated[str, placeholders("number"), AfterValidator(_has_a_number)] = (
        "Q{number}"
    )
    """Stands before each of several questions on a survey's page."""
    optional_question: Annotated[str, placeholders("question")] = "{question} (optional)"
    skip_option: Annotated[Plain, StringConstraints(min_length=1)] = "Prefer not to say"
    """The answer of someone who skips a survey's optional item."""

    window_title: Plain = "Study"
    continue_label: Plain = "Continue"
    finish_label: Plain = "Finish"
    instructions_label: Plain = "Instructions"
    back_label: Plain = "Back to the task"
    resumed: Plain = "Welcome back. This goes on where you stopped."
    your_answer: Annotated[str, placeholders("answer")] = "Your answer: {answer}"

    continue_hint: Plain = "Press Enter"
    pick_hint: WithKeys = "Press a number from {first} to {last}, or click"
    long_pick_hint: WithKeys = "Type {first} to {last} and press Enter, or click"
    typing_hint: Plain = "Type your answer, then press Enter"
    long_text_hint: Plain = "Enter: new line  ·  To send: Tab, then Enter"
    new_line_hint: Plain = "Enter: new line"
    form_hint: Plain = "Tab: next question"
    quit_hint: Plain = "Ctrl+Q: stop"
    instructions_hint: Plain = "F1: instructions"
    more_above: Plain = "More above (Page Up)"
    more_below: Plain = "More below (Page Down)"

    unanswered: Plain = "Please answer this question."
    confirm_skip: Plain = "There is no answer. To skip, press Enter again."
    read_to_the_end: Plain = "Please read to the end, then choose again."
    not_a_number: WithRange = "Please enter a number from {minimum} to {maximum}."
    not_a_whole_number: WithRange = "Please enter a whole number from {minimum} to {maximum}."
    unclear_number: Plain = "Please write the number without a thousands separator."
    text_length: Annotated[str, placeholders("length", "limit")] = "{length} / {limit} characters"
    text_over_limit: Annotated[str, placeholders("length", "limit")] = (
        "Please shorten this to {limit} characters. It has {length}."
    )
    text_too_long: Annotated[str, placeholders("limit")] = (
        "Only {limit} characters fit. The rest was left out."
    )

    waiting_title: Plain = "Please wait"
    waiting: Plain = "The others are taking their turns. There is nothing to press."
    waiting_long: Plain = (
        "The game is still running. If this page stays for several more minutes, "
        "please tell the person who runs the study."
    )
    saving: Plain = (
        "Waiting for the study's database, which is busy. This goes on by itself."
        "\n\nIf it takes more than a minute, please tell the person who runs the study."
    )
    not_saved: Plain = (
        "Your last answer could not be saved yet. Please tell the person who runs the study."
        "\n\nFor them: make room on the disk or mend its fault first. Then go on, which saves it."
    )
    paused_title: Plain = "The game has to pause"
    paused: Plain = (
        "There is a technical problem. It is nothing that you did, and all your answers are saved."
        "\n\nPlease tell the person who runs the study. The game can go on from here."
    )
    others_title: Plain = "Who the others were"
    others: Plain = "The game is over. You were the only person in it. The others were:"
    others_with_people: Plain = "Your game is over. The others in it were:"
    others_people: WithCount = "{count} played by another person"
    others_models: WithCount = "{count} played by artificial intelligence (a language model)"
    others_bots: WithCount = "{count} played by a simple computer program with fixed rules"
    others_taken_by_models: WithCount = (
        "During the game, artificial intelligence took over from {count} who stopped answering."
    )
    others_taken_by_bots: WithCount = (
        "During the game, a simple computer program took over from {count} who stopped answering."
    )
    others_ended_early: Plain = (
        "The game ended early, because one of them stopped answering. "
        "That is not your fault. You get the full pay for taking part, and any bonus so far."
    )
    others_changed: Plain = "A player has stopped answering. A computer now plays in their place."
    others_limit: Annotated[str, placeholders("seconds")] = (
        "The others may be waiting for you. Please go on within {seconds} seconds."
    )
    others_wait: Annotated[str, placeholders("seconds")] = (
        "The others are waiting for you. Please go on within {seconds} seconds, "
        "or you will lose your place in the game."
    )

    talk_you: Plain = "You"
    talk_other: Plain = "The other"
    talk_send: Plain = "Send"
    talk_writing: Plain = "The other is writing…"
    talk_over: Plain = "The conversation is over."
    talk_ending: Annotated[str, placeholders("seconds")] = (
        "Please send your message within {seconds} seconds, or the conversation will end."
    )

    quit_question: Plain = "Stop before the end?"
    quit_detail: Plain = "Every finished page is saved."
    stay_label: Plain = "No, go on"
    stay_key: OneLetter = "N"
    stop_label: Plain = "Yes, stop"
    stop_key: OneLetter = "Y"
    too_small: Annotated[str, placeholders("columns", "rows")] = (
        "Please make this window larger. It needs {columns} columns and {rows} rows."
    )

    def in_language(self, fallback: str) -> Self:
        return self if self.language else self.model_copy(update={"language": fallback})


class Prompts(Record):
    """`[prompts]`: what a model is told about the form of its answer, and not about the task."""

    answer_label: Plain = "Answer"
    direct: WithFormat = "Reply in exactly this form, and add nothing:\n{format}"
    cot: WithFormat = "Think it through first. Then end your reply in exactly this form:\n{format}"
    structured: WithFormat = "Reply with a JSON object in exactly this form:\n{format}"
    tool: Annotated[str, placeholders("tool")] = "Give your answer by calling the {tool} tool."
    tool_result: Plain = "Recorded."
    again: Plain = "That reply could not be read as an answer."
    shorter: Plain = "If its text was over the limit, write a much shorter one."
    choice_slot: Plain = "the name of one option"
    number_slot: WithRange = "a number from {minimum} to {maximum}"
    whole_number_slot: WithRange = added_later("a whole number from {minimum} to {maximum}")
    text_slot: Annotated[str, placeholders("max_length")] = (
        "your text, at most {max_length} characters"
    )
    optional_slot: Annotated[str, placeholders("slot", "skip")] = added_later('{slot}, or "{skip}"')
    talk: Annotated[str, placeholders("turns", "max_length")] = added_later(
        "This is a conversation, in which each side writes up to {turns} messages. Your whole "
        "reply is sent as your message, so add nothing to it. Use at most {max_length} characters."
    )
    talk_over: Plain = added_later("The conversation is over.")
    language: str = added_later("")
    """How numbers are written and read. It is that of the protocol's `[interface]`."""
