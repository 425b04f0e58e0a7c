"""The search services that a connection can be for."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from orchestration.errors import Failure
from orchestration.llm.types import Connection


class SearchService(NamedTuple):
    label: str
    help: str
    # Empty where each installation has its own address.
    base_url: str
    # Without a server, this variable holds the key, or the address of a service that needs no key.
    variable: str


SEARCH_SERVICES = {
    "searxng": SearchService(
        "SearXNG", "A search engine that you host. Its JSON format must be turned on.", "", "SEARXNG_API_BASE"
    ),
    "brave": SearchService(
        "Brave Search",
        "Needs a key for the Brave Search API.",
        "https://api.search.brave.com",
        "BRAVE_API_KEY",
    ),
    "tavily": SearchService("Tavily", "Needs a Tavily key.", "https://api.tavily.com", "TAVILY_API_KEY"),
}


def from_environment(environment: Mapping[str, str] = os.environ) -> dict[str, Connection]:
    """A connection, named after its service, for each service whose variable is set."""
    return {
        kind: Connection(kind, kind, api_key=value) if service.base_url else Connection(kind, kind, value)
        for kind, service in SEARCH_SERVICES.items()
        if (value := environment.get(service.variable, "").strip())
    }


def search_connection(name: str, connections: Mapping[str, Connection]) -> Connection:
    """The named connection to a search service, or the first there is."""
    for key, connection in connections.items():
        if connection.kind in SEARCH_SERVICES and name in ("", key):
            return connection
    variables = " or ".join(service.variable for service in SEARCH_SERVICES.values())
    missing = f"There is no search service called “{name}”." if name else "There is no search service."
    raise Failure(f"{missing} Add one under Connections; on the command line, set {variables}.")
