"""The study link: it leads an unused ID to a new personal link, and only its browser back there.

Opening it stores nothing, so a mail scanner or a link preview takes nobody's place.
"""

import re
from urllib.parse import quote, unquote

from aiohttp import web

from studytui.lab.admission import OpenStudy
from studytui.store.links import TOKEN, LinkHolder, new_token
from studytui.store.people import lookup_key
from studytui.web.address import Address
from studytui.web.pages import WebPages
from studytui.web.served import links_of

ID_PARAMETERS = ("prolific_pid", "id", "sona_id", "survey_code")
SENT_BY_SITE = "!"
"""Ends the cookie of someone whose ID came in a site's parameter, which is any but `id`."""
COOKIE_PREFIX = "studytui-"
COOKIE_LIFE_S = 30 * 24 * 3600

# This also refuses a placeholder that the recruitment site has not filled, such as %SURVEY_CODE%.
_USABLE_ID = re.compile(r"\w[\w.@+-]{0,99}")


class Joining:
    def __init__(self, study: OpenStudy, address: Address, pages: WebPages) -> None:
        self._study, self._address, self._pages = study, address, pages

    async def join(self, request: web.Request) -> web.Response:
        pages, study_token = self._pages, request.match_info["token"]
        links = links_of(self._study)
        pilot = links.is_for_pilots(study_token)
        if pilot is None:
            raise web.HTTPNotFound
        given = {name.casefold(): value.strip() for name, value in request.query.items()}
        ids = [given[name] for name in ID_PARAMETERS if name in given]
        usable = next((id_ for id_ in ids if _is_usable(self._study, id_)), None)
        if usable is None:
            return pages.page("join", 400 if ids else 200, refused=bool(ids))

        # One cookie a study link: at a shared station, the next person's replaces the last one's.
        cookie = COOKIE_PREFIX + study_token
        token, earlier_id = _read(request.cookies.get(cookie, ""))
        if lookup_key(earlier_id) != lookup_key(usable):
            token = new_token()
        newcomer = LinkHolder(token, usable, pilot, stored=False)
        if not links.lets_in(newcomer):
            return pages.notice(pages.words.id_in_use, 409)
        onward = f"{self._address.folder}/visit/{token}"
        response = web.Response(status=303, headers={"Location": onward})
        response.set_cookie(
            cookie,
            f"{token}.{quote(usable)}{'' if given.get('id') == usable else SENT_BY_SITE}",
            max_age=COOKIE_LIFE_S,
            path=f"{self._address.folder}/",
            secure=self._address.encrypted,
            httponly=True,
            samesite="Lax",
        )
        return response


def holder_of(request: web.Request, study: OpenStudy) -> LinkHolder:
    """Whose personal link this is, by the database or else by the cookie from a study link."""
    token, links = request.match_info["token"], links_of(study)
    with study.store.explained():
        if holder := links.holder(token):
            return holder
        for name, value in request.cookies.items():
            own_token, recruitment_id = _read(value)
            if own_token == token and _is_usable(study, recruitment_id):
                pilot = links.is_for_pilots(name.removeprefix(COOKIE_PREFIX))
                if pilot is not None and links.is_free(recruitment_id, pilot):
                    sent = value.endswith(SENT_BY_SITE)
                    return LinkHolder(token, recruitment_id, pilot, stored=False, sent_by_site=sent)
    raise web.HTTPNotFound


def _is_usable(study: OpenStudy, recruitment_id: str) -> bool:
    return bool(_USABLE_ID.fullmatch(recruitment_id)) and study.lab.accepts(recruitment_id)


def _read(cookie: str) -> tuple[str, str]:
    parts = re.fullmatch(rf"({TOKEN})\.(.+)", cookie.removesuffix(SENT_BY_SITE))
    return (parts[1], unquote(parts[2])) if parts else ("", "")
