"""One event loop in a thread, so that the blocking calls also work in a notebook and keep their sockets."""

import asyncio
import atexit
import os
import queue
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import aclosing, suppress
from functools import cache
from typing import Any, TypeVar

from orchestration import tools
from orchestration.llm import client

T = TypeVar("T")
THREAD = "callsheet-library"


@cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=THREAD, daemon=True).start()
    atexit.register(_close, process)
    return loop


def _close(process: int) -> None:
    if process == os.getpid():
        wait_for(client.close())
        wait_for(tools.close())


def wait_for(work: Coroutine[Any, Any, T], stop: Callable[[], None] | None = None) -> T:
    """On Ctrl-C, `stop` lets the work end its programs and close its log before the interrupt goes on."""
    loop = _loop_of(os.getpid())
    if threading.current_thread().name == THREAD:
        work.close()
        raise RuntimeError("This would wait for ever. In an async function, await asend or arun instead.")
    future = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        return future.result()
    except KeyboardInterrupt:
        if stop:
            loop.call_soon_threadsafe(stop)
            future.exception()
        raise


async def in_daemon_thread(function: Callable[..., T], *arguments: Any) -> T:
    """For what may wait for a keyboard: unlike a pool's thread, it cannot keep the program from exiting."""
    future: Future[T] = Future()

    def call() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function(*arguments))
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return await asyncio.wrap_future(future)


def iterate(source: AsyncGenerator[T]) -> Iterator[T]:
    """Leaving early, or Ctrl-C, closes the source."""
    items: queue.SimpleQueue[tuple[T] | None] = queue.SimpleQueue()

    async def pump() -> None:
        try:
            async with aclosing(source):
                async for item in source:
                    items.put((item,))
        finally:
            items.put(None)

    async def start() -> asyncio.Task[None]:
        return asyncio.create_task(pump())

    async def end(task: asyncio.Task[None]) -> None:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    task = wait_for(start())
    try:
        while item := items.get():
            yield item[0]
    finally:
        wait_for(end(task))
