"""The queue of record. Every move of a run is a conditional update, so two processes never both make it."""

import logging
from collections.abc import Collection
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from . import recording
from .live import CHANGED, live
from .models import Run, Status

# Counted since the run last finished a piece of work.
MOST_INTERRUPTIONS = 5
SWEPT_AT_ONCE = 500

logger = logging.getLogger(__name__)


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)


def enqueue(run: Run, resumed_by: str) -> None:
    """Saves a new or locked run as queued, and wakes a worker once that is committed."""
    run.status, run.resumed_by, run.due_at = Status.QUEUED, resumed_by, lease_end()
    run.ended_at, run.stop_requested, run.interruptions = None, False, 0
    run.save()
    transaction.on_commit(lambda: wake([run.id]))


def wake(run_ids: Collection[UUID]) -> None:
    from kombu.exceptions import OperationalError

    from designer.celery import execute

    try:
        for run_id in run_ids:
            execute.delay(str(run_id))
            live().publish(run_id, CHANGED)
    except OperationalError as error:
        logger.warning("The broker does not answer, so queued runs wait for the next sweep: %s", error)
        Run.objects.filter(id__in=run_ids, status=Status.QUEUED).update(due_at=timezone.now())


@transaction.atomic
def claim(run_id: UUID, worker: str) -> Run | None:
    queued = Run.objects.filter(id=run_id, status=Status.QUEUED)
    if queued.update(status=Status.RUNNING, epoch=F("epoch") + 1, worker=worker, due_at=lease_end()):
        return Run.objects.select_related("workspace").get(id=run_id)
    return None


def renew(run_ids: Collection[UUID], worker: str) -> None:
    if run_ids:
        _update(Run.objects.filter(id__in=run_ids, worker=worker, status=Status.RUNNING), due_at=lease_end())


def release(worker: str) -> list[UUID]:
    """Hands a worker's runs back without counting it against them."""
    held = Run.objects.filter(worker=worker, status=Status.RUNNING)
    return _update(held, status=Status.QUEUED, resumed_by="recovery", due_at=timezone.now())


def sweep() -> list[UUID]:
    """Queues runs whose lease has lapsed. Returns them, and those whose wake-up may have been lost."""
    due = Run.objects.filter(due_at__lt=timezone.now()).order_by("due_at")
    lapsed = due.filter(status=Status.RUNNING)
    if lapsed.exists():
        with transaction.atomic():
            # A frozen process may hold a row's lock. To wait for it would let this worker's leases lapse.
            for run in lapsed.select_for_update(skip_locked=True)[:SWEPT_AT_ONCE]:
                _recover(run)
    return list(due.filter(status=Status.QUEUED).values_list("id", flat=True)[:SWEPT_AT_ONCE])


@transaction.atomic
def _update(runs: QuerySet[Run], **fields: object) -> list[UUID]:
    # Locked in the order in which the journal locks them, or the two would deadlock.
    run_ids = list(runs.select_for_update().order_by("id").values_list("id", flat=True))
    Run.objects.filter(id__in=run_ids).update(**fields)
    return run_ids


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
