"""The queue of record. Every move of a run is a conditional update, so two processes never both make it."""

import logging
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from . import recording
from .live import CHANGED, live
from .models import Run, Status

# Counted since the run last finished a piece of work.
MOST_INTERRUPTIONS = 5
SWEPT_AT_ONCE = 200

logger = logging.getLogger(__name__)


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)


def enqueue(run: Run, resumed_by: str) -> None:
    """Saves a new or locked run as queued, and wakes a worker once that is committed."""
    run.status, run.resumed_by, run.due_at = Status.QUEUED, resumed_by, lease_end()
    run.ended_at, run.stop_requested, run.interruptions = None, False, 0
    run.save()
    transaction.on_commit(lambda: wake([run.id]))


def wake(run_ids: Iterable[UUID]) -> None:
    from kombu.exceptions import OperationalError

    from designer.celery import execute

    try:
        for run_id in run_ids:
            execute.delay(str(run_id))
            live().publish(run_id, CHANGED)
    except OperationalError as error:
        logger.warning("The broker does not answer, so queued runs wait for the sweeper: %s", error)


@transaction.atomic
def claim(run_id: UUID, worker: str) -> Run | None:
    queued = Run.objects.filter(id=run_id, status=Status.QUEUED)
    if queued.update(status=Status.RUNNING, epoch=F("epoch") + 1, worker=worker, due_at=lease_end()):
        return Run.objects.select_related("workspace").get(id=run_id)
    return None


def renew(run_ids: Collection[UUID], worker: str) -> None:
    Run.objects.filter(id__in=run_ids, worker=worker, status=Status.RUNNING).update(due_at=lease_end())


def release(worker: str) -> list[UUID]:
    """Hands a worker's runs back without counting it against them."""
    held = Run.objects.filter(worker=worker, status=Status.RUNNING)
    run_ids = list(held.values_list("id", flat=True))
    held.update(status=Status.QUEUED, resumed_by="recovery", due_at=lease_end())
    return run_ids


def sweep() -> list[UUID]:
    """Queues runs whose lease has lapsed. Returns them, and those whose wake-up may have been lost."""
    due = Run.objects.filter(due_at__lt=timezone.now()).order_by("due_at")
    lapsed = due.filter(status=Status.RUNNING)
    for run_id in lapsed.values_list("id", flat=True)[:SWEPT_AT_ONCE]:
        with transaction.atomic():
            if run := lapsed.select_for_update().filter(id=run_id).first():
                _recover(run)
    forgotten = list(due.filter(status=Status.QUEUED).values_list("id", flat=True)[:SWEPT_AT_ONCE])
    if forgotten:
        Run.objects.filter(id__in=forgotten, status=Status.QUEUED).update(due_at=lease_end())
    return forgotten


def _recover(run: Run) -> None:
    if run.stop_requested:
        recording.close(run, Status.STOPPED, recording.STOPPED_BY_A_PERSON)
    elif run.interruptions >= MOST_INTERRUPTIONS:
        reason = (
            f"The run was interrupted {MOST_INTERRUPTIONS + 1} times in a row without getting further. "
            "The server may be short of memory or disk space. Resume tries again."
        )
        recording.close(run, Status.FAILED, reason)
    else:
        run.status, run.resumed_by = Status.QUEUED, "recovery"
        run.interruptions += 1
        run.save(update_fields=["status", "resumed_by", "interruptions"])
