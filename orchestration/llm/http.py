"""Every request to a model leaves through here: no redirects, no cookies, and failures sorted by cause."""

import os
import ssl
import urllib.request
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cache, lru_cache, partial
from types import SimpleNamespace
from urllib.parse import urlsplit

import aiohttp
from yarl import URL

from ..tools import network
from .addresses import is_local
from .assembly import MAX_REPLY
from .lasting import Lasting
from .refusals import Refusal

CONNECT_SECONDS = 5
MAX_BODY = 4 * MAX_REPLY
_MAX_COMPLAINT = 200_000


async def _note_reuse(session: object, trace: SimpleNamespace, details: object) -> None:
    trace.trace_request_ctx["reused"] = True


def _new_session(public_only: bool) -> aiohttp.ClientSession:
    tracing = aiohttp.TraceConfig()
    tracing.on_connection_reuseconn.append(_note_reuse)
    # No cookies: the session is shared by every connection, and by every workspace.
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, resolver=network.judge(False) if public_only else None),
        trace_configs=[tracing],
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
    )


# Apart, so that a guarded request never finds a socket that another opened to a private address.
_sessions = {
    public_only: Lasting(partial(_new_session, public_only), aiohttp.ClientSession.close)
    for public_only in (False, True)
}


@asynccontextmanager
async def opened(
    method: str,
    url: str,
    headers: Mapping[str, str],
    body: bytes | None,
    *,
    encoded: bool = False,
    public_only: bool = False,
) -> AsyncIterator[aiohttp.ClientResponse]:
    try:
        target, proxy = URL(url, encoded=encoded), _proxy(url)
        if public_only and (proxy or network.is_numeric(target.raw_host or "")):
            await network.addresses_of(target.raw_host or "", target.port or 0, may_be_private=False)
        # Through a proxy, the only name that the session would judge is the proxy's.
        session = await _sessions[public_only and not proxy].get()
        async with await _send(session, method, target, headers, body, proxy) as response:
            yield response
    except network.Private:
        raise Refusal("private") from None
    except network.NoSuchHost:
        raise Refusal("unreachable", "No computer has that name.") from None
    except aiohttp.ClientError as error:
        raise refusal_for(error) from None


async def _send(
    session: aiohttp.ClientSession,
    method: str,
    url: URL,
    headers: Mapping[str, str],
    body: bytes | None,
    proxy: str | None,
) -> aiohttp.ClientResponse:
    while True:
        socket = {"reused": False}
        try:
            return await session.request(
                method,
                url,
                data=body,
                headers=headers,
                allow_redirects=False,
                proxy=proxy,
                ssl=_trust() if url.scheme == "https" else True,
                trace_request_ctx=socket,
            )
        except aiohttp.ClientConnectionError:
            # A kept socket that the server had closed, as llama-server does after a stream, is no fault.
            if not socket["reused"]:
                raise


def refusal_for(error: aiohttp.ClientError) -> Refusal:
    match error:
        case aiohttp.ClientSSLError():
            return Refusal(
                "certificate", getattr(getattr(error, "certificate_error", None), "verify_message", "")
            )
        case aiohttp.ClientConnectorDNSError():
            return Refusal("unreachable", "No computer has that name.")
        case aiohttp.ClientConnectorError():
            return Refusal("unreachable", os.strerror(error.errno) if error.errno else "")
        case aiohttp.ConnectionTimeoutError():
            return Refusal("unreachable", f"Nothing answered in {CONNECT_SECONDS} seconds.")
        case aiohttp.ClientResponseError() | aiohttp.InvalidURL():
            return Refusal("garbled")
    return Refusal("broken")


async def read(response: aiohttp.ClientResponse) -> bytes:
    body = await _up_to(response, MAX_BODY)
    if len(body) > MAX_BODY:
        raise Refusal("too_large")
    return body


async def complaint(response: aiohttp.ClientResponse) -> str:
    return (await _up_to(response, _MAX_COMPLAINT)).decode(errors="replace")


async def _up_to(response: aiohttp.ClientResponse, limit: int) -> bytes:
    body = bytearray()
    while len(body) <= limit and (received := await response.content.readany()):
        body += received
    return bytes(body)


@cache
def _trust() -> ssl.SSLContext:
    """The system's authorities and certifi's, since Python on macOS comes with none."""
    import certifi

    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


@lru_cache(maxsize=256)
def _proxy(url: str) -> str | None:
    """Looked up once: aiohttp's own look-up costs a thread for every request, and also reads .netrc."""
    parts = urlsplit(url)
    if is_local(parts.hostname or "") or urllib.request.proxy_bypass(parts.netloc):
        return None
    return urllib.request.getproxies().get(parts.scheme)
