"""Costly things that are opened on first use, and then shared by all runs on one event loop."""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

T = TypeVar("T")


@dataclass
class _Opened:
    things: dict[Hashable, Any] = field(default_factory=dict)
    stack: AsyncExitStack = field(default_factory=AsyncExitStack)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


_by_loop: dict[asyncio.AbstractEventLoop, _Opened] = {}


async def shared(key: Hashable, open_it: Callable[[], AbstractAsyncContextManager[T]]) -> T:
    loop = asyncio.get_running_loop()
    if loop not in _by_loop:
        for ended in [other for other in list(_by_loop) if other.is_closed()]:
            _by_loop.pop(ended, None)
        _by_loop[loop] = _Opened()
    opened = _by_loop[loop]
    if key not in opened.things:
        async with opened.lock:
            if key not in opened.things:
                opened.things[key] = await opened.stack.enter_async_context(open_it())
    return cast(T, opened.things[key])


async def close() -> None:
    if opened := _by_loop.pop(asyncio.get_running_loop(), None):
        await opened.stack.aclose()
