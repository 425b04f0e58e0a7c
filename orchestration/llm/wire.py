"""Carries litellm's requests over our own session, while one of our calls is in progress.

litellm has no setting that reaches all of its providers. Left alone, it follows a redirect with the key
in a header, fills a missing key from the environment, reads a reply of any size, and rewords errors.
Other uses of litellm in the same process are passed through untouched.
"""

import os
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import aiohttp
import httpx

from . import http
from .refusals import Refusal, refusal_from
from .types import Connection

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD")
_SHORTEST_SECRET = 12
# aiohttp works these out again, and has already unpacked the body.
_OF_THE_HOP = ("content-encoding", "content-length", "transfer-encoding", "accept-encoding", "location")


@dataclass
class Wire:
    connection: Connection
    responses: AsyncExitStack
    # What went wrong with the latest request, before litellm reworded it.
    refusal: Refusal | None = None

    async def carry(self, request: httpx.Request) -> httpx.Response:
        self.refusal = None
        try:
            self._refuse_borrowed_secrets(request)
            headers = {name: value for name, value in request.headers.items() if name not in _OF_THE_HOP}
            body, public_only = await request.aread(), self.connection.public_only
            response = await self.responses.enter_async_context(
                http.opened(
                    request.method, str(request.url), headers, body, encoded=True, public_only=public_only
                )
            )
            passed = [
                (name, value)
                for name, value in response.raw_headers
                if name.decode().lower() not in _OF_THE_HOP
            ]
            if response.status < 300:
                return httpx.Response(response.status, headers=passed, content=self._body(response))
            said = await http.complaint(response)
            self.refusal = refusal_from(response.status, said, response.headers)
            return httpx.Response(max(response.status, 400), headers=passed, text=said)
        except Refusal as refusal:
            self.refusal = refusal
            raise

    async def _body(self, response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        # A stream's framing can be many times its text, which the assembly limits in its turn.
        left = http.MAX_BODY * (1 if response.content_length else 4)
        try:
            async for received in response.content.iter_any():
                if (left := left - len(received)) < 0:
                    self.refusal = Refusal("too_large")
                    raise self.refusal
                yield received
        except aiohttp.ClientError as error:
            self.refusal = http.refusal_for(error)
            raise self.refusal from None

    def _refuse_borrowed_secrets(self, request: httpx.Request) -> None:
        connection = self.connection
        if not connection.base_url:
            return
        sent = " ".join([request.url.query.decode(), *request.headers.values()])
        own = " ".join([connection.api_key, *connection.headers.values(), *connection.options.values()])
        for name in filter(_SECRET_NAME.search, list(os.environ)):
            value = os.environ.get(name, "")
            if len(value) >= _SHORTEST_SECRET and value in sent and value not in own:
                raise Refusal(
                    "key", f"{name}, from the environment, is not sent to a connection's own address."
                )


_current: ContextVar[Wire | None] = ContextVar("wire", default=None)


@asynccontextmanager
async def carrying(connection: Connection) -> AsyncIterator[Wire]:
    """Leaving closes the responses, which is what makes Stop prompt."""
    async with AsyncExitStack() as responses:
        wire = Wire(connection, responses)
        _current.set(wire)
        try:
            yield wire
        finally:
            _current.set(None)


def install() -> None:
    from litellm.llms.custom_httpx.aiohttp_transport import LiteLLMAiohttpTransport

    usual = LiteLLMAiohttpTransport.handle_async_request

    async def handle(transport: Any, request: httpx.Request) -> Any:
        wire = _current.get()
        return await (wire.carry(request) if wire else usual(transport, request))

    LiteLLMAiohttpTransport.handle_async_request = handle
