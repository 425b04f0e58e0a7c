"""The MCP server's address. The protocol's library is slow to import, so it waits for the first call."""

from django.http import HttpResponse
from ninja import Router

from designer.accounts.access import WorkspaceRequest

router = Router(tags=["MCP"])


@router.post("/mcp")
def published_tools(request: WorkspaceRequest) -> HttpResponse:
    """Offers each published workflow as a tool, over streamable HTTP without sessions."""
    from .mcp_server import serve

    return serve(request)
