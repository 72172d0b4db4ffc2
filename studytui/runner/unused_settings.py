"""Refuses the settings that a run was given and cannot apply."""

from collections.abc import Sequence

from studytui.agents.samples import sample_sessions
from studytui.catalog import paradigm_of
from studytui.core.errors import StudyError
from studytui.core.protocol import Protocol
from studytui.runner.plan import Plan, PlannedCell
from studytui.study.models import Model


def refuse_unused_settings(plans: Sequence[Plan]) -> None:
    """A setting that applies to some of the run's models or protocols is used."""
    players = [(cell, m) for plan in plans for cell in plan.cells for m in cell.lineup.models]
    asking = [(cell, model) for cell, model in players if model.top_logprobs]
    if asking and all(_why_no_logprobs(*each) for each in asking):
        raise StudyError(
            f"--top-logprobs (top_logprobs) has no effect, since {_why_no_logprobs(*asking[0])}.",
            "Leave it out.",
        )
    sharing = [(cell, model) for cell, model in players if model.with_typed_text]
    if sharing and not any(_may_send_typed_text(*each) for each in sharing):
        raise StudyError(
            "--with-typed-text (with_typed_text) has no effect, since there is no shadow, and no "
            "persona that is filled from people's answers.",
            "Leave it out.",
        )
    addressed = [model for _, model in players if model.base_url]
    with_key = [model for _, model in players if model.key_env or model.key_env_of_file]
    for key, given in (("base_url", addressed), ("key_env", with_key)):
        if given and all(model.is_local for model in given):
            raise StudyError(
                f"--{key.replace('_', '-')} ({key}) has no effect, since --api local runs the "
                "model on this computer.",
                "Leave it out. For a server such as Ollama, leave out --api local instead.",
            )


def _may_send_typed_text(cell: PlannedCell, model: Model) -> bool:
    return cell.shadow or (model.persona_varies and not model.personas)


def _why_no_logprobs(cell: PlannedCell, model: Model) -> str | None:
    if model.options_only or cell.probabilities:
        flag = "--options-only" if model.options_only else "--probabilities"
        return f"{flag} gives the probability of every option"
    if model.api == "messages":
        return "the messages API gives no log-probabilities"
    if not _may_want_probabilities(cell.protocol):
        return f"no page of {cell.protocol.name} logs probabilities"
    return None


def _may_want_probabilities(protocol: Protocol) -> bool:
    # With no bot to play it, its pages cannot be known beforehand.
    return not paradigm_of(protocol).bots_for(protocol) or any(
        step.page.wants_probabilities
        for sample in sample_sessions(protocol, "direct")
        for step in sample.steps
    )
