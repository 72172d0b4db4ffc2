"""Who played, who is left out and why, and how models replied."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from studytui.analysis.cells import EXCLUDED, LEFT_OUT, REASONS, Cell
from studytui.analysis.selection import grouped
from studytui.core.context_loss import AFTER_LOSS, DROPPED
from studytui.core.events import UNFINISHED, Completed, Failed
from studytui.core.text import counted
from studytui.report.document import Paragraph, TableRow, TextTable, Topic
from studytui.report.formatting import in_words
from studytui.store.calls import BAD_OUTCOMES, TOKENS, ReplyCounts

ALWAYS_COUNTED = (Completed.type, UNFINISHED, Failed.type)


def who(cell: Cell) -> str:
    """Its population's name, with what a reader must not overlook."""
    noun = {"human": "people", "bot": "bot"}.get(cell.kind)
    if cell.population in (cell.kind, noun):
        noun = None
    marks = ", ".join(filter(None, (noun, "imported" if cell.imported else "")))
    return f"{cell.population} ({marks})" if marks else cell.population


def only_bots(cells: Sequence[Cell]) -> bool:
    return all(cell.kinds == {"bot"} for cell in cells)


def session_counts(cells: Sequence[Cell]) -> Topic:
    """Summed over the cells of each population, as are the sentences and the replies below."""
    rows = []
    for population, own in grouped(cells, lambda cell: cell.population).items():
        counts = (sum(cell.statuses[status] for cell in own) for status in ALWAYS_COUNTED)
        rows.append(TableRow(population, [own[0].kind, *(f"{count:,}" for count in counts)]))
    table = TextTable(TableRow("population", ["kind", *ALWAYS_COUNTED]), rows)
    others = [status for status in LEFT_OUT if status not in ALWAYS_COUNTED]
    return Topic("Sessions", "only completed ones are scored", [table, *left_out(cells, others)])


def left_out(cells: Sequence[Cell], statuses: Sequence[str] = LEFT_OUT) -> Iterator[Paragraph]:
    for population, own in grouped(cells, lambda cell: cell.population).items():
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
    losses = Counter(
        (each.population, loss) for cell in cells for each, loss in cell.context_losses.items()
    )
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
    reasons = {EXCLUDED: f" ({_tally(why, REASONS, wording)})"}
    return _tally(counts, statuses, lambda status: in_words(status) + reasons.get(status, ""))


def model_replies(cells: Sequence[Cell]) -> Iterator[Topic]:
    replies: dict[str, ReplyCounts] = defaultdict(ReplyCounts)
    sessions = Counter[str]()
    for cell in cells:
        replies[cell.population] += cell.replies
        sessions[cell.population] += len(cell.sessions)
    for cell in cells:
        for each in cell.shadows:
            name = f"{each.population}, as a shadow"
            replies[name] += cell.shadow_replies[each.population]
            sessions[name] += len(each.sessions)
    parts = [part for name in replies for part in _replies(name, replies[name], sessions[name])]
    if parts:
        yield Topic("Model replies", "over every attempt, failed ones included", parts)


def shadow_counts(cells: Sequence[Cell]) -> Iterator[Topic]:
    counts = [
        Paragraph(
            f"{each.population} shadowing {cell.population} in {cell.protocol}: "
            f"{len(each.completed):,} of {len(each.sessions):,} scored"
        )
        for cell in cells
        for each in cell.shadows
    ]
    if counts:
        yield Topic("Shadows", "scored where both they and the session they follow count", counts)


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
    for noun, counts in (("model", replies.models), ("host", replies.hosts)):
        if len(counts) > 1:
            names = ", ".join(f"{each} ({n:,})" for each, n in counts.most_common())
            yield Paragraph(f"Warning: more than one {noun} answered: {names}", "warning", indent=1)
    # Large providers run several configurations at once, so this alone is no warning.
    if len(replies.fingerprints) > 1:
        marks = len(replies.fingerprints)
        yield Paragraph(f"Server configurations: {marks:,} (system_fingerprint)", indent=1)


def _tally(counts: Counter[str], names: Sequence[str], wording: Callable[[str], str]) -> str:
    return ", ".join(f"{counts[name]:,} {wording(name)}" for name in names if counts[name])


def _share(count: int, total: int) -> str:
    share = "<0.1%" if 0 < count < total / 1000 else f"{count / total:.1%}"
    return f"{share} ({count:,})" if count else share
