"""Everything that changes a stored workflow. Pages and the API both come through here."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone
from pydantic import ValidationError

from designer.accounts.models import Workspace
from designer.connections.actions import default_preset, model_connections
from designer.problems import HOLDS_NUL
from orchestration.errors import BadInput
from orchestration.formats import export as exporting
from orchestration.formats.bundle import bundle
from orchestration.formats.mistakes import explain
from orchestration.spec import ARROW_KINDS, SubWorkflow, WorkflowSpec

from . import deltas
from .edits.inner import stored_id, with_readable_names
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


class Origin(NamedTuple):
    """Where in the editor a change came from. Revision says what each is for."""

    tab: str = ""
    command: str = ""
    topic: str = ""


ELSEWHERE = Origin()


def save(
    workflow: Workflow, spec: WorkflowSpec, user: User, summary: str, origin: Origin = ELSEWHERE
) -> Revision:
    """Makes `spec` the latest revision, unless it already is. Saves on one topic undo together."""
    with editing(workflow) as current:
        head = workflow.head
        if not deltas.between(current, spec):
            return head
        revision = _next(head, user, summary, origin, undo_to=head.number)
        same_field = origin.topic and (origin.tab, origin.topic) == (head.tab, head.topic)
        if same_field and timezone.now() - head.created_at < TYPING_PAUSE:
            revision.step, revision.undo_to = head.step, head.undo_to
        return _append(workflow, current, spec, revision)


def undo(workflow: Workflow, user: User, origin: Origin = ELSEWHERE) -> Revision:
    with editing(workflow) as current:
        head = workflow.head
        if head.undo_to is None:
            raise BadInput("There is nothing to undo.")
        target = workflow.revisions.get(number=head.undo_to)
        revision = _next(head, user, "Undid a change", origin, undo_to=target.undo_to, redo_to=head.number)
        return _append(workflow, current, target.spec(), revision)


def redo(workflow: Workflow, user: User, origin: Origin = ELSEWHERE) -> Revision:
    with editing(workflow) as current:
        head = workflow.head
        if head.redo_to is None:
            raise BadInput("There is nothing to redo.")
        target = workflow.revisions.get(number=head.redo_to)
        revision = _next(head, user, "Redid a change", origin, undo_to=head.number, redo_to=target.redo_to)
        return _append(workflow, current, target.spec(), revision)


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


def delete_from_bin(workflow: Workflow) -> None:
    """Its history, runs, test cases and links go with it."""
    Workflow.objects.filter(id=workflow.id, deleted_at__isnull=False).delete()


def bundled(revision: Revision) -> WorkflowSpec:
    """The revision with the latest revision of every stored workflow that it runs, however deep."""

    def read_workflow(name: str) -> WorkflowSpec | None:
        if (child_id := stored_id(name)) is None:
            return None
        neighbours = Workflow.objects.filter(workspace__workflows__revisions=revision).select_related("head")
        child = neighbours.filter(id=child_id).first()
        if child is None:
            raise BadInput("the workflow that it runs is not in this workspace. Choose another.")
        if child.deleted_at:
            raise BadInput(f"“{child.name}” is in the bin. Restore it, or choose another workflow.")
        return child.head.spec()

    spec = revision.spec()
    runs_others = any(isinstance(node, SubWorkflow) for node in spec.nodes.values())
    return bundle(spec, lambda name: None, read_workflow) if runs_others else spec


def export(workflow: Workflow, format: str) -> exporting.Exported:
    """The latest revision as a file. Stored workflows travel with it, and so does the workspace's model."""
    spec = with_readable_names(bundled(workflow.head))
    if not spec.models and (default := default_preset(workflow.workspace)):
        spec = spec.model_copy(update={"models": {"main": default}})
    kinds = dict(model_connections(workflow.workspace).values_list("name", "kind"))
    return exporting.export(spec, format, kinds)


def _next(head: Revision, user: User, summary: str, origin: Origin, **links: int | None) -> Revision:
    number = head.number + 1
    return Revision(number=number, step=number, summary=summary, author=user, **origin._asdict(), **links)


def _append(workflow: Workflow, old: WorkflowSpec, new: WorkflowSpec, revision: Revision) -> Revision:
    try:
        # Edits copy without checking. What is over a limit here could never be read back.
        WorkflowSpec.model_validate(dict(new))
    except ValidationError as error:
        raise BadInput(explain(error)[0].text) from None
    since = WorkflowSpec() if revision.number == revision.snapshot_number else old
    revision.workflow, revision.renamed = workflow, deltas.renamed(old, new)
    revision.delta = json.dumps(deltas.between(since, new), ensure_ascii=False, separators=(",", ":"))
    if "\\u0000" in revision.delta.replace("\\\\", ""):
        raise BadInput(HOLDS_NUL)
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
        Edge(
            source=row,
            target=arrow.to,
            kind=kind,
            place=place,
            settings=arrow.model_dump(mode="json", exclude_defaults=True, exclude={"to"}),
        )
        for row in rows
        for kind in ARROW_KINDS
        for place, arrow in enumerate(getattr(spec.nodes[row.key], kind, ()))
    )
