"""The opening's sentences: who played, and each finding in words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isnan, prod

from studytui.analysis.cells import Cell
from studytui.analysis.comparison import POPULATION, Comparison
from studytui.analysis.layouts import Layout, spread_of
from studytui.analysis.likeness import StimulusMeans
from studytui.analysis.selection import grouped
from studytui.analysis.statistics import ALPHA
from studytui.catalog import paradigm_of
from studytui.core.population import HUMANS
from studytui.core.text import counted, listed
from studytui.report.document import Claim, Paragraph
from studytui.report.formatting import FEW, capitalised, interval, number, p_phrase
from studytui.report.question import Question, task_of
from studytui.report.rows import decimals_in, decimals_of
from studytui.report.sessions import only_bots
from studytui.study.hypotheses import PROTOCOL

UNCLEAR = "no clear difference"
NOT_THE_SAME = "“No clear difference” does not mean “the same”: the data leave it open."
PARTIAL = (
    "Some conditions have no score yet. A difference leaves out each of these, together with the "
    "condition that it would be set against."
)
_NOUNS = {"llm": "model", "bot": "bot", "mixed": "mixed team"}


def opening_sentences(question: Question, *, brief: bool) -> Iterator[Paragraph]:
    """`brief` leaves the descriptions out, and all but two findings to the table."""
    yield Paragraph(f"{who_played(question)} {_what_was_measured(question)}")
    if len(question.by_protocol) < FEW and not (question.layout.base or brief):
        for name, (cell, *_) in question.by_protocol.items():
            if description := cell.stored.protocol.description:
                yield Paragraph(f"{name} – {description}", "aside", indent=1)
    findings = question.findings(question.measure)
    told = findings[:2] if brief else findings
    said: list[Paragraph] = []
    for each in told:
        said += [_finding(question, each), *_robustness(question, each)]
    said += _companion(question, findings)
    said += _against_chance(question) if findings else _means(question)
    said += [_likeness(question, each) for each in question.stimulus_means[:FEW]]
    said += [*_too_few(question), *_along_chains(question)]
    yield from (replace(each, text=capitalised(each.text)) for each in said)
    if any("no clear" in each.text for each in said):
        yield Paragraph(NOT_THE_SAME, "aside")
    if question.layout.base and any(map(question.layout.is_partial, findings)):
        yield Paragraph(PARTIAL, "warning")


def players(cells: Sequence[Cell], most: int = FEW) -> str:
    """Such as "people, the model llama3.2 and 5 bots". It names `most` of a kind."""
    named = []
    for kind, own in grouped(cells, lambda cell: cell.kind).items():
        names = list(dict.fromkeys(cell.name for cell in own))
        noun = "bot team" if kind == "mixed" and only_bots(own) else _NOUNS.get(kind, "")
        if kind == "human":
            is_plain = names in ([HUMANS.name], ["people"])
            named.append("people" if is_plain else f"people ({_some(names)})")
        elif len(names) > most:
            named.append(counted(len(names), noun))
        else:
            # These names are everyday words, which would read as part of the sentence.
            names = [f"“{name}”" for name in names] if kind != "llm" else names
            named.append(f"the {noun}{'s' if names[1:] else ''} {listed(names)}")
    return listed(named)


def who_played(question: Question) -> str:
    layout, protocols = question.layout, list(question.by_protocol)
    cells = [cell for cell in layout.cells if cell.protocol in protocols]
    if layout.base:
        factors = [
            f"{name} ({', '.join(own) if len(own) <= FEW else f'{len(own)} levels'})"
            for name, own in layout.factors.items()
        ]
        where = f": {layout.base}, by {listed(factors)}"
    elif len(protocols) < FEW:
        where = f", in the protocol{'s' if protocols[1:] else ''} {listed(protocols)}"
    else:
        where = f", in {len(protocols)} protocols"
        where += " that are scored alike" if len(cells) < len(layout.cells) else ""
    sides = map(_with_sizes, grouped(cells, lambda cell: cell.kind).values())
    return f"{capitalised(listed(list(sides)))} played {task_of(cells[0])}{where}."


def _with_sizes(cells: Sequence[Cell]) -> str:
    """Such as "people (20 sessions, imported)"."""
    sizes = [len(cell.scored) for cell in cells]
    amount = counted(max(sizes), cells[0].scoring.unit)
    if min(sizes) < max(sizes):
        amount = f"{min(sizes):,} to {amount}"
    if len({cell.population for cell in cells}) > 1:
        amount += " each"
    if len({cell.protocol for cell in cells}) > 1:
        amount += " per condition"
    if imported := sum(cell.imported for cell in cells):
        is_all = imported == sum(len(cell.sessions) for cell in cells)
        amount += ", imported" if is_all else ", some imported"
    named = players(cells)
    named = named.replace(" bot", " scripted bot", 1) if only_bots(cells) else named
    if named.startswith("people ("):
        return f"{named[:-1]}; {amount})"
    return f"{named} ({amount})"


def _what_was_measured(question: Question) -> str:
    measure = question.measure
    last = " in each chain's last generation" if question.cells[0].scoring.unit == "chain" else ""
    if measure.higher_means:
        meaning = f": a higher score means that {measure.higher_means}"
    else:
        meaning = f" ({measure.description.rstrip('.')})" if measure.description else ""
    return f"The score is “{measure.title}”{last}{meaning}."


def _finding(question: Question, comparison: Comparison) -> Claim:
    """It sets two things against each other: two means, or two effects."""
    factor = POPULATION if POPULATION in comparison.between else list(comparison.between)[-1]
    levels = comparison.between[factor]
    first, second = (
        [cell for cell in comparison.weights if question.layout.levels[cell][factor] == level]
        for level in levels
    )
    if factor == POPULATION:
        who, a, b = "", _name(question, first[0]), _name(question, second[0])
    else:
        who = _name(question, first[0])
        a, b = (level if factor == PROTOCOL else f"{factor} = {level}" for level in levels)
    at = "in" if factor in (POPULATION, PROTOCOL) else "with"
    sides = f"between {a} and {b}" + (f" for {who}" if who else "")
    way = {1: "higher", -1: "lower"}.get(comparison.direction)

    if not comparison.is_tested:
        words = f"no test could compare the scores {sides}, as they do not vary"
    elif len(comparison.between) > 1:
        words = _about_effects(question, comparison, factor, (a, b), at)
        words = f"for {who}, {words}" if who else words
    elif not way:
        words = f"there was {UNCLEAR} {sides}"
    elif who:
        words = f"{who} scored {way} {at} {a} than {at} {b}"
    else:
        words = f"{a} scored {way} than {b}"
    words += _where(question, first[0]) if PROTOCOL in comparison.within else ""
    if (test := comparison.equivalence) and test.p < ALPHA:
        words += f", {'but' if way else 'and'} they were equivalent within ±{comparison.margin:g}"
    is_interaction = len(comparison.between) > 1 and factor != POPULATION
    return Claim(words, evidence=_evidence(comparison, first, second, is_interaction))


def _evidence(
    comparison: Comparison, first: Sequence[Cell], second: Sequence[Cell], is_interaction: bool
) -> str:
    result, decimals = comparison.result, decimals_in(comparison)
    values = (comparison.sum_over(first), -comparison.sum_over(second))
    means = " against ".join(number(each, decimals) for each in values)
    if not comparison.is_tested:
        return means
    size = f"{'interaction' if is_interaction else 'difference'} {number(result.value, decimals)}"
    p, adjusted = comparison.test.p, comparison.p_adjusted
    # Without this, an interval that leaves out zero would seem to contradict the sentence.
    raw = f"{p_phrase(p)} but " if p < ALPHA <= adjusted else ""
    ends = interval(*result.interval, decimals)
    return f"{means}; {size}, 95% CI {ends}, {raw}adjusted {p_phrase(adjusted)}"


def _about_effects(
    question: Question, comparison: Comparison, factor: str, names: tuple[str, str], at: str
) -> str:
    """Says at which level of `factor` the other factor's effect is larger."""
    ((other, pair),) = ((name, own) for name, own in comparison.between.items() if name != factor)
    effect = f"the effect of {'the protocol' if other == PROTOCOL else other} ({' − '.join(pair)})"
    sides = f"between {names[0]} and {names[1]}"
    if not comparison.direction:
        return f"{effect} showed {UNCLEAR} {sides}"
    effects = []
    for level in comparison.between[factor]:
        within = {**comparison.within, factor: level}
        own = question.layout.compare(comparison.measure, {other: pair}, within)
        assert own
        effects.append(own.result)
    larger = int(abs(effects[1].value) > abs(effects[0].value))
    are_clear = [not prod(each.interval) <= 0 and each.value != 0 for each in effects]
    if effects[0].value * effects[1].value >= 0 or are_clear == [larger == 0, larger == 1]:
        return f"{effect} differed {sides}, and was larger {at} {names[larger]}"
    return f"{effect} differed {sides}" + (", and went opposite ways" if all(are_clear) else "")


def _robustness(question: Question, comparison: Comparison) -> Iterator[Paragraph]:
    """The estimates and their spread. How many are significant would mostly reflect n."""
    variants = question.layout.in_variants(comparison)
    if len(variants) < 2 or len(comparison.between) > 1:
        return
    decimals = decimals_in(comparison)
    ordered = sorted(variants, key=lambda variant: variants[variant].result.value)
    lowest, highest = (
        f"{number(variants[each].result.value, decimals)} ({', '.join(each)})"
        for each in (ordered[0], ordered[-1])
    )
    spread, noise = spread_of(list(variants.values()))
    chance = ""
    if not isnan(noise):
        chance = f", where sampling error alone gives about {number(noise, decimals)}"
    yield Paragraph(
        f"Over {len(variants)} variants of {listed(question.layout.nuisance)}, this "
        f"{'difference' if comparison.between else 'score'} ran from {lowest} to {highest}. "
        f"Its SD was {number(spread, decimals)}{chance}.",
        indent=1,
    )


def _companion(question: Question, findings: Sequence[Comparison]) -> Iterator[Claim]:
    """Only where it tells another story. The table has the rest."""
    if not question.companion:
        return
    for other in question.findings(question.companion):
        same = (each for each in findings if each.weights == other.weights)
        if any(each.direction != other.direction for each in same):
            claim = _finding(question, other)
            yield replace(claim, text=f"on “{other.measure.title}”, however, {claim.text}")


def _means(question: Question) -> Iterator[Paragraph]:
    """For want of anything to compare, each population's own score."""
    measure, layout = question.measure, question.layout
    places = {cell: layout.levels[cell] for cell in question.cells}
    if layout.base:
        places = {own[0]: {POPULATION: name} for name, own in question.by_population.items()}
    for cell in list(places)[:FEW]:
        mean = layout.compare(measure, {}, places[cell])
        if not mean or (summary := mean.as_mean()).n < 2:
            continue
        decimals = decimals_in(mean)
        where = _over(layout, mean) if layout.base else _where(question, cell)
        words = f"{_name(question, cell)} scored {number(summary.mean, decimals)}{where}"
        evidence = f"95% CI {interval(*summary.interval, decimals)}"
        test = question.results.chance_test(cell, measure)
        if test and test.is_tested and not layout.base:
            way = {1: "above", -1: "below", 0: f"with {UNCLEAR} from"}[test.direction]
            level = number(cell.summary(measure.chance_name).mean, decimals)
            words += f", {way} the chance level of {level}"
            evidence += f", adjusted {p_phrase(test.p_adjusted)}"
        yield Claim(words, evidence=evidence)
        yield from _robustness(question, mean)


def _against_chance(question: Question) -> Iterator[Claim]:
    if question.layout.base or len(question.by_protocol) >= FEW:
        return
    wording = {
        1: "scored above chance",
        -1: "scored below chance",
        0: f"showed {UNCLEAR} from chance",
    }
    said = {}
    for protocol, cells in question.by_protocol.items():
        tests = {cell: question.results.chance_test(cell, question.measure) for cell in cells}
        ways = {cell: test.direction for cell, test in tests.items() if test and test.is_tested}
        alike = grouped(ways, ways.__getitem__)
        said[protocol] = "; ".join(
            f"{players(alike[w])} {wording[w]}" for w in wording if w in alike
        )
    for words, protocols in grouped(said, said.__getitem__).items():
        if words:
            yield Claim(f"in {listed(protocols)}, {words}" if question.has_conditions else words)


def _likeness(question: Question, means: StimulusMeans) -> Claim:
    assert means.people
    (r, low, high), ceiling = means.r, means.people.ceiling
    who, people = (_name(question, each.cells[0]) for each in (means, means.people))
    over = f"over the {len(means.beside_people):,} {means.stimuli.label}"
    over += "" if question.layout.base else _where(question, means.cells[0])
    if isnan(r):
        return Claim(f"{over}, {who} and {people} have too few different means to be correlated")
    if low * high <= 0:
        relation = f"showed no clear relation to {people}"
    else:
        relation = f"scored high where {people} {'did' if r > 0 else 'scored low'}"
    evidence = f"r = {number(r)}" + ("" if isnan(low) else f", 95% CI {interval(low, high)}")
    if not isnan(ceiling):
        evidence += f"; the ceiling, from two halves of the people, is {number(ceiling)}"
    return Claim(f"{over}, {who} {relation}", evidence=evidence)


def _too_few(question: Question) -> list[Claim]:
    sentences, name = [], question.measure.name
    for cell in question.cells:
        # With factors, a condition is tested together with the population's others.
        if question.layout.base and len(question.by_population[cell.population]) > 1:
            continue
        where, summary = _where(question, cell), cell.summary(name)
        if summary.n == 1:
            mean = number(summary.mean, decimals_of(question.measure, question.cells))
            unit = cell.scoring.unit if len(cell.scored) == 1 else "observation"
            scored = f"{_name(question, cell)} scored {mean}{where}"
            sentences.append(f"{scored}, but one {unit} is too few for a test")
        elif not summary.n:
            sentences.append(f"there is no score yet for {_name(question, cell)}{where}")
    if len(sentences) >= FEW:
        return [
            Claim(f"{len(sentences)} scores rest on one observation or none, too few for a test")
        ]
    return list(map(Claim, sentences))


def _along_chains(question: Question) -> list[Claim]:
    decimals, moves = decimals_of(question.measure, question.cells), []
    for cell, mean in list(question.generations.items())[:FEW]:
        steps = [(s, p) for s, p in zip(mean.curve.steps, mean.points, strict=True) if p.n]
        if len(steps) > 1:
            (first, start), (last, end) = steps[0], steps[-1]
            whose = f" for {_name(question, cell)}" if len(question.by_population) > 1 else ""
            move = f"from {number(start.mean, decimals)} to {number(end.mean, decimals)}"
            moves.append(((first, last), move + whose + _where(question, cell)))
    return [
        Claim(
            f"between generations {first} and {last}, the mean went "
            f"{listed([move for _, move in own])}",
            evidence="this change was not tested",
        )
        for (first, last), own in grouped(moves, lambda each: each[0]).items()
    ]


def _name(question: Question, cell: Cell) -> str:
    protocol, own = cell.stored.protocol, question.results.by_population[cell.population]
    alone = sum(len(c.completed) for c in own) == 1 and paradigm_of(protocol).seats(protocol) == 1
    return "the one person" if cell.population == HUMANS.name and alone else players([cell])


def _where(question: Question, cell: Cell) -> str:
    return f" in {cell.protocol}" if question.has_conditions or question.layout.base else ""


def _over(layout: Layout, mean: Comparison) -> str:
    """The conditions that a mean in a study with factors rests on."""
    if len(mean.weights) == 1:
        return f" in {mean.cell.protocol}"
    if layout.is_partial(mean):
        return f" over the {len(mean.weights):,} conditions that have a score"
    return " over all conditions"


def _some(names: Sequence[str]) -> str:
    if len(names) <= FEW:
        return listed(names)
    return listed([*names[: FEW - 1], f"{len(names) - FEW + 1} others"])
