"""Gives a node another id, keeping everything that names it right."""

import re
from collections.abc import Callable
from typing import Any

from .base import Part
from .names import Language, languages_of, reference, written_in
from .nodes import Agent, BaseNode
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


TAG = re.compile(r"\{%-?\s*raw\s*-?%\}.*?\{%-?\s*endraw\s*-?%\}|(\{\{.*?\}\}|\{%.*?%\})", re.DOTALL)
STRING = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
BY_ID = r"\b(?:outputs|gates|gate_history|worktrees|rewards|totals)"
TOKEN = re.compile(
    rf"(?P<lead>{BY_ID}(?:\[|\.get\()\s*|\b(?:answered_by|sender)\s*[=!]=\s*)(?P<quoted>{STRING})"
    rf"|(?P<table>{BY_ID})\.(?P<attribute>\w+)\b(?!\()|{STRING}|[.]\w+|(?P<name>\w+)"
)


def _renamed_in_code(code: str, old: str, new: str) -> str:
    def renamed(token: re.Match[str]) -> str:
        if token["quoted"] and token["quoted"][1:-1] == old:
            return token["lead"] + repr(new)
        if token["attribute"] == old:
            return f"{token['table']}[{new!r}]"
        return reference(new) if token["name"] == old == reference(old) else token[0]

    return TOKEN.sub(renamed, code)


def _renamed_choices(node: BaseNode, workers: bool, old: str, new: str) -> Any:
    """A planner lists its workers by id, among the choices of its answer's fields."""

    def renamed(field: Any) -> Any:
        choices = (
            [new if choice == old else choice for choice in field.choices]
            if field.name == "worker"
            else field.choices
        )
        return field.model_copy(
            update={"choices": choices, "fields": [renamed(inner) for inner in field.fields]}
        )

    if workers and isinstance(node, Agent) and node.output:
        return node.model_copy(update={"output": [renamed(field) for field in node.output]})
    return node


def rename(workflow: WorkflowSpec, old: str, new: str, *, as_value: bool = False) -> WorkflowSpec:
    """Gives a node another id. Arrows, templates and conditions that name it follow.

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
            return _renamed_in_code(text, old, new)
        return TAG.sub(lambda tag: _renamed_in_code(tag[0], old, new) if tag[1] else tag[0], text)

    has_workers = any(node.for_each and node.for_each.worker for node in workflow.nodes.values())
    nodes = {}
    for node_id, node in workflow.nodes.items():
        changed = node
        if any(old in written.text for written in written_in(node)):
            changed = _rewritten(node, None, change)
        if isinstance(node, SubWorkflow):
            # These templates name the inner workflow's steps.
            changed = changed.model_copy(update={"outputs": node.outputs})
        nodes[new if node_id == old else node_id] = _renamed_choices(changed, has_workers, old, new)
    prompts = {workflow.preamble_file} | {
        file
        for node in nodes.values()
        for file in (
            getattr(node, "instructions_file", ""),
            getattr(node, "task_file", ""),
            node.gate and node.gate.judge_file,
        )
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
