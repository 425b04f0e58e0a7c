import uuid
from functools import lru_cache

from django.db import models
from django.urls import reverse

from designer.accounts.actions import new_secret
from designer.accounts.models import Budget, Workspace, limit
from designer.runs.models import Run
from designer.workflows.models import Revision, Workflow
from orchestration.spec import WorkflowSpec


class Audience(models.TextChoices):
    MEMBERS = "members", "Members of this workspace"
    LINK = "link", "Anyone who has the link"


class Style(models.TextChoices):
    FORM = "form", "A form, with one answer"
    CHAT = "chat", "A chat"


class Publication(Budget):
    """One revision of a workflow, offered for use."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    workflow = models.OneToOneField(Workflow, models.CASCADE, related_name="+")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    # The revision with its sub-workflows as they were then, as JSON.
    pinned = models.TextField()
    published_at = models.DateTimeField()
    # What programs call it: the model's name, and the tool's.
    name = models.CharField(max_length=60)
    key = models.CharField(max_length=64, unique=True, default=new_secret)
    audience = models.CharField(max_length=10, choices=Audience.choices, default=Audience.MEMBERS)
    style = models.CharField(max_length=10, choices=Style.choices, default=Style.FORM)
    runs_per_minute = limit(1_200)
    runs_per_day = limit(5_000)

    noun = "This published workflow"
    how_to_raise = "Its owner can raise it under Share."
    workspace_id: uuid.UUID

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_published_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("publishing:page", args=[self.key])

    @property
    def spec(self) -> WorkflowSpec:
        return _parsed(self.pinned)

    @property
    def title(self) -> str:
        return self.spec.name or self.name


_parsed = lru_cache(maxsize=32)(WorkflowSpec.model_validate_json)


class Use(models.Model):
    """Marks a run as one whose answer a publication's users may fetch."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="use")
    publication = models.ForeignKey(Publication, models.CASCADE, related_name="+")
    # A program's runs stay off the page, which may be open to more people.
    on_page = models.BooleanField(default=False)

    def __str__(self) -> str:
        return str(self.pk)


class PlaybackLink(models.Model):
    run = models.OneToOneField(Run, models.CASCADE, related_name="+")
    key = models.CharField(max_length=64, unique=True, default=new_secret)
    with_prompts = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Playback of {self.run}"

    def get_absolute_url(self) -> str:
        return reverse("publishing:playback", args=[self.key])
