from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings

from designer.accounts.models import Workspace
from orchestration.llm import types
from orchestration.spec.presets import Preset

from .models import AllowedHost, AllowedProgram, WorkFolder
from .sealing import unseal

if TYPE_CHECKING:
    from orchestration.tools.host import Host


def connections_of(workspace: Workspace) -> dict[str, types.Connection]:
    return {connection.name: connection.endpoint() for connection in workspace.connections.all()}


def default_preset(workspace: Workspace) -> Preset | None:
    """What a workflow that names no model runs on."""
    connection = workspace.connections.exclude(default_model="").first()
    return Preset(connection=connection.name, model=connection.default_model) if connection else None


def work_folder(workspace: Workspace) -> Path:
    """Where the workspace's programs run and its file lists are read."""
    if chosen := WorkFolder.objects.filter(workspace=workspace).first():
        return Path(chosen.path)
    folder: Path = settings.DATA_FOLDER / "work" / str(workspace.id)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def host_for(workspace: Workspace) -> "Host":
    from orchestration.tools.host import Host, Secret

    allowed = set(AllowedProgram.objects.filter(workspace=workspace).values_list("fingerprint", flat=True))
    return Host(
        workdir=work_folder(workspace),
        allows_program=lambda program: program.fingerprint in allowed,
        allowed_hosts=tuple(AllowedHost.objects.filter(workspace=workspace).values_list("host", flat=True)),
        secrets={
            secret.name: Secret(opened["value"], secret.host)
            for secret in workspace.secrets.all()
            if (opened := unseal(secret.sealed))
        },
        connections=connections_of(workspace),
    )
