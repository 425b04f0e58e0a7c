"""Works on claimed runs, all on one event loop.

A run is worked on at least once, and only the latest claim can record anything. So a finished effect is never
repeated, and one that was cut off in flight may be.
"""

import asyncio
import logging
import os
import socket
import threading
import time
import uuid
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from uuid import UUID

import orjson
from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import F
from django.utils import timezone

from designer.connections.actions import host_for, models_of
from orchestration import tools
from orchestration.engine.execution import Answer, Execution
from orchestration.errors import CallsheetError
from orchestration.llm import client

from . import jobs, queue, recording
from .journal import Journal, LeaseLost, Writer
from .live import live
from .models import Question, Run, Status

LISTEN_SECONDS = 0.2
SWEEP_SECONDS = 2
GRACE_SECONDS = 3
EXECUTION = "execution"

logger = logging.getLogger(__name__)


@dataclass
class Held:
    execution: Execution
    journal: Journal
    answered: set[UUID]
    done: Future[None] = field(init=False)
    stopping: bool = False


class Worker:
    def __init__(self) -> None:
        self.name = f"{socket.gethostname()} {os.getpid()} {uuid.uuid4().hex[:8]}"
        # The runs that it handed back, or turned away, while stopping.
        self.left_over: list[UUID] = []
        self._held: dict[UUID, Held] = {}
        self._lock = threading.Lock()
        self._room = threading.Semaphore(settings.RUNS_AT_ONCE)
        self._draining = threading.Event()
        self._stopped = threading.Event()
        self._writer = Writer()
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(32))
        self._keeper = threading.Thread(target=self._keep, name="leases", daemon=True)
        self._catching_up = threading.Thread()

    def start(self) -> None:
        self._writer.start()
        threading.Thread(target=self._loop.run_forever, name="runs", daemon=True).start()
        self._keeper.start()

    def stop(self) -> None:
        """Gives runs a moment to end, and queues the rest for the next worker."""
        self._draining.set()
        wait([held.done for held in self._holding().values()], GRACE_SECONDS)
        # Only the outermost tasks: a model call cancelled by itself would be recorded as a failure.
        for held in self._holding().values():
            held.done.cancel()
        asyncio.run_coroutine_threadsafe(_wind_down(), self._loop).result()
        self._stopped.set()
        self._keeper.join()
        self._writer.close()
        self._loop.call_soon_threadsafe(self._loop.stop)
        try:
            self.left_over += queue.release(self.name)
        except Error as error:
            logger.warning("Runs could not be handed back, and wait for their leases to lapse: %s", error)

    def take(self, run_id: UUID) -> None:
        """Claims a run and sets it going, once there is room. Does nothing if it is not queued."""
        while not self._draining.is_set() and not self._room.acquire(timeout=LISTEN_SECONDS):
            pass
        if self._draining.is_set():
            self.left_over.append(run_id)
            return
        held = None
        try:
            if run := self._claim(run_id):
                held = self._prepare(run)
        except Error as error:
            logger.warning("A run could not be claimed, and waits for the sweeper: %s", error)
            connection.close()
        except Exception as error:
            self._fail(run_id, error)
        if held is None:
            self._room.release()
            return
        with self._lock:
            held.done = asyncio.run_coroutine_threadsafe(self._execute(held), self._loop)
            stale, self._held[run_id] = self._held.get(run_id), held
        held.done.add_done_callback(partial(self._let_go, run_id))
        if stale and not stale.journal.has_ended:
            stale.done.cancel()

    def _claim(self, run_id: UUID) -> Run | None:
        try:
            return queue.claim(run_id, self.name)
        except Error:
            # This thread keeps its connection, so it may only now learn of a restart long ago.
            connection.close()
            return queue.claim(run_id, self.name)

    def _prepare(self, run: Run) -> Held:
        is_new = run.epoch == 1 and bool(run.opening)
        history = [] if is_new else run.events()
        answered = [] if is_new else list(run.questions.exclude(answer=""))
        job = jobs.job_of(run, history)
        host = host_for(run.workspace)
        journal = Journal(self._writer, run, history, {question.id for question in answered})
        execution = Execution(
            job,
            models=models_of(host, rehearse=job.rehearsal),
            host=host,
            store=journal,
            history=history,
            resumed_by=run.resumed_by,  # type: ignore[arg-type]
            answers=[_answer(question) for question in answered],
            reuse=jobs.reusable(run),
            replace=orjson.loads(run.replaced),
            on_text=partial(live().publish, run.id),
        )
        return Held(execution, journal, set(journal.answered))

    async def _execute(self, held: Held) -> None:
        if task := asyncio.current_task():
            task.set_name(EXECUTION)
        try:
            await held.execution.run()
            await held.journal.flush()
        except Exception as error:
            if not held.journal.lost and not isinstance(error, LeaseLost):
                await asyncio.wrap_future(self._writer.hurry())
                await asyncio.to_thread(self._fail, held.journal.run_id, error)

    def _fail(self, run_id: UUID, error: Exception) -> None:
        reason = str(error)
        if not isinstance(error, CallsheetError):
            logger.error("Run %s met a fault in Callsheet", run_id, exc_info=error)
            reason = "Callsheet met a fault of its own. The server's log has the details."
        with transaction.atomic():
            held = Run.objects.select_for_update().filter(id=run_id, worker=self.name, status=Status.RUNNING)
            if run := held.first():
                recording.close(run, Status.FAILED, reason)
        connection.close()

    def _let_go(self, run_id: UUID, done: Future[None]) -> None:
        with self._lock:
            if (held := self._held.get(run_id)) and held.done is done:
                del self._held[run_id]
        self._room.release()

    def _holding(self) -> dict[UUID, Held]:
        with self._lock:
            return dict(self._held)

    def _keep(self) -> None:
        sweep_at, started = 0.0, False
        while not self._stopped.is_set():
            try:
                if not started:
                    _take_over()
                    started = True
                holding = self._holding()
                if holding:
                    self._listen(holding)
                if time.monotonic() >= sweep_at:
                    sweep_at = time.monotonic() + min(SWEEP_SECONDS, settings.LEASE_SECONDS / 4)
                    queue.renew(list(holding), self.name)
                    if not self._draining.is_set():
                        self._sweep(room=settings.RUNS_AT_ONCE - len(holding))
            except Exception as error:
                logger.warning("Leases could not be kept: %s", error, exc_info=not isinstance(error, Error))
                connection.close()
            self._stopped.wait(LISTEN_SECONDS)
        connection.close()

    def _sweep(self, room: int) -> None:
        """Takes overdue runs without the broker, which may be the reason why they are overdue."""
        due = queue.sweep()[: max(room, 0)]
        if due and not self._catching_up.is_alive():
            self._catching_up = threading.Thread(target=self._take_all, args=[due], daemon=True)
            self._catching_up.start()

    def _take_all(self, run_ids: list[UUID]) -> None:
        for run_id in run_ids:
            self.take(run_id)
        connection.close()

    def _listen(self, holding: dict[UUID, Held]) -> None:
        """Learns from the database of Stops, answers and lost leases, whichever process they came from."""
        rows = Run.objects.filter(id__in=list(holding)).values_list("id", "epoch", "status", "stop_requested")
        latest = {run_id: rest for run_id, *rest in rows}
        for run_id, held in holding.items():
            epoch, status, stop_requested = latest.get(run_id, (None, None, False))
            if epoch != held.journal.epoch or (status != Status.RUNNING and not held.journal.has_ended):
                held.done.cancel()
            elif stop_requested and not held.stopping:
                held.stopping = True
                self._loop.call_soon_threadsafe(held.execution.stop)
        for question in Question.objects.filter(run__in=list(holding)).exclude(answer=""):
            held = holding[question.run_id]
            if question.id not in held.answered:
                held.answered.add(question.id)
                self._loop.call_soon_threadsafe(held.execution.answer, _answer(question))


def _answer(question: Question) -> Answer:
    return Answer(question.event["path"], question.event["hash"], orjson.loads(question.answer))


def _take_over() -> None:
    """Spares runs the wait for their leases after a restart."""
    now = timezone.now()
    if settings.BROKER_IS_IN_MEMORY:
        # The messages went with the last process.
        Run.objects.filter(status=Status.QUEUED).update(due_at=F("created_at"))
    if connection.vendor == "sqlite":
        running = Run.objects.filter(status=Status.RUNNING)
        gone = [name for name in running.values_list("worker", flat=True).distinct() if _has_died(name)]
        running.filter(worker__in=gone).update(due_at=now)


def _has_died(worker: str) -> bool:
    import psutil

    host, pid, _ = worker.rsplit(" ", 2)
    return host == socket.gethostname() and (int(pid) == os.getpid() or not psutil.pid_exists(int(pid)))


async def _wind_down() -> None:
    if executions := [task for task in asyncio.all_tasks() if task.get_name() == EXECUTION]:
        await asyncio.wait(executions, timeout=GRACE_SECONDS)
    await client.close()
    await tools.close()
