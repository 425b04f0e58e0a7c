"""The one definition of a workflow's fields. Forms, the API and the JSON Schema derive from it."""

from .arrows import ARROW_KINDS, ARROW_TYPES, Arrow, ArrowKind, Call, Handoff, Then
from .base import MAX_ARROWS, MAX_NODES, START, Part
from .fields import Input, OutputField, object_schema
from .gates import ForEach, Gate
from .guardrails import BUILT_IN_RULES, Guardrail
from .nodes import Agent, BaseNode, CodingAgent, Decision, Fixed, Http, Mcp, Person, Persona, Program, Python
from .presets import Preset
from .simulation import Belief, Move, Quantity, Reward, Simulation
from .workflow import NODE_TYPES, Edge, Limits, Node, SubWorkflow, Teamwork, WorkflowSpec, edge_id

__all__ = [
    "ARROW_KINDS",
    "ARROW_TYPES",
    "BUILT_IN_RULES",
    "MAX_ARROWS",
    "MAX_NODES",
    "NODE_TYPES",
    "START",
    "Agent",
    "Arrow",
    "ArrowKind",
    "BaseNode",
    "Belief",
    "Call",
    "CodingAgent",
    "Decision",
    "Edge",
    "Fixed",
    "ForEach",
    "Gate",
    "Guardrail",
    "Handoff",
    "Http",
    "Input",
    "Limits",
    "Mcp",
    "Move",
    "Node",
    "OutputField",
    "Part",
    "Person",
    "Persona",
    "Preset",
    "Program",
    "Python",
    "Quantity",
    "Reward",
    "Simulation",
    "SubWorkflow",
    "Teamwork",
    "Then",
    "WorkflowSpec",
    "edge_id",
    "object_schema",
]  # fmt: skip
