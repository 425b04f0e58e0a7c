"""Celery carries a run's wake-up. The database is the queue of record, so one may be lost or doubled."""

import gc
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from uuid import UUID

from celery import Celery
from django.conf import settings
from django.db import Error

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
    worker_prefetch_multiplier=0,
    worker_enable_remote_control=False,
)
if settings.BROKER_IS_IN_MEMORY:
    app.conf.broker_transport = "designer.broker:Transport"
else:
    app.conf.broker_transport_options = {"socket_connect_timeout": 2, "socket_timeout": 3, "max_retries": 0}
LOOK_AT_TESTS_SECONDS = 2
_workers: "list[tuple[Worker, threading.Thread]]" = []


@app.task(name="callsheet.execute")
def execute(run_id: str) -> None:
    for worker, _ in _workers:
        worker.take(UUID(run_id))


@app.task(name="callsheet.advance_tests")
def advance_tests(workflow_id: str = "") -> None:
    from designer.cases.batches import advance_all

    advance_all(UUID(workflow_id) if workflow_id else None)


app.finalize()
app.set_default()


def start_worker() -> None:
    from designer.runs.worker import Worker

    worker = Worker()
    options: dict[str, Any] = {"without_heartbeat": True, "without_mingle": True, "without_gossip": True}
    # Threads, on every system: forking fails on Windows and macOS, and the engine enforces its own limits.
    consumer = app.WorkController(pool_cls="threads", concurrency=2, use_eventloop=False, **options)
    worker.start()
    consuming = threading.Thread(target=consumer.start, name="celery", daemon=True)
    _workers.append((worker, consuming))
    consuming.start()
    # All that is loaded by now stays, so full collections need not pause requests to walk it.
    gc.freeze()
    consumer.timer.call_repeatedly(LOOK_AT_TESTS_SECONDS, advance_tests.run)  # type: ignore[union-attr]


def stop_worker() -> None:
    """Leaves the unfinished runs to other workers, or to the next start."""
    from celery.worker import state

    from designer.runs.queue import wake

    for worker, consuming in _workers:
        state.should_stop = 0  # type: ignore[assignment]
        worker.stop()
        if not settings.BROKER_IS_IN_MEMORY:
            # Only once it has stopped listening, or it could take its own wake-ups away with it.
            consuming.join(5)
            with suppress(Error):
                wake(worker.left_over)
