"""The sandbox's worker processes, each driven from a thread of ours.

pydantic-monty's async pool is not used: it wakes the event loop from threads that Python does not
know of, which aborts a process that exits just after its last script.
"""

import asyncio
import os
import signal
import threading
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any

from pydantic_monty import NOT_HANDLED, Monty, ResourceLimits

from . import pools

# More than the cores, so that a few slow scripts do not hold up every run's conditions.
WORKERS = 16

Feeds = list[tuple[str, dict[str, Any]]]
"""Pieces of code with their inputs, run in order in one session. The last one gives the result."""


class _Job:
    def __init__(self, feeds: Feeds, seconds: float, memory_mb: int) -> None:
        self.feeds = feeds
        self.limits = ResourceLimits(max_feed_duration_secs=seconds, max_memory=memory_mb * 2**20)
        self.sleep_left = seconds
        self.cancelled = threading.Event()
        # Set only while the worker is this job's, so that cancelling never ends another's.
        self.worker: int | None = None
        self.lock = threading.Lock()

    def run(self, pool: Monty) -> Any:
        result = None
        with pool.checkout(limits=self.limits, os_policy={"sleep": "call_host"}) as session:
            self._hold(session.worker_pid)
            try:
                for source, inputs in self.feeds:
                    if not self.cancelled.is_set():
                        result = session.feed_run(
                            source, inputs=inputs, print_callback=lambda *_: None, os=self._sleep
                        )
            finally:
                self._hold(None)
        return result

    def _hold(self, worker: int | None) -> None:
        with self.lock:
            self.worker = worker

    def _sleep(self, *, name: str, args: tuple[Any, ...], **_: Any) -> Any:
        if name not in ("time.sleep", "asyncio.sleep"):
            return NOT_HANDLED
        self.sleep_left -= args[0]
        if self.sleep_left < 0:
            raise TimeoutError("sleep limit exceeded")
        self.cancelled.wait(args[0])
        return None

    def cancel(self) -> None:
        with self.lock, suppress(OSError):
            self.cancelled.set()
            if self.worker:
                os.kill(self.worker, signal.SIGTERM)


@asynccontextmanager
async def _opened() -> AsyncIterator[tuple[Monty, ThreadPoolExecutor]]:
    with Monty(max_processes=WORKERS) as pool:
        threads = ThreadPoolExecutor(WORKERS, thread_name_prefix="sandbox")
        try:
            yield pool, threads
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


async def run(feeds: Feeds, seconds: float, memory_mb: int) -> Any:
    pool, threads = await pools.shared("sandbox", _opened)
    job = _Job(feeds, seconds, memory_mb)
    try:
        return await asyncio.get_running_loop().run_in_executor(threads, job.run, pool)
    except asyncio.CancelledError:
        job.cancel()
        raise
