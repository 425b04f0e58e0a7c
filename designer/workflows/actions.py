"""Everything that changes a stored workflow. Pages and the API both come through here."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from designer.accounts.models import Workspace
from orchestration.errors import BadInput
from orchestration.spec import ARROW_KINDS, SubWorkflow, WorkflowSpec

from . import deltas
from .models import Edge, Node, Revision, Version, Workflow

UNTITLED = "Untitled workflow"
# Typing in one field is one undo step, until the writer pauses for this long.
TYPING_PAUSE = timedelta(seconds=30)

User = Any


@transaction.atomic
def create(workspace: Workspace, spec: WorkflowSpec, user: User, summary: str = "Created") -> Workflow:
    workflow = Workflow.objects.create(workspace=workspace)
    _append(workflow, WorkflowSpec(), spec, Revision(number=1, step=1, summary=summary, author=user))
    return workflow


@contextmanager
def editing(workflow: Workflow) -> Iterator[WorkflowSpec]:
    """Holds the workflow against other writers, and gives its latest spec."""
    with transaction.atomic():
        latest = Workflow.objects.select_for_update().values_list("head", flat=True).get(id=workflow.id)
        if latest != workflow.head.id:
            workflow.head = Revision.objects.defer("delta").get(id=latest)
        yield workflow.head.spec()


def save(workflow: Workflow, spec: WorkflowSpec, user: User, summary: str, *, topic: str = "") -> Revision:
    """Makes `spec` the latest revision, unless it already is. Saves on one `topic` undo together."""
    with editing(workflow) as current:
        head = workflow.head
        if not deltas.between(current, spec):
            return head
        typing_on = topic and topic == head.topic and timezone.now() - head.created_at < TYPING_PAUSE
        revision = Revision(
            number=head.number + 1,
            step=head.step if typing_on else head.number + 1,
            undo_to=head.undo_to if typing_on else head.number,
            summary=summary,
            author=user,
            topic=topic,
        )
        return _append(workflow, current, spec, revision)


def undo(workflow: Workflow, user: User) -> Revision:
    with editing(workflow):
        head = workflow.head
        if head.undo_to is None:
            raise BadInput("There is nothing to undo.")
        target = workflow.revisions.get(number=head.undo_to)
        return _return_to(workflow, target, user, "Undid a change", target.undo_to, head.number)


def redo(workflow: Workflow, user: User) -> Revision:
    with editing(workflow):
        head = workflow.head
        if head.redo_to is None:
            raise BadInput("There is nothing to redo.")
        target = workflow.revisions.get(number=head.redo_to)
        return _return_to(workflow, target, user, "Redid a change", head.number, target.redo_to)


def name_version(revision: Revision, name: str) -> None:
    """Names a revision, or with an empty name takes its name away."""
    if name := name.strip()[:200]:
        Version.objects.update_or_create(revision=revision, defaults={"name": name})
    else:
        Version.objects.filter(revision=revision).delete()


def rename(workflow: Workflow, name: str, user: User) -> None:
    with editing(workflow) as spec:
        save(workflow, spec.model_copy(update={"name": name}), user, f"Renamed the workflow to “{name}”")


def duplicate(workflow: Workflow, user: User) -> Workflow:
    spec = workflow.head.spec().model_copy(update={"name": f"{workflow.name} (copy)"})
    return create(workflow.workspace, spec, user, f"Copied from “{workflow.name}”")


def move_to_bin(workflow: Workflow) -> None:
    workflow.deleted_at = timezone.now()
    workflow.save(update_fields=["deleted_at"])


def take_from_bin(workflow: Workflow) -> None:
    workflow.deleted_at = None
    workflow.save(update_fields=["deleted_at"])


def stored_id(reference: object) -> UUID | None:
    """A workflow node names a stored workflow by its id. Any other name is an included workflow's."""
    try:
        return UUID(reference) if isinstance(reference, str) else None
    except ValueError:
        return None


def bundled(revision: Revision) -> WorkflowSpec:
    """The revision with the latest revision of every stored workflow that it runs, however deep."""
    spec = revision.spec()
    included = dict(spec.workflows)
    waiting = [spec, *included.values()]
    while waiting:
        owner = waiting.pop()
        for node_id, node in owner.nodes.items():
            if not isinstance(node, SubWorkflow):
                continue
            if isinstance(node.workflow, WorkflowSpec):
                waiting.append(node.workflow)
            elif node.workflow not in included and (child_id := stored_id(node.workflow)):
                child = _stored_child(revision, child_id, owner.name_of(node_id))
                included[node.workflow] = child
                waiting += [child, *child.workflows.values()]
    return (
        spec if included.keys() == spec.workflows.keys() else spec.model_copy(update={"workflows": included})
    )


def _stored_child(parent: Revision, child_id: UUID, node_name: str) -> WorkflowSpec:
    workflows = Workflow.objects.select_related("head")
    child = workflows.filter(id=child_id, workspace__workflows__revisions=parent).first()
    if child is None:
        raise BadInput(f"“{node_name}” runs a workflow that is not in this workspace. Choose another.")
    if child.deleted_at:
        raise BadInput(f"“{node_name}” runs “{child.name}”, which is in the bin. Restore it first.")
    return child.head.spec()


def _return_to(
    workflow: Workflow, target: Revision, user: User, summary: str, undo_to: int | None, redo_to: int | None
) -> Revision:
    number = workflow.head.number + 1
    revision = Revision(
        number=number, step=number, summary=summary, author=user, undo_to=undo_to, redo_to=redo_to
    )
    return _append(workflow, workflow.head.spec(), target.spec(), revision)


def _append(workflow: Workflow, old: WorkflowSpec, new: WorkflowSpec, revision: Revision) -> Revision:
    since = WorkflowSpec() if revision.number == revision.snapshot_number else old
    revision.workflow, revision.renamed = workflow, deltas.renamed(old, new)
    revision.delta = json.dumps(deltas.between(since, new), ensure_ascii=False, separators=(",", ":"))
    revision.save(force_insert=True)
    revision.remember(new)
    _write_rows(workflow, new, deltas.changed_nodes(old, new))
    workflow.head, workflow.name, workflow.description = revision, new.name or UNTITLED, new.description
    workflow.save(update_fields=["head", "name", "description", "updated_at"])
    return revision


def _write_rows(workflow: Workflow, spec: WorkflowSpec, keys: list[str]) -> None:
    workflow.nodes.filter(key__in=keys).delete()
    rows = Node.objects.bulk_create(
        Node(
            workflow=workflow,
            key=key,
            kind=node.kind,
            name=spec.name_of(key),
            settings={name: value for name, value in node.to_data().items() if name not in ARROW_KINDS},
        )
        for key in keys
        if (node := spec.nodes.get(key))
    )
    Edge.objects.bulk_create(
        Edge(source=row, target=arrow.to, kind=kind, place=place, settings=settings)
        for row in rows
        for kind in ARROW_KINDS
        for place, arrow in enumerate(getattr(spec.nodes[row.key], kind, ()))
        for settings in [data if isinstance(data := arrow.to_data(), dict) else {}]
    )
