"""Prints a sample session as its participant meets it: a person's pages, or a model's requests."""

from collections import Counter
from collections.abc import Iterator, Sequence

from studytui.agents.options import shared_length
from studytui.agents.samples import SampleSession
from studytui.cli.shared import console
from studytui.core.pages import Page
from studytui.core.records import to_json
from studytui.core.text import counted, printable

SHOWN_OF_EACH_SORT = 2


def print_pages(sample: SampleSession, *, everything: bool) -> None:
    steps = sample.steps
    is_game = any(step.page.seat for step in steps)
    for index in _positions_shown([step.page for step in steps], "page", everything):
        step = steps[index]
        in_view = ", below the earlier pages" if step.page.shows_context else ""
        seat = f", seat {step.page.seat + 1}" if is_game else ""
        _print(f"page {step.number}{seat}{in_view}", step.page.text())
        if step.page.asks:
            console().print(f"(a bot answers {step.answer})\n", style="dim")
    if sample.closing:
        _print("closing page", sample.closing.text())


def print_requests(sample: SampleSession, *, everything: bool) -> None:
    requests = sample.requests
    for index in _positions_shown([request.page for request in requests], "request", everything):
        messages = requests[index].messages
        kept = shared_length([messages[:-1], requests[index - 1].messages]) if index else 0
        earlier = f": {counted(kept, 'earlier message')}, then" if kept else ""
        console().print(f"Request {index + 1} of {len(requests)}{earlier}\n", style="bold")
        for message in messages[kept:]:
            if message["role"] == "assistant":
                reply = message["content"] or to_json(message["tool_calls"][0]["function"])
                _print("assistant (a bot stands in)", reply)
            else:
                _print(message["role"], message["content"])
        if fields := requests[index].fields:
            _print("also sent", to_json(fields))


def _positions_shown(pages: Sequence[Page], noun: str, everything: bool) -> Iterator[int]:
    """Prints a line wherever it leaves some out."""
    seen: Counter[str] = Counter()
    skipped = 0
    for index, page in enumerate(pages):
        seen[page.name] += 1
        repeats = page.asks or page.status or page.progress is not None
        if repeats and seen[page.name] > SHOWN_OF_EACH_SORT and not everything:
            skipped += 1
            continue
        _mention(skipped, noun)
        skipped = 0
        yield index
    _mention(skipped, noun)


def _mention(skipped: int, noun: str) -> None:
    if skipped:
        console().print(f"… {counted(skipped, f'more {noun}')}; --all shows them\n", style="dim")


def _print(heading: str, text: str) -> None:
    out = console()
    out.print(f"── {heading} ".ljust(min(out.width, 80), "─"), style="cyan")
    out.print(printable(text) + "\n", soft_wrap=not out.is_terminal)
