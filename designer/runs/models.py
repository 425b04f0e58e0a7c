import uuid
from functools import cached_property
from typing import Any

import orjson
from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from designer.accounts.models import Workspace
from designer.workflows.models import Revision, Workflow
from orchestration.engine.events import Event


def encode(value: Any) -> str:
    """JSON is kept as text: PostgreSQL's own type would reorder keys, and refuses some characters."""
    return orjson.dumps(value).decode()


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    FINISHED = "finished"
    FAILED = "failed"
    STOPPED = "stopped"


WORKING = (Status.QUEUED, Status.RUNNING)
UNDER_WAY = (*WORKING, Status.WAITING)
RESUMABLE = (Status.FAILED, Status.STOPPED)


class Run(models.Model):
    """A run's place in the queue, and what lists show of it. Its journal is the record of what happened."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="runs")
    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="runs", db_index=False)
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="runs")
    started_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    status = models.CharField(max_length=10, choices=Status.choices, default=Status.QUEUED)

    rehearsal = models.BooleanField(default=False)
    # "test" for a test case and "judge" for its judging. These stay out of the runs list and the inbox.
    purpose = models.CharField(max_length=10, blank=True)
    # What was chosen for this run alone: see jobs.Choices.
    choices = models.JSONField(default=dict)
    # A rerun takes what has not changed from its parent, except at `redone`, and the outputs in
    # `replaced` (JSON, by path).
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="reruns")
    redone = models.TextField(blank=True)
    replaced = models.TextField(default="{}")
    # The turns of a chat share the id of the first.
    chat = models.UUIDField(null=True, db_index=True)
    # A chat turn's request and result in full, as JSON, so that a long chat opens without reading journals.
    exchange = models.TextField(blank=True)

    # The job as a run_started event, while the journal may not hold it yet.
    opening = models.TextField(blank=True)
    resumed_by = models.CharField(max_length=10, default="recovery")
    stop_requested = models.BooleanField(default=False)
    # Each claim raises the epoch, and only the worker that holds the latest may write.
    epoch = models.PositiveIntegerField(default=0)
    worker = models.CharField(max_length=300, blank=True)
    # When the sweeper steps in: the end of a running run's lease, or of the patience for a queued one.
    due_at = models.DateTimeField(null=True)
    interruptions = models.PositiveIntegerField(default=0)

    request_line = models.TextField(blank=True)
    result_line = models.TextField(blank=True)
    # Case-folded here, because SQLite only knows the case of ASCII letters.
    searchable = models.TextField(blank=True)
    tokens = models.BigIntegerField(default=0)
    cost = models.FloatField(null=True)
    # Where it went, paid and failed, as JSON, so that the overlay reads no journal.
    tally = models.TextField(blank=True)
    ended_at = models.DateTimeField(null=True)

    workspace_id: uuid.UUID
    workflow_id: uuid.UUID
    revision_id: uuid.UUID
    entries: "models.Manager[Entry]"
    questions: "models.Manager[Question]"

    class Meta:
        indexes = [
            models.Index(fields=["workflow", "purpose", "created_at", "id"], name="runs_by_time"),
            models.Index(fields=["workflow", "purpose", "status", "created_at", "id"], name="runs_by_status"),
            models.Index(fields=["status", "due_at"], name="runs_due"),
            models.Index(
                fields=["workflow", "started_by", "created_at"],
                condition=models.Q(chat__isnull=False),
                name="chat_turns",
            ),
        ]

    def __str__(self) -> str:
        return self.request_line

    def get_absolute_url(self) -> str:
        return reverse("runs:detail", args=[self.id])

    @property
    def is_working(self) -> bool:
        return self.status in WORKING

    @property
    def is_under_way(self) -> bool:
        return self.status in UNDER_WAY

    @property
    def is_resumable(self) -> bool:
        return self.status in RESUMABLE

    @property
    def seconds(self) -> float | None:
        return (self.ended_at - self.created_at).total_seconds() if self.ended_at else None

    @property
    def chat_url(self) -> str:
        return reverse("runs:conversation", args=[self.workflow_id, self.chat or self.id])

    def open_questions(self) -> "list[Question]":
        return list(self.questions.filter(answer="")) if self.is_under_way else []

    def lines(self, after: int = 0) -> list[str]:
        """The journal's events as JSON."""
        return list(self.entries.filter(seq__gt=after).order_by("seq").values_list("line", flat=True))

    def events(self, after: int = 0) -> list[Event]:
        return [orjson.loads(line) for line in self.lines(after)]


class Entry(models.Model):
    """One event of a run's journal, as it would stand in a log file."""

    pk = models.CompositePrimaryKey("run_id", "seq")
    run = models.ForeignKey(Run, models.CASCADE, related_name="entries", db_index=False)
    seq = models.PositiveIntegerField()
    line = models.TextField()

    def __str__(self) -> str:
        return self.line


class Question(models.Model):
    """What a run has asked a person. It goes once the journal holds the answer."""

    # Made from the run, the path and the request's hash: a changed question is another question.
    id = models.UUIDField(primary_key=True)
    run = models.ForeignKey(Run, models.CASCADE, related_name="questions")
    run_id: uuid.UUID
    asked_at = models.DateTimeField(default=timezone.now)
    # The effect_started event, and the outcome once given. Both JSON.
    asked = models.TextField()
    answer = models.TextField(blank=True)

    class Meta:
        ordering = ["asked_at", "id"]

    def __str__(self) -> str:
        return str(self.id)

    @cached_property
    def event(self) -> dict[str, Any]:
        return dict(orjson.loads(self.asked))
