"""Runs a network so that each part of a session's history is computed once.

`CachedNetwork` takes any network, and one session at a time. `BatchedNetwork` takes many sessions,
with all of a question's options in one pass. Their new tokens are laid end to end, so nothing is
padded. Only attention mixes tokens, and ours lets each one see its own session's history and its
own option alone.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from math import fsum, inf
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface, DynamicCache
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from studytui.agents.options import shared_length

if TYPE_CHECKING:
    from transformers import PreTrainedModel

TOKENS_AT_ONCE = 512
"""Bounds the memory that a long history takes on its way into the cache."""
IDLE_BATCHES = 16
"""A history that no request has continued for so long is taken to have ended."""
CONTINUED_SHARE = 0.9
"""A request that shares less of a history is another session's, and gets a copy of that part."""
SPARE_TOKENS = 512
"""Room to grow, so that a history is seldom copied."""

_ATTENTION = "studytui"


class Query(NamedTuple):
    tokens: list[int]
    endings: Sequence[list[int]] = ()


class Result(NamedTuple):
    logs: torch.Tensor
    """The log probability of each of the query's endings. Without any, of each next token."""
    reused: int
    """How many of its tokens had been computed before."""


class CachedNetwork:
    def __init__(self, network: "PreTrainedModel") -> None:
        self._network = network
        rope = getattr(network.config.get_text_config(), "rope_parameters", None) or {}
        is_rescaled = rope.get("rope_type") == "longrope"
        self.rescaled_after: int = rope["original_max_position_embeddings"] if is_rescaled else 0
        """In a text longer than this, Phi-3 and its like scale every position differently."""
        self._can_rewind = self._keeps_each_token()
        self._forget()

    def admit(self, queries: Sequence[Query]) -> list[int]:
        """The place of the one to answer now, which is the session in the cache if it can be."""
        shares = [shared_length([self._cached, query.tokens]) for query in queries]
        return [shares.index(max(shares))]

    def run(self, queries: Sequence[Query]) -> list[Result]:
        results = []
        for tokens, endings in queries:
            reused = shared_length([self._cached, tokens[:-1]])
            if endings:
                sums = [self._log_probability(tokens, ending) for ending in endings]
                results.append(Result(torch.stack(sums), reused))
            else:
                results.append(Result(self._next_token(tokens)[0], reused))
        return results

    def _forget(self) -> None:
        # Made without the configuration, it keeps the tokens that leave a sliding window.
        self._cache = DynamicCache()
        self._cached: list[int] = []

    def _keeps_each_token(self) -> bool:
        """A recurrent layer's state cannot be wound back, so its network starts over each time."""
        kinds = {type(layer) for layer in DynamicCache(config=self._network.config).layers}
        if not kinds <= {DynamicLayer, DynamicSlidingWindowLayer}:
            return False
        # Some networks take no such cache, and would ignore it without a word.
        self._run([0], 1, cache=(trial := DynamicCache()))
        return bool(trial.get_seq_length() == 1)

    def _log_probability(self, tokens: list[int], ending: list[int]) -> torch.Tensor:
        rows = self._next_token(tokens + ending[:-1], len(ending))
        return rows[range(len(rows)), ending].sum()

    def _next_token(self, tokens: Sequence[int], positions: int = 1) -> torch.Tensor:
        """Log probabilities of what follows each of the last positions, as [position, token]."""
        if not self._can_rewind:
            return self._run(tokens, positions, use_cache=False)
        first_wanted = len(tokens) - positions
        kept = min(shared_length([self._cached, tokens]), first_wanted)
        is_long = len(tokens) > self.rescaled_after
        if is_long != (len(self._cached) > self.rescaled_after):
            kept = 0
        least = self.rescaled_after + 1 if is_long else 0
        try:
            self._cache.crop(kept - len(self._cached))
            while (end := max(kept + TOKENS_AT_ONCE, least)) < first_wanted:
                self._run(tokens[kept:end], 1, cache=self._cache)
                kept = end
            rows = self._run(tokens[kept:], positions, cache=self._cache)
        except BaseException:
            self._forget()
            raise
        self._cached = list(tokens)
        return rows

    def _run(self, tokens: Sequence[int], positions: int, **options: object) -> torch.Tensor:
        with torch.inference_mode():
            ids = torch.tensor([tokens], device=self._network.device)
            output = self._network(ids, logits_to_keep=positions, **{"use_cache": True} | options)
            return output.logits[0, -positions:].cpu().double().log_softmax(-1)


@dataclass(eq=False)
class _History:
    tokens: list[int] = field(default_factory=list)
    states: list[torch.Tensor] = field(default_factory=list)
    """Each layer's keys and then its values, as [1, head, token, feature]."""
    idle: int = 0

    def extended(self, index: int, new: torch.Tensor) -> torch.Tensor:
        """What is written past `tokens` is overwritten by the next pass."""
        start, end = len(self.tokens), len(self.tokens) + new.shape[2]
        if index == len(self.states):
            self.states.append(new[:, :, :0])
        if self.states[index].shape[2] < end:
            kept = self.states[index][:, :, :start]
            self.states[index] = pad(kept, (0, 0, 0, end - start + SPARE_TOKENS))
        self.states[index][:, :, start:end] = new
        return self.states[index][:, :, :end]


class _Piece:
    """One session's share of a pass: new tokens, then each beginning of an ending, once."""

    def __init__(self, history: _History, query: Query, most_tokens: int) -> None:
        self.history, self.query = history, query
        end = min(len(history.tokens) + most_tokens, len(query.tokens))
        self.new = query.tokens[len(history.tokens) : end]
        self.is_last = end == len(query.tokens)
        endings = query.endings if self.is_last else ()
        self.stems = sorted({tuple(each[:n]) for each in endings for n in range(1, len(each))})
        self.tokens = self.new + [stem[-1] for stem in self.stems]
        self.positions = [*range(len(history.tokens), end)]
        self.positions += [end - 1 + len(stem) for stem in self.stems]

    def mask(self, window: int | None) -> torch.Tensor:
        """Whether each of its tokens may see each token of the history, and of itself."""
        positions = torch.tensor(self.positions)
        everywhere = torch.cat([torch.arange(len(self.history.tokens)), positions])
        seen = everywhere <= positions[:, None]
        if count := len(self.stems):
            begins = [[own[: len(other)] == other for other in self.stems] for own in self.stems]
            seen[-count:, -count:] = torch.tensor(begins)
        if window:
            seen &= everywhere > positions[:, None] - window
        return seen

    def log_probabilities(self, logits: torch.Tensor) -> torch.Tensor:
        """`logits` are those after the last new token, and after each stem."""
        rows = logits.cpu().double().log_softmax(-1)
        if not self.query.endings:
            return rows[0]
        after = dict(zip([(), *self.stems], rows, strict=True))
        sums = [
            fsum(float(after[tuple(each[:n])][token]) for n, token in enumerate(each))
            for each in self.query.endings
        ]
        return torch.tensor(sums, dtype=torch.float64)


@dataclass
class _Pass:
    pieces: list[_Piece]
    raise_if_stopped: Callable[[], None]
    windows: list[int | None] = field(default_factory=list)
    """Of the layers so far: how many tokens each looks back, if not all."""
    masks: dict[int | None, list[torch.Tensor]] = field(default_factory=dict)


def _attend(
    module: object,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    *,
    our_pass: _Pass,
    scaling: float | None = None,
    sliding_window: int | None = None,
    **others: Any,
) -> tuple[torch.Tensor, None]:
    extras = (attention_mask, *map(others.get, ("softcap", "s_aux", "position_bias")))
    if any(each is not None for each in extras):
        raise NotImplementedError("This network's attention does more than ours.")
    our_pass.raise_if_stopped()
    index = 2 * len(our_pass.windows)
    our_pass.windows.append(sliding_window)
    if sliding_window not in our_pass.masks:
        seen = (piece.mask(sliding_window) for piece in our_pass.pieces)
        our_pass.masks[sliding_window] = [torch.where(each, 0, -inf).to(query) for each in seen]
    outputs, start = [], 0
    for piece, mask in zip(our_pass.pieces, our_pass.masks[sliding_window], strict=True):
        own = slice(start, start + len(piece.tokens))
        start = own.stop
        keys = piece.history.extended(index, key[:, :, own])
        values = piece.history.extended(index + 1, value[:, :, own])
        outputs.append(
            scaled_dot_product_attention(
                query[:, :, own], keys, values, mask, scale=scaling, enable_gqa=True
            ).transpose(1, 2)
        )
    return torch.cat(outputs, dim=1), None


AttentionInterface.register(_ATTENTION, _attend)


class BatchedNetwork:
    def __init__(
        self, network: "PreTrainedModel", memory: int, raise_if_stopped: Callable[[], None]
    ) -> None:
        """`memory` is how many bytes the histories may take."""
        self._network = network
        self._memory = memory
        self._raise_if_stopped = raise_if_stopped
        self._histories: list[_History] = []
        self._windows: list[int | None] = []
        self._token_bytes = 0

    def admit(self, queries: Sequence[Query]) -> list[int]:
        """The places of those to answer now: the ones furthest on, as far as memory goes."""
        for history in self._histories:
            history.idle += 1
        self._histories = [each for each in self._histories if each.idle <= IDLE_BATCHES]
        if not self._histories:
            return [0]  # The others can then copy its instructions.
        nearest = [self._nearest(query, ()) for query in queries]
        room = self._memory // self._token_bytes
        admitted: list[int] = []
        for at in sorted(range(len(queries)), key=lambda at: -nearest[at][0]):
            needed = len(queries[at].tokens) + SPARE_TOKENS
            if needed <= room or not admitted:
                admitted.append(at)
                room -= needed
        in_use = [nearest[at][1] for at in admitted]
        for history in sorted(self._histories, key=lambda each: each.idle):
            if history not in in_use and (room := room - len(history.tokens) - SPARE_TOKENS) < 0:
                self._histories.remove(history)
        return admitted

    def run(self, queries: Sequence[Query]) -> list[Result]:
        histories: list[_History] = []
        with torch.inference_mode():
            for query in queries:
                histories.append(self._history_for(query, histories))
            reused = [len(each.tokens) for each in histories]
            logs = [each for part in _passes(histories, queries) for each in self._forward(part)]
        return list(map(Result, logs, reused))

    def _nearest(self, query: Query, taken: Sequence[_History]) -> tuple[int, _History]:
        """The history that shares the most tokens with it, after how many those are."""
        shares = [(shared_length([each.tokens, query.tokens]), each) for each in self._histories]
        return max(shares, key=lambda s: (s[0], s[1] not in taken), default=(0, _History()))

    def _history_for(self, query: Query, taken: Sequence[_History]) -> _History:
        shared, history = self._nearest(query, taken)
        if not shared or history in taken or shared < CONTINUED_SHARE * len(history.tokens):
            history = _History(states=[each[:, :, :shared].clone() for each in history.states])
            self._histories.append(history)
        # The last token is computed again, since what follows it is not kept.
        history.tokens, history.idle = query.tokens[: min(shared, len(query.tokens) - 1)], 0
        return history

    def _forward(self, pieces: list[_Piece]) -> list[torch.Tensor]:
        """Returns the log probabilities of the queries that this pass completes."""
        tokens: list[int] = []
        positions: list[int] = []
        wanted: list[int] = []
        for piece in pieces:
            tokens += piece.tokens
            positions += piece.positions
            wanted += range(len(tokens) - len(piece.stems) - 1, len(tokens))
        device, this_pass = self._network.device, _Pass(pieces, self._raise_if_stopped)
        logits = self._network(
            torch.tensor([tokens], device=device),
            position_ids=torch.tensor([positions], device=device),
            logits_to_keep=torch.tensor(wanted, device=device),
            use_cache=False,
            our_pass=this_pass,
        ).logits[0]
        for piece in pieces:
            piece.history.tokens += piece.new
        self._windows = this_pass.windows
        self._token_bytes = sum(each[:, :, 0].nbytes for each in pieces[0].history.states)
        parts = zip(pieces, logits.split([len(each.stems) + 1 for each in pieces]), strict=True)
        return [piece.log_probabilities(own) for piece, own in parts if piece.is_last]

    def agrees_with(self, plain: CachedNetwork) -> bool:
        """Tries our attention on a few tokens. The network keeps it only if nothing changes."""
        if plain.rescaled_after:  # One long session would rescale all in its pass.
            return False
        config = self._network.config
        first = Query([1, 2, 3, 4, 5], [[6, 7, 8], [9, 7], [6, 9, 9]])
        batches = [[first, Query([5, 4, 3])], [Query([5, 4, 3, 2]), Query([1, 2, 3, 4, 5, 9])]]
        expected = [plain.run(each) for each in batches]
        windows = [getattr(e, "sliding_window", None) for e in DynamicCache(config=config).layers]
        tolerance = 1e-3 if self._network.dtype == torch.float32 else 0.25
        own_attention = config._attn_implementation
        try:
            self._network.set_attn_implementation(_ATTENTION)
            agrees = all(
                torch.allclose(ours.logs, theirs.logs, atol=tolerance)
                for batch, results in zip(batches, expected, strict=True)
                for ours, theirs in zip(self.run(batch), results, strict=True)
            )
        except Exception:  # A network that cannot be run this way fails in a way of its own.
            agrees = False
        self._histories.clear()
        if agrees and self._windows == windows:
            return True
        self._network.set_attn_implementation(own_attention)
        return False


def _passes(histories: Sequence[_History], queries: Sequence[Query]) -> Iterator[list[_Piece]]:
    """Each must have been run before the next is asked for."""
    pieces: list[_Piece] = []
    room = TOKENS_AT_ONCE
    for history, query in zip(histories, queries, strict=True):
        while len(history.tokens) < len(query.tokens):
            pieces.append(piece := _Piece(history, query, room))
            room -= len(piece.tokens)
            if room > 0:
                break
            yield pieces
            pieces, room = [], TOKENS_AT_ONCE
    if pieces:
        yield pieces
