"""The kinds of connection, as the connection form shows them. Nothing here imports litellm."""

import json
import os
import re
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from .types import Connection

COMPATIBLE = "openai_compatible"
OLLAMA = "ollama"
# Routes inside litellm that it lists among its providers.
_INTERNAL = re.compile(r"^(custom|text-completion|aiohttp_|openai_like)|_text$")


@dataclass(frozen=True)
class Field:
    """`name` is "base_url", "api_key", or a key of `Connection.options`."""

    name: str
    label: str
    help: str = ""
    required: bool = False
    secret: bool = False
    placeholder: str = ""
    # The environment variables that supply it when there is no server.
    variables: tuple[str, ...] = ()


@dataclass(frozen=True)
class Provider:
    label: str
    help: str
    fields: tuple[Field, ...]
    # Where it is when the connection has no address of its own.
    address: str = ""
    example_model: str = ""


def _key(*variables: str, help: str = "", required: bool = True) -> Field:
    return Field("api_key", "API key", help, required=required, secret=True, variables=variables)


def _address(placeholder: str, help: str, *variables: str, required: bool = False) -> Field:
    return Field("base_url", "Address", help, required=required, placeholder=placeholder, variables=variables)


def _hosted(label: str, help: str, address: str, model: str, site: str, *variables: str) -> Provider:
    return Provider(label, help, (_key(*variables, help=f"Create one at {site}."),), address, model)


# fmt: off
PROVIDERS: dict[str, Provider] = {
    "openai": _hosted(
        "OpenAI", "GPT models.", "https://api.openai.com/v1", "gpt-5-mini",
        "platform.openai.com", "OPENAI_API_KEY",
    ),
    "anthropic": _hosted(
        "Anthropic", "Claude models.", "https://api.anthropic.com", "claude-sonnet-4-6",
        "console.anthropic.com", "ANTHROPIC_API_KEY",
    ),
    "gemini": _hosted(
        "Google Gemini", "Gemini models.", "https://generativelanguage.googleapis.com/v1beta",
        "gemini-flash-latest", "aistudio.google.com", "GEMINI_API_KEY", "GOOGLE_API_KEY",
    ),
    OLLAMA: Provider(
        "Ollama", "Models on your own computer. Free, and needs no key.",
        (_address("http://localhost:11434", "Leave it empty if it runs here.", "OLLAMA_API_BASE"),),
        "http://localhost:11434", "llama3.2",
    ),
    COMPATIBLE: Provider(
        "OpenAI-compatible address", "LM Studio, llama.cpp, vLLM, a company gateway and most other services.",
        (
            _address("http://localhost:1234/v1", "With or without /v1.", "OPENAI_BASE_URL", required=True),
            _key("OPENAI_API_KEY", help="Leave it empty if the service needs none.", required=False),
        ),
    ),
    "azure": Provider(
        "Azure OpenAI", "OpenAI's models in your Azure account. The model is your deployment's name.",
        (
            _address(
                "https://NAME.openai.azure.com", "Your resource's endpoint.",
                "AZURE_API_BASE", "AZURE_OPENAI_ENDPOINT", required=True,
            ),
            _key("AZURE_API_KEY", "AZURE_OPENAI_API_KEY"),
            Field("api_version", "API version", "Usually left empty.", variables=("AZURE_API_VERSION",)),
        ),
    ),
    "bedrock": Provider(
        "Amazon Bedrock", "Models in your AWS account, with a Bedrock API key or an access key.",
        (
            Field("aws_region_name", "Region", placeholder="us-east-1"),
            _key(help="A Bedrock API key.", required=False),
            Field("aws_access_key_id", "Access key ID"),
            Field("aws_secret_access_key", "Secret access key", secret=True),
        ),
    ),
    "mistral": _hosted(
        "Mistral", "Mistral's models.", "https://api.mistral.ai/v1", "mistral-small-latest",
        "console.mistral.ai", "MISTRAL_API_KEY",
    ),
    "groq": _hosted(
        "Groq", "Open models, served quickly.", "https://api.groq.com/openai/v1", "openai/gpt-oss-120b",
        "console.groq.com", "GROQ_API_KEY",
    ),
    "openrouter": _hosted(
        "OpenRouter", "Many makers' models with one key.", "https://openrouter.ai/api/v1",
        "openai/gpt-5-mini", "openrouter.ai", "OPENROUTER_API_KEY",
    ),
}

OTHER = Provider(
    "Another provider", "Any provider that litellm knows, by its name there, such as deepseek or xai.",
    (_key(required=False), _address("", "Leave it empty for the provider's usual address.")),
)
# fmt: on


def provider(kind: str) -> Provider:
    return PROVIDERS.get(plain_kind(kind), OTHER)


def plain_kind(kind: str) -> str:
    return OLLAMA if kind == "ollama_chat" else kind


def is_kind(kind: str) -> bool:
    return plain_kind(kind) in PROVIDERS or kind in other_kinds()


def litellm_file(name: str) -> Path:
    """A data file that litellm ships, found without the seconds that importing it takes."""
    spec = find_spec("litellm")
    assert spec and spec.origin
    return Path(spec.origin).with_name(name)


@cache
def other_kinds() -> tuple[str, ...]:
    """The names of litellm's other chat providers."""
    listed = json.loads(litellm_file("provider_endpoints_support_backup.json").read_bytes())["providers"]
    names = {name for name, entry in listed.items() if entry.get("endpoints", {}).get("chat_completions")}
    # Neither of litellm's two lists is complete.
    constants = litellm_file("constants.py").read_text(encoding="utf-8")
    names.update(
        re.findall(r'"(.+?)"', constants.partition("\nLITELLM_CHAT_PROVIDERS")[2].partition("\n]")[0])
    )
    return tuple(
        sorted(name for name in names if plain_kind(name) not in PROVIDERS and not _INTERNAL.search(name))
    )


def from_environment(kind: str) -> Connection:
    """The connection that a provider's name stands for when there is no server."""
    values = {
        field.name: next(
            (value for name in field.variables if (value := os.environ.get(name, "").strip())), ""
        )
        for field in provider(kind).fields
    }
    return Connection(
        name=kind,
        kind=plain_kind(kind),
        base_url=values.pop("base_url", ""),
        api_key=values.pop("api_key", ""),
        options={name: value for name, value in values.items() if value},
    )
