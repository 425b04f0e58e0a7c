"""A connection's limit on parallel calls, shared by every run, loop and thread of the process."""

import asyncio
import threading
from collections import deque
from contextlib import AbstractAsyncContextManager, nullcontext, suppress

from .types import Connection


class _Slots:
    """A first-come semaphore. asyncio's own belongs to one loop, and each synchronous run has its own."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = threading.Lock()
        self._holding = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def __aenter__(self) -> None:
        with self._lock:
            if self._holding < self._size:
                self._holding += 1
                return
            turn = asyncio.get_running_loop().create_future()
            self._waiting.append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            with self._lock, suppress(ValueError):
                self._waiting.remove(turn)
                raise
            # It was given a slot just as it was cancelled.
            self._release()
            raise

    async def __aexit__(self, *failure: object) -> None:
        self._release()

    def _release(self) -> None:
        with self._lock:
            if self._waiting:
                turn = self._waiting.popleft()
                turn.get_loop().call_soon_threadsafe(_wake, turn)
            else:
                self._holding -= 1


def _wake(turn: asyncio.Future[None]) -> None:
    if not turn.done():
        turn.set_result(None)


_slots: dict[tuple[object, ...], _Slots] = {}


def slot(connection: Connection) -> AbstractAsyncContextManager[None]:
    if not connection.max_parallel:
        return nullcontext()
    key = (
        connection.name,
        connection.kind,
        connection.base_url,
        hash(connection.api_key),
        connection.max_parallel,
    )
    return _slots.get(key) or _slots.setdefault(key, _Slots(connection.max_parallel))
