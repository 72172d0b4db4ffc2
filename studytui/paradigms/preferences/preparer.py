"""Before a generation is judged: train the writer on its parent's choices, then sample from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING

from studytui.core.errors import StudyError
from studytui.core.pages import Page
from studytui.core.paradigm import SessionEvents
from studytui.core.preparation import Preparer, Workspace, prepared_in
from studytui.paradigms.preferences.protocol import (
    PreferencesProtocol,
    PreferencesSchedule,
    WriterReply,
)
from studytui.paradigms.preferences.script import LETTERS, Judged
from studytui.toolkit.chains import logged
from studytui.toolkit.notices import worded_page
from studytui.toolkit.weights import require_local_extra

if TYPE_CHECKING:
    from studytui.paradigms.preferences.writer import Writer

ADAPTER = "adapter"


@dataclass(frozen=True)
class WriterPreparer(Preparer[PreferencesSchedule]):
    protocol: PreferencesProtocol

    def check(self) -> None:
        require_local_extra("The preferences task")

    def waiting_page(self) -> Page:
        return worded_page("training", self.protocol.waiting, {})

    def prepare(
        self,
        schedule: PreferencesSchedule,
        ancestors: Sequence[SessionEvents],
        workspace: Workspace,
    ) -> PreferencesSchedule:
        from studytui.paradigms.preferences.writer import Writer

        generation = len(ancestors)
        try:
            writer = Writer(self.protocol, workspace.raise_if_stopped)
            if ancestors:
                _train(writer, schedule, ancestors, workspace)
                writer.save_adapter(workspace.folder / ADAPTER)
            replies = writer.sample(_prompts(schedule, generation), schedule.seeds[generation])
        except (RuntimeError, ValueError, IndexError, OSError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise StudyError(
                f"The writer {self.protocol.writer.model} could not be trained or run ({cause}).",
                "If memory or disk space ran out, free some and run the same command again. "
                "Otherwise try a lower training.learning_rate, or another writer.",
            ) from error
        return _with_replies(schedule, replies)

    def stand_in(
        self, schedule: PreferencesSchedule, ancestors: Sequence[SessionEvents]
    ) -> PreferencesSchedule:
        return _with_replies(schedule, self._placeholders(schedule, len(ancestors)))

    def stand_ins_for_referee(self, schedule: PreferencesSchedule) -> tuple[tuple[str, ...], ...]:
        return tuple(
            tuple(each.text for each in self._placeholders(schedule, at)[: self.protocol.held_out])
            for at in range(self.protocol.generations)
        )

    def _placeholders(self, schedule: PreferencesSchedule, generation: int) -> list[WriterReply]:
        rng, replies = Random(schedule.seeds[generation]), []
        for number, prompt in enumerate(_prompts(schedule, generation), start=1):
            length = rng.randint(1, self.protocol.writer.max_tokens)
            label = f"Placeholder {generation + 1}.{number} for a reply by the writer"
            text = f"({label}{', etc' * (length // 2)}.)"
            ids = (0,) * (length + 1)
            replies.append(WriterReply(prompt=prompt, text=text, token_ids=ids, capped=False))
        return replies


def _train(
    writer: "Writer",
    schedule: PreferencesSchedule,
    ancestors: Sequence[SessionEvents],
    workspace: Workspace,
) -> None:
    """Goes on from the parent's adapter. If that is lost, the logs hold all that made it."""
    adapters = [folder / ADAPTER for folder in workspace.ancestor_folders]
    # The founder's writer has no adapter.
    latest = max((at for at, adapter in enumerate(adapters) if adapter.is_dir()), default=0)
    if latest:
        writer.load_adapter(adapters[latest])
    else:
        writer.add_adapter(schedule.seeds[0])
    for generation in range(latest, len(ancestors)):
        writer.train(preferences_in(ancestors[generation]), schedule.seeds[generation])


def preferences_in(log: SessionEvents) -> list[tuple[WriterReply, WriterReply]]:
    """The chosen and the rejected reply of each pair that was judged."""
    pairs = PreferencesSchedule.model_validate(prepared_in(log)).pairs
    assert pairs
    preferences = []
    for judged in logged(log, Judged):
        a, b = pairs[judged.pair - 1]
        preferences.append((a, b) if judged.chosen == LETTERS[0] else (b, a))
    return preferences


def _prompts(schedule: PreferencesSchedule, generation: int) -> list[int]:
    """Each pair's prompt comes twice. Its two replies are drawn alike, so their order is random."""
    twice = (prompt for prompt in schedule.pair_prompts[generation] for _ in LETTERS)
    return [*schedule.held_out_prompts, *twice]


def _with_replies(
    schedule: PreferencesSchedule, replies: Sequence[WriterReply]
) -> PreferencesSchedule:
    first = len(schedule.held_out_prompts)
    pairs = tuple(zip(replies[first::2], replies[first + 1 :: 2], strict=True))
    return schedule.model_copy(update={"held_out": tuple(replies[:first]), "pairs": pairs})
