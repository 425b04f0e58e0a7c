"""The names that `from orchestration import ...` offers."""

from orchestration.engine.extensions import HandoffContext, PromptContext, ToolResult
from orchestration.errors import BadInput, CallsheetError
from orchestration.llm.types import Connection
from orchestration.spec import (
    Agent,
    Call,
    CodingAgent,
    Decision,
    ForEach,
    Gate,
    Guardrail,
    Handoff,
    Http,
    Input,
    Limits,
    Mcp,
    OutputField,
    Person,
    Persona,
    Preset,
    Program,
    Python,
    SubWorkflow,
    Teamwork,
    Then,
)

from .chat import Chat
from .result import Question, Result, RunFailed
from .workflow import Workflow

__all__ = [
    "Agent",
    "BadInput",
    "Call",
    "CallsheetError",
    "Chat",
    "CodingAgent",
    "Connection",
    "Decision",
    "ForEach",
    "Gate",
    "Guardrail",
    "Handoff",
    "HandoffContext",
    "Http",
    "Input",
    "Limits",
    "Mcp",
    "OutputField",
    "Person",
    "Persona",
    "Preset",
    "Program",
    "PromptContext",
    "Python",
    "Question",
    "Result",
    "RunFailed",
    "SubWorkflow",
    "Teamwork",
    "Then",
    "ToolResult",
    "Workflow",
]
