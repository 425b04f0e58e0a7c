"""The database as a store for journals. One thread commits for all of a process's runs, in groups."""

import asyncio
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from concurrent.futures import Future
from uuid import UUID

from django.conf import settings
from django.db import Error, connection, transaction

from orchestration.engine.events import Event

from . import queue, recording
from .live import CHANGED, live
from .models import Run, Status, encode

# How long events that nobody waits for may gather.
GATHER_SECONDS = 0.03

logger = logging.getLogger(__name__)


class LeaseLost(Exception):
    """The run belongs to another worker, or was deleted, or the database is away. Leave it to the sweeper."""


class Journal:
    """One run's events, under one lease."""

    def __init__(self, writer: "Writer", run: Run, history: list[Event], answered: Collection[UUID]) -> None:
        self.writer, self.run_id, self.epoch = writer, run.id, run.epoch
        self.key = Run._meta.pk.get_db_prep_value(run.id, connection)
        self.events = list(history)
        # Questions whose answers the execution started with.
        self.answered = answered
        self.was_interrupted = run.interruptions > 0
        self.lost = False

    @property
    def has_ended(self) -> bool:
        return bool(self.events) and self.events[-1]["type"] == "run_ended"

    def append(self, event: Event) -> None:
        self.events.append(event)
        self.writer.add(self, event, encode(event))

    async def flush(self) -> None:
        await asyncio.wrap_future(self.writer.hurry())
        if self.lost:
            raise LeaseLost


Batch = dict[Journal, list[tuple[Event, str]]]


class Writer:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._batch: Batch = defaultdict(list)
        self._waiting: list[Future[None]] = []
        self._closing = False
        self._thread = threading.Thread(target=self._work, name="journal", daemon=True)
        self.start: Callable[[], None] = self._thread.start

    def add(self, journal: Journal, event: Event, line: str) -> None:
        with self._changed:
            if not self._batch:
                self._changed.notify()
            self._batch[journal].append((event, line))

    def hurry(self) -> Future[None]:
        """Done once all that was added so far is committed, or its journal is marked as lost."""
        done: Future[None] = Future()
        done.set_running_or_notify_cancel()
        with self._changed:
            self._waiting.append(done)
            self._changed.notify()
        return done

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(settings.LEASE_SECONDS)

    def _work(self) -> None:
        while not self._closing or self._batch:
            with self._changed:
                self._changed.wait_for(lambda: self._batch or self._waiting or self._closing)
                self._changed.wait_for(lambda: self._waiting or self._closing, GATHER_SECONDS)
                batch, self._batch = self._batch, defaultdict(list)
                waiting, self._waiting = self._waiting, []
            self._write({journal: events for journal, events in batch.items() if not journal.lost})
            for done in waiting:
                done.set_result(None)
        connection.close()

    def _write(self, batch: Batch) -> None:
        patience = time.monotonic() + settings.LEASE_SECONDS
        while batch:
            try:
                return commit(batch)
            except Error as error:
                logger.warning("The journal could not be written: %s", error)
                connection.close()
                if time.monotonic() > patience or self._closing:
                    break
                time.sleep(0.5)
            except Exception:
                if len(batch) == 1:
                    logger.exception("A run's events could not be recorded")
                    break
                # One run's fault must not cost the others their work.
                for journal, events in batch.items():
                    self._write({journal: events})
                return None
        for journal in batch:
            journal.lost = True
        return None


def commit(batch: Batch) -> None:
    # SQL by hand, since every model call waits for this, and the ORM is slow to build it.
    with transaction.atomic(), connection.cursor() as cursor:
        lock = "FOR UPDATE" if connection.features.has_select_for_update else ""
        cursor.execute(
            f"SELECT id, epoch FROM runs_run WHERE id IN ({', '.join(['%s'] * len(batch))}) "
            f"AND status = 'running' ORDER BY id {lock}",
            [journal.key for journal in batch],
        )
        leases = set(cursor.fetchall())
        held = {journal: batch[journal] for journal in batch if (journal.key, journal.epoch) in leases}
        # A commit whose answer was lost is sent again. Under one lease, the same number is the same event.
        cursor.executemany(
            "INSERT INTO runs_entry (run_id, seq, line) VALUES (%s, %s, %s) ON CONFLICT DO NOTHING",
            [(journal.key, event["seq"], line) for journal in held for event, line in held[journal]],
        )
        for journal, events in held.items():
            for event, _ in events:
                _follow(journal, event)
    for journal in batch:
        journal.lost = journal not in held
        live().publish(journal.run_id, CHANGED)


def _follow(journal: Journal, event: Event) -> None:
    if event.get("effect") == "person":
        recording.note_question(journal.run_id, event)
    if event["type"] == "effect_finished" and journal.was_interrupted:
        journal.was_interrupted = False
        Run.objects.filter(id=journal.run_id).update(interruptions=0)
    if event["type"] == "run_ended":
        _end(journal)


def _end(journal: Journal) -> None:
    run = Run.objects.get(id=journal.run_id)
    stop_requested = run.stop_requested
    recording.settle(run, journal.events)
    if run.status != Status.WAITING:
        return
    # A Stop or an answer may have come in just as the run was settling down to wait.
    if stop_requested:
        recording.close(run, Status.STOPPED, recording.STOPPED_BY_A_PERSON)
    elif run.questions.exclude(answer="").exclude(id__in=journal.answered).exists():
        queue.enqueue(run, "answer")
