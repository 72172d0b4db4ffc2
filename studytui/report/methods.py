"""The methods: the procedure once, how the conditions differ, who played, and the analysis.

All of it comes from what the database holds, and never from what was planned.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from math import prod

from studytui.analysis.cells import LEFT_OUT, Cell
from studytui.analysis.layouts import Layout
from studytui.analysis.results import ParadigmResults
from studytui.analysis.selection import grouped
from studytui.core.differences import differences
from studytui.core.records import Json
from studytui.core.scoring import Measure, Scoring
from studytui.core.text import counted, listed
from studytui.core.version import __version__
from studytui.report import predictions
from studytui.report.document import Paragraph
from studytui.report.formatting import FEW, in_words
from studytui.report.hypotheses import planned_methods
from studytui.report.sessions import count_left_out, only_bots
from studytui.store.earlier_runs import lacked_typed_text, shadows_give_probabilities
from studytui.store.edits import all_edits
from studytui.store.sessions import IMPORT_INTERFACE, SessionRow, StoredProtocol
from studytui.study.personas import names_in

READING = (
    "Only p adj is adjusted: no interval or other p is. A dash is undefined, as a test is without "
    "two units a side and values that vary. The export's contrasts.csv, effects.csv and "
    "chance_tests.csv list the same tests."
)

_SENTENCE = re.compile(r"(?:“[^”]*”|.)+?(?:(?<=[.!?”]) (?=[A-Z0-9])|$)", re.DOTALL)
"""A quotation is never split."""
_WHERE = {
    "terminal": "in a terminal",
    "browser": "in a web browser",
    "headless": "without a screen",
    "watch": "through the participants' app",
}
KINDS_IN_WORDS = {
    "human": "people",
    "llm": "a language model",
    "bot": "a scripted bot",
    "mixed": "a mix",
}
_REASONS = {
    "experimenter": "by the experimenter",
    "substituted": "as a substitute took over a seat",
    "failed_check": "for a failed check",
    "too_fast": "as too fast",
    "context_lost": "as the server dropped part of the chat",
    "pasted": "for pasting",
    "away": "for time away from the study's tab",
    "missed_trials": "for missed trials",
    "same_chain": "with the rest of their chain",
}


def methods(results: ParadigmResults) -> Iterator[Paragraph]:
    """The procedure, and then the analysis."""
    yield from procedure(results)
    yield Paragraph(" ".join(_analysis(results)))
    yield Paragraph(READING, "aside")


def how_tested(
    measures: Collection[Measure], scorings: Collection[Scoring], *, is_one_sided: bool
) -> Iterator[str]:
    """In words that hold before the data and after."""
    units = _listed({each.unit for each in scorings} - {"session"})
    yield (
        f"The unit of analysis is the {units or 'participant'}, and only completed sessions are "
        "scored. A participant counts once, however many conditions they are in, and forms a pair "
        "with any twin. Automated sessions with the same random draws, or the same persona from a "
        "table, count once. "
        "A difference is a weighted sum of means, with equal weights for the conditions that it "
        "averages over. It gets a paired or one-sample t test if all of its means have the same "
        "units, Welch's t test if they fall into groups that share none, with differences taken "
        "within any pairs, and otherwise a t test with a standard error clustered by unit."
    )
    if any(each.prefers_ranks for each in scorings):
        yield (
            "Wilcoxon's signed-rank test takes the place of a paired or one-sample t test, except "
            "for equivalence."
        )
    if binary := _listed({f"“{each.title}”" for each in measures if each.binary}):
        yield (
            f"For {binary}, one share gets an exact binomial test, two get Agresti and Caffo's "
            "adjusted z test, and more get Price and Bonett's adjustment."
        )
    if pooled := _listed({f"“{each.title}”" for each in measures if each.pooled}):
        yield f"The standard error of {pooled} is a jackknife's."
    if is_one_sided:
        yield (
            "A one-sided t test is corrected for any skew that favours it, by a more cautious "
            "form of Johnson's correction."
        )
    yield "d is the difference over the root mean square of the conditions' SDs."


def _analysis(results: ParadigmResults) -> Iterator[str]:
    cells, selection, planned = results.cells, results.selection, results.planned
    measures = {each for cell in cells for each in cell.headline} | set(results.asked)
    hypotheses = planned.plan.hypotheses if planned else ()
    measures |= {planned.plan.measure_of(each) for each in hypotheses if planned}
    is_one_sided = bool(selection.margins) or any(h.expect != "different" for h in hypotheses)
    yield from how_tested(measures, [cell.scoring for cell in cells], is_one_sided=is_one_sided)
    yield from selection.caveats()
    shares = ", or Wilson's for a share" if any(each.binary for each in measures) else ""
    yield f"Means have 95% Student t intervals{shares}."
    if planned:
        yield planned_methods(planned)
    yield (
        "Exploratory tests are two-sided, and adjusted by Benjamini and Hochberg's method within "
        "families: tests against chance, contrasts of two conditions or populations, effects "
        "over more, and effects of nuisance factors, with the headline measures apart from any "
        f"others. Permutation tests and bootstrap intervals use the seed {selection.seed}."
    )
    for name, size in selection.margins.items():
        for title in {each.title for each in measures if each.name == name}:
            yield f"Equivalence in “{title}” gets two one-sided tests, with a margin of ±{size:g}."
    if any(each.people for own in results.stimulus_means for each in own):
        yield (
            "Over stimuli or items, each population's means are correlated with people's "
            "(Pearson's r, with Fisher's interval). The ceiling is the mean correlation between "
            "random halves of the people, after Spearman and Brown's correction."
        )
    if any(cell.part for cell in cells):
        parts = dict.fromkeys(selection.parts(cells[0].store).values())
        yield (
            f"The study had {len(parts)} parts ({', '.join(parts)}), and conditions were assigned "
            "in each by itself. Measures from two parts are correlated over participants "
            "(Spearman's rho, with Bonett and Wright's interval), after taking the mean of its "
            "condition from each score."
        )
    if any(map(_is_predicted, cells)):
        yield predictions.METHODS
    yield f"The analysis was made with studytui {__version__}."


def _is_predicted(cell: Cell) -> bool:
    names = (each.population for each in cell.shadows if each.completed)
    return any(shadows_give_probabilities(cell.store, cell.stored.hash, name) for name in names)


def _listed(items: Iterable[str]) -> str:
    return listed(sorted(items))


@dataclass(eq=False)
class _Condition:
    cells: Sequence[Cell]
    """Of every population that played one protocol."""
    kinds: set[str]
    """Of the players whom its description is about."""
    levels: Mapping[str, str] = field(default_factory=dict)

    @property
    def stored(self) -> StoredProtocol:
        return self.cells[0].stored

    @property
    def version(self) -> str:
        return f"version {self.stored.hash[:8]}"

    @property
    def seeded(self) -> str:
        return f"{self.version}, seed {self.stored.protocol.seed}"

    @cached_property
    def sentences(self) -> list[str]:
        text = self.cells[0].scoring.methods_for(self.kinds)
        return [sentence.strip() for sentence in _SENTENCE.findall(text)]


def procedure(results: ParadigmResults) -> Iterator[Paragraph]:
    """A protocol that is much like an earlier one joins its paragraph."""
    paragraphs: dict[_Condition, list[str]] = {}
    not_played_here: list[str] = []
    for design, conditions in _by_design(results):
        first = conditions[0]
        name = design.base if design else f"{first.stored.label} ({first.version})"
        if not first.kinds:
            if any(cell.completed for each in conditions for cell in each.cells):
                not_played_here.append(f"Imported sessions were scored under the protocol {name}.")
            else:
                not_played_here.append(f"No session of the protocol {name} was scored.")
            if design:
                not_played_here.append(_crossing(design))
        elif design:
            paragraphs[first] = [
                f"The protocol was {name}. {_crossing(design)}",
                f"The condition {first.stored.label} ({first.seeded}) ran as follows.",
                *first.sentences,
                *_levels(design, conditions),
            ]
        elif like := _most_like(first, paragraphs):
            opening = f"The protocol {name} differed from {like.stored.label}"
            paragraphs[like].append(_difference(opening, like, first))
        else:
            opening = f"The protocol was {first.stored.label} ({first.seeded})."
            paragraphs[first] = [opening, *first.sentences]
    rest = (not_played_here, _edits(results.cells), _who_played(results))
    for sentences in (*paragraphs.values(), *rest):
        if text := " ".join(sentences):
            yield Paragraph(text)


def _by_design(results: ParadigmResults) -> Iterator[tuple[Layout | None, list[_Condition]]]:
    """A protocol that was not crossed with factors stands alone."""
    for layout in sorted(results.layouts, key=lambda each: bool(each.base)):
        cells = [cell for cell in results.cells if cell in layout.levels]
        by_protocol = grouped(cells, lambda cell: cell.protocol).values()
        if not layout.base:
            yield from ((None, [_Condition(own, _kinds_here(own))]) for own in by_protocol)
            continue
        kinds, factors = _kinds_here(cells), layout.factors
        found = [
            _Condition(own, kinds, {name: layout.levels[own[0]][name] for name in factors})
            for own in by_protocol
        ]
        yield layout, sorted(found, key=lambda c: [factors[f].index(c.levels[f]) for f in factors])


def _kinds_here(cells: Iterable[Cell]) -> set[str]:
    """A protocol says what happened only in the sessions that were played here."""
    return {kind for cell in cells if _played_here([cell]) for kind in cell.kinds}


def _played_here(cells: Sequence[Cell]) -> list[SessionRow]:
    return [each for cell in cells for each in cell.completed if each.interface != IMPORT_INTERFACE]


def _crossing(design: Layout) -> str:
    factors = [f"{name} ({', '.join(levels)})" for name, levels in design.factors.items()]
    count = counted(prod(map(len, design.factors.values())), "condition")
    return f"It had {count}, by {' × '.join(factors)}."


def _levels(design: Layout, conditions: Sequence[_Condition]) -> Iterator[str]:
    """Each level against its factor's first, with the other factors held still."""
    for factor in design.factors:
        rows: dict[tuple[str, ...], list[_Condition]] = {}
        for each in conditions:
            others = tuple(level for name, level in each.levels.items() if name != factor)
            rows.setdefault(others, []).append(each)
        first, *later = max(rows.values(), key=len)
        for each in later:
            level, base = each.levels[factor], first.levels[factor]
            yield _difference(f"The {factor} level “{level}” differed from “{base}”", first, each)


def _most_like(condition: _Condition, described: Iterable[_Condition]) -> _Condition | None:
    """None unless they share at least half of its sentences."""
    own = set(condition.sentences)
    shared = {each: len(own.intersection(each.sentences)) for each in described}
    best = max(shared, key=shared.__getitem__, default=None)
    return best if best and 2 * shared[best] >= len(own) else None


def _difference(opening: str, base: _Condition, other: _Condition) -> str:
    """In the task's own sentences, and by the keys of its file, of which those tell only some."""
    added = [each for each in other.sentences if each not in base.sentences]
    dropped = [
        each
        for each in base.sentences
        if each not in other.sentences and not get_close_matches(each, added, cutoff=0.55)
    ]
    renamed = other.stored.protocol.model_copy(update={"name": base.stored.protocol.name})
    if renamed.fingerprint() == base.stored.protocol.fingerprint():
        return " ".join([f"{opening} only in its name.", *added])
    changes = differences(base.stored.protocol, renamed)
    keys = list(dict.fromkeys(in_words(re.split(r"[.\[:]", change)[0]) for change in changes))
    if not (added or dropped):
        if len(changes) < FEW:
            return f"{opening} in {'; '.join(changes)}."
        return f"{opening} in its settings for {listed(keys)}."
    sentences = [f"{opening} as follows.", *added]
    if dropped:
        sentences.append(f"This did not apply to it: {' '.join(dropped)}")
    return " ".join([*sentences, f"The settings that differed were for {listed(keys)}."])


def _edits(cells: Sequence[Cell]) -> Iterator[str]:
    """Those after which sessions were still pooled. One edit of many conditions is told once."""
    pooled = [cell for cell in cells if cell.stored.pooled]
    edits = [edit for edit in all_edits(cells[0].store) if edit.same] if pooled else []
    played = Counter(each.protocol_version for cell in pooled for each in cell.completed)
    for changes, alike in grouped(edits, lambda edit: tuple(edit.changes)).items():
        later = [edit.later.hash for edit in alike]
        if edited := [cell for cell in pooled if any(map(cell.stored.has_version, later))]:
            before = sum(played[version] for version in {edit.earlier.hash for edit in alike})
            yield (
                f"During data collection, {_named(edited)} had an edit ({'; '.join(changes)}). "
                f"Of the scored sessions, {before:,} had the version before it and "
                f"{sum(played[version] for version in later):,} the one after it. "
                "The versions were analysed as one condition, and the latest is described here."
            )


def _who_played(results: ParadigmResults) -> Iterator[str]:
    cells = results.cells
    if only_bots(cells):
        yield "Only scripted bots played."
    several = len({cell.protocol for cell in cells}) > 1
    for own in grouped(cells, lambda cell: cell.population).values():
        yield from _population(own, by_condition=several)
    by_rules = grouped(cells, lambda cell: (cell.rules.study, cell.rules.rules.in_words()))
    for (study, words), own in by_rules.items():
        if words and not results.selection.keep_excluded:
            scope = f"In {_named(own)}, the" if len(by_rules) > 1 else "The"
            yield f"{scope} rules of {study} leave out {words}."


def _named(cells: Sequence[Cell]) -> str:
    labels = list(dict.fromkeys(cell.protocol for cell in cells))
    return listed(labels) if len(labels) <= FEW else f"{len(labels):,} conditions"


def _population(cells: Sequence[Cell], *, by_condition: bool) -> Iterator[str]:
    first, completed = cells[0], sum(len(cell.completed) for cell in cells)
    amount = counted(completed, "session")
    if (unit := first.scoring.unit) != "session":
        amount += f" ({counted(sum(len(cell.scores.units) for cell in cells), f'complete {unit}')})"
    if by_condition and completed:
        amount += _by_condition([cell for cell in cells if cell.completed])
    if first.population == first.kind == "human":
        yield f"People contributed {amount}."
    else:
        players = _players(first.settings, first.kind)
        yield f"The population “{first.name}”, {players}, contributed {amount}."
    if first.name != first.population:
        yield f"In the data files, it is named “{first.population}”."
    if played := _played_here(cells):
        yield f"{'It was' if len(played) == 1 else 'They were'} played {_circumstances(played)}."
    if imported := completed - len(played):
        yield (
            f"Of its scored sessions, {imported:,} came from elsewhere by import, so their "
            "procedure, dates and settings are not on record here."
        )
    models = {name for cell in cells for name in cell.replies.models}
    if models and first.settings.get("api") != "local":
        yield f"The server named the model as {_listed(f'“{name}”' for name in models)}."
    if left_out := count_left_out(cells, LEFT_OUT, _REASONS.__getitem__):
        yield f"Sessions left out: {left_out}."
    shadows = grouped((each for cell in cells for each in cell.shadows), lambda s: s.population)
    for name, own in shadows.items():
        sessions = counted(sum(len(each.completed) for each in own), "scored session")
        yield (
            f"“{first.for_reading(name)}” shadowed {sessions}: it was given their history, "
            "its picks had no effect, and it was scored apart."
        )
        scored = (session.id for each in own for session in each.completed)
        if lacking := sum(lacked_typed_text(first.store, session) for session in scored):
            yield f"In {lacking:,} of them, it got a placeholder for what people had typed."


def _by_condition(cells: Sequence[Cell]) -> str:
    counts = [len(cell.completed) for cell in cells]
    if len(cells) == 1:
        return f" in {cells[0].protocol}"
    if len(cells) <= FEW:
        return f": {listed([f'{len(c.completed):,} in {c.protocol}' for c in cells])}"
    each = f"{min(counts):,}" + (f" to {max(counts):,}" if max(counts) > min(counts) else "")
    return f", {each} in each of {len(cells):,} conditions"


def _players(settings: Json, kind: str) -> str:
    for across in settings.keys() & {"seats", "generations"}:
        *first, last = settings[across]
        parts = [f"{_players(each, 'human')} in {each['count']}" for each in first]
        return f"a mix across {across} ({'; '.join(parts)}; {_players(last, 'human')} in the rest)"
    if "bot" in settings:
        return f"the scripted bot {settings['bot']}"
    if "function" in settings:
        return f"a Python function declared to be {KINDS_IN_WORDS[kind]}"
    if "model" in settings:
        told_apart = ("model", "count", "params", "persona", "personas")
        chosen = {k: v for k, v in settings.items() if k not in told_apart}
        named = [f"{in_words(name)} {value}" for name, value in chosen.items()]
        named += [f"{k} {json.dumps(v)}" for k, v in settings.get("params", {}).items()]
        defaults = "otherwise the server's defaults"
        if settings.get("api") == "local":
            temperature = "" if "temperature" in settings else " at temperature 1"
            defaults = f"run from its weights and sampled{temperature}"
        model = f"the language model {settings['model']} ({', '.join([*named, defaults])})"
        return model + _persona(settings)
    return KINDS_IN_WORDS[kind]


def _persona(settings: Json) -> str:
    if "persona" not in settings:
        return ""
    given = f" with the system message “{settings['persona']}”"
    if not names_in(settings["persona"]):
        return given
    source = "a table" if "personas" in settings else "the answers of the person whom it matched"
    return f"{given}, filled in for each session from {source}"


def _circumstances(sessions: Sequence[SessionRow]) -> str:
    days = [each.created[:10] for each in sessions]
    first, last = min(days), max(days)
    when = f"on {first}" if first == last else f"from {first} to {last}"
    places = Counter(_WHERE.get(each.interface, f"in {each.interface}") for each in sessions)
    where = _listed(f"{place} ({n:,})" if len(places) > 1 else place for place, n in places.items())
    return f"{where}, {when} (UTC), with studytui {_listed({each.version for each in sessions})}"
