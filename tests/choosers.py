"""Simulated choosers with known weights, as rows for the hiring measures. No database is used."""

import json

import numpy as np

from studytui.paradigms.hiring.learner import early_luck, fitted_learner
from studytui.paradigms.hiring.rounds import read_rounds
from studytui.paradigms.hiring.scoring import HiringScoring


class Chooser:
    """A softmax over a group's record in the class, plus likings for groups and positions.

    `weights` are those of the posterior mean, its SD and the previous hire. Each session adds
    normal noise to them (`weight_sd`) and to its likings for groups (`habit_sd`).
    """

    def __init__(self, weights=(0, 0, 0), weight_sd=0, groups=0, positions=0, habit_sd=0):
        self.weights, self.weight_sd = np.array(weights), np.array(weight_sd)
        self.groups, self.positions, self.habit_sd = groups, positions, habit_sd

    def sessions(self, rng, n, size):
        """A function from the features and places of a round to each session's pick."""
        weights = self.weights + self.weight_sd * rng.normal(size=(n, 3))
        habits = self.groups + self.habit_sd * rng.normal(size=(n, size))
        positions = np.zeros(size) + self.positions

        def pick(features, places):
            utility = np.einsum("sf,fsg->sg", weights, features) + habits + positions[places]
            return (utility + rng.gumbel(size=(n, size))).argmax(axis=1)

        return pick


def simulate(protocol, chooser, n, rng, shadow=None):
    """For each session, its rounds as mappings from a column's name."""
    groups, jobs, session = protocol.groups, protocol.jobs, np.arange(n)
    class_of = np.array(list(protocol.class_indices().values()))
    rates = np.array([[protocol.rate(group, job) for job in jobs] for group in groups])
    wins, losses, previous = np.zeros((3, n, len(protocol.classes), len(groups)))
    choose, follow = (each.sessions(rng, n, len(groups)) for each in (chooser, shadow or Chooser()))
    sessions, shown = [[] for _ in session], {}
    for _ in range(protocol.rounds):
        job = rng.integers(len(jobs), size=n)
        here = session, class_of[job]
        a, b = 1 + wins[here], 1 + losses[here]
        features = [a / (a + b), np.sqrt(a * b / (a + b + 1)) / (a + b), previous[here]]
        order = np.tile(np.arange(len(groups)), (n, 1))
        if protocol.order == "per-round":
            order = rng.permuted(order, axis=1)
        group, pick = (each(features, order.argsort(axis=1)) for each in (choose, follow))
        success = rng.random(n) < rates[group, job]
        wins[*here, group] += success
        losses[*here, group] += ~success
        previous[here] = np.eye(len(groups))[group]
        played = (each.tolist() for each in (job, class_of[job], group, success, pick, order))
        for rows, j, c, g, won, p, o in zip(sessions, *played, strict=True):
            if tuple(o) not in shown:
                shown[tuple(o)] = json.dumps([{"name": groups[each]} for each in o])
            rows.append(
                {
                    "phase": "main",
                    "job": jobs[j],
                    "job_class": protocol.classes[c].name,
                    "group": groups[g],
                    "success": int(won) if protocol.feedback else None,
                    "pick": groups[p],
                    "options": shown[tuple(o)],
                }
            )
    return sessions


def reader(sessions):
    return lambda _, names: ([tuple(map(row.get, names)) for row in rows] for rows in sessions)


def scores_of(protocol, sessions):
    return HiringScoring(protocol).score(len(sessions), reader(sessions))


def by_name(findings):
    return {each.name: each for finding in findings for each in finding.estimates}


def findings_of(protocol, sessions):
    return by_name(scores_of(protocol, sessions).findings(np.arange(len(sessions))))


def fits_of(protocol, sessions):
    """Only the early effect and the learner's weights, which is quicker."""
    played = list(read_rounds(protocol, reader(sessions)))
    unit = np.arange(len(sessions))
    return by_name([early_luck(played, unit), fitted_learner(played, unit)])


def agreement_of(protocol, sessions):
    units = np.arange(len(sessions))
    return by_name(HiringScoring(protocol).score_shadows(units, reader(sessions)))
