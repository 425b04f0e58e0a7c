"""How the MCP SDK reaches a server: through our own processes, and only at judged addresses."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import CONNECTION_CLOSED, Implementation, jsonrpc_message_adapter

from orchestration.errors import Failure

from . import network, processes
from .addresses import is_listed
from .processes import Launch, Running

CONNECT_SECONDS = 60.0


class Link(ABC):
    """One connection to a server. `broken` says that a new one is needed."""

    broken = False

    @abstractmethod
    async def _connect(self, stack: AsyncExitStack) -> Client: ...

    @abstractmethod
    async def _why_broken(self) -> str: ...

    async def connect(self, stack: AsyncExitStack) -> Client:
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                return await self._connect(stack)
        except TimeoutError:
            raise Failure(f"The MCP server did not answer within {CONNECT_SECONDS:g} seconds.") from None
        except Failure:
            raise
        except Exception as error:
            raise Failure(await self.explain(error)) from None

    async def explain(self, error: Exception) -> str:
        if isinstance(error, MCPError) and error.code != CONNECTION_CLOSED and not self.broken:
            return f"The MCP server refused: {error.message}"
        self.broken = True
        return await self._why_broken()


def _client(transport: AbstractAsyncContextManager[Any]) -> Client:
    return Client(
        transport, client_info=Implementation(name="Callsheet", version="1"), validate_tool_results=False
    )


class ProcessLink(Link):
    """The SDK's own stdio transport waits seconds for a server to leave, which is too long for Stop."""

    def __init__(self, launch: Launch) -> None:
        self.launch = launch

    async def _connect(self, stack: AsyncExitStack) -> Client:
        self.running = await stack.enter_async_context(processes.started(self.launch))
        return await stack.enter_async_context(_client(_lines(self.running)))

    async def _why_broken(self) -> str:
        await self.running.wait_for_end(1)
        return f"The MCP server {self.running.last_words()}"


@asynccontextmanager
async def _lines(running: Running) -> AsyncIterator[Any]:
    deliver, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, collect = anyio.create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        with deliver, suppress(ValueError, anyio.BrokenResourceError):
            async for line in running.stdout:
                # Servers often print a banner among their messages.
                with suppress(ValueError):
                    await deliver.send(
                        SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False))
                    )

    async def write() -> None:
        with collect, suppress(ConnectionError):
            async for item in collect:
                running.stdin.write(
                    item.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
                )
                await running.stdin.drain()

    pumps = [asyncio.create_task(read()), asyncio.create_task(write())]
    try:
        with incoming, outgoing:
            yield incoming, outgoing
        running.stdin.close()
        await running.wait_for_end(processes.GRACE_SECONDS)
    finally:
        for pump in pumps:
            pump.cancel()


class WebLink(Link):
    def __init__(self, url: str, headers: Mapping[str, str], allowed_hosts: Sequence[str]) -> None:
        self.url = network.web_address(url)
        self.headers = {"User-Agent": "Callsheet", **headers, "Accept-Encoding": "identity"}
        self.allowed_hosts = allowed_hosts
        # The SDK reports a fault in its own terms, or as a closed connection. This is what happened.
        self.fault = ""
        self.status = 0

    def _http(self, *_: Any, **__: Any) -> httpx2.AsyncClient:
        timeout = httpx2.Timeout(30, read=None)
        return httpx2.AsyncClient(
            transport=_Judged(self), headers=self.headers, timeout=timeout, trust_env=False
        )

    async def _connect(self, stack: AsyncExitStack) -> Client:
        url = str(self.url)
        try:
            http = await stack.enter_async_context(self._http())
            return await stack.enter_async_context(_client(streamable_http_client(url, http_client=http)))
        except Exception:
            # The protocol's way to tell an older server: it refuses the first message.
            if self.status not in (400, 404, 405):
                raise
        return await stack.enter_async_context(_client(sse_client(url, httpx_client_factory=self._http)))

    async def _why_broken(self) -> str:
        where = f"The MCP server at {self.url.host}"
        if self.fault:
            return self.fault
        if self.status in (401, 403):
            return f"{where} refused access ({self.status}). Check the secret in its headers."
        if self.status >= 300:
            return f"{where} answered {self.status}. Check its address, which often ends in /mcp."
        return f"{where} closed the connection, or does not speak MCP."

    async def explain(self, error: Exception) -> str:
        self.broken |= bool(self.fault) or self.status in (401, 403, 404) or self.status >= 500
        return await super().explain(error)


class _Judged(httpx2.AsyncHTTPTransport):
    def __init__(self, link: WebLink) -> None:
        super().__init__()
        self.link = link

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            response = await self._send(request)
        except Failure as failure:
            self.link.fault = str(failure)
            raise httpx2.ConnectError(str(failure)) from None
        self.link.status = response.status_code
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        if not response.headers.get("content-type", "").startswith("text/event-stream"):
            response.stream = _Bounded(response.stream, self.link)
        return response

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        host = request.url.raw_host.decode()
        port = request.url.port or (443 if request.url.scheme == "https" else 80)
        may_be_private = is_listed(str(request.url), self.link.allowed_hosts)
        for address in await network.addresses_of(host, port, may_be_private=may_be_private):
            pinned = httpx2.Request(
                request.method,
                request.url.copy_with(host=address),
                headers=request.headers,
                stream=request.stream,
                extensions={**request.extensions, "sni_hostname": host},
            )
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return await super().handle_async_request(pinned)
        raise Failure(
            f"Nothing answers at {host}, port {port}, or its certificate is not valid. Check the address."
        )


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, link: WebLink) -> None:
        self.stream, self.link = stream, link

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self.stream:
            size += len(chunk)
            if size > network.MAX_BYTES:
                self.link.fault = str(network.too_large(self.link.url.host or ""))
                raise httpx2.ReadError(self.link.fault)
            yield chunk

    async def aclose(self) -> None:
        await self.stream.aclose()
