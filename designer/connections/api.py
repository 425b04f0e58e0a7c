from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Router, Schema, Status

from designer.accounts.access import WorkspaceRequest, needs

from . import actions, testing
from .models import Connection

router = Router(tags=["connections"])


class ConnectionOut(Schema):
    """A key or header that was stored is never given back."""

    id: UUID
    name: str
    kind: str
    base_url: str
    has_key: bool
    timeout: float
    max_parallel: int | None
    default_model: str

    @staticmethod
    def resolve_has_key(connection: Connection) -> bool:
        return bool(connection.private.get("api_key"))


class TestResult(Schema):
    ok: bool
    message: str
    models: list[str]


@router.get("/connections", response=list[ConnectionOut])
def list_connections(request: WorkspaceRequest) -> list[Connection]:
    return list(Connection.objects.filter(workspace=request.workspace))


@router.post("/connections", response=ConnectionOut)
@needs("admin")
def add_connection(request: WorkspaceRequest, body: actions.Settings) -> Connection:
    return _store(request, Connection(workspace=request.workspace), body)


@router.patch("/connections/{connection_id}", response=ConnectionOut)
@needs("admin")
def change_connection(request: WorkspaceRequest, connection_id: UUID, body: actions.Settings) -> Connection:
    """A new address or kind drops the stored key and headers, unless they are given again."""
    return _store(request, _find(request, connection_id), body)


@router.delete("/connections/{connection_id}", response={204: None})
@needs("admin")
def delete_connection(request: WorkspaceRequest, connection_id: UUID) -> Status[None]:
    _find(request, connection_id).delete()
    return Status(204, None)


@router.post("/connections/{connection_id}/test", response=TestResult)
@needs("admin")
def test_connection(request: WorkspaceRequest, connection_id: UUID) -> object:
    connection = _find(request, connection_id)
    return testing.try_out(connection, connection.default_model)


def _find(request: WorkspaceRequest, connection_id: UUID) -> Connection:
    return get_object_or_404(Connection, id=connection_id, workspace=request.workspace)


def _store(request: WorkspaceRequest, connection: Connection, changes: actions.Settings) -> Connection:
    actions.apply(connection, changes, request.user)
    actions.save(connection)
    return connection
