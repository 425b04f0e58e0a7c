"""The Test button, and the offers that spare a newcomer the form."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from django.conf import settings

from designer.accounts import budgets
from designer.accounts.models import Workspace
from orchestration import tools
from orchestration.errors import Failure
from orchestration.llm import client, types
from orchestration.llm.probe import Probe, discover, probe
from orchestration.llm.providers import OLLAMA, provider
from orchestration.tools.search_services import SEARCH_SERVICES

from .models import Connection

Result = TypeVar("Result")


def try_out(connection: Connection, model: str = "") -> Probe:
    if model or connection.is_search:
        budgets.spend(connection.workspace)
    endpoint = connection.endpoint()
    return _wait_for(_search(endpoint) if endpoint.kind in SEARCH_SERVICES else probe(endpoint, model))


def likely_model(kind: str, listed: list[str]) -> str:
    usual = provider(kind).example_model
    return next(
        (model for model in listed if model in (usual, f"{usual}:latest")), listed[0] if listed else usual
    )


def offers_for(workspace: Workspace) -> dict[str, types.Connection]:
    """By kind: keys in the server's environment, which are sent nowhere, and a local Ollama."""
    taken = set(Connection.objects.filter(workspace=workspace).values_list("kind", flat=True))
    ollama = None if OLLAMA in taken or settings.OLLAMA_URL == "off" else settings.OLLAMA_URL
    return {found.kind: found for found in _wait_for(discover(ollama)) if found.kind not in taken}


async def _search(endpoint: types.Connection) -> Probe:
    from orchestration.tools.search import search

    try:
        return Probe(True, f"It works: a search found {len(await search('weather', endpoint))} results.")
    except Failure as failure:
        return Probe(False, str(failure))


def _wait_for(work: Awaitable[Result]) -> Result:
    async def and_tidy_up() -> Result:
        try:
            return await work
        finally:
            await client.close()
            await tools.close()

    return asyncio.run(and_tidy_up())
