import uuid
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.db import models

from designer.accounts.models import Workspace
from orchestration.llm import types
from orchestration.llm.providers import OLLAMA, provider
from orchestration.tools.addresses import is_listed
from orchestration.tools.search_services import SEARCH_SERVICES

from .sealing import unseal


class Connection(models.Model):
    """An endpoint with its key. Workflows refer to it by name."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="connections")
    name = models.CharField(max_length=200)
    kind = models.CharField(max_length=100)
    base_url = models.CharField(max_length=2000, blank=True)
    # The key, the headers, the provider's further settings and the address's query, which may hold a key.
    sealed = models.TextField(blank=True)
    timeout = models.FloatField(default=120)
    max_parallel = models.PositiveIntegerField(null=True, blank=True)
    default_model = models.CharField(max_length=500, blank=True)
    # The models that the endpoint listed when it was last tested.
    listed_models = models.JSONField(default=list, blank=True)
    # Someone other than a server admin chose the address, so each call checks where its name leads.
    is_guarded = models.BooleanField(default=False)
    is_default = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    workspace_id: uuid.UUID

    class Meta:
        ordering = ["-is_default", "created_at"]
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_connection_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def private(self) -> dict[str, Any]:
        return unseal(self.sealed) or {}

    @property
    def is_unreadable(self) -> bool:
        return unseal(self.sealed) is None

    @property
    def is_search(self) -> bool:
        return self.kind in SEARCH_SERVICES

    @property
    def chosen_address(self) -> str:
        """Empty where calls go to a provider's own service."""
        return self.base_url or (provider(OLLAMA).address if self.kind == OLLAMA else "")

    def endpoint(self, allowed_hosts: Iterable[str] | None = None) -> types.Connection:
        """Give the workspace's `allowed_hosts` where that saves a query for each connection."""
        if allowed_hosts is None:
            allowed_hosts = AllowedHost.of(self.workspace_id)
        private = self.private
        query = private.pop("query", "")
        return types.Connection(
            name=self.name,
            kind=self.kind,
            base_url=f"{self.base_url}?{query}" if query else self.base_url,
            timeout=self.timeout,
            max_parallel=self.max_parallel,
            default_model=self.default_model,
            public_only=self.is_guarded and not is_listed(self.chosen_address, allowed_hosts),
            **private,
        )


class Secret(models.Model):
    """A value that web tools use by name, and that is only ever sent to one host: with none, to programs."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="secrets")
    name = models.CharField(max_length=100)
    host = models.CharField(max_length=300, blank=True)
    sealed = models.TextField()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_secret_name")]

    def __str__(self) -> str:
        return self.name


class Allowance(models.Model):
    """Something that a server admin has let one workspace reach."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    allowed_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True


class AllowedProgram(Allowance):
    fingerprint = models.CharField(max_length=200)
    label = models.TextField()
    source = models.TextField(blank=True)

    class Meta:
        ordering = ["-created_at"]
        constraints = [models.UniqueConstraint(fields=["workspace", "fingerprint"], name="one_program")]

    def __str__(self) -> str:
        return self.label


class AllowedHost(Allowance):
    host = models.CharField(max_length=300)

    class Meta:
        ordering = ["host"]
        constraints = [models.UniqueConstraint(fields=["workspace", "host"], name="one_host")]

    def __str__(self) -> str:
        return self.host

    @classmethod
    def of(cls, workspace_id: uuid.UUID) -> Iterable[str]:
        """Read when first needed, and then only once."""
        return cls.objects.filter(workspace=workspace_id).values_list("host", flat=True)


class WorkFolder(Allowance):
    path = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace"], name="one_work_folder")]

    def __str__(self) -> str:
        return self.path
