"""The pages of a visit that are not the task's own."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from studytui.core.answers import Text
from studytui.core.events import SeatLost
from studytui.core.interface import Interface
from studytui.core.pages import Page
from studytui.core.population import Kind
from studytui.lab.pay import Payment, flat_pay
from studytui.store.visits import Ending
from studytui.study.lab_settings import Lab, LobbySettings
from studytui.study.words import LabWords, language_named
from studytui.toolkit.notices import choice_among, worded_page

LONGEST_TYPED_ID = 60


def id_page(words: LabWords) -> Page:
    return Page(
        name="id",
        title=words.welcome_title.format(),
        body=words.welcome.format(),
        answer=Text(question=words.id_question.format(), max_length=LONGEST_TYPED_ID),
    )


def id_check_page(words: LabWords, typed: str, begun: str | None) -> Page:
    """Yes is the second option, so that its key, pressed twice, cannot also give consent."""
    body, wrong = words.id_typed.format(id=typed), words.id_wrong.format()
    answer = choice_among(words.id_check.format(), (wrong, words.id_right.format()))
    if begun:
        time = datetime.fromisoformat(begun).astimezone().strftime("%Y-%m-%d, %H:%M")
        body += f"\n\n{words.id_begun.format(time=time)}"
        answer = choice_among(words.id_begun_check.format(), (wrong, words.id_begun_right.format()))
    return Page(name="id check", title=words.welcome_title.format(), body=body, answer=answer)


def consent_page(lab: Lab) -> Page:
    consent = lab.consent
    answer = choice_among(consent.question, (consent.agree, consent.decline))
    return Page(
        name="consent",
        title=consent.title,
        body=_with_amounts(consent.body, lab),
        answer=answer,
        binding=consent.agree,
    )


def sorry_page(words: LabWords, reason: str) -> Page:
    return Page(name="sorry", title=words.sorry_title.format(), body=reason.format())


def waiting_page(words: Interface) -> Page:
    return Page(name="waiting", title=words.waiting_title.format(), body=words.waiting.format())


def long_wait_page(words: Interface) -> Page:
    body = f"{words.waiting.format()}\n\n{words.waiting_long.format()}"
    return Page(name="waiting", title=words.waiting_title.format(), body=body)


def saving_page(words: Interface) -> Page:
    return Page(name="saving", title=words.waiting_title.format(), body=words.saving.format())


def paused_page(words: Interface, way_out: LabWords | None) -> Page:
    page = Page(name="paused", title=words.paused_title.format(), body=words.paused.format())
    if way_out is None:
        return page
    options = way_out.paused_again.format(), way_out.paused_end.format()
    answer = choice_among(way_out.paused_question.format(), options)
    return page.model_copy(update={"answer": answer})


def others_page(words: Interface, seats: Sequence[Kind], lost: Sequence[SeatLost] = ()) -> Page:
    people = seats.count("human") - 1
    began = (
        (words.others_people, people),
        (words.others_models, seats.count("llm")),
        (words.others_bots, seats.count("bot")),
    )
    substitutes = [each.kind for each in lost]
    changes = (
        (words.others_taken_by_models, substitutes.count("llm")),
        (words.others_taken_by_bots, substitutes.count("bot")),
        (words.others_ended_early, substitutes.count(None)),
    )
    blocks = [
        (words.others_with_people if people else words.others).format(),
        "\n".join(f"- {line.format(count=count)}" for line, count in began if count),
        *(line.format(count=count) for line, count in changes if count),
    ]
    return Page(name="others", title=words.others_title.format(), body="\n\n".join(blocks))


def lobby_instructions(lab: Lab) -> list[Page]:
    texts = lab.lobby.instructions if lab.lobby else ()
    return [worded_page("instructions", text, {}) for text in texts]


def lobby_page(lab: Lab, lobby: LobbySettings, missing: int, paused: bool) -> Page:
    words, language = lab.words, language_named(lab.browser.language)
    if paused:
        cause = words.lobby_paused.format()
    else:
        cause = words.lobby_missing.format(count=missing) if missing else words.lobby_chain.format()
    blocks = [cause, words.lobby_wait.format(time=language.duration(lobby.wait_s))]
    if lab.pay and (amount := flat_pay(lab.pay, Ending.UNMATCHED).total):
        shown = language.amount(amount)
        blocks.append(words.lobby_pay.format(amount=shown, currency=lab.pay.currency))
    if missing:
        blocks.append(words.lobby_turn.format(time=language.duration(lobby.turn_s)))
    return Page(name="lobby", title=words.lobby_title.format(), body="\n\n".join(blocks))


def demographic_page(lab: Lab, number: int) -> Page:
    words, item = lab.words, lab.demographics[number - 1]
    return Page(
        name="demographic",
        status=(words.demographics_count.format(number=number, count=len(lab.demographics)),),
        title=words.demographics_title.format(),
        body=words.skip_typing.format() if item.optional and not item.options else "",
        answer=item.asked(None, words.skip_option.format()),
    )


def debrief_page(lab: Lab) -> Page:
    assert lab.debrief
    return Page(name="debrief", title=lab.debrief.title, body=_with_amounts(lab.debrief.body, lab))


def _with_amounts(text: str, lab: Lab) -> str:
    """Fills in such as {base}. Other braces stay, since the text is the ethics board's."""
    if lab.pay is None:
        return text
    for key, amount in lab.pay.amounts().items():
        # A rate for one point may have more decimals than the currency.
        exact = lab.pay.rounded(amount) if lab.pay.rounded(amount) == amount else amount
        shown = language_named(lab.browser.language).amount(exact)
        text = text.replace(f"{{{key}}}", f"{shown} {lab.pay.currency}")
    return text


def last_page(
    lab: Lab,
    ending: Ending,
    pay: Payment | None,
    code: str | None = None,
    link: str | None = None,
    sorry: str | None = None,
) -> Page:
    """`sorry` says why they have no place."""
    words = lab.words
    opening = {
        Ending.DECLINED: words.declined,
        Ending.SCREENED_OUT: words.screened_out,
        Ending.UNMATCHED: words.unmatched,
        Ending.DROPPED_OUT: words.lost_seat,
    }
    blocks = [
        (sorry or opening.get(ending, words.completed)).format(),
        _pay_lines(lab, pay) if pay else None,
        code and words.code.format(code=code),
        link and words.link.format(link=link),
    ]
    name, title = ("sorry", words.sorry_title) if sorry else ("end", words.end_title)
    return Page(name=name, title=title.format(), body="\n\n".join(filter(None, blocks)))


def _pay_lines(lab: Lab, pay: Payment) -> str:
    words, language = lab.words, language_named(lab.browser.language)

    def line(template: str, amount: Decimal) -> str:
        return template.format(amount=language.amount(amount), currency=pay.currency)

    parts = [f"- {line(words.base, pay.base)}", f"- {line(words.bonus, pay.bonus)}"]
    return "\n".join([line(words.total, pay.total), *(parts if pay.bonus else [])])
