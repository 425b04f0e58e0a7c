"""Finds the connection and model that a preset means, and what is wrong with them, before any request."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass

from ..errors import BadInput
from . import prices
from .addresses import normalise
from .providers import COMPATIBLE, from_environment, is_kind, plain_kind, provider
from .types import Client, Connection, Route

# These sign in with whatever account the machine has, so they may go only to their own addresses.
_AMBIENT = ("bedrock", "sagemaker", "vertex", "github_copilot", "chatgpt", "amazon", "aws")
# At these, some models' own names begin with the provider's.
_SELF_NAMING = (COMPATIBLE, "openrouter", "groq")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# litellm puts a model's name in the URL for some providers, and takes a URL as the address for others.
_LEAVES_ADDRESS = re.compile(r"://|\.\.|[?#\\\x00-\x1f]|^/")


@dataclass(frozen=True)
class Directory:
    connections: Mapping[str, Connection]
    clients: Mapping[str, Client]
    # Whether a provider's name also stands for a connection, with its key from the environment.
    environment: bool

    def route(self, name: str, model: str) -> Route:
        """Raises BadInput, naming the remedy, if the pair cannot be used."""
        name, model = name.strip(), model.strip()
        if not name:
            name, model = self._choose(model)
        if name in self.clients:
            return Route(Connection(name, "custom"), model or name, self.clients[name])
        connection = self._stored(name) or self._from_environment(name)
        check(connection)
        model = model or connection.default_model.strip()
        if connection.kind not in _SELF_NAMING:
            prefix, _, rest = model.partition("/")
            model = rest if rest and plain_kind(prefix) == plain_kind(connection.kind) else model
        if not model:
            raise BadInput(f"No model is chosen for the connection “{connection.name}”. Choose one.")
        if connection.kind != COMPATIBLE and _LEAVES_ADDRESS.search(model):
            raise BadInput(f"“{model}” is not a model's name. An address belongs in a connection.")
        return Route(connection, model)

    def _choose(self, model: str) -> tuple[str, str]:
        """The connection for a preset that names none."""
        prefix, _, rest = model.partition("/")
        named = [*self.clients, *self.connections]
        if rest and (prefix in named or (self.environment and not named and is_kind(prefix))):
            return prefix, rest
        if named:
            return named[0], model
        if not self.environment:
            raise BadInput("There is no connection to a model yet. Add one under Connections, or rehearse.")
        if os.environ.get("OPENAI_BASE_URL"):
            return COMPATIBLE, model
        if not model:
            raise BadInput("No model is chosen. Name one, such as ollama/llama3.2, or rehearse without one.")
        if kind := prices.provider_of(model) or ("openai" if os.environ.get("OPENAI_API_KEY") else ""):
            return kind, model
        raise BadInput(
            f"Nothing says where the model “{model}” runs. Name its provider, as in ollama/{model}, "
            "or give its address with --base-url or OPENAI_BASE_URL."
        )

    def _stored(self, name: str) -> Connection | None:
        """By name; failing that, the only one of that kind, so that a shared file works as it is."""
        if name in self.connections:
            return self.connections[name]
        for alike in (
            [found for key, found in self.connections.items() if key.casefold() == name.casefold()],
            [found for found in self.connections.values() if plain_kind(found.kind) == plain_kind(name)],
        ):
            if len(alike) == 1:
                return alike[0]
        return None

    def _from_environment(self, name: str) -> Connection:
        if not self.environment:
            known = ", ".join(f"“{known}”" for known in self.connections)
            remedy = f"Add it under Connections, or choose {known}." if known else "Add it under Connections."
            raise BadInput(f"There is no connection named “{name}”. {remedy}")
        kind = name.lower()
        if not is_kind(kind):
            raise BadInput(
                f"The connection “{name}” is not a provider's name, such as openai, anthropic or ollama. "
                "Change it, or choose a model for this run with --model and --base-url."
            )
        if kind == "openai" and os.environ.get("OPENAI_BASE_URL"):
            kind = COMPATIBLE
        connection = from_environment(kind)
        for field in provider(kind).fields:
            if field.required and not getattr(connection, field.name):
                raise BadInput(
                    f"The connection “{name}” needs the environment variable {field.variables[0]}. Set it."
                )
        return connection


def check(connection: Connection) -> None:
    """Raises BadInput for a connection that could not work, or could send a secret astray."""
    if problem := _problem(connection):
        raise BadInput(f"The connection “{connection.name}” {problem}")


def _problem(connection: Connection) -> str | None:
    kind, options = connection.kind, connection.options
    if not is_kind(kind):
        return f"is of a kind, “{kind}”, that Callsheet does not know. Choose a provider from the list."
    try:
        address = normalise(connection.base_url, kind)
    except BadInput as wrong:
        return f"has a bad address. {wrong}"
    fields = provider(kind).fields
    if not address and any(field.name == "base_url" and field.required for field in fields):
        return "has no address. Add one."
    values = [connection.api_key.strip(), *connection.headers.values(), *options.values()]
    if not all(value.isascii() and value.isprintable() for value in values):
        return "has a line break or an unusual character in its key or a header. Paste it again."
    if not all(_HEADER_NAME.fullmatch(name) for name in connection.headers):
        return "has a header whose name holds a space or a mark that names cannot have. Correct it."
    if kind == COMPATIBLE:
        return None
    if any(value.startswith(("os.environ/", "oidc/")) for value in values):
        return "refers to a secret kept elsewhere. Paste the value itself."
    if not re.fullmatch(r"[a-z0-9-]*", options.get("aws_region_name", "")):
        return "has a region that is not a region's name, such as us-east-1. Correct it."
    signs_itself = connection.api_key or (
        options.get("aws_access_key_id") and options.get("aws_secret_access_key")
    )
    if address and kind.startswith(_AMBIENT) and not (kind == "bedrock" and signs_itself):
        return "would send this computer's own sign-in to its address. Leave the address empty."
    return None
