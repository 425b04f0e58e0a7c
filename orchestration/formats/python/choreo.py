"""choreo-mini's Workflow, AgentNode and ServiceNode. `flow` turns the code around its sends into steps."""

import ast
from typing import Any

from orchestration.spec.plan import reach

from ..draft import template
from .flow import Flow
from .reading import Reading
from .sends import SENDS
from .values import Class, Function, Imported, Made, Scope


def read(reading: Reading) -> bool:
    program = reading.program
    built = {made.own_class for made in program.made}
    for own in reversed(list(program.top.names.values())):
        if (
            isinstance(own, Class)
            and _is_workflow(own)
            and own not in built
            and not program.find("AgentNode")
        ):
            program.call(own, [], {}, own.line, program.top)
    members = [made for made in program.find("AgentNode") if isinstance(made.get("workflow", 0), Made)]
    if not members:
        return False
    team = reading.only_last(dict.fromkeys(member.get("workflow", 0) for member in members), "workflow")
    prompts = {made.owner: made for made in program.find("set_system_prompt") if isinstance(made.owner, Made)}
    agents = {
        reading.text(member, "name", 1): _agent(reading, member, prompts.get(member))
        for member in members
        if member.get("workflow", 0) is team
    }
    named = (
        [team]
        if not team.own_class
        else [made for made in program.find("__init__") if made.scope.names.get("self") is team]
    )
    name = named[-1].get("name", 0) if named else None
    reading.draft.data["name"] = name if isinstance(name, str) else team.kind
    flow = Flow(reading, team, agents)
    if scope := _entry(reading, team):
        flow.compile(scope)
    for name in [name for name in agents if name not in flow.sent_to]:
        reading.draft.add(name, **agents[name])
        reading.draft.note(f"Nothing is sent to “{name}”, so no arrow leads to it yet.")
    for episode in program.find("Episode"):
        reading.draft.note("The episode was left out. Only the workflow is imported.", episode.line)
    return True


def _is_workflow(value: Any) -> bool:
    if isinstance(value, Imported):
        return value.path.endswith(".Workflow")
    return isinstance(value, Class) and any(map(_is_workflow, value.bases))


def _agent(reading: Reading, agent: Made, new_prompt: Made | None) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "name": reading.text(agent, "name", 1),
        "description": reading.text(agent, "role", 2),
    }
    if isinstance(agent.get("llm"), Made):
        fields["model"] = reading.model_of(agent)
    own = reading.words(new_prompt, "prompt", 0) if new_prompt else reading.words(agent, "system_prompt", 6)
    tasks = reading.text(agent, "tasks", 3)
    persona = {"title": reading.words(agent, "role", 2), "objective": reading.words(agent, "goals", 4)}
    built = "\n\n".join(
        filter(None, [reading.words(agent, "backstory", 5), tasks and template(f"Your tasks:\n{tasks}")])
    )
    return fields | ({"instructions": own} if own else {"persona": persona, "instructions": built})


def _entry(reading: Reading, team: Made) -> Scope | None:
    """The method or function that holds the workflow's sends."""
    program = reading.program
    methods = _methods(team.own_class)
    calls = {name: _methods_called(method) for name, method in methods.items()}
    sending = {
        name for name in methods if set(reach([name], lambda one: calls.get(one, ()))) & {*SENDS, "execute"}
    }
    helpers = {called for name in sending for called in calls[name] - {name}}
    entries = [name for name in methods if name in sending - helpers and name != "__init__"]
    if not entries:
        sends = [made for made in program.find(*SENDS) if made.owner is team]
        return sends[0].scope if sends else None
    entries = [name for name in entries if not name.startswith("_")] or entries
    called = [made for made in program.made if made.owner is team and made.kind in sending]
    chosen = called[0].kind if called else "run" if "run" in entries else entries[-1]
    if called and isinstance(request := next(iter(called[0].arguments), None), str):
        reading.draft.data["sample_input"] = request
    for name in [name for name in entries if name != chosen]:
        reading.draft.note(
            f"“{name}” was left out: a workflow has one way in, and “{chosen}” was imported.",
            methods[name].definition.lineno,
        )
    return program.scope_of(Function(methods[chosen].definition, methods[chosen].scope, team), [], {})


def _methods(own: Any) -> dict[str, Function]:
    if not isinstance(own, Class):
        return {}
    inherited = {name: method for base in reversed(own.bases) for name, method in _methods(base).items()}
    return inherited | {name: member for name, member in own.members.items() if isinstance(member, Function)}


def _methods_called(method: Function) -> set[str]:
    calls = (node.func for node in ast.walk(method.definition) if isinstance(node, ast.Call))
    return {callee.attr for callee in calls if isinstance(callee, ast.Attribute)}
