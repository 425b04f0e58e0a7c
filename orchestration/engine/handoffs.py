"""The handoffs that one agent is offered, as tools."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from orchestration.spec import Agent, WorkflowSpec, edge_id, object_schema
from orchestration.spec.arrows import Travels
from orchestration.spec.tool_names import tool_name

from .context import Context
from .model import problem_with
from .toolbox import declare, describe
from .transfer import CARGO, Cargo, Transfer


@dataclass(frozen=True)
class Exit:
    name: str
    to: str
    edge: str
    description: str
    travels: dict[Cargo, Travels]
    takes_note: bool
    fields: dict[str, Any] | None

    def declaration(self) -> dict[str, Any]:
        properties: dict[str, Any] = {
            "reason": {"type": "string", "description": "Why they should take over."}
        }
        if self.takes_note:
            properties["note"] = {"type": "string", "description": "What they need to know or do."}
        if self.fields:
            properties["fields"] = self.fields
        for cargo, travels in self.travels.items():
            if travels == "agent_decides":
                properties[f"include_{cargo}"] = {
                    "type": "boolean",
                    "description": f"Also pass on {CARGO[cargo]}.",
                }
        required = [] if self.takes_note else ["fields"]
        return declare(
            self.name, self.description, {"type": "object", "properties": properties, "required": required}
        )

    def problem_with(self, arguments: dict[str, Any]) -> str | None:
        if self.fields and ("fields" in arguments or not self.takes_note):
            return problem_with(arguments.get("fields", {}), self.fields)
        return None

    def transfer(self, arguments: dict[str, Any]) -> Transfer:
        note = arguments.get("note") if self.takes_note else None
        if self.fields and (fields := arguments.get("fields")):
            note = {"note": note, **fields} if note else fields
        travels = {
            cargo: setting == "always"
            or (setting == "agent_decides" and arguments.get(f"include_{cargo}") is True)
            for cargo, setting in self.travels.items()
        }
        return Transfer(self.to, self.edge, str(arguments.get("reason") or ""), note or "", travels)


def exits_for(context: Context, agent: Agent, visited: Collection[str]) -> dict[str, Exit]:
    workflow = context.scope.workflow
    # A rehearsal takes every handoff that it is offered, so it would go round for ever.
    may_return = workflow.teamwork.hand_back and not context.run.rehearsal
    return {
        way.name: way
        for way in all_exits(workflow, context.node_id, agent)
        if may_return or way.to not in visited
    }


def all_exits(workflow: WorkflowSpec, node_id: str, agent: Agent) -> list[Exit]:
    teamwork = workflow.teamwork
    fields = object_schema(agent.output) if agent.output and teamwork.carries != "text" else None
    return [
        Exit(
            tool_name("transfer_to_", arrow.to),
            arrow.to,
            edge_id(node_id, "handoffs", place),
            f"Hand over to {describe(workflow, arrow.to, arrow.when)}",
            {cargo: getattr(arrow, cargo) or getattr(teamwork, cargo) for cargo in CARGO},
            takes_note=not fields or teamwork.carries == "either",
            fields=fields,
        )
        for place, arrow in enumerate(agent.handoffs)
    ]
