"""The questions of one page, and how keys and clicks move through them."""

from textual.widget import Widget

from studytui.core.answers import Answer, AnswerSpec, Continue, Form, Question
from studytui.core.interface import Interface
from studytui.lab.typed_answers import UnfitAnswerError
from studytui.tui.fields import OptionLabel, OptionsField, QuestionField, TypedField, field_for
from studytui.tui.lines import plain
from studytui.tui.panel import Panel

LONGEST_COMPACT_LABEL = 20
_FORM_STEPS = {"tab": 1, "down": 1, "shift+tab": -1, "up": -1}


class Questions(Panel):
    """Its methods for input return whether the page is now answered, with `value` as the answer."""

    def __init__(self, words: Interface) -> None:
        super().__init__(words=words, id="questions")
        self.is_form = False
        self._names: list[str] = []
        self._fields: list[QuestionField] = []
        self._position = 0
        """The current field. One past the last field is the Continue button."""

    async def ask(self, spec: AnswerSpec, width: int) -> None:
        questions: dict[str, Question] = {}
        label_width = 0
        if isinstance(spec, Form):
            questions = spec.fields
            if spec.compact:
                longest = max(plain(each.question).cell_length for each in questions.values())
                label_width = min(longest, LONGEST_COMPACT_LABEL) + 1
        elif not isinstance(spec, Continue):
            questions = {"": spec}
        self.is_form, self._position = isinstance(spec, Form), 0
        self._names = list(questions)
        self.move_to(0)
        self.present(bool(questions))
        if not questions:
            # The last question's widgets are only hidden, since the next page may reuse them.
            self._fields = []
            return
        if self._reuse_fields(list(questions.values()), label_width):
            return
        self._fields = [
            field_for(each, self.words, self.is_form, label_width) for each in questions.values()
        ]
        self.fit(width, 0)
        await self.remove_children()
        await self.mount_all(self._fields)

    def _reuse_fields(self, questions: list[Question], label_width: int) -> bool:
        if len(self.children) != len(questions):
            return False
        fields = [
            field
            for field, question in zip(self.children, questions, strict=True)
            if isinstance(field, OptionsField)
            and (field.in_form, field.label_width) == (self.is_form, label_width)
            and field.can_take(question)
        ]
        if len(fields) < len(questions):
            return False
        for field, question in zip(fields, questions, strict=True):
            field.take(question)
        self._fields = [*fields]
        return True

    @property
    def current(self) -> QuestionField | None:
        return self._fields[self._position] if self._position < len(self._fields) else None

    @property
    def needs_button(self) -> bool:
        field = self.current
        if self.is_form or not isinstance(field, OptionsField):
            return True
        return field.skips_by_enter

    @property
    def tabs_to_button(self) -> bool:
        return self.is_form or any(field.is_multiline for field in self._fields)

    @property
    def has_more_below(self) -> bool:
        # A form's last row is a note, which is usually empty.
        has_note = self.is_form and not self._fields[-1].label_width
        return self.scroll_y < self.hidden_rows - has_note

    @property
    def value(self) -> Answer:
        values = dict(zip(self._names, (field.read() for field in self._fields), strict=True))
        return values if self.is_form else values.get("")

    @property
    def is_confirming_skip(self) -> bool:
        return self._is_skipped and bool(self._fields[0].problem)

    @property
    def _is_skipped(self) -> bool:
        """Whether the page's only question is optional, and left empty."""
        lone = self._fields[0] if self._fields and not self.is_form else None
        return bool(lone and lone.question.skip and lone.is_empty)

    def fit(self, width: int, rows: int) -> None:
        for field in self._fields:
            field.fit(width - field.label_width, rows)

    def paint(self, takes_keys: bool) -> None:
        current = self.current
        for field in self._fields:
            field.set_class(self.is_form and field is current, "current")
            field.paint()
        if takes_keys:
            typed = isinstance(current, TypedField) and current.control.is_attached
            self.screen.set_focus(current.control if current and typed else None, False)

    def hint(self) -> str:
        if self.current is None:
            return self.words.continue_hint.format()
        if self.current.label_width and self.current.problem:
            return f"! {self.current.problem}"
        if self.current is self._fields[-1] and self.current.is_multiline:
            return self.words.long_text_hint.format()
        hints = (self.current.hint(), self.words.form_hint.format() if self.is_form else "")
        return "  ·  ".join(filter(None, hints))

    def fill(self, value: Answer) -> None:
        values = value if isinstance(value, dict) else {"": value}
        for name, field in zip(self._names, self._fields, strict=True):
            if (given := values.get(name)) is not None:
                field.fill(given)

    def take_back_pick(self) -> None:
        if isinstance(self.current, OptionsField):
            self.current.clear()

    def press(self, key: str, character: str | None) -> bool:
        field = self.current
        if self.is_form and key in _FORM_STEPS:
            self._go_to(self._position + _FORM_STEPS[key])
        elif self.tabs_to_button and key in ("tab", "shift+tab"):
            # Between a lone box and its button.
            self._go_to(1 - self._position)
        elif isinstance(field, OptionsField):
            if field.press(key, character) or (key == "enter" and self.needs_button):
                return self._leave(field)
            if field.cursor:
                self._reveal(field.cursor)
        elif key == "enter":
            if isinstance(field, TypedField) and field.is_multiline and field.typed.strip():
                field.type("\n")
                return False
            return self._leave(field) if field else self.submit()
        return False

    def click(self, clicked: Widget) -> bool:
        for position, field in enumerate(self._fields):
            if field in clicked.ancestors_with_self:
                picked = False
                if isinstance(field, OptionsField) and isinstance(clicked, OptionLabel):
                    picked = field.pick(clicked)
                if picked and not self.is_form:
                    return True
                # Scrolling on would move another question's options under the pointer.
                self._go_to(position + 1 if picked else position, reveal=False)
        return False

    def submit(self) -> bool:
        for position, field in enumerate(self._fields):
            if not self._check(field):
                self._go_to(position)
                return False
        return True

    def _go_to(self, position: int, reveal: bool = True) -> None:
        if isinstance(self.current, OptionsField):
            self.current.point(None)
        self._position = max(min(position, len(self._fields)), 0) if self.tabs_to_button else 0
        if self.current and reveal:
            self._reveal(self.current)

    def _leave(self, field: QuestionField) -> bool:
        if not self._check(field):
            return False
        if self.is_form:
            self._go_to(self._position + 1)
        return not self.is_form

    def _check(self, field: QuestionField) -> bool:
        if self._is_skipped:
            # An Enter that was meant for the page before must not cost an answer.
            confirmed, field.problem = self.is_confirming_skip, self.words.confirm_skip.format()
            return confirmed
        try:
            field.read()
        except UnfitAnswerError as problem:
            field.problem = str(problem)
            return False
        return True

    def _reveal(self, part: Widget) -> None:
        self.scroll_to_widget(part, animate=False, immediate=True, force=True)
