"""A stand-in model server that does as little as it can: `loopback_server.py LATENCY_S ANSWER`.

It prints its port. GET /count gives the number of completions since the last count, and the
clock time at which the first of them was asked for. A request with a JSON schema gets an answer
that fits it.
"""

import asyncio
import json
import random
import sys
import time

from aiohttp import web

PROBE = b"Can you read this test message?"
"""With which studytui asks whether a server counts tokens. It is no call of a session."""
REPLY = {"id": "benchmark", "object": "chat.completion", "created": 0, "model": "stand-in"}


def content_for(body: bytes) -> str:
    if b'"response_format"' not in body:
        return f"Answer: {sys.argv[2]}"
    fields = json.loads(body)["response_format"]["json_schema"]["schema"]["properties"]
    return json.dumps({name: random.choice(each.get("enum", [2])) for name, each in fields.items()})


async def serve(latency_s: float) -> None:
    served, first = 0, None

    async def complete(request: web.Request) -> web.Response:
        nonlocal served, first
        first = first or time.time()
        body = await request.read()
        if latency_s:
            await asyncio.sleep(latency_s)
        served += PROBE not in body
        # As a real server's, the count grows with the chat.
        tokens = len(body) // 4
        usage = {"prompt_tokens": tokens, "completion_tokens": 4, "total_tokens": tokens + 4}
        message = {"role": "assistant", "content": content_for(body)}
        choice = {"index": 0, "finish_reason": "stop", "message": message}
        return web.json_response(REPLY | {"choices": [choice], "usage": usage})

    async def count(_: web.Request) -> web.Response:
        nonlocal served, first
        counted, served, first = (served, first), 0, None
        return web.json_response(counted)

    app = web.Application()
    app.add_routes([web.post("/v1/chat/completions", complete), web.get("/count", count)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
    print(runner.addresses[0][1], flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1])))
