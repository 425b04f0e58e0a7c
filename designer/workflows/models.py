"""Node and Edge rows hold the live drawing. Every change also leaves a Revision, which never changes."""

import json
import threading
import uuid
from collections import OrderedDict

from django.conf import settings
from django.db import models
from django.urls import reverse

from designer.accounts.models import Workspace
from orchestration.spec import WorkflowSpec

from . import deltas

SNAPSHOT_EVERY = 100
REMEMBERED_SPECS = 32

_specs: OrderedDict[uuid.UUID, WorkflowSpec] = OrderedDict()
_specs_lock = threading.Lock()


class Workflow(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="workflows")
    name = models.TextField()
    description = models.TextField(blank=True)
    # Empty only inside the transaction that creates the workflow.
    head: "Revision" = models.ForeignKey("Revision", models.SET_NULL, null=True, related_name="+")  # type: ignore[assignment]
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)
    deleted_at = models.DateTimeField(null=True, blank=True)

    nodes: "models.Manager[Node]"
    revisions: "models.Manager[Revision]"

    class Meta:
        ordering = ["-updated_at"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("workflows:edit", args=[self.id])


class Node(models.Model):
    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="nodes")
    key = models.CharField(max_length=200)
    kind = models.CharField(max_length=20)
    name = models.TextField()
    settings = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workflow", "key"], name="one_node_for_each_key")]

    def __str__(self) -> str:
        return self.name


class Edge(models.Model):
    source = models.ForeignKey(Node, models.CASCADE, related_name="edges")
    # A key, not a row: an unfinished drawing may point at a node that is not there.
    target = models.CharField(max_length=200)
    kind = models.CharField(max_length=20)
    place = models.PositiveIntegerField()
    settings = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"{self.source} {self.kind} {self.target}"


class Revision(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="revisions")
    number = models.PositiveIntegerField()
    # What changed since the revision before or, in a snapshot, since an empty workflow.
    # Text, because PostgreSQL's JSON type forgets the order of keys.
    delta = models.TextField()
    summary = models.TextField()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    # The browser tab that made it: a tab's edits never clash with its own.
    tab = models.CharField(max_length=40, blank=True)
    # The editor's id for the command, which a tab sends again if it heard no answer.
    command = models.CharField(max_length=60, blank=True)
    # The field being typed in, and the number of the revision where that stretch of typing began.
    topic = models.TextField(blank=True)
    step = models.PositiveIntegerField()
    # The numbers of the revisions that Undo and Redo return to from here.
    undo_to = models.PositiveIntegerField(null=True)
    redo_to = models.PositiveIntegerField(null=True)
    # Old node id to new, so that an edit from a tab that is behind still finds its node.
    renamed = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workflow", "number"], name="one_revision_a_number")]

    def __str__(self) -> str:
        return f"{self.number}: {self.summary}"

    @property
    def snapshot_number(self) -> int:
        return self.number - (self.number - 1) % SNAPSHOT_EVERY

    def spec(self) -> WorkflowSpec:
        """The workflow as it was. The object is shared: copy it to change it."""
        spec = _specs.get(self.id)
        if spec is None:
            chain = Revision.objects.filter(
                workflow_id=self.workflow_id,  # type: ignore[attr-defined]
                number__range=(self.snapshot_number, self.number),
            )
            spec = deltas.replay(map(json.loads, chain.order_by("number").values_list("delta", flat=True)))
        self.remember(spec)
        return spec

    def remember(self, spec: WorkflowSpec) -> None:
        with _specs_lock:
            _specs[self.id] = spec
            _specs.move_to_end(self.id)
            if len(_specs) > REMEMBERED_SPECS:
                _specs.popitem(last=False)


class Version(models.Model):
    """A name that someone gave to a revision."""

    revision = models.OneToOneField(Revision, models.CASCADE, related_name="version")
    name = models.CharField(max_length=200)

    def __str__(self) -> str:
        return self.name
