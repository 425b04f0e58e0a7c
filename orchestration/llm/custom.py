"""The transport for a model written in Python."""

import copy
from collections.abc import AsyncGenerator
from typing import Any

from ..calling import invoke
from ..errors import CallsheetError
from .refusals import Refusal, refusal_from
from .types import Chunk, Payload, Route


async def send(route: Route, payload: Payload) -> AsyncGenerator[list[Chunk]]:
    client, payload = route.client, copy.deepcopy(payload)
    assert client
    try:
        result = await invoke(client, payload)
    except CallsheetError:
        raise
    except Exception as error:
        # The providers' own libraries all give their errors a status_code.
        if isinstance(status := getattr(error, "status_code", None), int):
            headers = getattr(getattr(error, "response", None), "headers", None)
            raise refusal_from(status, str(error), headers) from error
        raise Refusal("client", str(error) or type(error).__name__) from error
    yield [_as_response(result)]


def _as_response(result: Any) -> Chunk:
    if hasattr(result, "model_dump"):
        result = result.model_dump()
    if isinstance(result, str):
        result = {"content": result}
    if isinstance(result, dict) and "choices" in result:
        return result
    if isinstance(result, dict) and ("content" in result or "tool_calls" in result):
        return {"choices": [{"message": result}], "usage": result.get("usage")}
    raise Refusal("client", "It should return text, a message, or a response in OpenAI's shape.")
