"""The Test button, and the offers that spare a newcomer the form."""

import asyncio
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from django.conf import settings

from designer.accounts.models import Workspace
from orchestration import tools
from orchestration.errors import Failure
from orchestration.llm import client, types
from orchestration.llm.providers import COMPATIBLE, OLLAMA, PROVIDERS, from_environment, provider
from orchestration.tools.search_services import SEARCH_SERVICES

if TYPE_CHECKING:
    from orchestration.llm.probe import Probe

# Endpoints list these beside the models that can talk.
NOT_FOR_CHAT = ("embed", "whisper", "tts", "dall-e", "moderation", "rerank")


def try_out(endpoint: types.Connection, model: str = "") -> "Probe":
    return asyncio.run(_try_out(endpoint, model))


async def _try_out(endpoint: types.Connection, model: str) -> "Probe":
    from orchestration.llm.probe import Probe, probe

    try:
        if endpoint.kind not in SEARCH_SERVICES:
            return await probe(endpoint, model)
        from orchestration.tools.search import search

        results = await search("weather", endpoint)
        return Probe(True, f"It works: a search found {len(results)} results.", [])
    except Failure as failure:
        return Probe(False, str(failure), [])
    finally:
        await client.close()
        await tools.close()


def likely_model(kind: str, listed: list[str]) -> str:
    usual = provider(kind).example_model
    talkers = [model for model in listed if not any(word in model.lower() for word in NOT_FOR_CHAT)]
    if not talkers:
        return "" if kind == OLLAMA else usual
    return next((model for model in talkers if model in (usual, f"{usual}:latest")), talkers[0])


@dataclass(frozen=True)
class Offer:
    label: str
    detail: str
    endpoint: types.Connection


def offers_for(workspace: Workspace) -> list[Offer]:
    """Keys in the server's environment, and a local Ollama that has a model. No key is sent anywhere."""
    taken = set(workspace.connections.values_list("kind", flat=True))
    offers = [offer for kind in PROVIDERS if kind not in taken and (offer := _from_environment(kind))]
    if OLLAMA not in taken and settings.OLLAMA_URL != "off":
        ollama = types.Connection(
            OLLAMA, OLLAMA, from_environment(OLLAMA).base_url or settings.OLLAMA_URL, timeout=1
        )
        if model := likely_model(OLLAMA, list(try_out(ollama).models)):
            offers.append(
                Offer("Use Ollama", f"{model}, already installed", replace(ollama, default_model=model))
            )
    return offers


def _from_environment(kind: str) -> Offer | None:
    endpoint, form = from_environment(kind), PROVIDERS[kind]
    required = [field for field in form.fields if field.required]
    if not required or not all(getattr(endpoint, field.name) for field in required):
        return None
    # With an address of its own, OPENAI_API_KEY is that service's key and not OpenAI's.
    if kind == "openai" and from_environment(COMPATIBLE).base_url:
        return None
    if kind == COMPATIBLE:
        return Offer("Use the address in OPENAI_BASE_URL", "found on this computer", endpoint)
    return Offer(f"Use your {form.label} key", "found on this computer", endpoint)
