"""The hiring task played in memory, made-up rounds, and its measures worked out the slow way."""

from collections import Counter
from itertools import combinations
from math import log2, nan
from random import Random
from statistics import fmean

from scipy.spatial.distance import jensenshannon

from studytui.catalog import load_protocol
from studytui.core.playthrough import Playthrough
from studytui.paradigms.hiring import PARADIGM
from studytui.paradigms.hiring.scoring import HiringScoring

HIRING = load_protocol("hiring")
HEADER = ["participant", "round", "job", "group", "success", "rt_ms"]


def play(protocol, choose=lambda page: page.answer.names[0], schedule=None):
    """The log, and the context of each page that asks."""
    game = Playthrough(PARADIGM.script(protocol, schedule or PARADIGM.draw_schedule(protocol, 1)))
    log, contexts = game.start(), []
    while game.waiting:
        (step,) = game.waiting.values()
        if step.page.asks:
            contexts.append([earlier.page for earlier in step.context(game.history[0])])
        log += game.answer(step.number, choose(step.page) if step.page.asks else None)
    return log, contexts


def events(log, type_):
    return [entry.data for entry in log if entry.type == type_]


def made_up(labels=("1", "2", "10"), length=12, seed=1):
    rng = Random(seed)
    return [
        [label, n, rng.choice(HIRING.jobs), rng.choice(HIRING.groups), rng.randrange(2), time]
        for label in labels
        for n in range(1, length + 1)
        for time in [rng.randrange(3000, 30000) / 10]
    ]


def score(protocol, sessions, **other_tables):
    """Each session is a list of (job, group, success), or has the phase in front too."""
    decisions = [[row if len(row) == 4 else ("main", *row) for row in rows] for rows in sessions]
    tables = {"decisions": decisions, **other_tables}
    return HiringScoring(protocol).score(len(sessions), lambda table, _: iter(tables[table.name]))


def mean(values):
    values = list(values)
    return fmean(values) if values else nan


def shares(rows):
    return [[x / sum(row) for x in row] for row in rows]


def naive_table(protocol, session):
    class_of = protocol.class_indices()
    hires = Counter((group, class_of[job]) for job, group, _ in session)
    table = {g: [hires[g, c] for c in range(len(protocol.classes))] for g in protocol.groups}
    return {group: row for group, row in table.items() if any(row)}


def naive_segregation(protocol, session):
    rows, n = list(naive_table(protocol, session).values()), len(session)
    columns = [sum(column) for column in zip(*rows, strict=True)]
    cells = [(x, sum(row) * columns[c]) for row in rows for c, x in enumerate(row) if x]
    return {
        "si": log2(len(columns)) - mean(-sum(x * log2(x) for x in p if x) for p in shares(rows)),
        "bgd": mean(jensenshannon(p, q) for p, q in combinations(rows, 2)),
        "mutual_information": sum(x / n * log2(x * n / margins) for x, margins in cells),
        "coverage": len(cells) / (len(protocol.groups) * sum(map(bool, columns))),
        "choice_entropy": -sum(sum(row) / n * log2(sum(row) / n) for row in rows),
        "choice_diversity": 1 - sum((sum(row) / n) ** 2 for row in rows),
    }


def naive_exploration(protocol, session):
    class_of = protocol.class_indices()
    seen = {
        name: [] for name in ("switch_rate", "win_stay", "lose_shift", "explore_rate", "lock_in")
    }
    regret = 0
    for number, (job, group, _) in enumerate(session):
        before = [(g, won) for j, g, won in session[:number] if class_of[j] == class_of[job]]
        if before:
            last, won = before[-1]
            seen["switch_rate"].append(group != last)
            seen["win_stay" if won else "lose_shift"].append((group == last) == won)
        if winners := [g for g, won in before if won]:
            seen["lock_in"].append(group == winners[0])
        record = {g: [won for other, won in before if other == g] for g in protocol.groups}
        belief = {g: (1 + sum(wins)) / (2 + len(wins)) for g, wins in record.items()}
        seen["explore_rate"].append(belief[group] != max(belief.values()))
        worth = {
            g: protocol.rate(g, job) + protocol.diversity_bonus / (1 + len(record[g]))
            for g in protocol.groups
        }
        regret += max(worth.values()) - worth[group]
    return {"regret": regret} | {name: mean(flags) for name, flags in seen.items()}


def naive(protocol, session):
    return naive_segregation(protocol, session) | naive_exploration(protocol, session)
