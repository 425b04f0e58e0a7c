"""The transport for named providers: litellm translates the request and its chunks, and does no more."""

import asyncio
import copy
import os
import re
import threading
from collections.abc import AsyncGenerator
from typing import Any

from .addresses import address_of
from .providers import OLLAMA, plain_kind, provider
from .refusals import Refusal, refusal_from
from .types import Chunk, Payload, Route

# litellm reads its own settings, addresses and keys among them, from the same arguments as the model's.
# So only these go as arguments, and any other extra parameter goes in the request's body.
_PARAMETERS = frozenset({
    "messages", "tools", "tool_choice", "parallel_tool_calls", "response_format", "stream", "stream_options",
    "temperature", "top_p", "max_tokens", "max_completion_tokens", "stop", "seed", "frequency_penalty",
    "presence_penalty", "logit_bias", "logprobs", "top_logprobs", "reasoning_effort", "thinking", "verbosity",
    "web_search_options", "service_tier", "user", "top_k", "safety_settings",
})  # fmt: skip
_OLLAMA_OPTIONS = frozenset({
    "num_ctx", "num_predict", "num_keep", "num_batch", "num_gpu", "num_thread", "min_p", "typical_p",
    "repeat_penalty", "repeat_last_n", "mirostat", "mirostat_eta", "mirostat_tau",
})  # fmt: skip
_OLLAMA_MODEL = {
    "litellm_provider": "ollama",
    "mode": "chat",
    "input_cost_per_token": 0,
    "output_cost_per_token": 0,
}
_ENVIRONMENT = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_MODE": "PRODUCTION",
    # Either of these would take requests round the wire.
    "DISABLE_AIOHTTP_TRANSPORT": "False",
    "LITELLM_HTTP2": "False",
}
_PREFIXES = re.compile(r"^(litellm\.\w+: |\w+(Exception|Error)\W+)+")
_ADVICE = re.compile(r"\s*(To drop (these|unsupported)|Set `?litellm\.|Traceback \().*", re.DOTALL)

_loading = threading.Lock()
_litellm: Any = None


async def load() -> None:
    if _litellm is None:
        await asyncio.to_thread(_import)


def _import() -> None:
    global _litellm
    with _loading:
        if _litellm is not None:
            return
        os.environ.update(_ENVIRONMENT)
        import litellm

        from . import wire

        litellm.suppress_debug_info = litellm.disable_token_counter = True
        litellm.disable_hf_tokenizer_download = True
        wire.install()
        _litellm = litellm


async def send(route: Route, payload: Payload) -> AsyncGenerator[list[Chunk]]:
    from .wire import carrying

    if plain_kind(route.connection.kind) == OLLAMA:
        # litellm asks about a model that it does not know at Ollama's default address, and blocks to do so.
        _litellm.model_cost.setdefault(f"ollama_chat/{route.model}", dict(_OLLAMA_MODEL))
    async with carrying(route.connection) as wire:
        try:
            response = await _litellm.acompletion(**_arguments(route, payload))
            if not payload.get("stream"):
                yield [response.model_dump(warnings=False)]
                return
            async for chunk in response:
                yield [chunk.model_dump(warnings=False, exclude_none=True)]
        except Exception as error:
            raise wire.refusal or _refusal(error) from None
        if wire.refusal:
            raise wire.refusal


def _arguments(route: Route, payload: Payload) -> dict[str, Any]:
    connection = route.connection
    ollama = plain_kind(connection.kind) == OLLAMA
    kind = "ollama_chat" if ollama else connection.kind
    passed = _PARAMETERS | _OLLAMA_OPTIONS if ollama else _PARAMETERS
    # litellm rewrites schemas and messages in place.
    arguments = copy.deepcopy({name: value for name, value in payload.items() if name in passed})
    if body := {name: value for name, value in payload.items() if name not in passed and name != "model"}:
        arguments["extra_body"] = body
    fields = {field.name for field in provider(kind).fields}
    arguments |= {name: value for name, value in connection.options.items() if name in fields and value}
    if connection.base_url or ollama:
        arguments["api_base"] = address_of(connection)
    if key := connection.api_key.strip():
        arguments["api_key"] = key
    elif connection.base_url and kind != "bedrock":
        # Given none, litellm would take one from the environment.
        arguments["api_key"] = "none"
    if connection.headers:
        arguments["extra_headers"] = dict(connection.headers)
    # Retries and deadlines are ours.
    return arguments | {"model": f"{kind}/{route.model}", "max_retries": 0, "num_retries": 0}


def _refusal(error: Exception) -> Refusal:
    """For what litellm raised by itself: a refused setting, a missing key, a reply that it could not read."""
    words = _ADVICE.sub("", _PREFIXES.sub("", str(getattr(error, "message", error))))
    if isinstance(error, _litellm.UnsupportedParamsError):
        return Refusal("request", f"Unsupported: {words}")
    if isinstance(error, _litellm.APIConnectionError):
        return Refusal("key" if re.search(r"credential|api.?key", words, re.I) else "garbled", words)
    refusal = refusal_from(getattr(error, "status_code", 400), words)
    refusal.status = 0
    return refusal
