"""The transport for OpenAI-compatible addresses: one POST, and its reply or events as chunks."""

import asyncio
import contextlib
import os
import urllib.request
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import orjson

from .addresses import address_of, is_local, join, other_spelling
from .assembly import MAX_REPLY
from .lasting import Lasting
from .refusals import Refusal, refusal_from
from .types import Chunk, Connection, Payload, Route

CONNECT_SECONDS = 5
_MAX_BODY = 4 * MAX_REPLY
_MAX_ERROR = 200_000

# Addresses that turned out to want /v1 put on or taken off.
_respelled: dict[str, str] = {}


def _new_session() -> aiohttp.ClientSession:
    # No cookies: the session is shared by every connection, and by every workspace.
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
    )


_session = Lasting(_new_session, aiohttp.ClientSession.close)


async def send(route: Route, payload: Payload) -> AsyncGenerator[list[Chunk]]:
    async with _ask(route.connection, "/chat/completions", _encoded(payload)) as response:
        if response.content_type != "text/event-stream":
            body = await _read(response, _MAX_BODY)
            streamed = body.lstrip().startswith((b"data:", b":", b"event:"))
            yield _events(body.splitlines()) if streamed else [_decoded(body)]
            return
        unfinished = b""
        async for received in response.content.iter_any():
            *lines, unfinished = (unfinished + received).split(b"\n")
            if len(unfinished) > _MAX_BODY:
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
        return _decoded(await _read(response, _MAX_BODY))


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
    session = await _session.get()
    refusals = []
    try:
        for base in (usual, other_spelling(usual)):
            async with session.request(
                "GET" if body is None else "POST",
                join(base, path),
                data=body,
                headers=headers,
                allow_redirects=False,
                proxy=_proxy(base),
            ) as response:
                if response.status < 300:
                    if base != usual:
                        _respelled[given] = base
                    yield response
                    return
                said = (await _read(response, _MAX_ERROR, cut=True)).decode(errors="replace")
                refusals.append(refusal_from(response.status, said, response.headers))
                if refusals[-1].cause != "address":
                    raise refusals[-1]
        raise refusals[0]
    except aiohttp.ClientSSLError as error:
        raise Refusal("certificate", getattr(error.os_error, "verify_message", "")) from None
    except aiohttp.ClientConnectorDNSError:
        raise Refusal("unreachable", "No computer has that name.") from None
    except aiohttp.ClientConnectorError as error:
        raise Refusal("unreachable", os.strerror(error.errno) if error.errno else "") from None
    except aiohttp.ConnectionTimeoutError:
        raise Refusal("unreachable", f"Nothing answered in {CONNECT_SECONDS} seconds.") from None
    except (aiohttp.ClientResponseError, aiohttp.InvalidURL):
        raise Refusal("garbled") from None
    except aiohttp.ClientError:
        raise Refusal("broken") from None


@lru_cache(maxsize=256)
def _proxy(url: str) -> str | None:
    """Looked up once: aiohttp's own look-up costs a thread for every request, and also reads .netrc."""
    parts = urlsplit(url)
    if is_local(parts.hostname or "") or urllib.request.proxy_bypass(parts.netloc):
        return None
    return urllib.request.getproxies().get(parts.scheme)


async def _read(response: aiohttp.ClientResponse, limit: int, *, cut: bool = False) -> bytes:
    body = bytearray()
    while received := await response.content.readany():
        body += received
        if len(body) > limit:
            if cut:
                break
            raise Refusal("too_large")
    return bytes(body)


def _encoded(payload: Payload) -> bytes:
    try:
        return orjson.dumps(payload)
    except TypeError as error:
        raise Refusal("request", str(error)) from None


def _decoded(body: bytes) -> Any:
    try:
        return orjson.loads(body)
    except ValueError:
        raise Refusal("garbled") from None


def _events(lines: list[bytes]) -> list[Chunk]:
    chunks = []
    for line in lines:
        if line.startswith(b"data:") and (data := line[5:].strip()):
            chunks.append({"done": True} if data == b"[DONE]" else _decoded(data))
    return chunks
