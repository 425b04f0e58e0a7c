"""What a reply cost. An unknown price stays unknown."""

import json
import mmap
import re
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from ..spec.presets import Preset
from .addresses import address_of
from .providers import COMPATIBLE, OLLAMA, PROVIDERS, litellm_file, plain_kind
from .types import Route

_LONGEST_ENTRY = 20_000
_LONG_INPUT = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")


def cost(route: Route, preset: Preset, usage: dict[str, Any]) -> float | None:
    """Dollars, from the preset's prices, the provider's own figure or litellm's list, in that order."""
    read, written = usage.get("read", 0), usage.get("written", 0)
    if preset.input_price is not None and preset.output_price is not None:
        free = preset.input_price == preset.output_price == 0
        return (read * preset.input_price + written * preset.output_price) / 1e6 if usage or free else None
    kind = _billed_as(route.connection.kind, address_of(route.connection))
    if kind == OLLAMA:
        return None if route.model.endswith(("-cloud", ":cloud")) else 0.0
    if kind == "openrouter" and isinstance(usage.get("cost"), int | float):
        return float(usage["cost"])
    entry = _entry(f"{kind}/{route.model}") or _entry(route.model)
    tier = max(
        (
            (int(found[2]), found[1])
            for key in entry
            if (found := _LONG_INPUT.fullmatch(key)) and read > int(found[2]) * 1000
        ),
        default=(0, ""),
    )[1]

    def rate(name: str, own: float | None = None) -> Any:
        return entry.get(name + tier, entry.get(name)) if own is None else own / 1e6

    reading = rate("input_cost_per_token", preset.input_price)
    writing = rate("output_cost_per_token", preset.output_price)
    if not usage or reading is None or writing is None:
        return None
    cached = min(usage["cached"], read)
    rereading = rate("cache_read_input_token_cost", preset.input_price) or reading
    return float((read - cached) * reading + cached * rereading + written * writing)


def provider_of(model: str) -> str:
    """The provider that a well-known model's bare name belongs to, or nothing."""
    listed = _entry(model).get("litellm_provider")
    if listed in ("openai", "anthropic"):
        return str(listed)
    return next((kind for kind in ("gemini", "mistral") if _entry(f"{kind}/{model}")), "")


def is_for_chat(kind: str, model: str) -> bool:
    """False for a model that is known to do something else, such as embedding or speech."""
    mode = (_entry(f"{kind}/{model}") or _entry(model)).get("mode")
    return mode in ("chat", "responses", None)


@lru_cache(maxsize=256)
def _billed_as(kind: str, address: str) -> str:
    """A compatible connection to a known provider's own address has that provider's prices."""
    host = urlsplit(address).hostname
    if host == "ollama.com":
        return COMPATIBLE
    if kind != COMPATIBLE:
        return plain_kind(kind)
    place = (host.replace("127.0.0.1", "localhost") if host else "", urlsplit(address).port)
    usual = {name: urlsplit(known.address) for name, known in PROVIDERS.items() if known.address}
    return next((name for name, parts in usual.items() if (parts.hostname, parts.port) == place), kind)


@lru_cache(maxsize=4096)
def _entry(name: str) -> dict[str, Any]:
    """One model's entry. Searching the list takes a tenth of the time of parsing it, and keeps no memory."""
    with (
        litellm_file("model_prices_and_context_window_backup.json").open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as listed,
    ):
        heading = f"\n    {json.dumps(name)}: ".encode()
        if (start := listed.find(heading + b"{")) < 0:
            return {}
        start += len(heading)
        text = listed[start : start + _LONGEST_ENTRY].decode(errors="ignore")
    entry: dict[str, Any] = json.JSONDecoder().raw_decode(text)[0]
    return entry
