"""One widget for each kind of question, and what it makes of keys."""

from typing import TypeGuard

from textual.app import ComposeResult
from textual.containers import HorizontalGroup, VerticalGroup
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input, TextArea

from studytui.core.answers import Choice, FieldAnswer, Number, Question, Scale, Text
from studytui.core.conversation import TIMED_OUT
from studytui.core.interface import Interface
from studytui.core.text import one_line, printable
from studytui.lab.typed_answers import (
    MOST_POINTS_DRAWN,
    UnfitAnswerError,
    answer_text,
    key_hint,
    keys_of,
    read_number,
    read_text,
)
from studytui.tui.lines import ACCENT, BLANK, MUTED, WARNING, Words, plain, stacked, wrap

LONGEST_NUMBER = 40
LONGEST_ONE_LINE_TEXT = 60
MOST_OVER_LIMIT = 5000
"""A text may be this much too long until it is sent. A pasted novel would stall its box."""
_CURSOR_STEPS = {"right": 1, "down": 1, "tab": 1, "left": -1, "up": -1, "shift+tab": -1}


class QuestionField(VerticalGroup):
    """A question, the control that answers it, and a row for a note.

    In a compact form, the label stands beside the control and is `label_width` wide. There is
    then no row for a note, and the page's hint tells of any problem.
    """

    control: Widget
    is_multiline = False
    """Enter starts a new line in it, so only Tab or a click leaves it."""

    def __init__(
        self, question: Question, words: Interface, in_form: bool, label_width: int
    ) -> None:
        super().__init__(classes="compact" if label_width else "")
        self.question, self.words = question, words
        self.in_form, self.label_width = in_form, label_width
        self.problem = ""
        self._label, self._note = Words(classes="question"), Words(classes="note")
        self._label.styles.width = label_width or None
        self.set_up()

    def set_up(self) -> None:
        """Make the control."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield from (self._label, self.control, self._note)

    def fit(self, width: int, rows: int) -> None:
        """Told the room that there is for the control."""

    def paint(self) -> None:
        lines = [plain(self.question.question, "bold")]
        if isinstance(self.question, Scale):
            lines.append(plain(self.question.legend, MUTED))
        self._label.show(stacked(lines))
        self._note.show(plain(f"! {self.problem}", WARNING) if self.problem else self.note())

    def note(self) -> Content:
        return BLANK

    def hint(self) -> str:
        return self.words.typing_hint.format()

    @property
    def is_empty(self) -> bool:
        raise NotImplementedError

    def read(self) -> FieldAnswer:
        """The answer so far, or UnfitAnswerError."""
        raise NotImplementedError

    def fill(self, value: FieldAnswer) -> None:
        """Show an answer that was given elsewhere."""
        raise NotImplementedError


class OptionLabel(Words):
    """Shapes and not only colours show the cursor and the pick."""

    key = label = ""
    value: FieldAnswer = ""

    @property
    def text(self) -> Content:
        return plain(self.key, f"bold {ACCENT}") + plain(f"  {one_line(self.label)}".rstrip())


class OptionsField(QuestionField):
    """Its options are all alike: cards, a row or a list, whichever fits.

    Nothing is marked until a key or a click marks it. The pointer alone changes nothing.
    """

    question: Choice | Scale

    def set_up(self) -> None:
        self.options = [OptionLabel() for _ in keys_of(self.question)]
        self.control = HorizontalGroup(*self.options)
        self.take(self.question)

    def can_take(self, question: Question) -> bool:
        return _is_picked(question) and len(keys_of(question)) == len(self.options)

    def take(self, question: Question) -> None:
        """Ask this one with the same widgets, since making them takes most of a page's time."""
        assert _is_picked(question)
        self.question, self.problem, self._keys = question, "", keys_of(question)
        for place, (option, key) in enumerate(zip(self.options, self._keys, strict=True)):
            option.key = key
            if isinstance(question, Scale):
                option.label, option.value = "", question.points[place]
            else:
                own = question.options[place]
                option.label, option.value = ("" if key == own.label else own.label), own.name
        self._note.display = (self.in_form or self.skips_by_enter) and not self.label_width
        self.clear()

    def clear(self) -> None:
        self.picked: OptionLabel | None = None
        self.point(None)

    def fit(self, width: int, rows: int) -> None:
        self._width, count = width, len(self.options)
        widest = max(option.text.cell_length for option in self.options)
        has_labels = any(option.label for option in self.options)
        if self.in_form:
            shape = "row" if (widest + 5) * count <= width else "list"
        elif (widest + (4 if has_labels else 2)) * count <= width:
            shape = "cards roomy" if has_labels and rows >= 6 else "cards"
        else:
            shape = "list roomy" if rows >= 3 * count else "list"
        if self.control.classes != set(shape.split()):
            self.control.set_classes(shape)
        share = min(width // count, widest + 7) if shape == "row" else width // count
        for option in self.options:
            option.styles.width = width if "list" in shape else share

    def paint(self) -> None:
        super().paint()
        key_width = max(map(len, self._keys))
        for option in self.options:
            is_picked, has_cursor = option is self.picked, option is self.cursor
            marks = plain(f"{'▸' if has_cursor else ' '}{'●' if is_picked else '○'} ", ACCENT)
            if self.control.has_class("cards"):
                text = option.text
                option.set_class(is_picked or has_cursor, "marked")
            elif self.control.has_class("row"):
                text = marks + option.text + " "
            else:
                lead = marks + plain(f"{option.key:>{key_width}}  ", f"bold {ACCENT}")
                text = stacked(wrap(option.label, self._width, lead=lead))
            if is_picked:
                text = plain(text.plain, f"bold reverse {ACCENT}")
            option.show(text.stylize("bold") if has_cursor else text)

    def hint(self) -> str:
        return key_hint(self._keys, self.words)

    @property
    def is_empty(self) -> bool:
        return self.picked is None

    @property
    def skips_by_enter(self) -> bool:
        """An optional scale has no option for that, as a choice does."""
        return isinstance(self.question, Scale) and bool(self.question.skip)

    def read(self) -> FieldAnswer:
        answer = self.picked.value if self.picked else self.question.skip
        if answer is None:
            raise UnfitAnswerError(self.words.unanswered.format())
        return answer

    def fill(self, value: FieldAnswer) -> None:
        self.pick(next((option for option in self.options if option.value == value), None))

    def point(self, option: OptionLabel | None, typed: str = "") -> None:
        self.cursor, self._typed = option, typed

    def pick(self, option: OptionLabel | None) -> bool:
        if option is not None:
            self.picked, self.problem = option, ""
        self.point(None)
        return option is not None

    def press(self, key: str, character: str | None) -> bool:
        """Take a key, and say whether it picked something."""
        if key == "enter":
            return self.pick(self.cursor)
        if step := _CURSOR_STEPS.get(key):
            start = self.cursor or self.picked
            place = self.options.index(start) + step if start else min(step, 0)
            self.point(self.options[place % len(self.options)])
        elif key == "backspace":
            self.point(None)
            if self.question.skip:
                self.picked = None
        elif character and character.isprintable():
            typed = self._typed + character.upper()
            option = next((each for each in self.options if each.key == typed), None)
            if max(map(len, self._keys)) == 1:
                return self.pick(option)
            # Where there is no 12, it marks nothing, rather than 2.
            self.point(option, typed if any(each.startswith(typed) for each in self._keys) else "")
        return False


class TypedField(QuestionField):
    control: Input | TextArea

    @property
    def typed(self) -> str:
        return self.control.value if isinstance(self.control, Input) else self.control.text

    @property
    def is_empty(self) -> bool:
        return not self.typed.strip()

    def type(self, text: str) -> None:
        """Put typed or pasted text at the cursor."""
        raise NotImplementedError

    async def edit(self, key: str) -> bool:
        """Do what the key does in a text box, such as Backspace, and say whether it has a use."""
        box = self.control
        box.screen.set_focus(box, scroll_visible=False)
        bound = box.screen.active_bindings.get(key)
        if bound is None or bound.node is not box or self._is_for_the_page(key):
            return False
        await box.app.run_action(bound.binding.action, box)
        self.problem = ""
        return True

    def fill(self, value: FieldAnswer) -> None:
        if value != self.question.skip:
            self.type(answer_text(value, self.words.language))

    def _is_for_the_page(self, key: str) -> bool:
        if isinstance(box := self.control, TextArea) and key in ("up", "down"):
            lines = box.navigator
            is_at_edge = lines.is_first_wrapped_line if key == "up" else lines.is_last_wrapped_line
            return is_at_edge(box.cursor_location)
        # The box's own Ctrl+V would pass the length limit. The terminal's paste works.
        return key in ("up", "down", "pageup", "pagedown", "ctrl+v")


class NumberField(TypedField):
    question: Number | Scale
    control: Input

    def set_up(self) -> None:
        self.control = Input(select_on_focus=False)
        self.control.cursor_blink = False

    def type(self, text: str) -> None:
        room = max(LONGEST_NUMBER - len(self.typed), 0)
        self.control.replace(printable(text).replace("\n", " ")[:room], *self.control.selection)
        self.problem = ""

    def read(self) -> FieldAnswer:
        return read_number(self.question, self.typed, self.words)


class TextField(TypedField):
    question: Text
    control: TextArea

    def set_up(self) -> None:
        box = self.control = TextArea(highlight_cursor_line=False, soft_wrap=not self.label_width)
        box.cursor_blink = False
        self.is_multiline = box.soft_wrap and self.question.max_length > LONGEST_ONE_LINE_TEXT
        if self.is_multiline:
            # A conversation needs the room for its messages.
            box.styles.height = 5 if self.in_form or self.question.skip == TIMED_OUT else 8

    def hint(self) -> str:
        return self.words.new_line_hint.format() if self.is_multiline else super().hint()

    def note(self) -> Content:
        length, limit = len(self.typed), self.question.max_length
        note = self.words.text_length.format(length=length, limit=limit)
        return plain(note, WARNING if length > limit else MUTED)

    def type(self, text: str) -> None:
        box, limit = self.control, self.question.max_length
        text = printable("\n".join(text.splitlines()) if len(text) > 1 else text)
        if self.label_width:
            text = text.replace("\n", " ")
        room = max(limit + MOST_OVER_LIMIT - len(box.text) + len(box.selected_text), 0)
        box.replace(text[:room], *box.selection, maintain_selection_offset=False)
        self.problem = self.words.text_too_long.format(limit=limit) if len(text) > room else ""

    async def edit(self, key: str) -> bool:
        if key in ("shift+enter", "ctrl+j"):
            self.type("\n")
            return True
        return await super().edit(key)

    def read(self) -> FieldAnswer:
        return read_text(self.question, self.typed, self.words)


def field_for(
    question: Question, words: Interface, in_form: bool, label_width: int
) -> QuestionField:
    if isinstance(question, Text):
        return TextField(question, words, in_form, label_width)
    if _is_picked(question):
        return OptionsField(question, words, in_form, label_width)
    return NumberField(question, words, in_form, label_width)


def _is_picked(question: Question) -> TypeGuard[Choice | Scale]:
    if isinstance(question, Scale):
        return len(question.points) <= MOST_POINTS_DRAWN
    return isinstance(question, Choice)
