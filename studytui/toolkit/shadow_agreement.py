"""How often a shadow picks what the session that it follows picked."""

from dataclasses import replace

import numpy as np

from studytui.core.events import Shadowed
from studytui.core.scoring import Finding, Ints, ReadSessions
from studytui.core.tables import Column, EventTable
from studytui.toolkit.jackknife import pooled_mean, sums_by_unit, within

SHADOWS_PICK = Column("pick", "text", "The shadow's own pick", f"{Shadowed.type}.value")
_METHOD = (
    "The share of choices in which the shadow, given the followed session's history, picked the "
    "same option. It is not corrected for chance or habit. The interval is a jackknife over "
    "participants."
)


def plain_agreement(
    units: Ints, read: ReadSessions, table: EventTable, chosen: str
) -> list[Finding]:
    """`chosen` is the table's column with the name of the option that was picked."""
    with_picks = replace(table, columns=(*table.columns, SHADOWS_PICK))
    matches = [
        [followed == pick for followed, pick in rows if pick is not None]
        for rows in read(with_picks, (chosen, SHADOWS_PICK.name))
    ]
    if not any(matches):
        return []
    agreed, asked = sums_by_unit(np.transpose([(sum(own), len(own)) for own in matches]), units)
    estimate = within(pooled_mean("agreement_overall", "Agreement overall", agreed, asked), 0, 1)
    return [Finding("agreement", "Agreement of the shadow", _METHOD, [estimate])]
