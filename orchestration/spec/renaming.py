"""Gives a node another id, keeping everything that names it right."""

import re
from collections.abc import Callable
from typing import Any

from .base import Part
from .fields import OutputField
from .language import TAG
from .names import Language, languages_of, prompt_files, reference, written_in
from .nodes import Agent
from .workflow import SubWorkflow, WorkflowSpec


def _rewritten(value: Any, language: Language | None, change: Callable[[Language, str], str]) -> Any:
    if isinstance(value, str):
        return change(language, value) if language else value
    if isinstance(value, list):
        return [_rewritten(item, language, change) for item in value]
    if isinstance(value, dict):
        return {key: _rewritten(item, language, change) for key, item in value.items()}
    if isinstance(value, Part) and not isinstance(value, WorkflowSpec):
        languages = languages_of(type(value))
        return value.model_copy(
            update={
                name: _rewritten(item, languages[name], change)
                for name, item in value.__dict__.items()
                if item
            }
        )
    return value


STRING = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
BY_ID = r"\b(?:outputs|gates|gate_history|worktrees|rewards|totals)"
AN_ID = r"\b(?:answered_by|sender|me)\b"
TOKEN = "|".join(
    (
        # Quoted ids: looked up, compared, or listed.
        rf"(?P<ids>{BY_ID}(?:\[|\.get\()\s*{STRING}|{AN_ID}\s*[=!]=\s*{STRING}|{STRING}\s*[=!]=\s*{AN_ID}"
        rf"|{AN_ID}\s+(?:not\s+)?in\s*[(\[{{](?:\s*{STRING}\s*,?)+)",
        rf"(?P<table>{BY_ID})\.(?P<attribute>\w+)\b(?!\()",
        rf"(?P<formatted>[fF]{STRING})",
        # Text, attributes, keyword arguments and functions only look like a step's id.
        rf"{STRING}|[.]\w+|[(,]\s*\w+\s*=(?!=)|\w+(?=\()",
        r"(?P<name>\w+)",
    )
)
FILTER_OR_TEST = r"\|\s*\w+|\bis\s+(?:not\s+)?\w+"
TOKENS = {"expression": re.compile(TOKEN), "template": re.compile(f"{FILTER_OR_TEST}|{TOKEN}")}


def _renamed_in_code(code: str, language: Language, old: str, new: str) -> str:
    def renamed(token: re.Match[str]) -> str:
        if token["ids"]:
            return re.sub(STRING, lambda text: repr(new) if text[0][1:-1] == old else text[0], token[0])
        if token["attribute"] == old:
            return f"{token['table']}[{new!r}]"
        if token["formatted"]:
            return re.sub(r"\{\{|\{[^{}:!]*", in_f_string, token[0])
        return reference(new) if token["name"] == old == reference(old) else token[0]

    def in_f_string(field: re.Match[str]) -> str:
        changed = _renamed_in_code(field[0], language, old, new)
        # The quotes inside must differ from those around it.
        return changed.replace("'", '"') if field.string.endswith("'") else changed

    return TOKENS[language].sub(renamed, code)


def _with_worker_renamed(field: OutputField, old: str, new: str) -> OutputField:
    """A planner lists its workers by id, in the choices and the description of a field."""
    update: dict[str, Any] = {"fields": [_with_worker_renamed(inner, old, new) for inner in field.fields]}
    if field.name == "worker":
        update["choices"] = [new if choice == old else choice for choice in field.choices]
        update["description"] = re.sub(
            rf"(?<=[:;] ){re.escape(old)}(?= is )", lambda _: new, field.description
        )
    return field.model_copy(update=update)


def rename(workflow: WorkflowSpec, old: str, new: str, *, as_value: bool = False) -> WorkflowSpec:
    """Gives a node another id, or a variable another name. Whatever names it follows.

    `as_value` is for a name in a simulation's environment, which can also be quoted after `environment`.
    A script takes earlier answers by its parameters' names, so see `named_in_code` first.
    """

    def change(language: Language, text: str) -> str:
        if old not in text:
            return text
        if language == "node":
            return new if text == old else text
        if as_value:
            text = re.sub(rf"""(\benvironment(?:\.|\[["'])){re.escape(old)}\b""", rf"\g<1>{new}", text)
        if language == "expression":
            return _renamed_in_code(text, language, old, new)
        return TAG.sub(lambda tag: _renamed_in_code(tag[0], language, old, new) if tag[1] else tag[0], text)

    has_workers = any(node.for_each and node.for_each.worker for node in workflow.nodes.values())
    nodes = {}
    for node_id, node in workflow.nodes.items():
        changed = node
        if any(old in written.text for written in written_in(node)):
            changed = _rewritten(node, None, change)
        if isinstance(node, SubWorkflow):
            # These templates name the inner workflow's steps.
            changed = changed.model_copy(update={"outputs": node.outputs})
        if has_workers and isinstance(changed, Agent) and changed.output:
            fields = [_with_worker_renamed(field, old, new) for field in changed.output]
            changed = changed.model_copy(update={"output": fields})
        if node.save_as == old and old not in workflow.nodes:
            changed = changed.model_copy(update={"save_as": new})
        nodes[new if node_id == old else node_id] = changed
    prompts = {
        workflow.preamble_file,
        *(file for node in nodes.values() for file in prompt_files(node).values()),
    }
    return workflow.model_copy(
        update={
            "nodes": nodes,
            "start": [change("node", node_id) for node_id in workflow.start],
            "result": change("node", workflow.result),
            "preamble": change("template", workflow.preamble),
            "teamwork": _rewritten(workflow.teamwork, None, change),
            "simulation": _rewritten(workflow.simulation, None, change),
            "starting_beliefs": _rewritten(workflow.starting_beliefs, None, change),
            "files": {
                name: change("template", text) if name in prompts else text
                for name, text in workflow.files.items()
            },
        }
    )


def named_in_code(workflow: WorkflowSpec, node_id: str) -> bool:
    """Whether a script mentions this id. The editor then keeps the id when the name changes."""
    mention = re.compile(rf"\b{re.escape(node_id)}\b")
    scripts = [
        code
        for node in workflow.nodes.values()
        for code in (getattr(node, "code", ""), node.gate and node.gate.python)
    ]
    scripts.append(workflow.simulation and workflow.simulation.update_code)
    return any(code and mention.search(code) for code in scripts)
