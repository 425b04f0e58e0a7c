"""Celery carries a run's wake-up. The database is the queue of record, so one may be lost or doubled."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from uuid import UUID

from celery import Celery
from django.conf import settings

if TYPE_CHECKING:
    from designer.runs.worker import Worker

# No fixups: Django's would run the system checks, and close a connection pool after every task.
app = Celery("callsheet", broker=settings.CELERY_BROKER_URL, fixups=[])
app.conf.update(
    task_default_queue="callsheet",
    task_ignore_result=True,
    task_publish_retry=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={"polling_interval": 0.005}
    if settings.BROKER_IS_IN_MEMORY
    else {"socket_connect_timeout": 2, "max_retries": 0},
    worker_prefetch_multiplier=0,
    worker_enable_remote_control=False,
)
_workers: "list[Worker]" = []


@app.task(name="callsheet.execute")
def execute(run_id: str) -> None:
    for worker in _workers:
        worker.take(UUID(run_id))


app.finalize()
app.set_default()


@contextmanager
def working() -> Iterator[None]:
    """Takes runs until the block ends, then hands back those that are unfinished."""
    from designer.runs.worker import Worker

    worker = Worker()
    _workers.append(worker)
    options: dict[str, Any] = {"without_heartbeat": True, "without_mingle": True, "without_gossip": True}
    # Threads, on every system: forking fails on Windows and macOS, and the engine enforces its own limits.
    consumer = app.WorkController(pool_cls="threads", concurrency=2, use_eventloop=False, **options)
    worker.start()
    threading.Thread(target=consumer.start, name="celery", daemon=True).start()
    try:
        yield
    finally:
        _workers.clear()
        worker.stop()
