"""The same three jobs, written for each engine as its own guide would have them.

A module's `Engine(url, folder)` has `chain(size)`, `fan_out(size)` and `stream(size)`. Each builds a team,
and returns an async function that runs it once and returns the text that was answered. `STATEFUL` says that
a team serves one run only. The peers' modules run in their own environments, without Callsheet.
"""

MODEL = "stand-in"
KEY = "unused"
REQUEST = "I was charged twice for my order. Please find out why, and put it right."
WORD = "word"
# What AutoGen must be told about a model that it does not know.
MODEL_INFO = {
    "function_calling": True,
    "vision": False,
    "json_output": False,
    "structured_output": False,
    "family": "unknown",
}


def names(size: int) -> list[str]:
    return [f"agent_{place}" for place in range(size)]


def instructions(name: str) -> str:
    return f"You are {name}. Help the customer, or pass the request on to a colleague who can."


def items(size: int) -> list[str]:
    return [f"Look into order {place}." for place in range(size)]
