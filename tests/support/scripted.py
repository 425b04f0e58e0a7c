"""An OpenAI-compatible server on loopback that says what a test tells it to.

    with ScriptedServer([call("transfer_to_tech"), say("Restart it.")]) as server:
        models = server.models()

A script is a list (a queue, used in order), a function of the request, one reply (given every
time), or a dict from words in the system prompt to any of those. Text stands for `say(text)`.
Leaving the block fails if a queue ran dry or has replies left.
"""

import asyncio
import contextlib
import json
import socket
import threading
import time
from dataclasses import dataclass, field, replace

from aiohttp import web

MODEL = "scripted"
used_ports = set()


class Hold:
    """Keeps a reply back until the test releases it."""

    def __init__(self):
        self.reached = threading.Event()
        self.released = threading.Event()

    def wait(self, seconds=20):
        assert self.reached.wait(seconds), "The held reply was never asked for."

    async def arrived(self, seconds=20):
        await asyncio.to_thread(self.wait, seconds)

    def release(self):
        self.released.set()

    async def keep(self):
        self.reached.set()
        while not self.released.is_set():
            await asyncio.sleep(0.005)


@dataclass(frozen=True)
class Scripted:
    text: str = ""
    calls: tuple = ()
    thinking: str = ""
    finish_reason: str = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    # Sent as they are, in place of a completion: a body, or the data of each streamed event.
    body: object = None
    events: tuple | None = None
    delay: float = 0
    chunk_size: int = 12
    chunk_delay: float = 0
    hold: Hold | None = None
    hold_after_chunks: int = 0
    break_after_chunks: int | None = None
    tokens: tuple[int, int] | None = None

    def __add__(self, other):
        """One reply that does both, as in `say("Looking.") + call("a") + call("b")`."""
        return replace(self, text=self.text + other.text, calls=self.calls + other.calls)

    def after(self, seconds):
        return replace(self, delay=seconds)

    def chunked(self, size, delay=0):
        return replace(self, chunk_size=size, chunk_delay=delay)

    def held(self, hold, after_chunks=0):
        return replace(self, hold=hold, hold_after_chunks=after_chunks)


def say(text, **options):
    """A reply in text. Anything but a string is sent as JSON."""
    return Scripted(text=text if isinstance(text, str) else json.dumps(text), **options)


def call(name, /, **arguments):
    return raw_call(name, json.dumps(arguments))


def raw_call(name, arguments):
    return Scripted(calls=((name, arguments),))


def error(status, headers=None, message="The scripted server refused.", **details):
    return Scripted(status=status, headers=headers or {}, body={"error": {"message": message, **details}})


class Asked(dict):
    """A request's body, with shortcuts to what tests look at."""

    headers: dict
    path: str

    @property
    def messages(self):
        return self.get("messages", [])

    @property
    def system(self):
        return "\n".join(str(m["content"]) for m in self.messages if m["role"] == "system")

    @property
    def text(self):
        """Everything that the model was shown, apart from tools."""
        return "\n".join(str(m.get("content") or "") for m in self.messages)

    @property
    def last(self):
        return str(self.messages[-1].get("content") or "")

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.get("tools", [])]

    @property
    def results(self):
        return [m["content"] for m in self.messages if m["role"] == "tool"]


def unpaired(messages):
    """OpenAI's rule: each tool call is answered once, straight after the message that made it."""
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            if message.get("tool_call_id") not in waiting:
                return "A message with role 'tool' must answer a preceding message with 'tool_calls'."
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        else:
            waiting = [made["id"] for made in message.get("tool_calls") or []]
    return f"These tool_call_ids have no response: {waiting}" if waiting else None


class LoopbackServer:
    """Serves `handle` on a free loopback port, from a thread of its own."""

    def __init__(self, port=0):
        self._socket = socket.create_server(("127.0.0.1", port), backlog=1024)
        # The client remembers what it learns about an address, so no two tests may share one.
        while not port and self._socket.getsockname()[1] in used_ports:
            self._socket.close()
            self._socket = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.port = self._socket.getsockname()[1]
        used_ports.add(self.port)
        self.origin = f"http://127.0.0.1:{self.port}"

    async def handle(self, request):
        raise NotImplementedError

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *failure):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        app = web.Application(client_max_size=2**28)
        app.router.add_route("*", "/{path:.*}", self.handle)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.SockSite(self._runner, self._socket, backlog=1024).start()


class ScriptedServer(LoopbackServer):
    """`key` makes it demand that key; `listed=None` makes it one that cannot list its models."""

    kind = "openai_compatible"
    model = MODEL
    always_counts = False

    def __init__(self, script=(), *, key=None, listed=(MODEL,), base="/v1", port=0, record=True):
        super().__init__(port)
        self.url = self.origin + base
        self.key, self.listed, self.base, self.record = key, listed, base, record
        self.requests: list[Asked] = []
        self.complaints: list[str] = []
        self.calls = self.input_tokens = self.output_tokens = 0
        self.in_flight = self.most_in_flight = 0
        # Requests that the client closed before their reply was complete.
        self.closed = 0
        self.play(script)

    def play(self, script):
        """Replaces the script."""
        self.script = _own(script)

    def add(self, *replies):
        self.script.extend(replies)

    def connection(self, name="scripted", **settings):
        from orchestration.llm.types import Connection

        settings = {"base_url": self.url, "api_key": self.key or "", "default_model": self.model} | settings
        return Connection(name=name, kind=self.kind, **settings)

    def models(self, name="scripted", **settings):
        """A client whose only connection, and so its default one, is this server."""
        from orchestration.llm.client import Models

        return Models({name: self.connection(name, **settings)})

    def wait_until(self, condition, seconds=20):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"Still waiting, after {self.calls} requests."
            time.sleep(0.005)

    def __exit__(self, failure_type, *failure):
        super().__exit__()
        if failure_type is None:
            assert not self.complaints, "\n".join(self.complaints)
            assert not _unused(self.script), f"Replies never asked for: {_unused(self.script)}"

    async def handle(self, request):
        if request.path == "/stats":
            counters = ("calls", "input_tokens", "output_tokens", "most_in_flight", "closed")
            return web.json_response({name: getattr(self, name) for name in counters})
        if request.method == "POST" and request.path == f"{self.base}/chat/completions":
            return await self._complete(request)
        if request.path == f"{self.base}/models" and self.listed is not None:
            models = [{"id": name, "object": "model"} for name in self.listed]
            return _plain(self._wrong_key(request) or Scripted(body={"object": "list", "data": models}))
        return web.Response(status=404, text="404 page not found")

    def call_id(self, number, place):
        return f"call_{number}_{place}"

    def _wrong_key(self, request):
        given = request.headers.get("Authorization", "")
        if self.key and given != f"Bearer {self.key}":
            return error(401, message=f"Incorrect API key provided: {given.removeprefix('Bearer ')}")
        return None

    async def _complete(self, request):
        asked = Asked(json.loads(await request.read()))
        asked.headers, asked.path = request.headers, request.path_qs
        self.calls += 1
        if self.record:
            self.requests.append(asked)
        reply = self._wrong_key(request) or self._reply_to(asked)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            return await self._send(request, asked, reply, self.calls)
        except (asyncio.CancelledError, ConnectionError):
            self.closed += 1
            raise asyncio.CancelledError from None
        finally:
            self.in_flight -= 1

    def _reply_to(self, asked):
        try:
            assert not (problem := unpaired(asked.messages)), problem
            return _choose(self.script, asked)
        except Exception as problem:
            self.complaints.append(f"Request {self.calls}: {problem!r}")
            return error(400, message=f"The script has no reply: {problem}")

    async def _send(self, request, asked, reply, number):
        if reply.delay:
            await asyncio.sleep(reply.delay)
        streams = asked.get("stream") and reply.body is None
        if reply.hold and not streams:
            await reply.hold.keep()
        if reply.body is not None:
            return _plain(reply)
        calls = [
            {
                "id": self.call_id(number, place),
                "type": "function",
                "function": {"name": name, "arguments": text},
            }
            for place, (name, text) in enumerate(reply.calls)
        ]
        read, written = reply.tokens or (len(asked.text) // 4 + 1, len(reply.text) // 4 + 1 + 5 * len(calls))
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        finish = reply.finish_reason or ("tool_calls" if calls else "stop")
        frame = {"id": f"chatcmpl-{number}", "created": 1, "model": asked.get("model")}
        if streams:
            wanted = self.always_counts or asked.get("stream_options", {}).get("include_usage")
            counted = usage if wanted else None
            response = await _stream(
                request, reply, reply.events or _chunks(reply, calls, finish, counted, frame)
            )
        else:
            message = {"role": "assistant", "content": reply.text if reply.text or not calls else None}
            message |= {"tool_calls": calls} if calls else {}
            message |= {"reasoning_content": reply.thinking} if reply.thinking else {}
            choice = {"index": 0, "message": message, "finish_reason": finish}
            response = web.json_response(
                frame | {"object": "chat.completion", "choices": [choice], "usage": usage}
            )
        if reply.break_after_chunks is None or not streams:
            self.input_tokens += read
            self.output_tokens += written
        return response


def _own(script):
    """A copy whose queues can be used up."""
    if isinstance(script, dict):
        return {words: _own(rule) for words, rule in script.items()}
    return list(script) if isinstance(script, list | tuple) else script


def _unused(script):
    if isinstance(script, dict):
        return [reply for rule in script.values() for reply in _unused(rule)]
    return script if isinstance(script, list) else []


def _choose(script, asked):
    if isinstance(script, Scripted):
        return script
    if isinstance(script, str):
        return say(script)
    if isinstance(script, list):
        assert script, f"a surplus call, ending in {asked.last[:200]!r}"
        return _choose(script.pop(0), asked)
    if isinstance(script, dict):
        matching = [rule for words, rule in script.items() if words in asked.system]
        assert matching, f"no rule matches the system prompt {asked.system[:200]!r}"
        return _choose(matching[0], asked)
    return _choose(script(asked), asked)


def _plain(reply):
    if isinstance(reply.body, str):
        return web.Response(text=reply.body, status=reply.status, headers=reply.headers)
    return web.json_response(reply.body, status=reply.status, headers=reply.headers)


def pieces(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def _chunks(reply, calls, finish, usage, frame):
    deltas = [{"reasoning_content": piece} for piece in pieces(reply.thinking, reply.chunk_size)]
    deltas += [{"content": piece} for piece in pieces(reply.text, reply.chunk_size)]
    for index, made in enumerate(calls):
        opening = made | {"index": index, "function": made["function"] | {"arguments": ""}}
        deltas.append({"tool_calls": [opening]})
        for piece in pieces(made["function"]["arguments"], reply.chunk_size):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    deltas = [{"role": "assistant"} | (deltas[0] if deltas else {"content": ""}), *deltas[1:]]
    frame = frame | {"object": "chat.completion.chunk"}
    chunks = [frame | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks.append(frame | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
    return [*chunks, *([frame | {"choices": [], "usage": usage}] if usage else []), "[DONE]"]


async def _stream(request, reply, events):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    lines = [
        f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode() for event in events
    ]
    if not (reply.hold or reply.chunk_delay or reply.break_after_chunks is not None):
        lines = [b"".join(batch) for batch in pieces(lines, 20)]
    for sent, line in enumerate(lines):
        if reply.hold and sent == reply.hold_after_chunks:
            await reply.hold.keep()
        if sent == reply.break_after_chunks:
            request.transport.close()
            return response
        await response.write(line)
        if reply.chunk_delay:
            await asyncio.sleep(reply.chunk_delay)
    return response


def walk(text="Done.", **options):
    """A script that takes the first handoff on offer, and otherwise answers."""

    def reply(asked):
        handoff = next((name for name in asked.tools if name.startswith("transfer_to_")), None)
        return replace(call(handoff) if handoff else say(text), **options)

    return reply


def main():
    import argparse

    parser = argparse.ArgumentParser(
        description="A stand-in model that takes the first handoff on offer, and otherwise answers. "
        "It prints its address, and GET /stats counts its calls."
    )
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--latency", type=float, default=0, help="seconds before each reply")
    parser.add_argument("--chunks", type=int, default=1, help="chunks in a streamed answer")
    parser.add_argument("--chunk-delay", type=float, default=0, help="seconds between chunks")
    parser.add_argument("--key")
    given = parser.parse_args()
    script = walk("Done " * given.chunks, delay=given.latency, chunk_size=5, chunk_delay=given.chunk_delay)
    with ScriptedServer(script, key=given.key, port=given.port, record=False) as server:
        print(server.url, flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            threading.Event().wait()


if __name__ == "__main__":
    main()
