"""Where an export finds each model. All are reached by OpenAI's protocol, which every target speaks."""

from typing import Any, NamedTuple

from orchestration.llm.providers import COMPATIBLE, OLLAMA, PROVIDERS, other_kinds, plain_kind
from orchestration.spec import Preset

from .layout import Code, call
from .program import Program

_PATHS = {"anthropic": "/v1", "gemini": "/openai", "mistral": "", "groq": "", "openrouter": ""}
_SETTINGS = {"temperature", "max_tokens", "top_p", "frequency_penalty", "presence_penalty", "stop"}


class Endpoint(NamedTuple):
    """`name` and `address` are source. Without an address, OPENAI_BASE_URL has to give one."""

    name: Any
    address: Any
    key_variable: str
    needs_key: bool
    settings: dict[str, Any]


def endpoint(program: Program, preset: Preset) -> Endpoint:
    connection, model = preset.connection, preset.model
    prefix, _, rest = model.partition("/")
    if not connection and rest and (plain_kind(prefix) in PROVIDERS or prefix in other_kinds()):
        connection, model = prefix, rest
    kind = plain_kind(program.kinds.get(connection, connection.lower())) or "openai"
    model = rest if rest and kind != COMPATIBLE and plain_kind(prefix) == kind else model
    settings = preset.model_dump(include=_SETTINGS, exclude_defaults=True) | preset.extra
    if kind == "openai" and "max_tokens" in settings:
        settings["max_completion_tokens"] = settings.pop("max_tokens")
    name = model or _unnamed(program, PROVIDERS.get(kind, PROVIDERS["openai"]).example_model or "gpt-5-mini")
    if kind in _PATHS:
        provider = PROVIDERS[kind]
        program.note(f"{provider.label} is reached at its OpenAI-compatible address.")
        program.environment.add(variable := provider.fields[0].variables[0])
        return Endpoint(name, provider.address + _PATHS[kind], variable, True, settings)
    if kind == OLLAMA:
        program.note("Ollama is reached at its OpenAI-compatible address, with its own context size.")
        program.environment.add("OLLAMA_API_BASE")
        address = Code(f'os.getenv("OLLAMA_API_BASE", "{PROVIDERS[OLLAMA].address}") + "/v1"')
        return Endpoint(name, address, "", False, settings)
    program.environment |= {"OPENAI_API_KEY", "OPENAI_BASE_URL"}
    if kind == "openai":
        usual = call("os.getenv", "OPENAI_BASE_URL", PROVIDERS[kind].address)
        return Endpoint(name, usual, "OPENAI_API_KEY", True, settings)
    if connection != COMPATIBLE:
        program.note(
            f"The connection “{connection}” is not in this file. Set OPENAI_BASE_URL to an "
            "OpenAI-compatible address for it, and OPENAI_API_KEY if that needs a key."
        )
    return Endpoint(name, None, "OPENAI_API_KEY", False, settings)


def _unnamed(program: Program, example: str) -> Any:
    program.note(f"Where no model is named, OPENAI_MODEL names it, or else it is {example}.")
    program.environment.add("OPENAI_MODEL")
    return call("os.getenv", "OPENAI_MODEL", example)
