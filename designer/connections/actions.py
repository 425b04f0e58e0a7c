"""What runs need of a workspace's connections, and everything that changes one."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

from django.conf import settings
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db import connection as database
from django.db.models import QuerySet
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from designer.accounts.models import Workspace
from orchestration.errors import BadInput
from orchestration.llm import routing
from orchestration.llm.addresses import normalise
from orchestration.llm.client import Models
from orchestration.llm.providers import plain_kind
from orchestration.spec.presets import Preset
from orchestration.tools import secrets
from orchestration.tools.host import Host
from orchestration.tools.search_services import SEARCH_SERVICES

from . import kinds
from .models import Connection
from .policy import require_may_use
from .sealing import seal, unseal

Line = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=10_000, pattern=r"^[^\x00]*$"),
    BeforeValidator(lambda text: "" if text is None else text),
]

# One query, by hand, since every run asks it twice.
_REACH = """
SELECT 'program', fingerprint, '', '' FROM connections_allowedprogram WHERE workspace_id = %s
UNION ALL SELECT 'host', host, '', '' FROM connections_allowedhost WHERE workspace_id = %s
UNION ALL SELECT 'folder', path, '', '' FROM connections_workfolder WHERE workspace_id = %s
UNION ALL SELECT 'secret', name, host, sealed FROM connections_secret WHERE workspace_id = %s
"""


class Settings(BaseModel):
    """What to set on a connection. Whatever is left out stays as it is."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    name: Line = Field("", title="Name", max_length=200, description="What workflows call it.")
    kind: Line = Field("", title="Provider", max_length=100, description="openai_compatible, or a provider.")
    base_url: Line = Field("", title="Address", max_length=1900)
    api_key: Line = Field("", title="API key")
    headers: dict[Line, Line] = Field({}, title="Extra headers", max_length=50)
    options: dict[Line, Line] = Field({}, title="Settings", description="Such as Azure's api_version.")
    timeout: float = Field(120, title="Timeout", gt=0, le=86_400)
    max_parallel: int | None = Field(None, title="Calls at once", ge=1, le=10_000)
    default_model: Line = Field("", title="Model", max_length=500)


def model_connections(workspace: Workspace) -> QuerySet[Connection]:
    return Connection.objects.filter(workspace=workspace).exclude(kind__in=SEARCH_SERVICES)


def default_preset(workspace: Workspace) -> Preset | None:
    """What a workflow that names no model runs on."""
    found = (
        model_connections(workspace).exclude(default_model="").values_list("name", "default_model").first()
    )
    return Preset(connection=found[0], model=found[1]) if found else None


def _own_folder(workspace: Workspace) -> Path:
    folder: Path = settings.DATA_FOLDER / "work" / str(workspace.id)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def host_for(workspace: Workspace) -> Host:
    rows: defaultdict[str, list[list[str]]] = defaultdict(list)
    with database.cursor() as cursor:
        cursor.execute(_REACH, [Workspace._meta.pk.get_db_prep_value(workspace.id, database)] * 4)
        for kind, *row in cursor.fetchall():
            rows[kind].append(row)
    programs, hosts, folders = (tuple(row[0] for row in rows[kind]) for kind in ("program", "host", "folder"))
    return Host(
        workdir=Path(folders[0]) if folders else _own_folder(workspace),
        allows_program=lambda program: program.fingerprint in programs,
        allowed_hosts=hosts,
        secrets={
            name: secrets.Secret(opened["value"], host)
            for name, host, sealed in rows["secret"]
            if (opened := unseal(sealed))
        },
        connections={
            connection.name: connection.endpoint(hosts)
            for connection in Connection.objects.filter(workspace=workspace)
        },
    )


def models_of(host: Host, *, rehearse: bool = False) -> Models:
    chatting = {name: found for name, found in host.connections.items() if found.kind not in SEARCH_SERVICES}
    return Models(chatting, rehearse=rehearse)


def apply(connection: Connection, changes: Settings, user: User) -> bool:
    """Changes the connection without saving it. Returns whether a new address cost it a key or a header."""
    given = changes.model_dump(exclude_unset=True)
    kind = plain_kind(given.pop("kind", connection.kind).lower())
    kinds.require_known(kind)
    address, _, query = normalise(given.pop("base_url", connection.base_url), kind).partition("?")
    old = connection.private
    moved = (kind, address) != (connection.kind, connection.base_url)
    private = {} if moved else dict(old)
    options = private.get("options", {}) | given.pop("options", {})
    if unknown := options.keys() - {field.name for field in kinds.form_of(kind).fields}:
        raise BadInput(f"This provider has no setting called “{min(unknown)}”.")
    private |= {name: given.pop(name) for name in ("api_key", "headers") if name in given}
    private |= {"options": {name: value for name, value in options.items() if value}} | (
        {"query": query} if query else {}
    )

    connection.kind, connection.base_url, connection.sealed = kind, address, seal(private)
    for name, value in given.items():
        setattr(connection, name, value)
    connection.name = connection.name or _free_name(connection)
    if moved:
        connection.listed_models = []
        connection.is_guarded = bool(connection.chosen_address) and not user.is_superuser
    if not connection.is_search:
        routing.check(connection.endpoint())
    elif not address and not SEARCH_SERVICES[kind].base_url:
        raise BadInput("This search service needs its address.")
    require_may_use(connection, user)
    return moved and any(value and not private.get(name) for name, value in old.items())


def save(connection: Connection) -> None:
    try:
        with transaction.atomic():
            connection.save()
    except IntegrityError:
        raise BadInput(
            f"There is already a connection called “{connection.name}”. Choose another name."
        ) from None


@transaction.atomic
def make_default(connection: Connection) -> None:
    Connection.objects.filter(workspace=connection.workspace).update(is_default=False)
    Connection.objects.filter(workspace=connection.workspace, id=connection.id).update(is_default=True)


def _free_name(connection: Connection) -> str:
    taken = set(Connection.objects.filter(workspace=connection.workspace).values_list("name", flat=True))
    name = kinds.usual_name(connection.kind, connection.base_url)
    candidates = [name, *(f"{name} {number}" for number in range(2, len(taken) + 2))]
    return next(candidate for candidate in candidates if candidate not in taken)
