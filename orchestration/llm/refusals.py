"""Why a request did not succeed, whether asking again can help, and how to say so to a person."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, Literal
from urllib.parse import parse_qsl, quote, urlsplit

from ..errors import Failure
from .addresses import address_of, shown
from .providers import OLLAMA, plain_kind
from .types import Connection, Route

Cause = Literal[
    "key", "credit", "model", "address", "redirect", "too_long", "request", "private",
    "busy", "server", "unreachable", "certificate", "timeout", "broken", "garbled", "too_large", "client",
]  # fmt: skip

_PASSING = ("busy", "server", "unreachable", "timeout", "broken")
_LONGEST_QUOTE = 400

_BAD_KEY = re.compile(
    r"api[ _-]?key (is )?(not valid|invalid|expired)|(invalid|incorrect) (x-)?api[ _-]?key", re.I
)
_NO_CREDIT = re.compile(r"insufficient[_ ](quota|credit|balance)|credit balance is too low", re.I)
_TOO_LONG = re.compile(
    r"context[_ ](length|window|size)|(prompt|input) is too long|exceeds the maximum number of tokens", re.I
)
_NO_MODEL = re.compile(
    r"model.{0,120}(not found|not exist|not_found)|(invalid|unknown|not a valid) model", re.I
)

_SAYINGS: dict[Cause, str] = {
    "key": "refused its key. Check the key, and that it may use the model “{model}”.",
    "credit": "has no credit left. Add some with the provider, or choose another connection.",
    "model": "has no model named “{model}”. Check the name, or choose another model.",
    "address": "found no model service at {address}. Check the address.",
    "redirect": "was sent on from {address} to another address. If you trust it, put it in the connection.",
    "private": "is at {address}, which does not lead to a public address. An admin of the server can "
    "allow that host.",
    "too_long": "says the conversation is too long for “{model}”. Send less, or choose a larger model.",
    "request": "refused the request to “{model}”. Check that model's settings.",
    "busy": "is overloaded or over its rate limit. Try again later, lower its limit on parallel calls, "
    "or add a fallback model.",
    "server": "had a fault of its own. Try again later, or add a fallback model.",
    "unreachable": "could not be reached at {address}. Check the address, and that the service is running.",
    "certificate": "could not make a secure connection to {address}. Check the address's http or https, "
    "and the service's certificate.",
    "timeout": "did not answer in time. Try again, or raise the timeout.",
    "broken": "broke off in the middle of its reply. Try again.",
    "garbled": "did not answer as a model service does. Check that {address} is the address of its API.",
    "too_large": "sent a reply too large to keep. Set the longest reply in the model's settings.",
    "client": "failed. Check its code.",
}


class Refusal(Exception):
    """What a transport raises. `words` are the provider's own, and may still hold a secret."""

    def __init__(self, cause: Cause, words: str = "", *, status: int = 0, wait: float | None = None) -> None:
        super().__init__(cause)
        self.cause, self.words, self.status, self.wait = cause, words, status, wait

    @property
    def passing(self) -> bool:
        return self.cause in _PASSING

    def failure(self, route: Route, *, before: str = "") -> Failure:
        return Failure(before + self.explain(route), fatal=self.cause in ("key", "credit"))

    def explain(self, route: Route) -> str:
        connection = route.connection
        saying = _SAYINGS[self.cause]
        if self.cause == "key" and not (connection.api_key or connection.headers or connection.options):
            saying = "needs a key. Add one."
        elif self.cause == "key" and not route.model:
            saying = "refused its key. Check the key."
        elif self.cause == "model" and plain_kind(connection.kind) == OLLAMA:
            saying = "has no model named “{model}”. Fetch it with “ollama pull {model}”, or choose another."
        address = shown(address_of(connection)) or "its usual address"
        message = f"The connection “{connection.name}” {saying.format(model=route.model, address=address)}"
        words = " ".join(without_secrets(self.words, connection).split())
        if len(words) > _LONGEST_QUOTE:
            words = words[:_LONGEST_QUOTE] + "…"
        if self.status:
            return (
                f"{message} It said ({self.status}): {words}"
                if words
                else f"{message} (Status {self.status}.)"
            )
        return f"{message} ({words})" if words else message


def refusal_from(status: int, body: Any, headers: Mapping[str, str] | None = None) -> Refusal:
    """Sorts an HTTP error. `body` is its text, or its JSON."""
    headers = headers or {}
    whole = (body if isinstance(body, str) else json.dumps(body, default=str))[:20_000]
    words = _words(body)
    cause: Cause = "request"
    if 300 <= status < 400:
        cause, words = "redirect", shown(headers.get("location", ""))
    elif status == 402 or _NO_CREDIT.search(whole):
        cause = "credit"
    elif status in (401, 403) or _BAD_KEY.search(words):
        cause = "key"
    elif status in (429, 503, 529):
        cause = "busy"
    elif status == 413 or _TOO_LONG.search(words):
        cause = "too_long"
    elif _NO_MODEL.search(words) or (status == 404 and re.search(r"\bmodel\b|deployment", words, re.I)):
        cause = "model"
    elif status in (404, 405, 501):
        cause = "address"
    elif status >= 500 or status in (408, 409):
        cause = "server"
    return Refusal(cause, words, status=status, wait=_wait(headers))


def refusal_within(error: Any) -> Refusal:
    """Sorts an error that came inside a reply whose status was 200."""
    code = error.get("code") if isinstance(error, dict) else None
    return refusal_from(code if isinstance(code, int) and 400 <= code < 600 else 500, error)


def _words(body: Any) -> str:
    """The sentence inside an error body, however deep the provider put it."""
    if isinstance(body, str):
        if body.lstrip().startswith("<"):
            title = re.search(r"<title>([^<]{0,200})", body, re.I)
            return title[1] if title else ""
        try:
            return _words(json.loads(body)) if body.lstrip().startswith(("{", "[")) else body
        except (ValueError, RecursionError):
            return body
    if isinstance(body, list):
        return "; ".join(_words(item) for item in body)
    if not isinstance(body, dict):
        return "" if body is None else str(body)
    if isinstance(body.get("metadata"), dict) and body["metadata"].get("raw"):
        body = body["metadata"]
    if "msg" in body and isinstance(body.get("loc"), list):
        return f"{'.'.join(map(str, body['loc']))}: {body['msg']}"
    # OpenRouter keeps the words of the provider behind it in its metadata.
    return next((_words(body[key]) for key in ("raw", "error", "message", "detail") if body.get(key)), "")


def _wait(headers: Mapping[str, str]) -> float | None:
    try:
        if milliseconds := headers.get("retry-after-ms"):
            return max(0.0, float(milliseconds) / 1000)
        given = headers.get("retry-after", "")
        seconds = parsedate_to_datetime(given).timestamp() - time.time() if ":" in given else float(given)
    except ValueError:
        return None
    return max(0.0, seconds)


def without_secrets(text: str, connection: Connection) -> str:
    secrets = [connection.api_key, *connection.headers.values()]
    secrets += [value for name, value in connection.options.items() if "key" in name or "token" in name]
    secrets += [
        value for name, value in parse_qsl(urlsplit(address_of(connection)).query) if "version" not in name
    ]
    # The last word too, for a header such as "Bearer abc".
    words = {part for secret in secrets if secret.strip() for part in (secret.strip(), secret.split()[-1])}
    for secret in sorted(words | {quote(word, safe="") for word in words}, key=len, reverse=True):
        pattern = re.escape(secret) if len(secret) >= 8 else rf"(?<!\w){re.escape(secret)}(?!\w)"
        text = re.sub(pattern, "[hidden]", text)
    return text
