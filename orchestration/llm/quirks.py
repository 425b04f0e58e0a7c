"""What a model turned out to lack, learned from its refusals so that none is asked for twice.

A lack is the name of a parameter, or one of these:
  tools             no tool calling
  required          answers in text when told that it must use a tool
  json_schema       a response format, but not with a schema
  max_tokens_name   wants max_completion_tokens
  system            no system message
  user_after_tool   the assistant must speak between a tool's result and the user
  room              Ollama must cut this input short; never remembered, since the next may fit
"""

import re
import time
from dataclasses import dataclass, field

from .providers import OLLAMA, plain_kind
from .refusals import Refusal
from .types import Connection, Payload, Route

# The model behind a name can change, as when llama-server is started with another file.
_FORGET_AFTER = 3600

_NO_TOOLS = re.compile(
    r"(not|n't) support (tools|tool[ _](use|call)|function[ _]call)|support tool use"
    r"|(tools?|tool[ _](use|calling|calls)|function[ _]calling)\W* (is |are )?(not |un)(supported|enabled)"
    r"|enable-auto-tool-choice|requires --jinja",
    re.I,
)
_UNSUPPORTED = re.compile(
    r"unsupported|(not|n't) (currently )?(support|permitted|allowed|available|enabled|compatible)"
    r"|unavailable|unknown|unrecognized|unexpected|deprecated|cannot both"
    r"|may not be|may only be|only supports?\b|invalid schema",
    re.I,
)
_ORDER = re.compile(r"role 'user' after role 'tool'|roles must alternate", re.I)
_NO_SYSTEM = re.compile(
    r"(system (role|message|prompt)s?|developer instruction)"
    r" (is |are )?not (supported|enabled)",
    re.I,
)
_FORMAT = re.compile(
    r"response[_ ]?(format|schema|mime)|json[_ ](schema|object|mode)|output[_ ]format|grammar", re.I
)
_ESSENTIAL = ("model", "messages", "response_format", "tool_choice", "tools", "stream")


@dataclass
class Quirks:
    lacks: set[str]
    # Ollama loads the model again whenever the context size changes, so it only ever grows.
    context_size: int = 0
    has_answered: bool = False
    since: float = field(default_factory=time.monotonic)


_known: dict[tuple[object, ...], Quirks] = {}


def quirks_of(route: Route) -> Quirks:
    key = (*_identity(route.connection), route.model, route.client and id(route.client))
    known = _known.get(key)
    if known is None or time.monotonic() - known.since > _FORGET_AFTER:
        known = _known[key] = Quirks(_expected(route))
    return known


def forget(connection: Connection) -> None:
    for key in list(_known):
        if key[:3] == _identity(connection):
            _known.pop(key, None)


def _identity(connection: Connection) -> tuple[str, str, str]:
    return connection.name, connection.kind, connection.base_url


def _expected(route: Route) -> set[str]:
    if plain_kind(route.connection.kind) == OLLAMA:
        # litellm would send frequency_penalty as repeat_penalty, whose scale is quite different.
        return {"tool_choice", "parallel_tool_calls", "frequency_penalty", "web_search_options"}
    if route.connection.kind == "mistral" or re.search(r"stral\b|mixtral", route.model, re.I):
        return {"user_after_tool"}
    return set()


def lesson(refusal: Refusal, payload: Payload) -> str | None:
    """What the model lacks, if that is why it refused this payload."""
    if refusal.cause == "too_long" and payload.get("truncate") is False:
        return "room"
    if refusal.cause not in ("request", "server", "address", "model"):
        return None
    words = refusal.words
    if "tools" in payload and _NO_TOOLS.search(words):
        return "tools"
    if _ORDER.search(words):
        return "user_after_tool"
    if _NO_SYSTEM.search(words):
        return "system"
    if "max_tokens" in payload and "max_completion_tokens" in words and _UNSUPPORTED.search(words):
        return "max_tokens_name"
    if "response_format" in payload and _FORMAT.search(words):
        return "json_schema" if payload["response_format"]["type"] == "json_schema" else "response_format"
    if "tool_choice" in payload and re.search(r"tool[_ ]?choice", words, re.I):
        return "tool_choice"
    if "web_search_options" in payload and re.search(
        r"web[_ ]search|google_?search|search grounding", words, re.I
    ):
        return "web_search_options"
    if not _UNSUPPORTED.search(words):
        return None
    # Of two settings that clash, the later goes, and thinking is kept longest.
    settings = [name for name in reversed(payload) if name not in _ESSENTIAL]
    settings.sort(key=lambda name: name in ("thinking", "reasoning_effort"))
    for name in (*settings, "reasoning_content", "reasoning_details", "tools", "stream"):
        sent = name in payload or any(name in message for message in payload["messages"])
        # An error about tools[0].function is about one tool, not about tools.
        if sent and re.search(rf"(?<!\w){re.escape(name)}(?![\w\[]|\.\w)", words, re.I):
            return name
    return None
