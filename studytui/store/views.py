"""Turns a paradigm's tables into SQL over the event log."""

from functools import lru_cache

from sqlite_utils import Database

from studytui.catalog import paradigm_of
from studytui.core.events import Answered
from studytui.core.protocol import Protocol
from studytui.core.records import Same
from studytui.core.tables import Column, EventTable
from studytui.store.event_log import ID_KEY

_ABOUT = tuple(
    Column(name, "text", "")
    for name in (
        "session",
        "protocol",
        "population",
        "kind",
        "participant",
        "schedule",
        "status",
        "role",
    )
)
"""The columns of `session_list` with which every view begins."""
OCCUPANT = ("kind", "participant")


def table_query(table: EventTable, where: str, columns: tuple[Column, ...] | None = None) -> str:
    """The table's rows in log order, for the sessions that meet a condition on `session_list`.

    Naming only the `columns` that are needed spares the joins and the JSON of the others.
    """
    columns = columns or (*_ABOUT, *table.columns)
    sources = [column.source for column in columns]
    if any(column.name in OCCUPANT for column in columns):
        sources += [table.seat, Answered.type if table.seat else ""]
    main = f'"{table.event}"'
    joins = [
        f"""LEFT JOIN events AS "{event}" ON "{event}".session = {main}.session"""
        f""" AND "{event}".type = '{event}' AND "{event}".page = {main}.page"""
        for event in dict.fromkeys(source.partition(".")[0] for source in sources)
        if event not in ("", table.event)
    ]
    return "\n".join(
        [
            "SELECT " + ",\n  ".join(_select(column, table) for column in columns),
            "FROM session_list",
            # CROSS keeps sessions as the outer loop, so that the index finds their events.
            f"CROSS JOIN events AS {main} ON {main}.session = session_list.session"
            f" AND {main}.type = '{table.event}'",
            *joins,
            f"WHERE {where}",
            f"ORDER BY session_list.session, {main}.page, {main}.rowid",
        ]
    )


def install_views(db: Database, protocol: Protocol) -> None:
    """A view whose name is taken gets its paradigm's name in front."""
    paradigm = protocol.as_row().paradigm
    # A shadow's rounds only repeat those of the session that it follows.
    where = f"paradigm = {db.quote(paradigm)} AND role != 'shadow'"
    # SQLite ignores letter case in names.
    installed = dict(db.execute("SELECT lower(name), coalesce(sql, '') FROM sqlite_master"))
    for name, query in _queries(Same(protocol), where).items():
        if name.lower() in installed and where not in installed[name.lower()]:
            name = f"{paradigm}_{name}"
        if installed.get(name.lower()) != f'CREATE VIEW "{name}" AS {query}':
            db.create_view(name, query, replace=True)


@lru_cache(maxsize=64)
def _queries(same: Same[Protocol], where: str) -> dict[str, str]:
    """By the table's name. A server needs them at every arrival."""
    paradigm, queries = paradigm_of(same.record), {}
    for table in paradigm.tables:
        about = _ABOUT
        if not table.seat and paradigm.seats(same.record) > 1:
            # In a game, a row that names no seat may hold anyone's answers.
            about = tuple(each for each in about if each.name not in OCCUPANT)
        queries[table.name] = table_query(table, where, (*about, *table.columns))
    return queries


def _select(column: Column, table: EventTable) -> str:
    if table.seat and column.name in OCCUPANT:
        event, _, field = table.seat.partition(".")
        return (
            # An answer names its player only if that is a substitute.
            f"""coalesce(json_extract("{Answered.type}".data, '$.{column.name}'),"""
            f" (SELECT {column.name} FROM seats WHERE seats.session = session_list.session"
            f""" AND seats.seat = json_extract("{event}".data, '$.{field}')),"""
            f' session_list.{column.name}) AS "{column.name}"'
        )
    event, _, field = column.source.partition(".")
    if not event:
        return f"session_list.{column.name}"
    if column.free_text:
        text_id = f"""json_extract("{event}".data, '$.{field}."{ID_KEY}"')"""
        # Another version of a task may have logged its own words under the same name.
        own = f"""iif({text_id} IS NULL, json_extract("{event}".data, '$.{field}'), NULL)"""
        return f'coalesce((SELECT text FROM texts WHERE id = {text_id}), {own}) AS "{column.name}"'
    value = f"""json_extract("{event}".data, '$.{field}')""" if field else f'"{event}".page'
    return f'{value} AS "{column.name}"'
