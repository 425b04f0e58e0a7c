"""The names that `from orchestration import ...` offers."""

from orchestration.engine.beliefs import Beliefs
from orchestration.engine.extensions import HandoffContext, PromptContext, ToolResult
from orchestration.errors import BadInput, CallsheetError
from orchestration.llm.types import Connection
from orchestration.spec import (
    Agent,
    Belief,
    Call,
    CodingAgent,
    Decision,
    Fixed,
    ForEach,
    Gate,
    Guardrail,
    Handoff,
    Http,
    Input,
    Limits,
    Mcp,
    Move,
    OutputField,
    Person,
    Persona,
    Preset,
    Program,
    Python,
    Quantity,
    Reward,
    Simulation,
    SubWorkflow,
    Teamwork,
    Then,
)

from .chat import Chat
from .episode import Episode, Plateau
from .result import Question, Result, RunFailed
from .workflow import Workflow

__all__ = [
    "Agent",
    "BadInput",
    "Belief",
    "Beliefs",
    "Call",
    "CallsheetError",
    "Chat",
    "CodingAgent",
    "Connection",
    "Decision",
    "Episode",
    "Fixed",
    "ForEach",
    "Gate",
    "Guardrail",
    "Handoff",
    "HandoffContext",
    "Http",
    "Input",
    "Limits",
    "Mcp",
    "Move",
    "OutputField",
    "Person",
    "Persona",
    "Plateau",
    "Preset",
    "Program",
    "PromptContext",
    "Python",
    "Quantity",
    "Question",
    "Result",
    "Reward",
    "RunFailed",
    "Simulation",
    "SubWorkflow",
    "Teamwork",
    "Then",
    "ToolResult",
    "Workflow",
]
