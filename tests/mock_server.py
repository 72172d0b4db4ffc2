"""A scripted stand-in for an OpenAI-compatible server, over real HTTP on loopback."""

import asyncio
import json
import re
import threading
from math import log
from zlib import crc32

from aiohttp import web

from studytui.agents.context_probe import QUESTION

DROP = object()
"""Close the connection without a reply."""
HANG = object()
"""Never reply."""


def completion(content, finish_reason="stop", usage=True, **message):
    body = {
        "model": "mock-2026",
        "choices": [
            {
                "finish_reason": finish_reason,
                "message": {"role": "assistant", "content": content, **message},
            }
        ],
    }
    if usage:
        body["usage"] = {"prompt_tokens": 100, "completion_tokens": 5}
    return body


def error(status, message, headers=None, **fields):
    body = {"error": {"message": message, **fields}}
    return web.json_response(body, status=status, headers=headers)


def pick(request):
    """An answer that depends only on the request, so that a repeated request gets the same."""
    asked = [m["content"] for m in request["messages"] if m["role"] == "user"]
    page = next(text for text in reversed(asked) if "?" in text)
    options = re.findall(r"^- (.+?)(?: \(.*\))?$", page.rpartition("?")[2], re.MULTILINE)
    if options:
        return options[crc32(page.encode()) % len(options)]
    return min([40, *map(int, re.findall(r"number from \d+ to (\d+)>", page))])


def cooperative(request):
    """Answers in whichever form was asked for."""
    arguments = json.dumps({"answer": pick(request)})
    if "tools" in request:
        function = {"name": "answer", "arguments": arguments}
        call = {"id": f"call{len(request['messages'])}", "type": "function", "function": function}
        return completion(None, "tool_calls", tool_calls=[call])
    return completion(arguments if "response_format" in request else f"Answer: {pick(request)}")


def counting(request):
    """With a count of tokens that grows with the chat, so that a long run warns of nothing."""
    usage = {"prompt_tokens": len(str(request["messages"])) // 4, "completion_tokens": 5}
    return cooperative(request) | {"usage": usage}


def as_chat(request):
    """A request to the Messages API, in the terms that the behaviours know."""
    messages = [
        {"role": message["role"], "content": block.get("text", "")}
        for message in request["messages"]
        for block in message["content"]
    ]
    form = {"response_format": {}} if "format" in request.get("output_config", {}) else {}
    return request | form | {"messages": messages}


def as_message(body):
    """A behaviour's completion, as the Messages API would give it. Other bodies are left alone."""
    choice = (body.get("choices") or [{}])[0]
    if choice.get("finish_reason") not in ("stop", "tool_calls"):
        return body
    said = choice["message"]
    content = [{"type": "text", "text": said["content"]}] if said["content"] else []
    for call in said.get("tool_calls", ()):
        given = json.loads(call["function"]["arguments"])
        content.append({"type": "tool_use", "id": call["id"], "name": "answer", "input": given})
    usage = {"input_tokens": body["usage"]["prompt_tokens"], "output_tokens": 5}
    return {"model": body["model"], "content": content, "stop_reason": "end_turn", "usage": usage}


class MockServer:
    """`behaviour` takes a request's JSON and gives a body, a response, DROP or HANG.

    Probes of the context are kept apart from the requests, and `probe_behaviour` answers them.
    """

    def __init__(self, behaviour=cooperative, latency_s=0.0):
        self.behaviour = behaviour
        self.latency_s = latency_s
        self.requests = []
        self.probes = []
        self.probe_behaviour = lambda _: completion("OK")
        self.headers = []
        self.paths = []
        self.keys = []
        self.most_at_once = 0
        self._at_once = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def first(self, *replies):
        """Give these replies, then cooperate."""
        waiting = list(replies)
        self.behaviour = lambda request: waiting.pop(0) if waiting else cooperative(request)

    async def _start(self):
        app = web.Application(client_max_size=2**26)
        for path in ("chat/completions", "responses", "completions", "messages"):
            app.router.add_post(f"/v1/{path}", self._handle)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def _handle(self, http):
        assert http.content_type == "application/json"
        request = await http.json()
        if QUESTION in await http.text():
            self.probes.append(request)
            # This body is a reply in any of the APIs.
            body = {"output": [], "content": []} | self.probe_behaviour(request)
            body["choices"][0]["text"] = "OK"
            return web.json_response(body)
        self.requests.append(request)
        self.headers.append(http.headers)
        self.paths.append(http.path)
        self.keys.append(http.headers.get("Authorization", "").removeprefix("Bearer "))
        self._at_once += 1
        self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            await asyncio.sleep(self.latency_s)
        finally:
            self._at_once -= 1
        is_messages = http.path.endswith("/messages")
        reply = self.behaviour(as_chat(request) if is_messages else request)
        if is_messages and isinstance(reply, dict):
            reply = as_message(reply)
        if reply is HANG:
            await asyncio.Event().wait()
        if reply is DROP:
            http.transport.close()
            return web.Response()
        return web.json_response(reply) if isinstance(reply, dict) else reply


def tokens_of(text):
    """Each digit is a token, so 1 begins 10."""
    return re.findall(r"<<|>>|[A-Za-z]+|.|\n", text)


def text_completion(text, tokens=None, logprobs=None):
    lists = tokens and {"tokens": tokens, "token_logprobs": logprobs}
    return {"choices": [{"text": text, "finish_reason": "stop", "logprobs": lists}]}


def echoing(request, generated=("x",)):
    """Every token has a probability of 1 in 2, but a 0 has 9 in 10."""
    tokens = [*tokens_of(request["prompt"]), *generated]
    logprobs = [None, *(log(0.9 if token == "0" else 0.5) for token in tokens[1:])]
    usage = {"prompt_tokens": 100, "completion_tokens": len(generated)}
    return text_completion("".join(tokens), tokens, logprobs) | {"usage": usage}


def token(text, logprob=0.0, **others):
    top = [{"token": name, "logprob": value} for name, value in {text: logprob, **others}.items()]
    return {"token": text, "logprob": logprob, "top_logprobs": top}


def form_filler(request):
    """States that every object is off, with even odds of on where it is asked for them."""
    slots = re.findall(r"^(\w+): <(.+)>$", request["messages"][-1]["content"], re.MULTILINE)
    if slots == [("Answer", "the name of one option")]:
        return cooperative(request)
    texts = {"objects": "A and the screen", "example": "CAT: Cute Agile Tiger", "Answer": "Mix."}
    tokens = []
    for name, _ in slots:
        value = texts.get(name.split("_")[0], "off")
        even = token(f" {value}", -0.7, **{" on": -0.7})
        tokens += [token(f"{name}:"), even, token("\n")]
    body = completion("".join(each["token"] for each in tokens))
    if request.get("logprobs"):
        body["choices"][0]["logprobs"] = {"content": tokens}
    return body
