"""Takes a request from the event loop to Django, on a thread that is kept for the next one."""

from collections import deque
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from asgiref.sync import ThreadSensitiveContext, sync_to_async
from django.core.handlers.asgi import ASGIHandler
from django.db import connections
from django.http import HttpRequest, HttpResponseBase

# A thread keeps its SQLite connection, which takes longer to open than most requests take to answer.
KEPT_THREADS = 8


class Handler(ASGIHandler):
    def __init__(self) -> None:
        # Every view is synchronous. Loaded as asynchronous, each middleware would change threads twice.
        self.load_middleware(is_async=False)
        self._idle: deque[ThreadPoolExecutor] = deque()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        thread = self._idle.pop() if self._idle else ThreadPoolExecutor(1, "request")
        try:
            async with ThreadSensitiveContext(executor=thread):
                await super().__call__(scope, receive, send)
        finally:
            # On the thread itself, which may still be at work for a caller who has left.
            thread.submit(self._put_back, thread)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        return await sync_to_async(self.get_response)(request)

    def _put_back(self, thread: ThreadPoolExecutor) -> None:
        if len(self._idle) < KEPT_THREADS:
            self._idle.append(thread)
        else:
            connections.close_all()
            thread.shutdown(wait=False)
