"""The client against the real servers, where their behaviour is what it relies on."""

import jsonschema
import pytest

from orchestration.llm.client import Models
from orchestration.llm.types import Connection
from tests.live import servers
from tests.support.asking import Heard, ask, failure_of, request, user

pytestmark = [pytest.mark.live, pytest.mark.timeout(600)]

ROUTE = {"type": "object", "properties": {"route": {"enum": ["sales", "support"]}}, "required": ["route"]}
ROUTE["additionalProperties"] = False


def at(kind, address):
    return Models({kind: Connection(kind, kind, address, default_model=servers.MODEL)})


def test_ollama_obeys_a_schema_and_says_what_does_not_fit_or_is_missing():
    with servers.ollama() as address:
        models = at("ollama", address)
        jsonschema.validate(
            ask(models, request(schema=ROUTE), on_text=Heard(), context_size=256)["data"], ROUTE
        )
        # Digits take a token each, so the estimate from this text's length is far too low.
        cut = ask(models, request(user("1" * 400)), context_size=256, max_tokens=2)
        assert "may be lost" in cut["notes"][0]
        assert "ollama pull absent" in str(failure_of(models, model="absent"))


def test_llama_server_obeys_a_schema_and_says_what_does_not_fit():
    with servers.llama_server() as address:
        models = at("openai_compatible", address)
        jsonschema.validate(ask(models, request(schema=ROUTE), on_text=Heard())["data"], ROUTE)
        assert "too long" in str(failure_of(models, request(user("1" * 5000))))
