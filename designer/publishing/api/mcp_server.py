"""Published workflows as MCP tools. The official server handles one request, and keeps nothing."""

import asyncio
from importlib.metadata import version
from typing import Any
from uuid import UUID

from asgiref.sync import async_to_sync, sync_to_async
from django.conf import settings
from django.http import Http404, HttpResponse
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.exceptions import MCPError

from designer.accounts.access import WorkspaceRequest
from designer.problems import Refused
from designer.runs.api import started_once
from designer.runs.models import UNDER_WAY, Run, Status
from orchestration.engine.values import as_text
from orchestration.errors import BadInput
from orchestration.spec.fields import OutputField, object_schema

from .. import using
from ..models import Publication
from .rest import Request, answered

# Many clients give a tool a minute.
PATIENCE_SECONDS = 50
KEY = "callsheet/idempotency-key"
VERSION = version("callsheet")
# A published name holds no underscore, so it can never be this one.
GET_ANSWER = types.Tool(
    name="get_answer",
    description="Fetches the answer of a workflow that was still working, or waiting for a person.",
    input_schema=object_schema([OutputField(name="id", description="The id that the workflow's tool gave.")]),
    annotations=types.ToolAnnotations(read_only_hint=True),
)


def serve(request: WorkspaceRequest) -> HttpResponse:
    over_limit: list[Refused] = []

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=await sync_to_async(_tools)(request))

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            return await sync_to_async(_call)(request, params)
        except BadInput as error:
            # As a result, which the calling model can read and mend.
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        except Refused as refusal:
            over_limit.extend([refusal] if refusal.retry_after else [])
            raise MCPError(
                types.INVALID_REQUEST if over_limit else types.INVALID_PARAMS, str(refusal)
            ) from None

    server: Server[Any] = Server(
        "Callsheet", version=VERSION, on_list_tools=list_tools, on_call_tool=call_tool
    )
    response = async_to_sync(_exchange)(server, request)
    return over_limit[0].mark(response) if over_limit else response


def _tools(request: WorkspaceRequest) -> list[types.Tool]:
    tools = [_tool(publication) for publication in using.on_offer().filter(workspace=request.workspace)]
    return [*tools, GET_ANSWER] if tools else []


def _tool(publication: Publication) -> types.Tool:
    spec = publication.spec
    fields = [OutputField(name="input", description="The request, with all that it needs to know.")]
    fields += [field.for_a_model(name) for name, field in spec.inputs.items()]
    return types.Tool(
        name=publication.name,
        title=publication.title,
        description=spec.description or publication.title,
        input_schema=object_schema(fields),
    )


def _call(request: WorkspaceRequest, params: types.CallToolRequestParams) -> types.CallToolResult:
    arguments = dict(params.arguments or {})
    if params.name == GET_ANSWER.name:
        run = _earlier(request, arguments.get("id"))
    else:
        publication = using.named(request, params.name)
        asked = Request.model_construct(input=as_text(arguments.pop("input", "")), variables=arguments)
        key = dict(params.meta or {}).get(KEY)
        run = started_once(
            request,
            None if key is None else str(key),
            params.model_copy(update={"meta": None}),
            lambda: using.start(publication, request.user, asked.input, asked.variables),
        )
    answer = answered(run, PATIENCE_SECONDS)
    status = answer["status"]
    text = as_text(answer["output"]) if status == Status.FINISHED else using.WITHOUT_AN_ANSWER[status]
    if status in UNDER_WAY:
        text = f"There is no answer yet. {text} Later, call {GET_ANSWER.name} with the id {run.id}."
    return types.CallToolResult(
        content=[types.TextContent(text=text)], structured_content=answer, is_error=bool(answer["error"])
    )


def _earlier(request: WorkspaceRequest, run_id: object) -> Run:
    try:
        return using.own_run(request, UUID(str(run_id)))
    except (ValueError, Http404):
        raise BadInput("No run of yours has that id.") from None


async def _exchange(server: Server[Any], request: WorkspaceRequest) -> HttpResponse:
    """Hands Django's request to the server, which speaks ASGI, and gathers its reply."""
    headers = [(name.lower().encode(), str(value).encode()) for name, value in request.headers.items()]
    scope = {"type": "http", "method": "POST", "path": request.path, "query_string": b"", "headers": headers}
    incoming: asyncio.Queue[Any] = asyncio.Queue()
    incoming.put_nowait({"type": "http.request", "body": request.body})
    response = HttpResponse()

    async def send(message: Any) -> None:
        if message["type"] == "http.response.start":
            response.status_code = message["status"]
            for name, value in message["headers"]:
                response[name.decode()] = value.decode()
        response.write(message.get("body", b""))

    manager = StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    )
    async with manager.run():
        await manager.handle_request(scope, incoming.get, send)
    return response
