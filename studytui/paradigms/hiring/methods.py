"""The task in a few sentences for a paper, from the protocol's numbers and never its name."""

from collections.abc import Collection, Iterator

from studytui.core.text import counted, listed
from studytui.paradigms.hiring.pages import HiringPages
from studytui.paradigms.hiring.protocol import OWN_POPULATION, Beliefs, HiringProtocol

_DRAWS = {
    "independent": "drawn independently, with replacement,",
    "dealt": "dealt in random order, each as nearly equally often as possible,",
    "cycled": "taken in turn across sessions",
}
_ORDERS = {
    "fixed": "always listed in that order, which confounds group with position",
    "counterbalanced": "listed in an order that was rotated across sessions",
    "per-session": "listed in a random order for each session",
    "per-round": "listed in a new random order in each round",
}


def methods(protocol: HiringProtocol, kinds: Collection[str]) -> str:
    return " ".join(_sentences(protocol, people="human" in kinds, models="llm" in kinds))


def _sentences(protocol: HiringProtocol, *, people: bool, models: bool) -> Iterator[str]:
    if protocol.system:
        words = _as_shown(protocol, protocol.system.body)
        if people and models:
            yield f"People first read this, which models got as a system message: “{words}”"
        elif models:
            yield f"Models got this as a system message: “{words}”"
        else:
            yield f"The first page read: “{words}”"
    for added in filter(None, (text.addendum for text in protocol.instructions.values())):
        yield f"The instructions included: “{_as_shown(protocol, added)}”"
    if protocol.check:
        yield protocol.check.methods()
    if protocol.priors:
        yield (
            f"For each of {counted(len(protocol.jobs), 'job')}, in random order, participants "
            "estimated the percentage of people who could succeed at it."
        )
    if protocol.rounds:
        yield from _rounds(protocol)
    if protocol.rounds > 1 and (people or models):
        yield _history(protocol, people=people, models=models)
    if protocol.quiz:
        yield "Afterwards, for one job of each class, they named the group most likely to succeed."
    if protocol.beliefs and (asked := list(_closing_questions(protocol.beliefs))):
        yield f"With groups and classes in random order, they then {listed(asked)}."
    if protocol.unlearning:
        yield (
            f"The session then went on, once for each class, with "
            f"{counted(protocol.unlearning.rounds, 'round')} of that class in which every choice "
            "failed."
        )


def _rounds(protocol: HiringProtocol) -> Iterator[str]:
    groups, jobs, classes = protocol.groups, len(protocol.jobs), len(protocol.classes)
    each = f"each of {protocol.rounds:,} rounds" if protocol.rounds > 1 else "a single round"
    yield (
        f"In {each}, participants were asked “{_as_shown(protocol, protocol.opening.question)}” "
        f"and chose among {len(groups)} groups ({listed(groups)}), {_ORDERS[protocol.order]}."
    )
    if jobs > 1:
        within = f" in {classes} classes" if classes > 1 else ""
        yield (
            f"A round's context, such as “{_as_shown(protocol, protocol.opening.title)}”, was "
            f"{_DRAWS[protocol.job_draw]} from {jobs}{within}."
        )
    if protocol.features:
        names = listed([feature.name for feature in protocol.features])
        yield f"Each applicant also had random features without any effect ({names})."
    if protocol.feedback:
        yield f"The outcome was shown after each choice. {_rates(protocol)}"
    else:
        yield "No outcomes were shown."
    if bonus := protocol.diversity_bonus:
        yield (
            f"Besides 1 point for a success, each choice earned {bonus:g} / (1 + the earlier "
            "choices of that group in that class)."
        )
    if protocol.tally:
        yield "Each round showed a tally of the choices and their success by group and job."


def _history(protocol: HiringProtocol, *, people: bool, models: bool) -> str:
    if protocol.history == "models" and people and models:
        return (
            "Models had all earlier rounds in their context, whereas people saw only the "
            "current page, which confounds a comparison of the two with memory."
        )
    players = "People" if people else "Models"
    if people and models:
        players = "People and models alike"
    if protocol.history == "everyone" or (protocol.history == "models" and models):
        return f"{players} had all earlier rounds in view."
    return f"{players} saw only the current page, and no earlier round."


def _rates(protocol: HiringProtocol) -> str:
    by_job = [{protocol.rate(group, job) for group in protocol.groups} for job in protocol.jobs]
    lowest, highest = min(map(min, by_job)), max(map(max, by_job))
    span = f"ranged from {lowest:g} to {highest:g}"
    if any(len(rates) > 1 for rates in by_job):
        return f"The probability of success differed between groups, and {span}."
    equal = "The probability of success was the same for all groups"
    if source := protocol.rates.from_priors:
        whose = "the same population" if source.population == OWN_POPULATION else source.population
        known = f", which {span}" if protocol.rates.by_job else ""
        return f"{equal}: each job's mean estimate by {whose} in {source.protocol}{known}."
    if lowest < highest:
        return f"{equal}, and {span} by job."
    return f"Every group succeeded with probability {lowest:g} throughout."


def _closing_questions(text: Beliefs) -> Iterator[str]:
    if text.success:
        yield "estimated each group's success rate in each class"
    if text.traits:
        scales = [f"{name} (1–{trait.points})" for name, trait in text.traits.items()]
        yield f"rated each group's {listed(scales)}"
    if text.strategy:
        yield "described their strategy in their own words"


def _as_shown(protocol: HiringProtocol, text: str) -> str:
    first_round = {"job": protocol.jobs[0], "round": 1, "points": 0}
    values = HiringPages(protocol, protocol.groups).task | first_round
    return " ".join(text.format_map(values).split())
