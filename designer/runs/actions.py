"""Everything that a person or a program does to a run. Pages and the API both come through here."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import orjson
from django.contrib.auth.models import User
from django.db import transaction
from django.http import Http404

from designer.accounts import budgets
from designer.connections.actions import host_for, models_of
from designer.workflows.models import Revision
from orchestration.engine.events import JOURNAL_VERSION
from orchestration.engine.execution import Job, preflight
from orchestration.engine.paths import is_within
from orchestration.engine.preflight import MAX_INPUT_CHARACTERS
from orchestration.engine.summary import Summary, summarize
from orchestration.engine.values import as_text
from orchestration.episodes.report import for_people
from orchestration.errors import BadInput
from orchestration.llm.types import Message
from orchestration.spec import WorkflowSpec
from orchestration.spec.plan import team_of

from . import jobs, queue, recording
from .jobs import Choices
from .models import Question, Run, Status, encode
from .traffic import renamed_path, renames


def start(
    revision: Revision,
    user: User | None,
    *,
    input: str = "",
    variables: Mapping[str, Any] | None = None,
    rehearsal: bool = False,
    choices: Choices | None = None,
    as_chat: bool = False,
    messages: Sequence[Message] = (),
    pinned: WorkflowSpec | None = None,
) -> Run:
    """Queues a run. Raises BadInput for all that can be known to be wrong before a model is paid."""
    run = _new_run(revision, user, rehearsal, choices or Choices())
    run.chat = run.id if as_chat else None
    workflow = jobs.workflow_for(run.workspace, revision, Choices(**run.choices), pinned)
    return _submit(run, Job(workflow, input, dict(variables or {}), messages, rehearsal=rehearsal))


def start_for_test(revision: Revision, user: User | None, job: Job, choices: Choices, purpose: str) -> Run:
    """Queues a test case's job, or its judge's."""
    run = _new_run(revision, user, job.rehearsal, choices)
    run.purpose = purpose
    return _submit(run, job)


def continue_chat(
    first: Run,
    user: User | None,
    text: str,
    revision: Revision | None = None,
    pinned: WorkflowSpec | None = None,
) -> Run:
    """The next turn, on `revision` or the latest, from where the last finished turn left off."""
    with _locked(first):
        require_answered(first)
        turns = Run.objects.filter(chat=first.chat).order_by("-created_at")
        last = turns.filter(status=Status.FINISHED).first() or first
        events = last.events()
        job = jobs.job_of(last, events)
        if last.status == Status.FINISHED:
            job = _next_turn(job, summarize(events))
        run = _new_run(revision or first.workflow.head, user, first.rehearsal, Choices(**first.choices))
        run.chat = first.chat
        return _submit(run, replace(_on_revision(job, run, pinned), input=text))


def require_answered(first: Run) -> None:
    if Run.objects.filter(chat=first.chat).latest("created_at").is_under_way:
        raise BadInput("The last message is still being answered. Wait for it, or stop it.")


def rerun(parent: Run, user: User, path: str = "", *, replacing: Mapping[str, Any] | None = None) -> Run:
    """The same input on the latest revision. Only what changed, or is at `path`, is done again."""
    if parent.is_working:
        raise BadInput("This run is still working. Wait for it, or stop it first.")
    events = parent.events()
    started = {event["path"] for event in events if event["type"] == "node_started"}
    for wanted in filter(None, [path, *(replacing or {})]):
        if wanted not in started:
            raise BadInput(f"Nothing ran at “{wanted}” in this run.")
    run = _new_run(parent.workflow.head, user, parent.rehearsal, Choices(**parent.choices))
    kept = {
        place: output
        for place, output in orjson.loads(parent.replaced).items()
        if not (path and is_within(place, path))
    }
    ids = renames(run.revision, [parent.revision.number])[parent.revision.number]
    replaced = {renamed_path(place, ids): output for place, output in (kept | dict(replacing or {})).items()}
    run.parent, run.redone, run.replaced = parent, path, storable(replaced)
    return _submit(run, _on_revision(jobs.job_of(parent, events), run))


def stop(run: Run) -> None:
    """Does nothing to a run that has ended."""
    with _locked(run):
        if run.status == Status.RUNNING:
            run.stop_requested = True
            run.save(update_fields=["stop_requested"])
        elif run.is_under_way:
            recording.close(run, Status.STOPPED, recording.STOPPED_BY_A_PERSON)


def resume(run: Run, *, latest: bool = True) -> None:
    """Carries on without repeating finished work: with `latest`, on the workflow as it is now."""
    with _locked(run):
        if not run.is_resumable:
            raise BadInput(f"Only a failed or stopped run can be resumed. This one is {run.status}.")
        job = jobs.job_of(run, run.events())
        if latest:
            run.revision = run.workflow.head
            job = _on_revision(job, run)
        _submit(run, job, resumed_by="person")


def answer(run: Run, question_id: uuid.UUID | None, user: User, *, approved: bool, text: str | None) -> None:
    """Without an id, answers the only open question. An approval without text passes on what was shown."""
    with _locked(run):
        matching = [question for question in run.open_questions() if question_id in (None, question.id)]
        if not matching:
            raise BadInput("This question is no longer open: it was answered, or the run has ended.")
        if len(matching) > 1:
            raise BadInput(f"This run has {len(matching)} open questions. Say which one you are answering.")
        question = matching[0]
        question.answer = storable(_outcome(question, user, approved, text))
        question.save(update_fields=["answer"])
        if run.status == Status.WAITING:
            queue.enqueue(run, "answer")


def delete(run: Run) -> None:
    """A worker that holds the run finds it gone, and drops it."""
    with _locked(run):
        run.delete()


def _outcome(question: Question, user: User, approved: bool, text: str | None) -> dict[str, Any]:
    request = question.event["request"]
    if request["wants"] != "approval" and not approved:
        raise BadInput("Only an approval can be rejected. Answer this question, or stop the run.")
    if request["wants"] == "choice" and text not in request["choices"]:
        raise BadInput(f"Choose one of: {', '.join(request['choices'])}.")
    if request["wants"] == "text" and not (text or "").strip():
        raise BadInput("Type an answer first.")
    require_bounded(text or "")
    return {"approved": approved, "text": text or "", "by": user.get_full_name() or user.get_username()}


def _new_run(revision: Revision, user: User | None, rehearsal: bool, choices: Choices) -> Run:
    workflow = revision.workflow
    return Run(
        workspace=workflow.workspace,
        workflow=workflow,
        revision=revision,
        started_by=user,
        rehearsal=rehearsal,
        choices=choices.to_data(),
    )


def _on_revision(job: Job, run: Run, pinned: WorkflowSpec | None = None) -> Job:
    """The same request for the run's revision, less the variables and the agent that it no longer has."""
    workflow = jobs.workflow_for(run.workspace, run.revision, Choices(**run.choices), pinned)
    dropped = {*job.workflow.inputs, *job.workflow.variables} - {*workflow.inputs, *workflow.variables}
    # To start with an agent outside the first steps' teams would skip any step since put before it.
    may_hold = any(job.agent in team_of(workflow, start) for start in workflow.starts if job.agent)
    return replace(
        job,
        workflow=workflow,
        variables={name: value for name, value in job.variables.items() if name not in dropped},
        agent=job.agent if may_hold else None,
    )


def _submit(run: Run, job: Job, resumed_by: str = "recovery") -> Run:
    require_bounded(as_text(job.input), *map(as_text, job.variables.values()))
    host = host_for(run.workspace)
    preflight(job, models_of(host, rehearse=job.rehearsal), host)
    run.opening = storable({"type": "run_started", "version": JOURNAL_VERSION, **job.event_fields})
    recording.describe(run, as_text(job.input))
    with transaction.atomic():
        queue.enqueue(run, resumed_by)
        # Last, since every other run of the workspace waits from here to the commit.
        if not job.rehearsal:
            budgets.spend(run.workspace)
    return run


def storable(value: Any) -> str:
    try:
        return encode(value)
    except TypeError:
        raise BadInput(
            "A value holds half of a character, a number of over 64 bits, or too many levels."
        ) from None


def _next_turn(job: Job, ended: Summary) -> Job:
    answer = as_text(for_people(ended.output))
    said = [{"role": "user", "content": job.input}, {"role": "assistant", "content": answer}]
    return replace(job, messages=[*job.messages, *said], agent=ended.holder, variables=ended.variables)


def require_bounded(*texts: str) -> None:
    if (size := sum(map(len, texts))) > MAX_INPUT_CHARACTERS:
        raise BadInput(f"A run takes at most {MAX_INPUT_CHARACTERS:,} characters at once; this is {size:,}.")


@contextmanager
def _locked(run: Run) -> Iterator[None]:
    with transaction.atomic():
        try:
            run.refresh_from_db(from_queryset=Run.objects.select_for_update())
        except Run.DoesNotExist:
            raise Http404 from None
        yield
