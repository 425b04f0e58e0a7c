import uuid
from functools import cached_property

import orjson
from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from designer.runs.models import Run
from designer.workflows.models import Revision, Workflow
from orchestration.cases.case import Case


class StoredCase(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="cases")
    place = models.PositiveIntegerField()
    # The case as JSON. Its node ids are those of the revision with this number.
    data = models.TextField()
    revision_number = models.PositiveIntegerField()
    latest = models.ForeignKey("Result", models.SET_NULL, null=True, related_name="+")

    # Set by actions.cases_of, which follows the nodes that were renamed since.
    case: Case

    class Meta:
        ordering = ["place"]

    def __str__(self) -> str:
        return str(self.id)


class Batch(models.Model):
    """One press of Run: some or all of a workflow's cases, on one revision."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="batches")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    started_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    choices = models.JSONField(default=dict)
    has_every_case = models.BooleanField()
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)
    stopped = models.BooleanField(default=False)

    total = models.PositiveIntegerField()
    passed = models.PositiveIntegerField(default=0)
    failed = models.PositiveIntegerField(default=0)
    tokens = models.BigIntegerField(default=0)
    cost = models.FloatField(null=True, default=0)

    workflow_id: uuid.UUID
    results: "models.Manager[Result]"

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["workflow"], condition=models.Q(ended_at__isnull=True), name="one_open_batch"
            )
        ]

    def __str__(self) -> str:
        return f"{self.passed} of {self.total} passed"

    def get_absolute_url(self) -> str:
        return reverse("cases:batch", args=[self.id])

    @property
    def status(self) -> str:
        return "running" if not self.ended_at else "stopped" if self.done < self.total else "finished"

    @property
    def done(self) -> int:
        return self.passed + self.failed

    @property
    def percent(self) -> int:
        """Rounded down, so that 100 means all."""
        return 100 * self.passed // self.total

    @property
    def model(self) -> str:
        return " · ".join(self.choices.values())


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    JUDGING = "judging"
    PASSED = "passed"
    FAILED = "failed"
    STOPPED = "stopped"


class Result(models.Model):
    batch = models.ForeignKey(Batch, models.CASCADE, related_name="results")
    # The case as it was run, which a later edit does not change.
    data = models.TextField()
    state = models.CharField(max_length=10, choices=State.choices, default=State.QUEUED)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    judging = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    # Copied from the runs, which may be deleted. The first is a JSON list.
    why = models.TextField(default="[]")
    answer_line = models.TextField(blank=True)
    tally = models.TextField(blank=True)

    id: int
    run_id: uuid.UUID | None

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.state

    @cached_property
    def case(self) -> Case:
        return Case.model_validate_json(self.data)

    @property
    def faults(self) -> list[str]:
        return list(orjson.loads(self.why))

    @property
    def run_url(self) -> str:
        return reverse("runs:detail", args=[self.run_id]) if self.run_id else ""
