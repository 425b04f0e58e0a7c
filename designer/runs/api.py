from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from django.http import HttpResponse
from ninja import Field, Header, Query, Router
from ninja import Status as Respond
from pydantic import BaseModel, ConfigDict, JsonValue

from designer.accounts import idempotency
from designer.accounts.access import WorkspaceRequest
from designer.workflows.access import workflow_or_404
from orchestration.engine.events import Status
from orchestration.engine.summary import summarize

from . import actions, listing, watching
from .access import open_questions, run_or_404
from .jobs import Choices
from .models import Question, Run

router = Router(tags=["runs"])
Name = Annotated[str, Field(max_length=500, pattern=r"^[^\x00]*$")]
IDEMPOTENCY_KEY: Any = Header(  # type: ignore[type-arg]
    None,
    alias="Idempotency-Key",
    description="Sent again within a day, it gives the run that it first started.",
)


class Waiting(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    wait: bool = Field(False, description="Answer only once the run has ended or waits for a person.")
    timeout: float = Field(600, gt=0, le=3600, description="The most seconds to wait. The run goes on.")


class NewRun(Waiting):
    input: str = ""
    variables: dict[str, JsonValue] = {}
    rehearse: bool = Field(False, description="Walk the arrows with placeholder text, without a model.")
    connection: Name = Field("", description="Use this connection for every agent, in this run only.")
    model: Name = Field("", description="Use this model for every agent, in this run only.")
    preset: Name = Field("", description="Use this preset for every agent, in this run only.")


class Resumption(Waiting):
    latest: bool = Field(True, description="Go on with the workflow as it is now, not as it was.")


class Rerun(Waiting):
    path: str = Field("", description="Do the work at this path again, even if nothing changed.")
    replace: dict[str, JsonValue] = Field({}, description="The output that the node at a path should have.")


class GivenAnswer(Waiting):
    question: UUID | None = Field(None, description="Needed only if several are open.")
    approved: bool = True
    text: str | None = Field(None, description="The answer, the choice, the edited text, or why not.")


class QuestionOut(BaseModel):
    id: UUID
    run: UUID
    node: str
    wants: str
    ask: str
    show: Any
    choices: list[str]


class Usage(BaseModel):
    model_calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None


class RunBrief(BaseModel):
    id: UUID
    url: str
    status: Status
    rehearsal: bool
    created_at: datetime


class RunOut(RunBrief):
    output: Any
    answered_by: str | None
    path: list[str]
    outputs: dict[str, Any]
    usage: Usage
    error: str | None
    questions: list[QuestionOut]


class RunPage(BaseModel):
    runs: list[RunBrief]
    older: str = Field(description="Send as `before` for the next page. Empty on the last.")


@router.post("/workflows/{workflow_id}/runs", response=RunOut)
def start_run(
    request: WorkspaceRequest, workflow_id: UUID, body: NewRun, key: str | None = IDEMPOTENCY_KEY
) -> dict[str, Any]:
    def start() -> Run:
        workflow = workflow_or_404(request, workflow_id)
        workflow.head.workflow = workflow  # Spares two queries.
        return actions.start(
            workflow.head,
            request.user,
            input=body.input,
            variables=body.variables,
            rehearsal=body.rehearse,
            choices=Choices(body.connection, body.model, body.preset),
        )

    return _after_waiting(request, started_once(request, key, body, start), body)


@router.get("/workflows/{workflow_id}/runs", response=RunPage)
def list_runs(
    request: WorkspaceRequest,
    workflow_id: UUID,
    status: Status | None = None,
    search: str = "",
    before: str = "",
) -> dict[str, Any]:
    page = listing.page_of(
        workflow_or_404(request, workflow_id), status=status or "", search=search, before=before
    )
    return {"runs": [_brief(request, run) for run in page.runs], "older": page.older}


@router.get("/runs/{run_id}", response=RunOut)
def get_run(request: WorkspaceRequest, run_id: UUID) -> dict[str, Any]:
    return _full(request, run_or_404(request, run_id))


@router.delete("/runs/{run_id}", response={204: None})
def delete_run(request: WorkspaceRequest, run_id: UUID) -> Respond[None]:
    actions.delete(run_or_404(request, run_id))
    return Respond(204, None)


@router.get("/runs/{run_id}/events", response=list[dict[str, Any]])
def list_events(request: WorkspaceRequest, run_id: UUID, after: int = Query(0, ge=0, lt=2**31)) -> Any:  # type: ignore[type-arg]
    """The journal's events whose `seq` is above `after`."""
    lines = run_or_404(request, run_id).lines(after)
    return HttpResponse(f"[{','.join(lines)}]", content_type="application/json; charset=utf-8")


@router.post("/runs/{run_id}/stop", response=RunOut)
def stop_run(request: WorkspaceRequest, run_id: UUID) -> dict[str, Any]:
    """Answers once the run has stopped, or after five seconds."""
    run = run_or_404(request, run_id)
    actions.stop(run)
    return _after_waiting(request, run, Waiting(wait=True, timeout=5))


@router.post("/runs/{run_id}/resume", response=RunOut)
def resume_run(
    request: WorkspaceRequest,
    run_id: UUID,
    body: Resumption = Resumption(),  # noqa: B008
    key: str | None = IDEMPOTENCY_KEY,
) -> dict[str, Any]:
    def resume() -> Run:
        actions.resume(run := run_or_404(request, run_id), latest=body.latest)
        return run

    return _after_waiting(request, started_once(request, key, body, resume), body)


@router.post("/runs/{run_id}/rerun", response=RunOut)
def rerun(
    request: WorkspaceRequest, run_id: UUID, body: Rerun, key: str | None = IDEMPOTENCY_KEY
) -> dict[str, Any]:
    """Starts a new run of the latest revision, which reuses all of this run's work that has not changed."""

    def start() -> Run:
        return actions.rerun(run_or_404(request, run_id), request.user, body.path, replacing=body.replace)

    return _after_waiting(request, started_once(request, key, body, start), body)


@router.post("/runs/{run_id}/answer", response=RunOut)
def answer_question(request: WorkspaceRequest, run_id: UUID, body: GivenAnswer) -> dict[str, Any]:
    run = run_or_404(request, run_id)
    actions.answer(run, body.question, request.user, approved=body.approved, text=body.text)
    return _after_waiting(request, run, body)


@router.get("/questions", response=list[QuestionOut])
def list_questions(request: WorkspaceRequest) -> list[dict[str, Any]]:
    """The inbox: up to 500 open questions, oldest first."""
    return [_question(question) for question in open_questions(request.workspace)[:500]]


def started_once(
    request: WorkspaceRequest, key: str | None, body: BaseModel, start: Callable[[], Run]
) -> Run:
    return start() if key is None else run_or_404(request, made_once(request, key, body, lambda: start().id))


def made_once(request: WorkspaceRequest, key: str | None, body: BaseModel, make: Callable[[], UUID]) -> UUID:
    """How the caller waits for the answer is no part of what was asked, so a repeat may change it."""
    asked = [request.path, body.model_dump(exclude={"wait", "timeout", "stream", "stream_options"})]
    return idempotency.once(f"member {request.membership.id}", key, asked, make)


def _after_waiting(request: WorkspaceRequest, run: Run, waiting: Waiting) -> dict[str, Any]:
    if waiting.wait:
        watching.until_settled(run, waiting.timeout)
    return _full(request, run)


def _brief(request: WorkspaceRequest, run: Run) -> dict[str, Any]:
    url = request.build_absolute_uri(run.get_absolute_url())
    return {
        "id": run.id,
        "url": url,
        "status": run.status,
        "rehearsal": run.rehearsal,
        "created_at": run.created_at,
    }


def _full(request: WorkspaceRequest, run: Run) -> dict[str, Any]:
    data = summarize(run.events()).to_data() | _brief(request, run)
    if run.is_working:
        data |= {"output": None, "answered_by": None, "error": None}
    return data | {"questions": [_question(question) for question in run.open_questions()]}


def _question(question: Question) -> dict[str, Any]:
    event = question.event
    return {**event["request"], "id": question.id, "run": question.run_id, "node": event["node"]}
