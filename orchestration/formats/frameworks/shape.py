"""A workflow of agents alone, reduced to what every framework has words for."""

import graphlib
import re
from collections.abc import Mapping
from dataclasses import dataclass

from orchestration import spec
from orchestration.engine import prompts
from orchestration.engine.handoffs import Exit, all_exits
from orchestration.engine.toolbox import describe
from orchestration.spec import Agent, Input, Part, Preset, WorkflowSpec
from orchestration.spec.language import ONE_NAME, is_template
from orchestration.spec.plan import team_of
from orchestration.spec.tool_names import tool_name

from . import wording
from .coverage import settings_of
from .layout import Code
from .program import Program

Text = list[str | Code]

_SETTINGS: dict[type[Part], str] = {
    WorkflowSpec: "callsheet name description sample_input inputs models preamble preamble_file start "
    "result teamwork limits direction nodes workflows files",
    spec.Limits: "handoffs turns call_depth minutes dollars",
    spec.Teamwork: "show_topology hand_back final_agent",
    Input: "label help type choices default",
    Agent: "name description position instructions instructions_file model persona task task_file "
    "expected_output must_hand_off calls handoffs then join",
    spec.Persona: "title objective expertise tone language",
    spec.Arrow: "to when",
}
# Frameworks want identifiers as the names of agents and tools, and AutoGen keeps "user" for itself.
_USABLE_NAME = re.compile(r"(?!(user|help|request)$)(?=.{,40}$)[a-z][a-z0-9]*(_[a-z0-9]+)*")


@dataclass(frozen=True)
class Member:
    id: str
    preset_name: str
    preset: Preset
    instructions: Text
    sections: dict[str, Text]
    calls: list[tuple[str, str, str]]  # to whom, and the tool's name and description
    exits: list[Exit]
    must_hand_off: bool


def agents_of(program: Program) -> dict[str, Agent]:
    nodes = program.top.workflow.nodes
    return {key: node for key in program.scopes[program.top] if isinstance(node := nodes[key], Agent)}


def is_plain(program: Program) -> bool:
    """Agents whose texts insert only inputs: one team with handoffs, or steps that each run once."""
    workflow, agents = program.top.workflow, agents_of(program)
    return (
        len(agents) == len(program.scopes[program.top])
        and all(map(_USABLE_NAME.fullmatch, [*agents, *workflow.inputs]))
        and all(map(_has_plain_settings, [workflow, *agents.values()]))
        and all(map(_is_text, workflow.inputs.values()))
        and _has_plain_arrows(program, agents)
        and all(_inserts_only_inputs(program, agent) for agent in agents.values())
    )


def _has_plain_settings(whole: Part) -> bool:
    return all(
        any(name in _SETTINGS.get(kind, "").split() for kind in type(part).__mro__)
        for part, name in settings_of(whole)
    )


def _is_text(field: Input) -> bool:
    is_typed = field.type not in ("text", "long_text", "choice")
    return not is_typed and isinstance(field.default, str | None)


def _has_plain_arrows(program: Program, agents: dict[str, Agent]) -> bool:
    workflow, plan = program.top.workflow, program.top.plan
    calls = {key: [arrow.to for arrow in agent.calls] for key, agent in agents.items()}
    handoffs = {key: [arrow.to for arrow in agent.handoffs] for key, agent in agents.items()}
    called, receivers = ({key for keys in arrows.values() for key in keys} for arrows in (calls, handoffs))
    depth = _longest_path(calls)
    if depth is None or depth > workflow.limits.call_depth or called & {*plan.steps, *receivers}:
        return False
    if any(len(set(keys)) < len(keys) for keys in (*calls.values(), *handoffs.values())):
        return False
    helpers = called | receivers - plan.steps.keys()
    if any(agents[key].then or wording.own_part(program.top, agents[key]) for key in helpers):
        return False
    if not receivers:
        return (
            not any(plan.loops())
            and not workflow.teamwork.final_agent
            and workflow.result in ("", *plan.steps)
        )
    # Not every framework passes on what the sender's calls found.
    if any(handoffs[key] and (calls[key] or key in called) for key in agents):
        return False
    final = workflow.teamwork.final_agent
    team = team_of(workflow, workflow.starts[0])
    return (
        len(plan.steps) == 1
        and not (any(plan.loops()) or workflow.result)
        and (workflow.teamwork.hand_back or _longest_path(handoffs) is not None)
        and (not final or all(handoffs[key] or key == final for key in team))
    )


def _longest_path(arrows: Mapping[str, list[str]]) -> int | None:
    """None if the arrows make a cycle."""
    lengths: dict[str, int] = {}
    try:
        for key in graphlib.TopologicalSorter(arrows).static_order():
            lengths[key] = max((lengths[to] + 1 for to in arrows[key]), default=0)
    except graphlib.CycleError:
        return None
    return max(lengths.values())


def _inserts_only_inputs(program: Program, agent: Agent) -> bool:
    about, inputs = (program.top, agent), program.top.workflow.inputs
    texts = [*wording.instructions(*about), *wording.own_part(*about).values()]
    return not any(
        is_template(text) and (is_template(ONE_NAME.sub("-", text)) or "{#" in text or "{{{" in text)
        for text in texts
    ) and all(name in inputs for text in texts for name in ONE_NAME.findall(text))


def members(program: Program) -> list[Member]:
    """Each comes after those that it calls."""
    workflow, agents = program.top.workflow, agents_of(program)
    final = workflow.teamwork.final_agent
    final = final if final in team_of(workflow, workflow.starts[0]) else ""
    calls = {key: [arrow.to for arrow in agent.calls] for key, agent in agents.items()}
    return [
        _member(program, key, agents[key], may_finish=final in ("", key))
        for key in graphlib.TopologicalSorter(calls).static_order()
    ]


def _member(program: Program, key: str, agent: Agent, *, may_finish: bool) -> Member:
    workflow, about = program.top.workflow, (program.top, agent)
    exits = all_exits(workflow, key, agent)
    must = bool(exits) and (agent.must_hand_off or not may_finish)
    teamwork = prompts.teamwork(workflow, key, must_hand_off=must) if exits else ""
    instructions = _filled(program, prompts.paragraphs(*wording.instructions(*about)))
    return Member(
        key,
        agent.model,
        program.top.presets_for(agent.model)[0],
        joined([instructions, [teamwork]]),
        {heading: _filled(program, text) for heading, text in wording.own_part(*about).items()},
        [
            (arrow.to, tool_name("call_", arrow.to), describe(workflow, arrow.to, arrow.when))
            for arrow in agent.calls
        ],
        exits,
        must,
    )


def _filled(program: Program, template: str) -> Text:
    return [
        Code(program.names.of(("input", part), part)) if place % 2 else part
        for place, part in enumerate(ONE_NAME.split(template.rstrip("\n")))
    ]


def joined(paragraphs: list[Text]) -> Text:
    parts = [part for text in paragraphs if any(text) for part in ["\n\n", *text]]
    return parts[1:]
