"""Validation errors in plain words, with the node, the line and a suggestion."""

import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from orchestration.spec import NODE_TYPES, Part, WorkflowSpec
from orchestration.wording import suggestion

from .reading import BadFile
from .shapes import Shape, settings_of
from .yaml_tree import line_of

WANTED = {
    "string_type": "text",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "int_parsing_size": "a smaller number",
    "float_type": "a number",
    "float_parsing": "a number, such as 0.5",
    "finite_number": "a number",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "list_type": "a list",
    "tuple_type": "a list",
    "too_long": "a shorter list",
    "dict_type": "a set of “name: value” lines",
    "model_type": "a set of “name: value” lines",
    "greater_than": "more than {gt}",
    "greater_than_equal": "at least {ge}",
    "less_than": "less than {lt}",
    "less_than_equal": "at most {le}",
    "string_too_long": "at most {max_length} characters long",
    "string_pattern_mismatch": "one line of ordinary text",
}
OTHER_WORDS = {
    "agents": "nodes", "steps": "nodes", "prompt": "instructions", "system_prompt": "instructions",
    "system": "instructions", "next": "then", "tools": "calls", "type": "kind", "condition": "if",
    "provider": "connection", "llm": "model", "title": "name", "question": "ask", "target": "to",
}  # fmt: skip
ADDRESS_KEYS = ("base_url", "api_base", "endpoint")


class Mistake(NamedTuple):
    """`path` leads through the data to the value at fault. `text` does not say which node it is in."""

    path: tuple[str | int, ...]
    node: str | None
    text: str


def explain(error: ValidationError, part: type[Part] = WorkflowSpec, *, labels: bool = True) -> list[Mistake]:
    """What is wrong with data given to `part`. Fields go by their labels, or else by their keys."""
    found = (_explain(details, part, labels) for details in error.errors(include_url=False))
    return [mistake for mistake in found if mistake]


def first_mistake(error: ValidationError, part: type[Part], data: Any) -> BadFile:
    """The earliest mistake in a file that holds `data`."""
    found = [(mistake.text, *_locate(data, mistake.path)) for mistake in explain(error, part, labels=False)]
    # A misspelt key also makes the right one missing, and the misspelling is the thing to mend.
    text, line, node = min(found, key=lambda one: (one[0].endswith(" is missing."), one[1] or 0))
    return BadFile(f"In “{node}”: {text}" if node else text, line)


def _locate(data: Any, path: tuple[str | int, ...]) -> tuple[int | None, str | None]:
    """The line that `path` leads to, and the name of the node that it is in."""
    line = node = None
    for before, step in pairwise(("", *path)):
        if isinstance(data, dict) and step in data:
            line, data = line_of(next(key for key in data if key == step)) or line, data[step]
        elif isinstance(data, list) and isinstance(step, int) and step < len(data):
            line, data = line_of(data[step]) or line, data[step]
        if before == "nodes":
            names = [data.get("name"), data.get("id"), step] if isinstance(data, dict) else [step]
            node = next((name for name in names if name and isinstance(name, str)), None)
    return line, node


def _explain(details: ErrorDetails, owner: type[Part], labels: bool) -> Mistake | None:
    shape: Shape | None = Shape("part", owner)
    path: list[str | int] = []
    node, subject = None, "This"
    steps = iter(details["loc"])
    for step in steps:
        if step == "[key]":
            subject = "A name"
        elif shape is None or shape.kind in ("any", "scalar"):
            break
        elif shape.kind == "node":
            shape = Shape("part", NODE_TYPES[str(step)])
        elif shape.or_text:
            # Both readings of the value failed. Only the one that its author meant is worth telling.
            if (step == "str") == (isinstance(details["input"], dict) or details["loc"][-1] != step):
                return None
            shape = shape._replace(or_text=False)
        elif shape.kind == "part":
            owner = shape.part
            setting = settings_of(owner).get(str(step))
            path.append(step)
            subject = f"“{setting.info.title if labels and setting and setting.info.title else step}”"
            shape = setting.shape if setting else None
        else:
            path.append(step)
            if shape.item and shape.item.kind == "node":
                node, subject = str(step), "A node"
            elif shape.kind == "map":
                subject = f"“{step}”"
            shape = shape.item
    if details["type"] == "union_tag_invalid":
        path.append("kind")
    return Mistake(tuple(path), node, _sentence(details, subject, owner))


def _sentence(details: ErrorDetails, subject: str, owner: type[Part]) -> str:
    kind, given, context = details["type"], details["input"], details.get("ctx", {})
    if kind == "extra_forbidden":
        return _unknown_key(str(details["loc"][-1]), owner)
    if kind == "missing":
        return f"{subject} is missing."
    if kind == "string_too_short":
        return f"{subject} cannot be empty."
    if kind == "value_error":
        return str(context["error"])
    if kind.startswith("union_tag"):
        return _not_among("“kind”", str(context.get("tag", "")), list(NODE_TYPES))
    if kind == "literal_error":
        return _not_among(subject, given, re.findall(r"'([^']*)'", context["expected"]))
    if kind not in WANTED:
        return f"{subject} cannot be {_shown(given)}."
    limits = {name: f"{value:g}" for name, value in context.items() if isinstance(value, int | float)}
    sentence = f"{subject} must be {WANTED[kind].format_map(limits)}, not {_shown(given)}."
    if kind == "string_type" and isinstance(given, dict | list):
        sentence += " If it is meant as text, put it in quotes."
    return sentence


def _not_among(subject: str, given: Any, choices: list[str]) -> str:
    options = " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))
    return f"{subject} must be {options}, not {_shown(given)}.{suggestion(str(given), choices)}"


def _unknown_key(key: str, owner: type[Part]) -> str:
    known = settings_of(owner)
    sentence = f"There is no setting called “{key}” here."
    if key in ADDRESS_KEYS:
        return f"{sentence} A model's address belongs to a connection, or to --base-url."
    if OTHER_WORDS.get(key) in known:
        return f"{sentence} Did you mean “{OTHER_WORDS[key]}”?"
    kinds = [kind for kind, node_type in NODE_TYPES.items() if key in settings_of(node_type)]
    if kinds and owner in NODE_TYPES.values():
        return f"{sentence} It belongs to a node with “kind: {kinds[0]}”."
    if close := suggestion(key, known):
        return sentence + close
    if kinds and owner is WorkflowSpec:
        return f"{sentence} It belongs to a node, so check its indentation."
    if " " in key:
        return f"{sentence} If it is part of the text before it, put that whole text in quotes."
    return f"{sentence} The settings are: {', '.join(known)}."


def _shown(value: Any) -> str:
    if isinstance(value, Mapping):
        return "a set of settings"
    if isinstance(value, list | tuple):
        return "a list"
    text = "" if value is None else str(value)
    return f"“{text[:40]}{'…' * (len(text) > 40)}”" if text else "empty"
