"""The transport for OpenAI-compatible addresses: one POST, and its reply or events as chunks."""

import asyncio
import contextlib
import json
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from typing import Any

import aiohttp
import orjson

from . import http
from .addresses import address_of, join, other_spelling
from .refusals import Refusal, refusal_from
from .types import Chunk, Connection, Payload, Route

# Addresses that turned out to want /v1 put on or taken off.
_respelled: dict[str, str] = {}


async def send(route: Route, payload: Payload) -> AsyncGenerator[list[Chunk]]:
    async with _ask(route.connection, "/chat/completions", _encoded(payload)) as response:
        if response.content_type != "text/event-stream":
            body = await http.read(response)
            streamed = body.lstrip().startswith((b"data:", b":", b"event:"))
            yield _events(body.splitlines()) if streamed else [_decoded(body)]
            return
        unfinished = b""
        async for received in response.content.iter_any():
            *lines, unfinished = (unfinished + received).split(b"\n")
            if len(unfinished) > http.MAX_BODY:
                raise Refusal("too_large")
            if chunks := _events(lines):
                yield chunks
                if chunks[-1].get("done"):
                    # Reading to the end lets the socket be used again.
                    with contextlib.suppress(TimeoutError, aiohttp.ClientError):
                        async with asyncio.timeout(0.05):
                            await response.content.wait_eof()
                    return
        with contextlib.suppress(Refusal):
            yield _events([unfinished])


async def get(connection: Connection, path: str, headers: Mapping[str, str] | None = None) -> Any:
    """`headers` replace the usual way of presenting the key."""
    async with _ask(connection, path, None, headers) as response:
        return _decoded(await http.read(response))


@contextlib.asynccontextmanager
async def _ask(
    connection: Connection, path: str, body: bytes | None, signed: Mapping[str, str] | None = None
) -> AsyncIterator[aiohttp.ClientResponse]:
    if signed is None:
        key = connection.api_key.strip()
        signed = {"authorization": f"Bearer {key}"} if key else {}
    own = {name.lower(): value for name, value in connection.headers.items()}
    headers = {"content-type": "application/json", **signed, **own}
    given = address_of(connection)
    usual = _respelled.get(given, given)
    refusals = []
    for base in (usual, other_spelling(usual)):
        method, url = "GET" if body is None else "POST", join(base, path)
        async with http.opened(method, url, headers, body, public_only=connection.public_only) as response:
            if response.status < 300:
                if base != usual:
                    _respelled[given] = base
                yield response
                return
            refusals.append(refusal_from(response.status, await http.complaint(response), response.headers))
            if refusals[-1].cause != "address":
                raise refusals[-1]
    raise refusals[0]


def _encoded(payload: Payload) -> bytes:
    try:
        return orjson.dumps(payload)
    except TypeError as error:
        raise Refusal("request", str(error)) from None


def _decoded(body: bytes) -> Any:
    try:
        return orjson.loads(body)
    except ValueError:
        pass
    try:
        # A reply that was cut off may end in half of an emoji, which orjson refuses.
        return json.loads(body.decode(errors="replace"))
    except (ValueError, RecursionError):
        raise Refusal("garbled") from None


def _events(lines: list[bytes]) -> list[Chunk]:
    chunks = []
    for line in lines:
        if line.startswith(b"data:") and (data := line[5:].strip()):
            chunks.append({"done": True} if data == b"[DONE]" else _decoded(data))
    return chunks
