"""A study's preregistration, as Markdown."""

from collections import Counter
from collections.abc import Iterator
from textwrap import indent

import tomli_w

from studytui.agents.samples import sample_sessions
from studytui.analysis.statistics import ALPHA
from studytui.catalog import paradigm_of
from studytui.core.protocol import Protocol
from studytui.core.records import to_json
from studytui.core.text import counted, printable
from studytui.core.version import __version__
from studytui.report.hypotheses import SIDEDNESS, prediction, when
from studytui.report.methods import KINDS_IN_WORDS, how_tested
from studytui.study.analysis_plan import AnalysisPlan
from studytui.tasks.protocol import TaskProtocol

PAGES_OF_EACH_SORT = 2


def preregistration(plan: AnalysisPlan, first_seen: str, sessions: int) -> str:
    """`sessions` is how many of its protocols' the database already holds, pilots aside."""
    held = f"now holds {counted(sessions, 'session')}" if sessions else "holds no session"
    blocks = [
        f"# Preregistration of {plan.path.stem}",
        plan.study.description,
        f"Fingerprint: `{plan.fingerprint()}`. It covers the protocols with their wording, the "
        "populations, the sample sizes, the exclusion rules and the hypotheses. The report names "
        "the fingerprint of the plan that it tested.",
        f"The study's database first saw this plan on {when(first_seen)}. It {held} of these "
        f"protocols, pilots aside. Written by studytui {__version__}.",
        *("## Hypotheses", *_hypotheses(plan)),
        *("## Design and sample size", *_design(plan)),
        *("## Exclusions", *_exclusions(plan)),
        *("## Exact wording", *_wording(plan)),
    ]
    return printable("\n\n".join(filter(None, blocks))) + "\n"


def _hypotheses(plan: AnalysisPlan) -> Iterator[str]:
    if not plan.hypotheses:
        yield "No test is planned, so every result will be exploratory."
        return
    for number, each in enumerate(plan.hypotheses, start=1):
        measure = plan.measure_of(each)
        yield f"{number}. **{each.name}.** {prediction(plan, each)}."
        yield f"   Measure: `{measure.name}`. {measure.description.rstrip('.')}."
        within = f" of equivalence within ±{each.margin:g}" if each.margin else ""
        yield f"   Test: {SIDEDNESS[each.expect]}{within}."
    tests = how_tested(
        [plan.measure_of(each) for each in plan.hypotheses],
        [paradigm_of(each).scoring(each) for each in plan.protocols.values()],
        is_one_sided=any(each.expect != "different" for each in plan.hypotheses),
    )
    yield " ".join(tests)
    yield (
        f"A hypothesis is supported if its p is under {ALPHA:g} after Holm's correction over "
        f"{counted(len(plan.hypotheses), 'planned test')}. A test that cannot be run still counts "
        "in that number. All other results will be exploratory."
    )


def _design(plan: AnalysisPlan) -> Iterator[str]:
    study = plan.study
    if plan.parts:
        needed = Counter[str]()
        for name, label in plan.parts.items():
            needed[label] += plan.sizes[name]
        yield (
            f"Each participant does all {len(study.parts)} parts, in this order, and is assigned "
            "to a condition in each by itself. The sizes below are the least in a condition, so "
            f"each population needs at least {counted(max(needed.values()), 'participant')}. "
            "Exclusion rules judge a participant's whole visit."
        )
    for number, part in enumerate(study.all_parts, start=1):
        if plan.parts:
            block = f", shuffled within the block {part.block}" if part.block else ""
            yield f"Part {number}: **{part.label}**{block}."
        for factor in part.factors:
            kind = "nuisance factor" if factor.nuisance else "factor"
            yield f"The {kind} **{factor.name}** has the levels {', '.join(factor.levels)}."
    by_procedure: dict[str, list[str]] = {}
    for name, protocol in plan.protocols.items():
        scoring = paradigm_of(protocol).scoring(protocol)
        size = f"{counted(plan.sizes[name], scoring.unit)} for each population"
        if followed := study.shadow or study.match:
            size += f". Models and bots take the schedules that {followed} completed"
        procedure = scoring.methods_for({each.kind for each in plan.populations})
        condition = f"**{name}** (version `{protocol.fingerprint()}`): {size}."
        by_procedure.setdefault(procedure, []).append(condition)
    for procedure, conditions in by_procedure.items():
        yield from (*conditions, procedure)
    players = [
        f"- {each.name}: {KINDS_IN_WORDS[each.kind]}"
        + (f", `{to_json(each.settings)}`" if each.kind in ("llm", "mixed") else "")
        for each in plan.populations
    ]
    named = (side.population for each in plan.hypotheses for side in each.sides.values())
    listed = {each.name for each in plan.populations}
    players += [
        f"- {name}: named by a hypothesis, and not described in the study file"
        for name in dict.fromkeys(named)
        if name not in listed
    ]
    if players:
        yield "Populations:\n\n" + "\n".join(players)


def _exclusions(plan: AnalysisPlan) -> Iterator[str]:
    yield (
        "Only completed sessions are scored. Pilots are left out, and so is a session that the "
        "experimenter excludes by hand, whose reason is stored."
    )
    rules = plan.study.exclude.in_words()
    yield f"Rules also leave out {rules}." if rules else "There is no further rule."


def _wording(plan: AnalysisPlan) -> Iterator[str]:
    for name, protocol in plan.protocols.items():
        yield f"### Pages of {name}"
        yield "A bot gave the answers, on schedule 1. A page that repeats is shown twice at most."
        for number, text in _pages(protocol):
            yield f"Page {number}:\n\n{_verbatim(text)}"
        yield f"### All settings and texts of {name}"
        yield _verbatim(tomli_w.dumps(protocol.as_file(), multiline_strings=True))
        if isinstance(protocol, TaskProtocol):
            yield _verbatim(protocol.task_file.source)


def _pages(protocol: Protocol) -> Iterator[tuple[int, str]]:
    seen = Counter[str]()
    # A chain's second generation shows how the first one's words are passed on.
    for step in sample_sessions(protocol, "direct")[:2][-1].steps:
        page = step.page
        seen[page.name] += 1
        repeats = page.asks or page.progress is not None
        if not repeats or seen[page.name] <= PAGES_OF_EACH_SORT:
            yield step.number, page.text()


def _verbatim(text: str) -> str:
    return indent(text.rstrip(), "    ")
