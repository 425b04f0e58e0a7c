"""Checks each node's own settings: what is missing, and what names something that does not exist."""

from collections.abc import Collection, Iterator, Sequence

from orchestration.errors import BadInput
from orchestration.wording import suggestion

from . import language
from .guardrails import BUILT_IN_RULES
from .name_checks import Names
from .names import (
    BUILT_IN_NAMES,
    Written,
    variable_names,
)
from .nodes import Agent, BaseNode, Decision, Http, Mcp, Person, Program
from .problems import Problem, error, warning
from .workflow import SubWorkflow, WorkflowSpec, edge_id


def check_shared_settings(workflow: WorkflowSpec, outer: Sequence[WorkflowSpec]) -> Iterator[Problem]:
    presets = _presets(workflow, outer)
    for name, preset in workflow.models.items():
        for other in preset.fallbacks:
            if other not in presets:
                yield error(
                    "unknown_preset",
                    f"The model “{name}” falls back to “{other}”, which does not "
                    f"exist.{suggestion(other, presets)}",
                    field="models",
                )
    for name in variable_names(workflow):
        if name in BUILT_IN_NAMES or name in workflow.nodes:
            meaning = "a node's id" if name in workflow.nodes else "a name that Callsheet uses"
            kind = error if name in ("input", "previous") else warning
            yield kind(
                "clashing_name",
                f"The input or variable “{name}” is also {meaning}, and hides it. Rename it.",
                field="inputs",
                name=name,
            )


def check_settings(
    workflow: WorkflowSpec, outer: Sequence[WorkflowSpec], given: Collection[str]
) -> Iterator[Problem]:
    names = Names(workflow, outer, given)
    presets = _presets(workflow, outer)
    yield from names.check(None, Written("preamble", "template", workflow.preamble))
    if workflow.preamble_file and any(isinstance(node, Agent) for node in workflow.nodes.values()):
        yield from names.check_file(None, "preamble_file", workflow.preamble_file)
    if workflow.simulation and workflow.simulation.until.strip():
        yield from names.check(None, Written("simulation.until", "expression", workflow.simulation.until))
    for node_id, node in workflow.nodes.items():
        if missing := _missing(node):
            yield error("incomplete", missing[1], node_id, missing[0])
        yield from _check_kind(workflow, node_id, node)
        if isinstance(node, SubWorkflow) and (inner := node.find_among([workflow, *outer])):
            yield from _check_sub_workflow(node_id, node, inner, is_called=node_id in names.called)
        for field, preset in (
            ("model", getattr(node, "model", "")),
            ("gate.model", node.gate and node.gate.model),
        ):
            if preset and preset not in presets:
                remedy = suggestion(preset, presets) or " Add it under Models, or choose another."
                yield error(
                    "unknown_preset",
                    f"There is no model preset called “{preset}”.{remedy}",
                    node_id,
                    field,
                    name=preset,
                )
        yield from names.check_node(node_id, node)


def _presets(workflow: WorkflowSpec, outer: Sequence[WorkflowSpec]) -> list[str]:
    return [name for owner in (workflow, *outer) for name in owner.models]


def _missing(node: BaseNode) -> tuple[str, str] | None:
    if node.for_each and not (node.for_each.in_ or node.for_each.file):
        return "for_each.in", "Choose the list that it repeats over."
    match node:
        case Agent(coding_agent=coding) if coding and not coding.command:
            return "coding_agent.command", "Give the command that starts the coding agent."
        case Program(command=[], script="", preset=""):
            return "command", "Give a command or a script to run."
        case Http(action="request", url=""):
            return "url", "Give the address to send the request to."
        case Mcp(url="", command=[]):
            return "url", "Give the server's address, or a command that starts it."
        case Person(wants="choice", choices=[], then=[]):
            return "choices", "Give the choices, or draw an arrow for each."
        case Decision(choose=question) if question and all(arrow.otherwise for arrow in node.then):
            return "choose", "Draw the arrows that the model chooses among."
        case SubWorkflow(workflow=""):
            return "workflow", "Choose the workflow to run."
    return None


def _check_kind(workflow: WorkflowSpec, node_id: str, node: BaseNode) -> Iterator[Problem]:
    if isinstance(node, Agent):
        if node.candidates:
            yield error(
                "needs_agent",
                f"Choose who does it: {', '.join(map(workflow.name_of, node.candidates))}.",
                node_id,
                "candidates",
            )
        told = (
            node.instructions,
            node.task,
            node.persona,
            node.instructions_file,
            node.task_file,
            node.for_each and node.for_each.worker,
        )
        if not any(told) and node_id not in workflow.participants:
            yield warning("no_instructions", "It has no instructions yet.", node_id, "instructions")
        for guardrail in node.guardrails:
            if not guardrail.text and guardrail.name:
                remedy = (
                    suggestion(guardrail.name, BUILT_IN_RULES)
                    or f" Write its rule, or use one of: {', '.join(BUILT_IN_RULES)}."
                )
                yield error(
                    "incomplete",
                    f"“{guardrail.name}” is not a built-in guardrail.{remedy}",
                    node_id,
                    "guardrails",
                )
            elif not guardrail.text:
                yield error("incomplete", "A guardrail has no rule yet.", node_id, "guardrails")
    gate = node.gate
    if gate and not any((gate.judge, gate.judge_file, gate.python, gate.script)):
        if gate.dimensions:
            yield error(
                "incomplete",
                "Separate scores need a judge or a scorer to give them.",
                node_id,
                "gate.dimensions",
            )
        elif not (gate.contains or gate.valid_json) and gate.min_length is None and gate.max_length is None:
            yield warning("incomplete", "Its quality check does not check anything yet.", node_id, "gate")
    for place, arrow in enumerate(node.then):
        if arrow.rejected and not isinstance(node, Person):
            yield error(
                "wrong_arrow",
                "Only a person can reject, so this arrow is never taken.",
                node_id,
                "then",
                edge_id(node_id, "then", place),
            )


def _check_sub_workflow(
    node_id: str, node: SubWorkflow, inner: WorkflowSpec, *, is_called: bool
) -> Iterator[Problem]:
    for name, asked in inner.inputs.items():
        # A calling agent fills in the rest.
        if asked.default is None and name not in node.inputs and not is_called:
            message = f"Its workflow needs “{name}”, so this step would fail. Give it under Its inputs."
            yield warning("incomplete", message, node_id, "inputs")
    for template in node.outputs.values():
        try:
            language.template_names(template)
        except BadInput as mistake:
            yield error("bad_template", str(mistake), node_id, "outputs")
