"""The names that a node's templates and conditions may use."""

import keyword
from collections import deque
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from .base import Part
from .nodes import Agent, BaseNode
from .plan import reach
from .simulation import ROUND_NAMES
from .workflow import WorkflowSpec

BUILT_IN_NAMES = {
    "input": "The request",
    "previous": "What the step before produced",
    "item": "The current item",
    "index": "The current item's place, from 0",
    "feedback": "The quality check's feedback",
    "attempt": "The attempt's number",
    "sender": "The id of the step that led here",
    "outputs": "Earlier answers, by id",
    "gates": "Quality check results, by id",
    "gate_history": "All quality check results, by id",
    "workdir": "The folder that the run works in",
    "worktrees": "Earlier steps' folders, by id",
}
CONDITION_NAMES = {
    "output": "This step's answer",
    "answered_by": "Who answered",
    "score": "Its quality score",
}
UNUSABLE_AS_NAMES = frozenset(
    {*BUILT_IN_NAMES, *CONDITION_NAMES, *keyword.kwlist, "true", "false", "none", "loop", "self", "secrets"}
)
EVERYDAY_NAMES = ("input", "previous")

Language = Literal["template", "expression", "node"]
LANGUAGES: dict[str, Language] = {
    "template": "template",
    "template_line": "template",
    "expression": "expression",
    "node": "node",
}


class Available(NamedTuple):
    name: str  # as it is written in a template or a condition
    label: str


class Written(NamedTuple):
    """A piece of text in some language, and the setting that holds it, such as "gate.judge"."""

    field: str
    language: Language
    text: str


def reference(node_id: str) -> str:
    """How a template or a condition names a step's answer."""
    is_plain = node_id.isascii() and node_id.isidentifier() and node_id not in UNUSABLE_AS_NAMES
    return node_id if is_plain else f"outputs[{node_id!r}]"


def variable_names(workflow: WorkflowSpec) -> dict[str, str]:
    saved = {node.save_as: node.save_as for node in workflow.nodes.values() if node.save_as}
    return (
        saved
        | {name: name for name in workflow.variables}
        | {name: field.label or name for name, field in workflow.inputs.items()}
    )


def round_names(workflow: WorkflowSpec) -> dict[str, str]:
    """What a simulation tells a participant in each round."""
    if not (simulation := workflow.simulation):
        return {}
    return {name: simulation.label_of(name) for name in simulation.environment} | ROUND_NAMES


class Ancestry:
    """Which answers can be known when each node works. A set of nodes is an integer, a bit for each."""

    def __init__(self, workflow: WorkflowSpec) -> None:
        self._bit = {node_id: 1 << place for place, node_id in enumerate(workflow.nodes)}
        self._workflow = workflow

    def includes(self, node_id: str, earlier: str) -> bool:
        return bool(self._known[node_id] & self._bit[earlier])

    @cached_property
    def _known(self) -> dict[str, int]:
        workflow = self._workflow
        arrows = [
            (source, kind, arrow.to) for source, kind, _, arrow in workflow.edges() if arrow.to in self._bit
        ]
        for source, node in workflow.nodes.items():
            if node.for_each and node.for_each.worker and not getattr(node, "calls", ()):
                arrows += [(source, "calls", target) for target in workflow.nodes]
        # When a step finishes, the answer stands under its own id and under that of whoever gave it.
        answers = _spread(
            self._bit, [(target, source) for source, kind, target in arrows if kind == "handoffs"]
        )
        answers = _spread(
            answers, [(source, target) for source, kind, target in arrows if kind == "handoffs"]
        )
        known = dict.fromkeys(self._bit, 0)
        for source, kind, target in arrows:
            known[target] |= answers[source] if kind == "then" else 0
        return _spread(known, [(source, target) for source, _, target in arrows])


def _spread(bits: dict[str, int], arrows: list[tuple[str, str]]) -> dict[str, int]:
    """Each node's bits, with those of all the nodes that lead to it."""
    targets: dict[str, list[str]] = {node_id: [] for node_id in bits}
    for source, target in arrows:
        targets[source].append(target)
    spread = dict(bits)
    entered = {target for _, target in arrows}
    pending = deque(reach(sorted(bits, key=entered.__contains__), targets.__getitem__))
    while pending:
        source = pending.popleft()
        for target in targets[source]:
            if spread[source] & ~spread[target]:
                spread[target] |= spread[source]
                pending.append(target)
    return spread


def earlier_steps(workflow: WorkflowSpec, node_id: str) -> list[str]:
    """The nodes whose answers can be known when `node_id` works, in file order."""
    ancestry = Ancestry(workflow)
    return [earlier for earlier in workflow.nodes if ancestry.includes(node_id, earlier)]


def names_for(workflow: WorkflowSpec, node_id: str) -> list[Available]:
    """What the editor offers to insert in a node's text."""
    node = workflow.nodes[node_id]
    built_in = [*EVERYDAY_NAMES, *(["item"] if node.for_each else []), *(["feedback"] if node.gate else [])]
    offered = [Available(name, BUILT_IN_NAMES[name]) for name in built_in]
    offered += [Available(field.name, field.name) for field in getattr(node, "parameters", ())]
    offered += [Available(name, label) for name, label in variable_names(workflow).items()]
    if node_id in workflow.participants:
        offered += [Available(name, label) for name, label in round_names(workflow).items()]
    for step_id in earlier_steps(workflow, node_id):
        name, step = workflow.name_of(step_id), workflow.nodes[step_id]
        offered.append(Available(reference(step_id), f"{name}'s answer"))
        if isinstance(step, Agent) and not step.for_each:
            offered += [
                Available(f"{reference(step_id)}[{field.name!r}]", f"{name}: {field.name}")
                for field in step.output
            ]
    return offered


@cache
def languages_of(part_type: type[BaseModel]) -> dict[str, Language | None]:
    languages: dict[str, Language | None] = {}
    for name, field in part_type.model_fields.items():
        hints = field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}
        languages[name] = "node" if name == "candidates" else LANGUAGES.get(str(hints.get("widget")))
    return languages


def written_in(part: Part, prefix: str = "") -> Iterator[Written]:
    """Every template, expression and node id in a node's settings and arrows."""
    languages = languages_of(type(part))
    for name, value in part.__dict__.items():
        if not value or isinstance(value, WorkflowSpec):
            continue
        for item in _leaves(value) if isinstance(value, dict | list) else (value,):
            if isinstance(item, Part):
                yield from written_in(item, f"{prefix}{name}.")
            elif isinstance(item, str) and (language := languages[name]):
                yield Written(prefix + name.rstrip("_"), language, item)


def _leaves(values: dict[str, Any] | list[Any]) -> Iterator[Any]:
    for value in values.values() if isinstance(values, dict) else values:
        if isinstance(value, dict | list):
            yield from _leaves(value)
        else:
            yield value


def prompt_files(node: BaseNode) -> dict[str, str]:
    """The files whose text a node uses as a template, by the setting that names each."""
    named = {"gate.judge_file": node.gate.judge_file} if node.gate else {}
    if isinstance(node, Agent):
        named = {"instructions_file": node.instructions_file, "task_file": node.task_file} | named
    return {field: file for field, file in named.items() if file}
