"""Things that are made once for each event loop, such as a pool of sockets, and closed with it."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_open: dict[tuple[asyncio.AbstractEventLoop, object], tuple[Any, AsyncGenerator[Any]]] = {}


class Lasting(Generic[T]):
    def __init__(self, make: Callable[[], T], close: Callable[[T], Awaitable[object]]) -> None:
        self._make, self._close = make, close

    async def get(self) -> T:
        key = (asyncio.get_running_loop(), self)
        if key not in _open:
            keeper = self._keep(key)
            _open[key] = (await anext(keeper), keeper)
        thing: T = _open[key][0]
        return thing

    async def _keep(self, key: tuple[asyncio.AbstractEventLoop, object]) -> AsyncGenerator[T]:
        # A generator, because asyncio.run closes those on its way out: nobody has to remember to.
        thing = self._make()
        try:
            yield thing
        finally:
            del _open[key]
            await self._close(thing)


async def close() -> None:
    """Closes everything that was made for the running loop."""
    running = asyncio.get_running_loop()
    for (loop, _), (_, keeper) in list(_open.items()):
        if loop is running:
            await keeper.aclose()
