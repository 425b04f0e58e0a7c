"""What someone who only uses a published workflow can do and learn. Every way in comes through here.

They give the request and the declared inputs, and get the final answer. Nothing else crosses: an error's own
words can quote a prompt, and a run that did not finish may hold an answer that nobody has approved.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import orjson
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.shortcuts import get_object_or_404

from designer.accounts import budgets
from designer.accounts.access import WorkspaceRequest
from designer.problems import Refused
from designer.runs import actions
from designer.runs.models import Entry, Run, Status
from orchestration.engine.summary import summarize
from orchestration.episodes.report import for_people
from orchestration.errors import BadInput
from orchestration.llm.types import Message

from .models import Publication, Use

UNAVAILABLE = "This workflow cannot run at the moment. Its owner can see why under Share."
WITHOUT_AN_ANSWER: dict[str, str] = {
    Status.QUEUED: "It is still working.",
    Status.RUNNING: "It is still working.",
    Status.WAITING: "It is waiting for a person on the team.",
    Status.FAILED: "It could not produce an answer. Its owner can see why under Runs.",
    Status.STOPPED: "It was stopped, or its answer was not approved.",
}


@dataclass(frozen=True)
class Answer:
    run: Run
    output: Any

    @property
    def is_final(self) -> bool:
        return bool(self.run.status == Status.FINISHED)

    @property
    def why_not(self) -> str:
        return WITHOUT_AN_ANSWER.get(self.run.status, "")


def on_offer() -> QuerySet[Publication]:
    return Publication.objects.filter(workflow__deleted_at=None)


def ready_to_run() -> QuerySet[Publication]:
    return on_offer().select_related("revision__workflow__workspace").defer("revision__delta")


def named(request: WorkspaceRequest, name: str) -> Publication:
    found = name.isprintable() and ready_to_run().filter(workspace=request.workspace, name=name).first()
    if not found:
        raise Refused(404, f"No workflow is published as “{name[:100]}” in this workspace.")
    return found


def own_run(request: WorkspaceRequest, run_id: UUID) -> Run:
    offered = on_offer().filter(workspace=request.workspace)
    return get_object_or_404(Run, id=run_id, started_by=request.user, use__publication__in=offered)


def start(
    publication: Publication,
    user: User | None,
    text: str,
    given: Mapping[str, Any],
    *,
    earlier: Sequence[Message] = (),
    as_chat: bool = False,
    on_page: bool = False,
) -> Run:
    inputs = publication.spec.inputs
    # The workflow's other variables are its owner's to set, and to know of.
    if unknown := given.keys() - inputs.keys():
        raise BadInput(f"There is no input called “{min(unknown)}”. It has: {', '.join(inputs) or 'none'}.")
    values = {name: field.read(name, given.get(name)) for name, field in inputs.items()}
    actions.require_bounded(text, *map(actions.storable, values.values()), *(m["content"] for m in earlier))
    actions.storable([text, earlier])
    return _use(
        publication,
        on_page,
        lambda: actions.start(
            publication.revision,
            user,
            input=text,
            variables=values,
            messages=earlier,
            as_chat=as_chat,
            pinned=publication.spec,
        ),
    )


def carry_on(publication: Publication, user: User | None, first: Run, text: str) -> Run:
    """The next turn of a chat on the page."""
    actions.require_bounded(text)
    actions.require_answered(first)
    return _use(
        publication,
        True,
        lambda: actions.continue_chat(first, user, text, publication.revision, publication.spec),
    )


@transaction.atomic
def _use(publication: Publication, on_page: bool, submit: Callable[[], Run]) -> Run:
    budgets.spend(publication)
    try:
        run = submit()
    except BadInput:
        raise BadInput(UNAVAILABLE) from None
    Use.objects.create(run=run, publication=publication, on_page=on_page)
    return run


def answers(runs: QuerySet[Run]) -> list[Answer]:
    ending = Entry.objects.filter(run=OuterRef("id")).order_by("-seq").values("line")[:1]
    return [
        Answer(
            run,
            for_people(orjson.loads(vars(run)["ending"])["output"])
            if run.status == Status.FINISHED
            else None,
        )
        for run in runs.annotate(ending=Subquery(ending)).defer("opening").order_by("created_at")
    ]


def answer_of(run: Run) -> Answer:
    for answer in answers(Run.objects.filter(id=run.id)):
        return answer
    raise Refused(404, "This run was deleted.")


def tokens_of(run: Run) -> tuple[int, int]:
    usage = summarize(run.events()).usage
    return usage.input_tokens, usage.output_tokens
