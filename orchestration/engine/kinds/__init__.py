"""One module for each kind of node. Each is imported when first needed, and has the functions of `Kind`."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, Protocol, cast

from orchestration.engine.context import Context, Outcome
from orchestration.spec import Agent, BaseNode

MODULES = {
    "agent": "agent",
    "coding_agent": "coding",
    "python": "script",
    "program": "program",
    "http": "web",
    "mcp": "mcp",
    "person": "person",
    "decision": "decision",
    "workflow": "sub_workflow",
}


@dataclass(frozen=True)
class Offer:
    """A tool that a node offers its callers. Only a node with several gives them names."""

    parameters: dict[str, Any]
    description: str = ""
    name: str = ""


class Kind(Protocol):
    async def perform(self, context: Context, node: Any) -> Outcome:
        """One attempt at the node's work: as a step, or for a caller if `context.arguments` is set.

        Raises Failure. Timeouts, gates, approval, items and the node's own events are handled around it.
        """

    async def offer(self, context: Context, node: Any) -> list[Offer]:
        """The tools that an agent which calls this node is given."""


def kind_of(node: BaseNode) -> Kind:
    return _module("coding_agent" if isinstance(node, Agent) and node.coding_agent else node.kind)


@cache
def _module(kind: str) -> Kind:
    return cast(Kind, import_module(f"{__name__}.{MODULES[kind]}"))
