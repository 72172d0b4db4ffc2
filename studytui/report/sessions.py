"""Who played, who is left out and why, and how models replied."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from studytui.analysis.cells import EXCLUDED, LEFT_OUT, PILOT, REASONS, Cell
from studytui.analysis.selection import grouped
from studytui.core.context_loss import AFTER_LOSS, DROPPED, ContextLoss
from studytui.core.events import UNFINISHED, Completed, Failed
from studytui.core.text import counted
from studytui.report.document import Paragraph, TableRow, TextTable, Tone, Topic
from studytui.report.formatting import in_words
from studytui.store.calls import BAD_OUTCOMES, TOKENS, ReplyCounts

ALWAYS_COUNTED = (Completed.type, UNFINISHED, Failed.type)


def who(cell: Cell) -> str:
    """Its population's name, with what a reader must not overlook."""
    noun = {"human": "people", "bot": "bot"}.get(cell.kind)
    if cell.population in (cell.kind, noun):
        noun = None
    marks = ", ".join(filter(None, (noun, "imported" if cell.imported else "")))
    return f"{cell.name} ({marks})" if marks else cell.name


def by_player(cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    """By population. One that had partners in some parts of a study is named once, without them."""
    return grouped(cells, lambda cell: cell.for_reading(cell.player) if cell.part else cell.name)


def only_bots(cells: Sequence[Cell]) -> bool:
    return all(cell.kinds == {"bot"} for cell in cells)


def cautions(cells: Sequence[Cell]) -> Iterator[Paragraph]:
    """What a reader of the opening alone must know: who is left out, and what went wrong."""
    yield from left_out(cells)
    for label, name in {cell.protocol: cell.stored.protocol.name for cell in cells}.items():
        if label != name:
            yield Paragraph(
                f"{label}: An edited version of {name}, analysed apart from it.", "warning"
            )
    for player, own in by_player(cells).items():
        yield from _bad_replies(player, own)
        for name, (replies, _) in _replies_by_name(own).items():
            yield from (Paragraph(f"{name}: {each}", "warning") for each in _mixed_sources(replies))
        yield from _repeats(player, own)
    for cell in cells:
        for each in cell.shadows:
            yield Paragraph(
                f"{cell.for_reading(each.population)} shadowing {cell.name} in {cell.protocol}: "
                f"{len(each.completed):,} of {len(each.sessions):,} scored"
            )
    several = len({cell.protocol for cell in cells}) > 1
    owners = {c: f"{c.name} in {c.part or c.protocol}" if several else c.name for c in cells}
    notes = dict.fromkeys((owners[cell], note) for cell in cells for note in cell.scores.notes)
    yield from attributed(notes, len(set(owners.values())), "warning")


def notes_topic(notes: Sequence[Paragraph]) -> list[Topic]:
    return [Topic("Notes", parts=notes)] if notes else []


def attributed(notes: Iterable[tuple[str, str]], owners: int, tone: Tone) -> Iterator[Paragraph]:
    """Each note once, with whom it is about unless that is everyone."""
    for note, about in grouped(notes, lambda each: each[1]).items():
        names = "" if len(about) == owners else ", ".join(name for name, _ in about) + ": "
        yield Paragraph(names + note, tone)


def session_counts(cells: Sequence[Cell]) -> Topic:
    """Summed over the cells of each population, as are the sentences and the replies below."""
    rows = []
    for population, own in grouped(cells, lambda cell: cell.name).items():
        counts = (sum(cell.statuses[status] for cell in own) for status in ALWAYS_COUNTED)
        rows.append(TableRow(population, [own[0].kind, *(f"{count:,}" for count in counts)]))
    table = TextTable(TableRow("population", ["kind", *ALWAYS_COUNTED]), rows)
    others = [status for status in LEFT_OUT if status not in ALWAYS_COUNTED]
    return Topic("Sessions", "only completed ones are scored", [table, *left_out(cells, others)])


def left_out(cells: Sequence[Cell], statuses: Sequence[str] = LEFT_OUT) -> Iterator[Paragraph]:
    for population, own in by_player(cells).items():
        if counts := count_left_out(own, statuses):
            yield Paragraph(f"Left out of {population}: {counts}.", "warning")
        if imported := sum(cell.imported for cell in own):
            sessions = counted(imported, "session")
            yield Paragraph(f"Imported, not played here: {sessions} of {population}.")
        if len(screens := sum((cell.front_ends for cell in own), Counter[str]())) > 1:
            yield Paragraph(
                f"{population} mixes front ends: {screens['html']:,} played on web pages and "
                f"{screens['textual']:,} in the terminal app. The words were the same, "
                "but answer times are not comparable. See front_end in sessions.csv.",
                "warning",
            )
    yield from _lost_context(cells)
    for source in dict.fromkeys(cell.rules for cell in cells):
        if rules := source.rules.in_words():
            yield Paragraph(f"Rules of {source.study}, as last read, leave out {rules}.")


def _lost_context(cells: Sequence[Cell]) -> Iterator[Paragraph]:
    losses = Counter[tuple[str, ContextLoss]]()
    for player, own in by_player(cells).items():
        for cell in own:
            for each, loss in cell.context_losses.items():
                is_shadow = each.role == "shadow"
                losses[cell.for_reading(each.population) if is_shadow else player, loss] += 1
    for (population, loss), count in losses.items():
        yield Paragraph(
            f"In {counted(count, 'session')} of {population}, {DROPPED}. {AFTER_LOSS[loss]}",
            "warning",
        )


def count_left_out(
    cells: Sequence[Cell], statuses: Sequence[str], wording: Callable[[str], str] = in_words
) -> str:
    """Such as "2 excluded (2 too fast), 1 pilot". `wording` puts a reason into words."""
    counts = sum((cell.statuses for cell in cells), Counter[str]())
    why = Counter(reason for cell in cells for reason in cell.exclusions.values())
    endings = {
        EXCLUDED: f" ({_tally(why, REASONS, wording)})",
        PILOT: "s" if counts[PILOT] > 1 else "",
    }
    return _tally(counts, statuses, lambda status: in_words(status) + endings.get(status, ""))


def model_replies(cells: Sequence[Cell]) -> Iterator[Topic]:
    parts = [part for name, own in _replies_by_name(cells).items() for part in _replies(name, *own)]
    if parts:
        yield Topic("Model replies", "over every attempt, failed ones included", parts)


def _replies_by_name(cells: Sequence[Cell]) -> dict[str, tuple[ReplyCounts, int]]:
    """With the number of sessions that they are from."""
    counts = {
        player: [(cell.replies, len(cell.sessions)) for cell in own]
        for player, own in by_player(cells).items()
    }
    for cell in cells:
        for each in cell.shadows:
            name = f"{cell.for_reading(each.population)}, as a shadow"
            counts.setdefault(name, []).append(
                (cell.shadow_replies[each.population], len(each.sessions))
            )
    return {
        name: (sum((each for each, _ in own), ReplyCounts()), sum(n for _, n in own))
        for name, own in counts.items()
    }


def _replies(name: str, replies: ReplyCounts, sessions: int) -> Iterator[Paragraph]:
    if not (total := replies.outcomes.total()):
        return
    shares = (f"{in_words(bad)} {_share(replies.outcomes[bad], total)}" for bad in BAD_OUTCOMES)
    tokens = (
        f"{replies.tokens[kind]:,} {kind.removesuffix('_tokens')}"
        for kind in TOKENS
        if kind in replies.tokens
    )
    yield Paragraph(name, "strong")
    yield Paragraph(f"Of {total:,}: {', '.join(shares)}", indent=1)
    yield Paragraph(f"Tokens: {', '.join(tokens) or 'not reported'}", indent=1)
    if replies.cost is not None:
        yield Paragraph(f"Cost, as the server reported it: {replies.cost:,.4f}", indent=1)
    if failures := replies.failures:
        reasons = _tally(failures, sorted(failures), in_words)
        failed = f"{failures.total():,} of {sessions:,}"
        yield Paragraph(f"Sessions failed: {failed} ({reasons})", indent=1)
    yield from (Paragraph(each, "warning", indent=1) for each in _mixed_sources(replies))
    # Large providers run several configurations at once, so this alone is no warning.
    if len(replies.fingerprints) > 1:
        marks = len(replies.fingerprints)
        yield Paragraph(f"Server configurations: {marks:,} (system_fingerprint)", indent=1)


def _mixed_sources(replies: ReplyCounts) -> Iterator[str]:
    for noun, counts in (("model", replies.models), ("host", replies.hosts)):
        if len(counts) > 1:
            names = ", ".join(f"{each} ({n:,})" for each, n in counts.most_common())
            yield f"Warning: more than one {noun} answered: {names}"


def _tally(counts: Counter[str], names: Sequence[str], wording: Callable[[str], str]) -> str:
    return ", ".join(f"{counts[name]:,} {wording(name)}" for name in names if counts[name])


def _share(count: int, total: int) -> str:
    share = "<0.1%" if 0 < count < total / 1000 else f"{count / total:.1%}"
    return f"{share} ({count:,})" if count else share


def _repeats(population: str, cells: Sequence[Cell]) -> Iterator[Paragraph]:
    if repeats := [cell for cell in cells if cell.n < len(cell.scored)]:
        played = counted(sum(len(cell.scored) for cell in repeats), cells[0].scoring.unit)
        yield Paragraph(
            f"{played} of {population} count as {sum(cell.n for cell in repeats):,}, "
            "since those with one person, persona or schedule are averaged."
        )


def _bad_replies(population: str, cells: Sequence[Cell]) -> Iterator[Paragraph]:
    total = sum(cell.replies.outcomes.total() for cell in cells)
    counts = {bad: sum(cell.replies.outcomes[bad] for cell in cells) for bad in BAD_OUTCOMES}
    if bad := [f"{count:,} {in_words(name)}" for name, count in counts.items() if count]:
        yield Paragraph(f"Of {total:,} replies of {population}: {', '.join(bad)}.", "warning")
