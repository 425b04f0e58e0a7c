"""The one way out to the web. A private address is reached only where its host is allowed."""

import asyncio
import re
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from orchestration.errors import Failure

from . import pools
from .addresses import is_listed, is_public

if TYPE_CHECKING:
    import aiohttp
    from aiohttp.abc import AbstractResolver
    from yarl import URL

MAX_BYTES = 5_000_000
MAX_REDIRECTS = 10
DEFAULT_SECONDS = 60.0
HOW_TO_ALLOW = "An admin can allow the host; on the command line, add --allow-host {host}."
_META_CHARSET = re.compile(rb"""<meta\s[^>]*charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)


class NoSuchHost(Failure):
    pass


class Private(Failure):
    pass


@dataclass(frozen=True)
class Outgoing:
    url: str
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: str | None = None
    # Its address or body holds a secret, so it may not be redirected to another host.
    confidential: bool = False


@dataclass(frozen=True)
class Response:
    url: str
    status: int
    reason: str
    media_type: str
    content: bytes
    charset: str | None

    @property
    def text(self) -> str:
        try:
            return self._decoded().removeprefix("\ufeff")
        except (LookupError, ValueError):
            raise Failure(
                f"{host_of(self.url)} answered in “{self.charset}”, which is no known encoding."
            ) from None

    def _decoded(self) -> str:
        if self.charset:
            return self.content.decode(self.charset, errors="replace")
        with suppress(UnicodeError):
            return self.content.decode()
        # An older page names its encoding only in its own text.
        if named := _META_CHARSET.search(self.content[:4096]):
            with suppress(LookupError, ValueError):
                return self.content.decode(named[1].decode(), errors="replace")
        return self.content.decode(errors="replace")


def host_of(url: str) -> str:
    return urlsplit(url).hostname or url


def web_address(text: str) -> "URL":
    """An address as people type it: https is assumed where no scheme is given."""
    from yarl import URL

    text = text.strip()
    try:
        url = URL(text if "://" in text else f"https://{text}")
        if url.scheme in ("http", "https") and url.raw_host and not set(url.raw_host) & set(" %"):
            return url
    except ValueError:
        pass
    raise Failure(f"“{text[:200]}” is not a web address. It should look like https://example.com/page.")


async def addresses_of(host: str, port: int, *, may_be_private: bool) -> list[str]:
    """Resolves a name and judges the result. The caller must connect to these very addresses."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise NoSuchHost(f"There is no host called {host}. Check the address and the network.") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not may_be_private and not all(map(is_public, addresses)):
        raise Private(
            f"{host} is a private address, which workflows may not reach. {HOW_TO_ALLOW.format(host=host)}"
        )
    return addresses


def is_numeric(host: str) -> bool:
    """aiohttp asks no resolver about such a host, so it has to be judged beforehand."""
    return ":" in host or host.replace(".", "").isdigit()


def judge(may_be_private: bool) -> "AbstractResolver":
    from aiohttp.abc import AbstractResolver

    class Judge(AbstractResolver):
        async def resolve(self, host: str, port: int = 0, family: int = 0) -> list[Any]:
            return [
                {
                    "hostname": host,
                    "host": address,
                    "port": port,
                    "family": socket.AF_INET6 if ":" in address else socket.AF_INET,
                    "proto": 0,
                    "flags": socket.AI_NUMERICHOST,
                }
                for address in await addresses_of(host, port, may_be_private=may_be_private)
            ]

        async def close(self) -> None:
            pass

    return Judge()


def _new_session(may_be_private: bool) -> "aiohttp.ClientSession":
    import aiohttp

    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(resolver=judge(may_be_private), limit=0),
        # The session is shared by everyone's runs.
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"User-Agent": "Callsheet"},
        timeout=aiohttp.ClientTimeout(),
    )


async def send(request: Outgoing, allowed_hosts: Sequence[str], seconds: float | None = None) -> Response:
    """Sends a request and follows its redirects, judging each address afresh."""
    import aiohttp

    seconds = seconds or DEFAULT_SECONDS
    url = web_address(request.url)
    try:
        async with asyncio.timeout(seconds):
            for _ in range(MAX_REDIRECTS + 1):
                response, location = await _exchange(request, url, is_listed(str(url), allowed_hosts))
                if not location:
                    return response
                target = _target(url, location)
                request, url = _redirected(request, response.status, url, target), target
    except TimeoutError:
        raise Failure(f"{url.host} did not answer within {seconds:g} seconds.") from None
    except aiohttp.ClientSSLError:
        raise Failure(f"{url.host} has no valid certificate, or does not use https.") from None
    except aiohttp.ClientConnectorError:
        raise Failure(f"Nothing answers at {url.host}, port {url.port}. Check the address.") from None
    except aiohttp.ClientError:
        raise Failure(f"{url.host} broke off its answer, or sent one that cannot be read.") from None
    except ValueError as error:
        raise Failure(f"The request to {url.host} cannot be sent: {error}") from None
    raise Failure(f"{url.host} redirected more than {MAX_REDIRECTS} times.")


async def _exchange(request: Outgoing, url: "URL", may_be_private: bool) -> tuple[Response, str]:
    host = url.raw_host or ""
    if is_numeric(host):
        await addresses_of(host, url.port or 0, may_be_private=may_be_private)
    session = await pools.shared(("web", may_be_private), lambda: _new_session(may_be_private))
    body = None if request.body is None else request.body.encode(errors="replace")
    async with session.request(
        request.method, url, headers=request.headers, data=body, allow_redirects=False
    ) as answer:
        location = answer.headers.get("Location", "") if answer.status in (301, 302, 303, 307, 308) else ""
        content = bytearray()
        async for chunk in answer.content.iter_chunked(2**16):
            content += chunk
            if len(content) > MAX_BYTES:
                raise too_large(host)
        reason = answer.reason or ""
        return Response(
            str(url), answer.status, reason, answer.content_type, bytes(content), answer.charset
        ), location


def too_large(host: str) -> Failure:
    return Failure(f"{host} sent more than {MAX_BYTES // 10**6} MB, which is the most that is read.")


def _target(url: "URL", location: str) -> "URL":
    try:
        return web_address(str(url.join(type(url)(location))))
    except Failure:
        # Not quoted: it may repeat a secret, which could not be hidden once it was cut short.
        raise Failure(f"{url.host} redirected to something that is not a web address.") from None


def _redirected(request: Outgoing, status: int, url: "URL", target: "URL") -> Outgoing:
    if status == 303 or (status in (301, 302) and request.method == "POST"):
        request = replace(request, method="GET", body=None)
    upgraded = (url.host, url.port, target.scheme, target.port) == (target.host, 80, "https", 443)
    if target.origin() == url.origin() or upgraded:
        return request
    if request.confidential:
        raise Failure(f"{url.host} redirected to {target.origin()}, where its secret may not go.")
    # Headers were written for the first host.
    kept = {
        name: value for name, value in request.headers.items() if name.lower() in ("accept", "content-type")
    }
    return replace(request, headers=kept)
