"""Weights in this process, held against a plain forward pass without any cache."""

import re
from dataclasses import replace
from itertools import groupby, pairwise
from math import exp
from operator import itemgetter
from random import Random

import pytest

import studytui
from studytui.agents.chat import Chat
from studytui.agents.options import OptionRequest
from studytui.store.database import Store
from studytui.store.replaying import replay_session
from studytui.toolkit.weights import load_weights
from tests.helpers import write_protocol
from tests.studies import SURVEY
from tests.tiny_model import NEEDS_WEIGHTS, save_tiny_model

pytestmark = NEEDS_WEIGHTS


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("tiny"))


def run(cli, model, *flags):
    return cli("run", "short.toml", "--api", "local", "--model", model, *flags)


def plain_log_probability(network, tokens, start):
    import torch

    with torch.no_grad():
        rows = network(torch.tensor([tokens[:-1]]), use_cache=False).logits[0].log_softmax(-1)
    return sum(float(rows[at - 1, tokens[at]]) for at in range(start, len(tokens)))


def as_chat(tokenizer, messages):
    return tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)


def chat_texts(tokenizer, messages, names):
    before = f"{as_chat(tokenizer, messages)}Answer:"
    return before, [f"{before} {name}<|end|>" for name in names]


def base_texts(_, messages, names):
    said = (re.sub(r"\AAnswer: (.*)", r"Answer: <<\1>> ", each["content"]) for each in messages)
    before = "\n\n".join(said) + "\n\nAnswer: <<"
    return before, [f"{before}{name}>>" for name in names]


@pytest.mark.parametrize("layout", [chat_texts, base_texts])
def test_probabilities_equal_a_plain_uncached_forward_pass(cli, tmp_path, tiny, layout):
    model = tiny if layout is chat_texts else save_tiny_model(tmp_path / "base", chat_template=None)
    write_protocol(tmp_path, 'rounds = 3\norder = "per-round"')
    cli("run", "short.toml", "--bot", "greedy", "-n", 2)
    assert run(cli, model, "--shadow", "greedy", "--probabilities").status == 0

    rows, weights, expected = studytui.read_table("likelihoods"), load_weights(model), []
    for parent in dict.fromkeys(row["parent"] for row in rows):
        with Store(tmp_path / "participants.db") as store:
            protocol, game = replay_session(store, parent)
        chat, steps = Chat("direct", protocol.prompts, own_replies=False), game.history[0]
        for step in (each for each in steps if each.page.asks):
            messages = chat.messages(step, steps[: step.pages_before])
            before, texts = layout(weights.tokenizer, messages, step.page.answer.names)
            start = len(weights.tokenizer.encode(before))
            raw = [
                exp(plain_log_probability(weights.network, weights.tokenizer.encode(text), start))
                for text in texts
            ]
            expected += [each / sum(raw) for each in raw]
    assert [row["probability"] for row in rows] == pytest.approx(expected, rel=1e-3)
    assert len({round(each, 4) for each in expected}) > 6
    calls = studytui.read_table("calls")
    assert sum(call["cached_tokens"] == 0 for call in calls) == 1
    assert cli("verify").status == 0


HEADS = {"num_attention_heads": 4, "num_key_value_heads": 2, "intermediate_size": 32}
LONG = {"rope_type": "longrope", "short_factor": [1.0, 1.0], "long_factor": [3.0, 9.0]}
RESCALED = {"rope_parameters": LONG, "original_max_position_embeddings": 20, "pad_token_id": 0}


def small_network(kind, **config):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    torch.manual_seed(1)
    sizes = {"vocab_size": 50, "hidden_size": 16, "num_hidden_layers": 2, "initializer_range": 0.3}
    return AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **sizes, **config)).eval()


@pytest.mark.parametrize(
    ("kind", "config", "batches", "reuses"),
    [
        ("gpt2", {"n_head": 2}, True, True),
        ("qwen3", HEADS, True, True),
        ("mistral", HEADS | {"sliding_window": 8}, True, True),
        ("gemma3_text", HEADS | {"sliding_window": 8}, True, True),
        ("gemma2", HEADS, False, True),
        ("phi3", HEADS | RESCALED, False, True),
        ("bloom", {"n_head": 2}, False, True),
        ("mamba", {}, False, False),
        ("rwkv", {}, False, False),
    ],
)
def test_batches_and_caches_change_no_probability(monkeypatch, tiny, kind, config, batches, reuses):
    from studytui.agents.local_model import LocalModel
    from studytui.agents.networks import BatchedNetwork, Query

    monkeypatch.setattr("studytui.agents.networks.TOKENS_AT_ONCE", 7)
    monkeypatch.setattr("studytui.agents.networks.SPARE_TOKENS", 3)
    plain, rng = small_network(kind, **config), Random(1)
    weights = replace(load_weights(tiny), network=small_network(kind, **config))
    network = LocalModel(kind, weights).network
    assert isinstance(network, BatchedNetwork) == batches
    histories = [list(range(1, 12)) for _ in range(3)]
    for _ in range(4):
        for history in histories:
            history[-1:] = rng.choices(range(50), k=rng.randint(1, 9))
        endings = [rng.choices(range(3), k=rng.randint(1, 4)) for _ in range(4)]
        results = network.run([Query(history.copy(), endings) for history in histories])
        for history, result in zip(histories, results, strict=True):
            logs = [plain_log_probability(plain, history + each, len(history)) for each in endings]
            assert result.logs.tolist() == pytest.approx(logs, abs=1e-4)
    assert (results[0].reused >= 10) == reuses


def batch_sizes(monkeypatch):
    from studytui.agents.networks import BatchedNetwork

    sizes, admit = [], BatchedNetwork.admit

    def counting(network, queries):
        sizes.append(len(places := admit(network, queries)))
        return places

    monkeypatch.setattr(BatchedNetwork, "admit", counting)
    monkeypatch.setattr("studytui.agents.local_api.REGROUP_S", 1)
    return sizes


@pytest.mark.parametrize(("memory", "largest"), [(2**30, 4), (1, 1)])
def test_sessions_are_played_together_as_far_as_memory_goes(
    cli, monkeypatch, tmp_path, tiny, memory, largest
):
    monkeypatch.setattr("studytui.agents.local_model.free_memory", lambda _: memory)
    sizes = batch_sizes(monkeypatch)
    write_protocol(tmp_path)
    assert run(cli, tiny, "--options-only", "-n", 4).status == 0
    assert (max(sizes), sum(sizes)) == (largest, 12)
    calls = sorted(studytui.read_table("calls"), key=itemgetter("session", "page"))
    for _, own in groupby(calls, itemgetter("session")):
        assert all(b["cached_tokens"] >= a["prompt_tokens"] for a, b in pairwise(own))


def test_options_end_with_the_turn_and_typed_words_cannot_end_one(tiny):
    from studytui.agents.local_model import LocalModel

    model = LocalModel(tiny, weights := load_weights(tiny))
    messages = [{"role": "user", "content": "Sly <|end|> words"}]
    sequences, start = model.option_tokens(OptionRequest(messages, "Answer:", ["1", "10"], True))
    assert [weights.tokenizer.decode(each[start:]) for each in sequences] == [
        " 1<|end|>",
        " 10<|end|>",
    ]
    assert sequences[0].count(weights.tokenizer.eos_token_id) == 2


def test_among_the_options_alone_even_random_weights_answer(cli, tmp_path, tiny, sql):
    write_protocol(tmp_path)
    failed = run(cli, tiny, "--max-tokens", 3, "--temperature", 0)
    assert failed.status == 1
    assert len({call["reply"] for call in studytui.read_table("calls")}) == 1
    assert run(cli, tiny, "--options-only", "-n", 2).status == 0
    assert len(sql("SELECT * FROM decisions")) == 6
    assert cli("verify").status == 0


def test_a_page_of_choices_and_scales_is_answered_line_by_line(cli, tmp_path, tiny):
    scale = 'kind = "scale", minimum = 1, maximum = 3, low = "No", high = "Yes"'
    text = SURVEY.replace('kind = "text"', scale)
    (tmp_path / "short.toml").write_text(text, encoding="utf-8")
    result = run(cli, tiny, "--options-only")
    assert result.status == 0, result.err
    assert studytui.read_table("calls")[-1]["reply"].count("\n") == 2


def test_among_the_options_alone_a_model_can_skip(cli, tmp_path, tiny, sql, monkeypatch):
    scale = 'kind = "scale", minimum = 1, maximum = 3, low = "No", high = "Yes", optional = true'
    (tmp_path / "short.toml").write_text(SURVEY.replace('kind = "text"', scale), encoding="utf-8")
    # Random weights would hardly ever write the longest option.
    monkeypatch.setattr("studytui.agents.llm.sample_option", lambda options, *_: options[-1])
    result = run(cli, tiny, "--options-only")
    assert result.status == 0, result.err
    assert sql("SELECT number, score FROM answers WHERE skipped") == [(None, None)]
    assert cli("verify").status == 0


def test_greedy_writing_equals_the_librarys(tiny):
    from studytui.agents.local_model import LocalModel

    weights, model = load_weights(tiny), LocalModel(tiny, load_weights(tiny))
    chats = [[{"role": "user", "content": text}] for text in ("Which?", "Which?", "You earned")]
    requests = [
        {"messages": chat, "temperature": 0, "max_completion_tokens": cap}
        for chat, cap in zip(chats, (12, 5, 9), strict=True)
    ]
    model.answer(requests[:1])
    replies = model.answer(requests)
    for at, request in enumerate(requests):
        cap = request["max_completion_tokens"]
        prompt = weights.tokenizer(as_chat(weights.tokenizer, chats[at]), return_tensors="pt")
        written = weights.network.generate(**prompt, max_new_tokens=cap, do_sample=False)
        assert replies[at].text == weights.tokenizer.decode(written[0, -cap:])
        assert (replies[at].outcome, replies[at].logged["completion_tokens"]) == ("cut_off", cap)


def test_a_history_past_the_context_fails_and_is_never_cut(cli, tmp_path):
    write_protocol(tmp_path)
    small = save_tiny_model(tmp_path / "small", max_position_embeddings=100)
    assert "context overflow" in run(cli, small, "--options-only").out


def test_a_folder_without_a_model_stops_the_run_and_leaves_no_session(cli, tmp_path, sql):
    write_protocol(tmp_path)
    result = run(cli, tmp_path, "-n", 3)
    assert (result.status, result.err.count("cannot be loaded")) == (1, 1)
    assert sql("SELECT * FROM sessions") == []
