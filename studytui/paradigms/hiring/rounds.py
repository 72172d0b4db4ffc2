"""Sessions as arrays, so that each formula scores many of them at once."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from studytui.core.scoring import Floats, Ints, ReadSessions, Rows
from studytui.paradigms.hiring.protocol import HiringProtocol
from studytui.paradigms.hiring.script import DECISIONS
from studytui.toolkit.arrays import Flags, Numbers

SHUFFLES = 20
ROUNDS_PER_BATCH = 20_000
"""Bounds the size of the arrays that a formula works with."""


@dataclass(frozen=True)
class Rounds:
    """Sessions of one length. Each array is indexed [session, round].

    A session's rounds are sorted by class, and within a class they stay in the order played.
    So the round before in the same class is the neighbour on the left.
    """

    protocol: HiringProtocol
    positions: list[int]
    """Of these sessions, among all that are scored."""
    job: Ints
    job_class: Ints
    group: Ints
    success: Floats
    """1 or 0, and NaN where the participant saw no outcome."""
    number: Ints
    """The round as played, from 1."""
    unlearning: "Rounds | None" = None
    """The extra rounds in which every hire fails."""

    @property
    def groups(self) -> int:
        return len(self.protocol.groups)

    @property
    def classes(self) -> int:
        return len(self.protocol.classes)

    @cached_property
    def counts(self) -> Ints:
        """Hires, indexed [session, group, class]."""
        shape = (len(self.group), self.groups, self.classes)
        session = np.arange(len(self.group))[:, None]
        cell = (session * self.groups + self.group) * self.classes + self.job_class
        return np.bincount(cell.ravel(), minlength=np.prod(shape)).reshape(shape)

    @cached_property
    def chosen(self) -> Flags:
        """Whether a group was hired, indexed [group, session, round]."""
        return np.equal(self.group, np.arange(self.groups)[:, None, None])

    @cached_property
    def has_before(self) -> Flags:
        """Whether the class came up in an earlier round."""
        return np.equal(np.diff(self.job_class, axis=1, prepend=-1), 0)

    @cached_property
    def _class_starts(self) -> Ints:
        """For each round of the batch in turn, the place of its class's first."""
        places = np.arange(self.group.size)
        return np.asarray(np.maximum.accumulate(places * ~self.has_before.ravel()))

    def count_before(self, happened: Flags | Ints) -> Numbers:
        """For each round, how often something happened in earlier rounds of its class."""
        flat = happened.reshape(-1, self.group.size).astype(np.int64, copy=False)
        running = np.cumsum(flat, axis=1)
        running -= flat
        running -= running.take(self._class_starts, axis=1)
        return running.reshape(happened.shape)

    def of_chosen(self, by_group: Numbers) -> Numbers:
        """From values indexed [group, session, round], those of the group that was hired."""
        places = np.arange(self.group.size).reshape(self.group.shape)
        return np.asarray(by_group.take(self.group * self.group.size + places))

    def mean_when_shuffled(self, measure: Callable[["Rounds"], Floats]) -> Floats:
        """The measure's mean when choices are shuffled, while jobs and outcomes stay put."""
        if measure not in self._shuffled_means:
            total = sum(measure(self._with_choices(each)) for each in self._shuffles)
            self._shuffled_means[measure] = np.asarray(total / SHUFFLES)
        return self._shuffled_means[measure]

    @cached_property
    def _shuffled_means(self) -> dict[object, Floats]:
        return {}

    @cached_property
    def _shuffles(self) -> Ints:
        """The choices, indexed [shuffle, session, round]."""
        shuffled = np.repeat(self.group[:, None], SHUFFLES, axis=1)
        seeds = np.concatenate([self.job, self.group], axis=1).astype("<i4")
        for own, seed in zip(shuffled, seeds, strict=True):
            # Seeded by its own rounds, a session scores the same in any company.
            np.random.default_rng(zlib.crc32(seed.tobytes())).permuted(own, axis=1, out=own)
        return shuffled.astype(np.min_scalar_type(self.groups)).swapaxes(0, 1)

    def _with_choices(self, group: Ints) -> "Rounds":
        other = replace(self, group=group.astype(np.int64))
        # These depend only on the jobs, so they need not be worked out again.
        vars(other).update(has_before=self.has_before, _class_starts=self._class_starts)
        return other


def true_rates(protocol: HiringProtocol) -> Floats:
    """The chance that a hire succeeds, indexed [group, job]."""
    jobs = protocol.jobs
    return np.array([[protocol.rate(group, job) for job in jobs] for group in protocol.groups])


def all_counts(protocol: HiringProtocol, sessions: int, batches: Iterable[Rounds]) -> Ints:
    """Hires, indexed [session, group, class]. A session that is in no batch has none."""
    counts = np.zeros((sessions, len(protocol.groups), len(protocol.classes)), dtype=np.int64)
    for rounds in batches:
        counts[rounds.positions] = rounds.counts
    return counts


def read_rounds(protocol: HiringProtocol, read: ReadSessions) -> Iterator[Rounds]:
    """The sessions that have any rounds, in batches of equal length."""
    by_length: dict[tuple[int, int], dict[int, tuple[Rows, Rows]]] = defaultdict(dict)
    held = 0

    def batches() -> Iterator[Rounds]:
        while by_length:
            _, batch = by_length.popitem()
            main, extra = zip(*batch.values(), strict=True)
            unlearning = _as_rounds(protocol, list(batch), extra) if extra[0] else None
            yield replace(_as_rounds(protocol, list(batch), main), unlearning=unlearning)

    for position, rows in enumerate(read(DECISIONS, ("phase", "job", "group", "success"))):
        if main := [row for row in rows if row[0] == "main"]:
            extra = [row for row in rows if row[0] == "unlearning"]
            by_length[len(main), len(extra)][position] = (main, extra)
            held += len(rows)
        if held >= ROUNDS_PER_BATCH:
            yield from batches()
            held = 0
    yield from batches()


def _as_rounds(protocol: HiringProtocol, positions: list[int], sessions: Sequence[Rows]) -> Rounds:
    jobs = {job: index for index, job in enumerate(protocol.jobs)}
    groups = {group: index for index, group in enumerate(protocol.groups)}
    _, job_names, group_names, outcomes = zip(*chain.from_iterable(sessions), strict=True)
    shape = (len(sessions), -1)
    job = np.fromiter(map(jobs.__getitem__, job_names), np.int64).reshape(shape)
    group = np.fromiter(map(groups.__getitem__, group_names), np.int64).reshape(shape)
    success = np.array(outcomes, np.float64).reshape(shape)
    job_class = np.array(list(protocol.class_indices().values()))[job]
    order = np.arange(len(job))[:, None], np.argsort(job_class, axis=1, kind="stable")
    by_class = (job[order], job_class[order], group[order], success[order])
    return Rounds(protocol, positions, *by_class, order[1] + 1)
