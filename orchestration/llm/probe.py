"""Tests a connection and lists its models, and finds the connections that a computer already has."""

import asyncio
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import BadInput
from ..spec.presets import Preset
from ..wording import counted
from . import prices, quirks
from .addresses import address_of
from .exchange import Exchange
from .providers import COMPATIBLE, OLLAMA, PROVIDERS, from_environment, plain_kind
from .refusals import Refusal
from .routing import Directory, check
from .types import Connection, Request, Route

LIST_SECONDS = 10
# A local model may have to be loaded first.
ANSWER_SECONDS = 60
MAX_MODELS = 2_000
_LISTS_LIKE_OPENAI = (COMPATIBLE, "openai", "mistral", "groq", "openrouter")


@dataclass(frozen=True)
class Probe:
    ok: bool
    message: str
    models: list[str] = field(default_factory=list)


async def probe(connection: Connection, model: str = "") -> Probe:
    """Lists the models, which is free. Given a model, it also asks that one for a few tokens."""
    model = model.strip()
    try:
        check(connection)
        route = (
            Directory({connection.name: connection}, {}, False).route(connection.name, model)
            if model
            else None
        )
    except BadInput as problem:
        return Probe(False, str(problem))
    quirks.forget(connection)
    models: list[str] | None = None
    try:
        models = await list_models(connection)
    except Refusal as refusal:
        # Some services cannot list, and some keys may ask but not list. Asking the model settles it.
        hopeless = refusal.cause in ("unreachable", "certificate", "timeout", "redirect", "private")
        if hopeless or not route:
            unlisted = " If it is right, type a model's name and test again." * (refusal.cause == "address")
            return Probe(False, refusal.explain(Route(connection, model)) + unlisted)
    if route:
        return await _ask(route, models or [])
    if models is None:
        return Probe(False, "This provider does not list its models. Type a model's name and test again.")
    if models:
        return Probe(True, f"Connected. It has {counted(len(models), 'model')}.", models)
    ollama = plain_kind(connection.kind) == OLLAMA
    remedy = "Fetch one, as with “ollama pull llama3.2”." if ollama else "Type a model's name and test again."
    return Probe(False, f"Connected, but it lists no models. {remedy}")


async def _ask(route: Route, models: list[str]) -> Probe:
    preset = Preset(max_tokens=16, timeout=min(route.connection.timeout, ANSWER_SECONDS))
    try:
        await Exchange(Request([{"role": "user", "content": "Say OK."}]), None).ask(route, preset)
    except Refusal as refusal:
        return Probe(False, refusal.explain(route), models)
    return Probe(True, f"Connected. “{route.model}” answered.", models)


async def list_models(connection: Connection) -> list[str] | None:
    """The models that can chat, or None for a provider that has no list. Raises Refusal."""
    from . import direct

    kind = plain_kind(connection.kind)
    if not address_of(connection):
        return None
    if not (connection.base_url or connection.api_key):
        connection = replace(connection, api_key=from_environment(kind).api_key)
    key = connection.api_key.strip()
    seconds = min(LIST_SECONDS, connection.timeout)
    try:
        async with asyncio.timeout(seconds):
            if kind == OLLAMA:
                listed = await direct.get(connection, "/api/tags")
            elif kind == "anthropic":
                signed = {"x-api-key": key, "anthropic-version": "2023-06-01"}
                listed = await direct.get(connection, "/v1/models?limit=1000", signed)
            elif kind == "gemini":
                listed = await direct.get(connection, "/models?pageSize=1000", {"x-goog-api-key": key})
            elif kind in _LISTS_LIKE_OPENAI:
                if kind == "openrouter":
                    # Its list is public, and so says nothing about the key.
                    await direct.get(connection, "/key")
                listed = await direct.get(connection, "/models")
            else:
                return None
    except TimeoutError:
        raise Refusal("timeout", f"Nothing came for {seconds:g} seconds.") from None
    return [name for name in _names(listed)[:MAX_MODELS] if "embed" not in name and _chats(kind, name)]


def _chats(kind: str, name: str) -> bool:
    return kind not in ("openai", "gemini", "mistral", "groq") or prices.is_for_chat(kind, name)


def _names(listed: Any) -> list[str]:
    if isinstance(listed, dict) and ("data" in listed or "models" in listed):
        listed = listed.get("data") or listed.get("models") or []
    if not isinstance(listed, list):
        raise Refusal("garbled")
    names = []
    for entry in listed:
        if isinstance(entry, dict) and "supportedGenerationMethods" in entry:
            if "generateContent" in entry["supportedGenerationMethods"]:
                names.append(str(entry.get("name")).removeprefix("models/"))
        elif isinstance(
            name := entry.get("id") or entry.get("name") if isinstance(entry, dict) else entry, str
        ):
            names.append(name)
    return list(dict.fromkeys(names))


async def discover(ollama: str | None = "") -> list[Connection]:
    """Each provider whose key is in the environment, and a running Ollama that has a model.

    Only Ollama is asked anything. `ollama` is its address where OLLAMA_API_BASE gives none; None skips it.
    """
    found = []
    for kind, known in PROVIDERS.items():
        connection = replace(from_environment(kind), default_model=known.example_model)
        needed = [part.name for part in known.fields if part.required]
        if kind == OLLAMA and ollama is not None:
            connection = replace(connection, base_url=connection.base_url or ollama)
            models = (await probe(replace(connection, timeout=1))).models
            found += [replace(connection, default_model=model) for model in models[:1]]
        elif kind == "openai" and from_environment(COMPATIBLE).base_url:
            continue  # Its key is for that other address.
        elif needed and all(getattr(connection, name) for name in needed):
            found.append(connection)
    return found
