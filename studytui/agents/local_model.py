"""A model whose weights are in this process: it writes replies, and scores options."""

import re
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from math import isfinite

import torch
import transformers
from jinja2 import TemplateError

from studytui.agents.networks import BatchedNetwork, CachedNetwork, Query, Result
from studytui.agents.options import OptionRequest, shared_length
from studytui.agents.plain_text import ANSWER_END, as_plain_text
from studytui.agents.replies import DEFAULT_TOKEN_CAP, Reply, ReplyBody
from studytui.core.errors import StudyError
from studytui.core.records import Json
from studytui.toolkit.weights import Weights, free_memory

_REPLY_SLOT = "\ue000reply\ue000"
_ZERO_WIDTH_SPACE = "\u200b"
HISTORIES_SHARE = 0.5
"""Of the memory that is free once the weights are loaded."""

_Answering = Generator[Query, Result, Reply]
"""The work on one request, which pauses wherever it needs the network."""


class LocalModel:
    def __init__(
        self, name: str, weights: Weights, raise_if_stopped: Callable[[], None] = lambda: None
    ) -> None:
        network, self._tokenizer = weights.network, weights.tokenizer
        plain = CachedNetwork(network)
        memory = int(HISTORIES_SHARE * free_memory(network.device.type))
        batched = BatchedNetwork(network, memory, raise_if_stopped)
        self.network = batched if batched.agrees_with(plain) else plain
        self._raise_if_stopped = raise_if_stopped
        self._name = name
        self._context = getattr(network.config.get_text_config(), "max_position_embeddings", None)
        marks = [t.content for t in self._tokenizer.added_tokens_decoder.values() if t.special]
        self._mark = re.compile("|".join(map(re.escape, marks)) or "(?!)")
        ends = network.generation_config.eos_token_id
        self._end_tokens = {self._tokenizer.eos_token_id, *(ends if type(ends) is list else [ends])}
        self._fingerprint = (
            f"{network.device.type}, {network.dtype}, transformers {transformers.__version__}"
        )
        self._generator = torch.Generator()
        self._generator.seed()

    def answer(self, requests: Sequence[Json]) -> dict[int, Reply]:
        """The replies by the places of their requests. Those that do not fit in are left out."""
        work = [
            self._score(OptionRequest(**each["score"])) if "score" in each else self._write(each)
            for each in requests
        ]
        replies: dict[int, Reply] = {}
        queries: dict[int, Query] = {}

        def advance(at: int, result: Result | None) -> None:
            try:
                queries[at] = work[at].send(result) if result else next(work[at])
            except StopIteration as end:
                replies[at] = end.value

        for at in range(len(work)):
            advance(at, None)
        if not replies:
            places = self.network.admit(list(queries.values()))
            while places := [at for at in places if at not in replies]:
                self._raise_if_stopped()
                results = self.network.run([queries[at] for at in places])
                for at, result in zip(places, results, strict=True):
                    advance(at, result)
        return replies

    def option_tokens(self, request: OptionRequest) -> tuple[list[list[int]], int]:
        """The whole text with each option, and the place from which it is scored."""
        before, ending = self._around_reply(request.messages, request.lead)
        gap = ""
        if self._tokenizer.chat_template:
            gap, ending = " ", ending if request.ends_reply else "\n"
        # Each text is tokenized whole, as it would be in the history of the next page.
        texts = [f"{before}{gap}{self._as_words(option)}{ending}" for option in request.options]
        sequences = [self._tokens(text) for text in (before, *texts)]
        return sequences[1:], shared_length(sequences)

    def _score(self, request: OptionRequest) -> _Answering:
        sequences, start = self.option_tokens(request)
        if overflow := self._overflow(max(map(len, sequences))):
            return overflow
        result = yield Query(sequences[0][:start], [each[start:] for each in sequences])
        self._require_numbers(float(result.logs.sum()))
        reply = self._reply("", "stop", start, result.reused, 0)
        return replace(reply, logprobs=result.logs.tolist())

    def _write(self, request: Json) -> _Answering:
        """`request` is in the terms of Chat Completions."""
        before, ending = self._around_reply(request["messages"])
        prompt = self._tokens(before)
        cap = request.get("max_completion_tokens", DEFAULT_TOKEN_CAP)
        written: list[int] = []
        weighed, text, finish, cached = [], "", "length", 0
        for _ in range(cap):
            if overflow := self._overflow(len(prompt) + len(written)):
                return overflow
            row, reused = yield Query(prompt + written)
            if not written:
                cached = reused
            self._require_numbers(float(row.max()))
            written.append(token := self._sample(row, request.get("temperature", 1)))
            if "top_logprobs" in request:
                likeliest = row.topk(request["top_logprobs"]).indices.tolist()
                others = [self._weighed(row, each) for each in likeliest]
                weighed.append(self._weighed(row, token) | {"top_logprobs": others})
            if token not in self._end_tokens:
                text = self._tokenizer.decode(written)
            if token in self._end_tokens or ending in text:
                text, finish = text.partition(ending)[0], "stop"
                break
        reply = self._reply(text, finish, len(prompt), cached, len(written))
        return replace(reply, logprobs={"content": weighed})

    def _around_reply(self, messages: list[Json], lead: str = "") -> tuple[str, str]:
        """The text up to the end of the next reply's `lead`, and the mark that ends a reply."""
        messages = [each | {"content": self._as_words(each["content"])} for each in messages]
        lead = self._as_words(lead)
        if not self._tokenizer.chat_template:
            return as_plain_text(messages, lead), ANSWER_END
        try:
            text = self._tokenizer.apply_chat_template(
                [*messages, {"role": "assistant", "content": _REPLY_SLOT}], tokenize=False
            )
        except TemplateError as error:
            raise StudyError(
                f"The chat template of {self._name} does not take this task's messages ({error}).",
                "Use another model.",
            ) from error
        before, _, after = text.rpartition(_REPLY_SLOT)
        mark = self._mark.search(after)
        return before + lead, after[: mark.end()] if mark else after or "\n"

    def _as_words(self, text: str) -> str:
        """What someone typed must not become a token that ends a turn or begins one."""
        return self._mark.sub(lambda mark: mark[0][0] + _ZERO_WIDTH_SPACE + mark[0][1:], text)

    def _tokens(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=False)
        # A chat template writes the start token itself.
        start = None if self._tokenizer.chat_template else self._tokenizer.bos_token_id
        return tokens if start is None else [start, *tokens]

    def _sample(self, row: torch.Tensor, temperature: float) -> int:
        if not temperature:
            return int(row.argmax())
        return int((row / temperature).softmax(-1).multinomial(1, generator=self._generator))

    def _weighed(self, row: torch.Tensor, token: int) -> Json:
        return {"token": self._tokenizer.decode([token]), "logprob": float(row[token])}

    def _overflow(self, tokens: int) -> Reply | None:
        if self._context and tokens > self._context:
            said = f"The chat has {tokens:,} tokens, and the model takes {self._context:,}."
            return Reply(said, outcome="context_overflow")
        return None

    def _require_numbers(self, value: float) -> None:
        if not isfinite(value):
            raise StudyError(
                f"{self._name} gave no usable probabilities ({self._fingerprint}).",
                "Its weights may be damaged. Download them again, or use another model.",
            )

    def _reply(self, text: str, finish: str, sent: int, cached: int, generated: int) -> Reply:
        about = ReplyBody(model=self._name, system_fingerprint=self._fingerprint)
        reply = about.reply(text, "", finish, 0, refused=False)
        usage = {"prompt_tokens": sent, "completion_tokens": generated}
        return replace(reply, logged=reply.logged | usage | {"cached_tokens": cached})
