"""Turns an address as people paste it into the base that requests are built on."""

import ipaddress
import re
from functools import lru_cache
from urllib.parse import urlsplit

from ..errors import BadInput
from .providers import COMPATIBLE, OLLAMA, plain_kind, provider
from .types import Connection

_ENDPOINT = re.compile(r"(/chat/completions|/completions|/responses|/models|/messages)$")
# litellm adds these paths itself.
_ADDED = {
    OLLAMA: re.compile(r"(/v1|/api(/chat|/generate|/tags)?)$"),
    "anthropic": re.compile(r"/v1$"),
    "azure": re.compile(r"(/openai(/.*)?|/v1)$"),
}


@lru_cache(maxsize=256)
def normalise(url: str, kind: str = COMPATIBLE) -> str:
    """Adds a missing scheme, drops a pasted endpoint, and gives a bare host its usual version."""
    url, kind = url.strip(), plain_kind(kind)
    if not url:
        return ""
    try:
        parts = urlsplit(url if "://" in url else f"//{url}")
        host, port = parts.hostname or "", parts.port
    except ValueError:
        host = ""
    if not host or parts.scheme not in ("", "http", "https") or re.search(r"[\s\\\x00-\x1f]", url):
        raise BadInput("That is not a web address. It should look like http://localhost:1234/v1.")
    if "@" in parts.netloc:
        raise BadInput("Take the name and password out of the address, and give them as a key or a header.")
    scheme = parts.scheme or ("http" if is_local(host) or port not in (None, 443) else "https")
    path = _ENDPOINT.sub("", parts.path.rstrip("/"))
    if kind in _ADDED:
        path = _ADDED[kind].sub("", path)
    elif kind == "gemini":
        path = path or "/v1beta"
    elif kind == COMPATIBLE or provider(kind).address:
        path = path or "/v1"
    query = f"?{parts.query}" if parts.query and kind == COMPATIBLE else ""
    return f"{scheme}://{parts.netloc.lower()}{path}{query}"


def address_of(connection: Connection) -> str:
    return normalise(connection.base_url, connection.kind) or provider(connection.kind).address


def join(base: str, path: str) -> str:
    address, mark, query = base.partition("?")
    return f"{address}{path}{mark}{query}"


def other_spelling(base: str) -> str:
    """The same address with /v1 taken off, or put on."""
    address, mark, query = base.partition("?")
    return (address.removesuffix("/v1") if address.endswith("/v1") else f"{address}/v1") + mark + query


def shown(url: str) -> str:
    """An address for a message: without its query, which may hold a key."""
    return url.partition("?")[0]


def is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".internal"))
