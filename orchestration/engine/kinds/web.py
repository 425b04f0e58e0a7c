"""Web tools: a request from a form, a page read as text, or a search."""

from orchestration.engine.context import Context, Outcome
from orchestration.spec import Http, OutputField
from orchestration.tools import search, web
from orchestration.tools.search_services import search_connection
from orchestration.tools.secrets import templates_of

from . import Offer
from .program import parameters_of, rehearsed

_URL = OutputField(name="url", description="The address of the page.")
_QUERY = OutputField(name="query", description="What to search for.")
_DESCRIPTIONS = {"request": "", "read_page": "Reads a web page as text.", "search": "Searches the web."}


def _left_open(node: Http) -> OutputField | None:
    """The value that a caller chooses. For a step, it is what the steps before produced."""
    if node.action == "search":
        return None if node.search_for else _QUERY
    return _URL if node.action == "read_page" and not node.url else None


async def offer(context: Context, node: Http) -> list[Offer]:
    return [offer_of(node)]


def offer_of(node: Http) -> Offer:
    declared = {field.name: field for field in [_left_open(node), *node.parameters] if field}
    templates = [node.search_for, *templates_of(node)]
    return Offer(parameters_of(list(declared.values()), templates), _DESCRIPTIONS[node.action])


async def perform(context: Context, node: Http) -> Outcome:
    if context.run.rehearsal:
        return rehearsed(context, "search the web" if node.action == "search" else "make its request")
    host = context.run.host
    if field := _left_open(node):
        chosen = "{{ previous }}" if context.arguments is None else f"{{{{ {field.name} }}}}"
        node = node.model_copy(update={"search_for" if field is _QUERY else "url": chosen})
    if node.action == "search":
        query, connection = (
            context.render(node.search_for),
            search_connection(node.connection, host.connections),
        )
        request = {"search": query, "connection": connection.name}
        found = await context.effect(
            "http", request, lambda: search.search(query, connection, node.timeout), harmless=True
        )
        return Outcome(found, context.state)
    form = web.Form.of(node, context.render)
    fetch = web.read_page if node.action == "read_page" else web.request
    request = {"action": node.action, **form.to_data()}
    output = await context.effect(
        "http", request, lambda: fetch(form, host, node.timeout), harmless=form.method == "GET"
    )
    return Outcome(output, context.state)
