"""Lets a burst of API requests into Django a few at a time.

Django gives every request a thread. A thousand at once would fight over the interpreter and the database
until pages and leases timed out, and would finish no sooner.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextvars import ContextVar

AT_ONCE = 4
# So that a few slow requests cannot hold up the rest.
LONGEST_SECONDS = 1

# By method, so that reading does not queue behind writing.
_lanes: defaultdict[bool, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(AT_ONCE))
_step_aside: ContextVar[Callable[[], object]] = ContextVar("step_aside", default=lambda: None)


class Turn:
    def __init__(self, method: str) -> None:
        self._lane = _lanes[method == "GET"]
        self._limit: asyncio.TimerHandle | None = None
        self._loop = asyncio.get_running_loop()
        _step_aside.set(lambda: self._limit and self._loop.call_soon_threadsafe(self.end))

    async def begin(self) -> None:
        await self._lane.acquire()
        self._limit = self._loop.call_later(LONGEST_SECONDS, self.end)

    def end(self) -> None:
        if self._limit:
            self._limit.cancel()
            self._limit = None
            self._lane.release()


def step_aside() -> None:
    """For a request that is about to do nothing but wait."""
    _step_aside.get()()
