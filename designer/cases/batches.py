"""Runs cases. All of a batch's progress is in the database, so any worker can take it a step further."""

import logging
from collections.abc import Collection
from contextlib import suppress
from uuid import UUID

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.utils import timezone

from designer.connections.actions import host_for, models_of
from designer.runs import actions as runs
from designer.runs import jobs
from designer.runs.jobs import Choices
from designer.runs.models import Run, Status, encode
from designer.runs.recording import EMPHASIS, close, one_line
from designer.workflows.models import Workflow
from orchestration.cases import checks
from orchestration.engine.execution import Job, preflight
from orchestration.errors import BadInput, CallsheetError

from .actions import locked
from .models import Batch, Result, State, StoredCase
from .wake import wake

ENDS_AT_A_PERSON = "The test case ends here, where a person is asked."
BATCHES_KEPT = 50
AT_WORK = (State.RUNNING, State.JUDGING)

logger = logging.getLogger(__name__)


def start(workflow: Workflow, user: User, choices: Choices, only: Collection[UUID] | None = None) -> Batch:
    """Raises BadInput if no case could run, as when there is no model."""
    with locked(workflow) as rows:
        chosen = [row for row in rows if only is None or row.id in only]
        if not chosen:
            raise BadInput("There is no case to run. Add one first.")
        if Batch.objects.filter(workflow=workflow, ended_at=None).exists():
            raise BadInput("Tests are already running. Wait for them, or stop them.")
        _require_runnable(workflow, choices, chosen)
        batch = Batch.objects.create(
            workflow=workflow,
            revision=workflow.head,
            started_by=user,
            choices=choices.to_data(),
            has_every_case=len(chosen) == len(rows),
            total=len(chosen),
        )
        results = Result.objects.bulk_create(
            Result(batch=batch, data=row.case.model_dump_json()) for row in chosen
        )
        for row, result in zip(chosen, results, strict=True):
            row.latest = result
        StoredCase.objects.bulk_update(chosen, ["latest"])
        _forget_old(batch)
        wake(workflow.id)
    return batch


def _forget_old(latest: Batch) -> None:
    """Trying single cases many times never pushes out the results of running them all."""
    alike = Batch.objects.filter(workflow=latest.workflow, has_every_case=latest.has_every_case)
    if old := list(alike.values_list("id", flat=True)[BATCHES_KEPT:]):
        for field in ("run", "judging"):
            Run.objects.filter(id__in=Result.objects.filter(batch__in=old).values(field)).delete()
        Batch.objects.filter(id__in=old).delete()


def _require_runnable(workflow: Workflow, choices: Choices, rows: list[StoredCase]) -> None:
    spec = jobs.workflow_for(workflow.workspace, workflow.head, choices)
    host = host_for(workflow.workspace)
    for row in rows:
        try:
            job = checks.job_for(row.case.fitted_to(spec), spec)
        except BadInput:
            continue  # That case fails by itself, and says why.
        return preflight(job, models_of(host), host)
    return None


def stop(batch: Batch) -> None:
    with transaction.atomic():
        if Batch.objects.filter(id=batch.id, ended_at=None).update(stopped=True):
            batch.results.filter(state=State.QUEUED).update(state=State.STOPPED)
            advance(batch.id)


def advance_all(workflow_id: UUID | None = None) -> None:
    """For a worker's threads. It does no harm to call this twice, or at once from two processes."""
    try:
        batches = Batch.objects.filter(ended_at=None).order_by()
        for batch_id in (batches.filter(workflow=workflow_id) if workflow_id else batches).values_list(
            "id", flat=True
        ):
            advance(batch_id)
    except Exception:
        logger.exception("Tests could not be moved on, and will be looked at again")
    finally:
        connection.close()


@transaction.atomic
def advance(batch_id: UUID) -> None:
    batch = Batch.objects.select_for_update().filter(id=batch_id, ended_at=None).first()
    if batch is None:
        return
    before = dict(vars(batch))
    under_way = list(batch.results.filter(state__in=AT_WORK).select_related("run", "judging"))
    at_work = sum(_step(batch, result) for result in under_way)
    queued = batch.results.filter(state=State.QUEUED)
    while at_work < checks.AT_ONCE and (result := queued.first()):
        at_work += _step(batch, result)
    if not at_work:
        batch.ended_at = timezone.now()
    if vars(batch) != before:
        batch.save()


def _step(batch: Batch, result: Result) -> bool:
    """Whether the case is still at work. One case's fault never holds up the rest."""
    try:
        with transaction.atomic():
            faults = _begin(batch, result) if result.state == State.QUEUED else _follow(batch, result)
    except CallsheetError as error:
        faults = [str(error)]
    except Exception:
        logger.exception("A test case met a fault in Callsheet")
        faults = ["Callsheet met a fault of its own. The server's log has the details."]
    if faults is not None:
        _finish(batch, result, faults)
    return faults is None


def _begin(batch: Batch, result: Result) -> list[str] | None:
    spec = jobs.workflow_for(batch.workflow.workspace, batch.revision, Choices(**batch.choices))
    result.run = _queue(batch, checks.job_for(result.case.fitted_to(spec), spec), "test")
    result.state = State.RUNNING
    result.save()
    return None


def _follow(batch: Batch, result: Result) -> list[str] | None:
    """The case's faults, once it has ended."""
    run = result.judging if result.state == State.JUDGING else result.run
    if run is None:
        return ["Its run was deleted before it ended."]
    if batch.stopped and run.is_under_way:
        runs.stop(run)
    if run.is_working:
        return None
    events = run.events()
    if result.state == State.JUDGING:
        return checks.judged(events)
    spec = jobs.job_of(run, events).workflow
    if run.status == Status.WAITING and (user := batch.started_by):
        replies = {
            asked.id: checks.reply_to(asked.event, result.case, spec, events)
            for asked in run.open_questions()
        }
        for question_id, reply in replies.items():
            if reply:
                with suppress(BadInput):  # Someone answered it on the run's page just now.
                    runs.answer(run, question_id, user, **reply)
        if any(replies.values()):
            return None
    findings = checks.check(result.case, spec, events)
    if waiting := Run.objects.select_for_update().filter(id=run.id, status=Status.WAITING).first():
        close(waiting, Status.STOPPED, ENDS_AT_A_PERSON)
    result.tally, result.answer_line = run.tally, EMPHASIS.sub("", one_line(findings.answer))
    if not (judging := checks.judge_job(result.case, spec, findings)):
        return findings.faults
    if batch.stopped:
        return ["It was stopped before it was judged."]
    result.judging, result.state = _queue(batch, judging, "judge"), State.JUDGING
    result.save()
    return None


def _queue(batch: Batch, job: Job, purpose: str) -> Run:
    return runs.start_for_test(batch.revision, batch.started_by, job, Choices(**batch.choices), purpose)


def _finish(batch: Batch, result: Result, faults: list[str]) -> None:
    made = [run for run in (result.run, result.judging) if run]
    was_cut_short = batch.stopped and (
        any(run.status == Status.STOPPED for run in made) or (result.case.judge and not result.judging)
    )
    result.state = State.PASSED if not faults else State.STOPPED if was_cut_short else State.FAILED
    result.why = encode(faults if result.state == State.FAILED else [])
    result.save()
    batch.passed += result.state == State.PASSED
    batch.failed += result.state == State.FAILED
    for run in made:
        batch.tokens += run.tokens
        batch.cost = None if batch.cost is None or run.cost is None else batch.cost + run.cost
