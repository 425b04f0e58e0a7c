"""An admin of one workspace may not use a connection to reach what belongs to the server."""

import socket

from django.contrib.auth.models import User

from orchestration.errors import BadInput
from orchestration.llm.providers import COMPATIBLE, OLLAMA, OTHER
from orchestration.tools.addresses import host_and_port, is_listed, is_public

from . import kinds
from .models import AllowedHost, Connection


def require_may_use(connection: Connection, user: User) -> None:
    if user.is_superuser:
        return
    endpoint = connection.endpoint()
    has_key = endpoint.api_key or {"aws_access_key_id", "aws_secret_access_key"} <= endpoint.options.keys()
    # Without a key of its own, litellm would look for the server's.
    if not has_key and connection.kind not in (COMPATIBLE, OLLAMA) and not connection.is_search:
        raise BadInput("This connection needs a key of its own.")
    if not connection.base_url and kinds.form_of(connection.kind) is OTHER:
        raise BadInput("Give this provider's address.")
    address, allowed = connection.chosen_address, AllowedHost.of(connection.workspace_id)
    host = host_and_port(address)[0]
    if address and not is_listed(address, allowed) and not _resolves_publicly(host):
        raise BadInput(f"{host} is not a public address. An admin of this server can allow it.")


def _resolves_publicly(host: str) -> bool:
    try:
        return all(is_public(str(found[4][0])) for found in socket.getaddrinfo(host, None))
    except (OSError, ValueError):
        return False
