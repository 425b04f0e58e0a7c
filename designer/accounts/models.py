import uuid

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models


class Role(models.TextChoices):
    """In rising order: each can do all that the one before it can."""

    VIEWER = "viewer"
    EDITOR = "editor"
    ADMIN = "admin"


def limit(default: int) -> "models.IntegerField[int, int]":
    return models.IntegerField(default=default, validators=[MinValueValidator(1), MaxValueValidator(10**9)])


class Budget(models.Model):
    """How many runs were started lately. Only budgets.py writes the counts, so save with `update_fields`."""

    # Minutes and days are numbered from 1970, in UTC.
    minute = models.IntegerField(default=0)
    used_this_minute = models.IntegerField(default=0)
    day = models.IntegerField(default=0)
    used_today = models.IntegerField(default=0)

    runs_per_minute: "models.IntegerField[int, int]"
    runs_per_day: "models.IntegerField[int, int]"
    # For the message that says that it is used up.
    noun: str
    how_to_raise: str

    class Meta:
        abstract = True


class Workspace(Budget):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=200)
    created_at = models.DateTimeField(auto_now_add=True)
    runs_per_minute = limit(10_000)
    runs_per_day = limit(100_000)
    dollars_per_day = limit(200)
    dollars_day = models.IntegerField(default=0)
    dollars = models.FloatField(default=0)

    noun = "This workspace"
    how_to_raise = "An admin can raise it under Workspace."
    memberships: "models.Manager[Membership]"

    def __str__(self) -> str:
        return self.name


class Membership(models.Model):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role.choices)

    id: int
    workspace_id: uuid.UUID

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "user"], name="one_membership")]

    def __str__(self) -> str:
        return f"{self.user} in {self.workspace}"

    @property
    def name(self) -> str:
        return str(self.user.get_full_name() or self.user.get_username())


class Token(models.Model):
    """Lets a program act as one member of one workspace. Only its digest is kept."""

    membership = models.ForeignKey(Membership, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=200, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    published_only = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class SignInLink(models.Model):
    """Signs one person in, once."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Link for {self.user}"


class Invitation(models.Model):
    """Lets one person join its maker's workspace."""

    made_by = models.ForeignKey(Membership, models.CASCADE, related_name="+")
    role = models.CharField(max_length=10, choices=Role.choices)
    note = models.CharField(max_length=200, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    id: int

    class Meta:
        ordering = ["expires_at"]

    def __str__(self) -> str:
        return self.note


class ResetLink(models.Model):
    """Lets one person choose a new password, once."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    made_by = models.ForeignKey(Membership, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Reset for {self.user}"


class Attempt(models.Model):
    """A password that was wrong, or is being checked."""

    name = models.CharField(max_length=64, db_index=True)
    address = models.CharField(max_length=100, db_index=True)
    made_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.address


class UsedKey(models.Model):
    """An idempotency key, with a digest of the request that brought it and the id of what that made."""

    digest = models.CharField(max_length=64, primary_key=True)
    fingerprint = models.CharField(max_length=64)
    # Empty only inside the transaction that makes it.
    made = models.UUIDField(null=True)
    used_at = models.DateTimeField(auto_now_add=True, db_index=True)

    def __str__(self) -> str:
        return self.digest
