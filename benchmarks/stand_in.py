"""A fast OpenAI-compatible model in a process of its own, which counts what it is asked.

It uses the first tool that it is offered, so a chain of handoffs runs to its end, and otherwise answers in
words. The address says how long it waits and how many words it says; a streamed word is one chunk.
"""

import asyncio
import socket
import sys
import urllib.request
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

import orjson
from aiohttp import web

from tests.support.app import OPENER

from .contenders import MODEL, WORD
from .harness import running

SHORT_REPLY = 20


class StandIn:
    def __init__(self, port: int) -> None:
        self._address = f"http://127.0.0.1:{port}"

    def url(self, wait_ms: int = 0, words: int = SHORT_REPLY) -> str:
        return f"{self._address}/wait/{wait_ms}/words/{words}/v1"

    def counts(self) -> Counter[str]:
        """Since the last `confirm`: calls, and how many of them were handoffs and streamed."""
        return self._ask("GET")

    def confirm(self, who: str, **expected: int) -> None:
        """Stops the benchmark unless exactly this work was asked for, and starts counting afresh."""
        counts = self._ask("DELETE")
        if (seen := {name: counts[name] for name in expected}) != expected:
            raise SystemExit(f"{who} did other work than intended: the stand-in saw {seen}, not {expected}.")

    def _ask(self, method: str) -> Counter[str]:
        with OPENER.open(urllib.request.Request(f"{self._address}/counts", method=method)) as response:
            return Counter(orjson.loads(response.read()))


@contextmanager
def stand_in() -> Iterator[StandIn]:
    with running(sys.executable, "-m", "benchmarks.stand_in") as process:
        yield StandIn(int(process.stdout.readline()))


class Model:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.numbers = count()

    async def report(self, request: web.Request) -> web.Response:
        response = web.json_response(self.counts)
        if request.method == "DELETE":
            self.counts.clear()
        return response

    async def list_models(self, request: web.Request) -> web.Response:
        return web.json_response({"data": [{"id": MODEL}]})

    async def complete(self, request: web.Request) -> web.StreamResponse:
        asked = orjson.loads(await request.read())
        tools, streamed = asked.get("tools"), bool(asked.get("stream"))
        self.counts.update(calls=1, handoffs=bool(tools), streamed=streamed)
        await asyncio.sleep(int(request.match_info["wait"]) / 1000)

        number, length = next(self.numbers), int(request.match_info["words"])
        # litellm breaks off a stream whose chunks are all the same.
        words = [f"{WORD}{place} " for place in range(length)]
        head = {"id": f"chatcmpl-{number}", "created": 1, "model": asked["model"]}
        usage = {"prompt_tokens": 50, "completion_tokens": length, "total_tokens": 50 + length}
        calls = [_call(tools[0]["function"], number)] if tools else []
        finish = "tool_calls" if calls else "stop"
        if not streamed:
            said = {"content": None, "tool_calls": calls} if calls else {"content": "".join(words)}
            choice = {"index": 0, "message": {"role": "assistant", **said}, "finish_reason": finish}
            reply = head | {"object": "chat.completion", "choices": [choice], "usage": usage}
            return web.Response(body=orjson.dumps(reply), content_type="application/json")

        def event(**fields: object) -> bytes:
            return b"data: %b\n\n" % orjson.dumps(head | {"object": "chat.completion.chunk", **fields})

        def chunk(delta: dict, finish_reason: str | None = None) -> bytes:
            return event(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])

        pieces = [chunk({"tool_calls": [{"index": 0, **call}]}) for call in calls]
        pieces = pieces or [chunk({"content": word}) for word in words]
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for piece in [chunk({"role": "assistant"}), *pieces]:
            await response.write(piece)
        await response.write_eof(chunk({}, finish) + event(choices=[], usage=usage) + b"data: [DONE]\n\n")
        return response


def _call(function: dict, number: int) -> dict:
    required = function.get("parameters", {}).get("required", ())
    arguments = orjson.dumps(dict.fromkeys(required, "Over to you.")).decode()
    return {
        "id": f"call_{number}",
        "type": "function",
        "function": {"name": function["name"], "arguments": arguments},
    }


def main() -> None:
    model, app = Model(), web.Application(client_max_size=2**26)
    app.router.add_post("/wait/{wait}/words/{words}/v1/chat/completions", model.complete)
    app.router.add_get("/wait/{wait}/words/{words}/v1/models", model.list_models)
    app.router.add_route("*", "/counts", model.report)
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(listener.getsockname()[1], flush=True)
    web.run_app(app, sock=listener, backlog=1024, handler_cancellation=True, access_log=None, print=None)


if __name__ == "__main__":
    main()
