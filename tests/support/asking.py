"""Shortcuts for tests of the model client."""

import asyncio

import pytest

from orchestration.errors import Failure
from orchestration.llm.messages import assistant_message
from orchestration.llm.types import Request
from orchestration.spec import Preset

SYSTEM = {"role": "system", "content": "You help."}
VERDICT = {"type": "object", "properties": {"route": {"type": "string"}}, "required": ["route"]}


def user(text):
    return {"role": "user", "content": text}


def tool(name, description="Does it.", **properties):
    parameters = {"type": "object", "properties": properties or {"input": {"type": "string"}}}
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }


def request(*more, **options):
    return Request([SYSTEM, user("Hello"), *more], **options)


def answered(reply, result="A result"):
    """A reply's turn, with a result for each of its calls."""
    results = [
        {"role": "tool", "tool_call_id": made["id"], "content": result} for made in reply["tool_calls"]
    ]
    return [assistant_message(reply), *results]


class Heard(list):
    def __call__(self, kind, text):
        self.append((kind, text))

    def shown(self, wanted="text"):
        """What a listener would have on its screen."""
        shown = ""
        for kind, text in self:
            shown = "" if kind == "restart" else shown + text * (kind == wanted)
        return shown


def ask(models, asked=None, *, retries=3, on_text=None, **settings):
    """`models` may be a server, which stands for a client with that one connection."""
    models = models.models() if hasattr(models, "models") else models
    return asyncio.run(
        models.complete([Preset(**settings)], asked or request(), retries=retries, on_text=on_text)
    )


def failure_of(*arguments, **options):
    with pytest.raises(Failure) as raised:
        ask(*arguments, **options)
    return raised.value
