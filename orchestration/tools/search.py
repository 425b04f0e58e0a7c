"""Web search through a search service's connection."""

import json
from urllib.parse import urlencode

from orchestration.errors import Failure
from orchestration.llm.types import Connection

from . import network, secrets, web
from .network import Outgoing
from .pages import page_text
from .search_services import SEARCH_SERVICES

RESULTS = 8


async def search(query: str, connection: Connection, seconds: float | None = None) -> list[dict[str, str]]:
    """The first results, each with its title, url and snippet."""
    if not query.strip():
        raise Failure("There is nothing to search for.")
    request = _request(query.strip(), connection)
    key = {"key": secrets.Secret(connection.api_key)}
    response = await network.send(request, [] if connection.public_only else [request.url], seconds)
    if response.status == 403 and connection.kind == "searxng":
        raise Failure(
            f"“{connection.name}” refused the search. Add json to search.formats in its settings.", fatal=True
        )
    if response.status in (401, 403):
        raise Failure(
            f"The search service “{connection.name}” refused its key. Check the connection.", fatal=True
        )
    if response.status >= 300:
        raise web.refused(response, lambda text: secrets.scrub(text, key))
    try:
        answer = secrets.scrub(json.loads(response.text), key)
        found = answer.get("web", {}).get("results", []) if connection.kind == "brave" else answer["results"]
        return [
            {
                "title": result.get("title") or "",
                "url": result["url"],
                "snippet": result.get("content") or page_text(result.get("description") or ""),
            }
            for result in found[:RESULTS]
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        label = SEARCH_SERVICES[connection.kind].label
        raise Failure(f"“{connection.name}” did not answer as {label} does. Check its address.") from None


def _request(query: str, connection: Connection) -> Outgoing:
    base = (connection.base_url or SEARCH_SERVICES[connection.kind].base_url).strip().rstrip("/")
    base = base.removesuffix("/search").removesuffix("/res/v1/web")
    headers = {"Accept": "application/json", **connection.headers}
    if connection.kind == "brave":
        headers["X-Subscription-Token"] = connection.api_key
        return Outgoing(
            f"{base}/res/v1/web/search?{urlencode({'q': query, 'count': RESULTS})}", headers=headers
        )
    if connection.api_key:
        headers["Authorization"] = f"Bearer {connection.api_key}"
    if connection.kind == "tavily":
        body = json.dumps({"query": query, "max_results": RESULTS})
        return Outgoing(f"{base}/search", "POST", headers | {"Content-Type": "application/json"}, body)
    return Outgoing(f"{base}/search?{urlencode({'q': query, 'format': 'json'})}", headers=headers)
