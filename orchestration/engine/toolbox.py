"""The tools that one agent is offered: its calls, its memories and any Python functions."""

import copy
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from orchestration.errors import Failure
from orchestration.spec import Agent, Call, SubWorkflow, WorkflowSpec, edge_id
from orchestration.spec.tool_names import tool_name

from . import believing
from .context import Context, Outcome
from .extensions import FunctionTool
from .kinds import Offer, kind_of
from .state import MEMORY
from .transfer import CARGO, Transfer
from .values import as_text, changes, plain
from .work import run_node

LONGEST_MEMORY_ENTRY = 8192
MEMORY_ENTRY = {
    "type": "object",
    "properties": {"entry": {"type": "string", "minLength": 1, "maxLength": LONGEST_MEMORY_ENTRY}},
    "required": ["entry"],
}


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    use: Callable[[Context, dict[str, Any]], Awaitable[Outcome]]
    callee: str | None = None

    def declaration(self) -> dict[str, Any]:
        return declare(self.name, self.description, self.parameters)


def declare(name: str, description: str, parameters: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }


def describe(workflow: WorkflowSpec, node_id: str, when: str, otherwise: str = "") -> str:
    """A colleague's display name, what it is good at, and when to choose it."""
    sentences = [
        workflow.name_of(node_id),
        workflow.nodes[node_id].description or otherwise,
        when and f"Choose this for: {when}",
    ]
    return " ".join(f"{sentence.strip().rstrip('.')}." for sentence in sentences if sentence)


async def tools_for(context: Context, agent: Agent) -> dict[str, Tool]:
    tools = []
    # Where for_each picks a worker, the calls name those workers and are not tools.
    calls = [] if agent.for_each and agent.for_each.worker else agent.calls
    too_deep = context.call_depth >= context.scope.lineage[-1].limits.call_depth
    for place, call in enumerate(calls):
        callee = context.scope.workflow.nodes[call.to]
        if not (too_deep and isinstance(callee, Agent | SubWorkflow)):
            offers = await _offers(context, call)
            tools += [
                _call_tool(context, call, edge_id(context.node_id, "calls", place), offer) for offer in offers
            ]
    tools += [_memory_tool(name) for name, access in agent.memories.items() if access == "write"]
    if agent.keeps_beliefs:
        parameters = believing.tool_parameters(context)
        tools.append(Tool(believing.TOOL, believing.TOOL_HELP, parameters, believing.record))
    if not context.scope.parent:
        functions = context.run.extensions.tools
        tools += [
            _function_tool(tool)
            for tool in functions
            if tool.agents is None or context.node_id in tool.agents
        ]
    by_name: dict[str, Tool] = {}
    for tool in tools:
        name = tool.name
        while name in by_name:
            name = tool_name(name, " again")
        by_name[name] = replace(tool, name=name)
    return by_name


async def _offers(context: Context, call: Call) -> list[Offer]:
    callee = context.scope.workflow.nodes[call.to]
    try:
        return await kind_of(callee).offer(context.at_node(call.to, "#tools"), callee)
    except Failure as failure:
        raise Failure(
            f"Its tool {context.scope.workflow.name_of(call.to)} is not available. {failure}",
            fatal=failure.fatal,
        ) from None


def _call_tool(caller: Context, call: Call, edge: str, offer: Offer) -> Tool:
    async def use(context: Context, arguments: dict[str, Any]) -> Outcome:
        local = {name: context.local[name] for name in ("item", "index") if name in context.local}
        called = context.at_node(
            call.to,
            arguments=arguments,
            tool=offer.name,
            local=local,
            call_depth=context.call_depth + 1,
            retry_of=None,
            unchecked=False,
        )
        shown = {name: value for name, value in arguments.items() if name not in ("remember", "remembered")}
        given = shown["input"] if shown.keys() == {"input"} else shown
        return await run_node(called, "call", forgiven=True, source=caller.node_id, edge=edge, input=given)

    name = tool_name("call_", f"{call.to}_{offer.name}" if offer.name else call.to)
    described = describe(caller.scope.workflow, call.to, call.when, offer.description)
    return Tool(name, offer.description if offer.name else described, offer.parameters, use, call.to)


def _memory_tool(memory: str) -> Tool:
    async def use(context: Context, arguments: dict[str, Any]) -> Outcome:
        entries = [*context.state.memory(memory), arguments["entry"]]
        context.notice(f"Added to the memory “{memory}”: {arguments['entry']}")
        return Outcome(
            "Remembered.",
            context.state.with_variables({MEMORY + memory: entries}, writer=context.name, path=context.path),
        )

    return Tool(
        tool_name("remember_in_", memory), f"Add an entry to the shared memory “{memory}”.", MEMORY_ENTRY, use
    )


def _function_tool(tool: FunctionTool) -> Tool:
    async def use(context: Context, arguments: dict[str, Any]) -> Outcome:
        if context.run.rehearsal:
            return Outcome(f"(Rehearsal: {tool.name} would answer here.)", context.state)
        before = context.state.values()

        async def work() -> dict[str, Any]:
            variables = copy.deepcopy(before)
            result = await tool.call(arguments, variables, context.run.extensions.deps)
            changed = changes(before, {**variables, **result.variables})
            return {"value": plain(result.value), "variables": changed, "hand_off_to": result.hand_off_to}

        result = await context.effect(
            "function", {"name": tool.name, "arguments": arguments}, work, harmless=False
        )
        state = context.state.with_variables(result["variables"], writer=context.name, path=context.path)
        if not (receiver := result["hand_off_to"]):
            return Outcome(result["value"], state)
        if not isinstance(context.scope.workflow.nodes.get(receiver), Agent):
            raise Failure(
                f"The tool {tool.name} handed off to “{receiver}”, which is not an agent here.", fatal=True
            )
        teamwork = context.scope.workflow.teamwork
        travels = {cargo: getattr(teamwork, cargo) == "always" for cargo in CARGO}
        return Outcome(
            result["value"], state, handoff=Transfer(receiver, None, "", as_text(result["value"]), travels)
        )

    return Tool(tool.name, tool.description, tool.parameters, use)
