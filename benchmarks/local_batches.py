"""Scoring hiring sessions in batches, against one session and one option at a time.

Played one at a time, every session costs the same, so that side plays only the last of them.
"""

import argparse
import sys
import time
from dataclasses import asdict

import torch
from measuring import Goals

from studytui.agents.local_model import LocalModel
from studytui.agents.networks import CachedNetwork
from studytui.agents.options import OptionRequest
from studytui.agents.samples import sample_sessions
from studytui.catalog import load_protocol
from studytui.toolkit.weights import load_weights


def requests_of(schedule: int, rounds: int) -> list[dict]:
    (sample,) = sample_sessions(load_protocol("hiring"), "direct", schedule)
    return [
        {"score": asdict(OptionRequest(each.messages, "Answer:", each.page.answer.names, True))}
        for each in sample.requests[:rounds]
    ]


def play(name: str, model: LocalModel, sessions: list[list[dict]]) -> tuple[float, torch.Tensor]:
    """CPU seconds a session, and the last session's log probabilities."""
    started, scores = time.process_time(), []
    for requests in zip(*sessions, strict=True):
        waiting, replies = dict(enumerate(requests)), {}
        while places := list(waiting):
            for at, reply in model.answer(list(waiting.values())).items():
                replies[places[at]] = reply
                del waiting[places[at]]
        scores.append(replies[len(sessions) - 1].logprobs)
    seconds = (time.process_time() - started) / len(sessions)
    print(f"  {name:28}{seconds:7.1f} s a session", flush=True)
    return seconds, torch.tensor(scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("-n", type=int, default=8, help="sessions in a batch")
    parser.add_argument("--rounds", type=int, default=40)
    options = parser.parse_args()
    # With one thread, CPU time holds no waiting for other threads.
    torch.set_num_threads(1)
    sessions = [requests_of(number + 1, options.rounds) for number in range(options.n)]
    batched, single = (LocalModel(options.model, load_weights(options.model)) for _ in range(2))
    single.network = CachedNetwork(load_weights(options.model).network)

    alone, expected = play("one at a time", single, sessions[-1:])
    together, scores = play(f"{options.n} at once", batched, sessions)
    difference = float((scores - expected).abs().max())
    print(f"  largest difference in log probability: {difference:.1e}")
    if difference > 1e-3:
        raise SystemExit("Batching changes the probabilities.")

    goals = Goals()
    goals.at_least("Sessions a CPU minute: batched / one at a time", alone / together, 3)
    sys.exit(goals.missed)


if __name__ == "__main__":
    main()
