"""Plain words for the spec's fixed choices, and which settings apply when."""

from typing import Any

from orchestration.spec import ArrowKind, BaseNode, Decision, Http, Input, OutputField, Part, Person

CHOICES: dict[str, dict[Any, str]] = {
    "type": {"yes_no": "Yes or no", "choice": "One of several choices"},
    "join": {"any": "Any arrow into it was taken", "all": "All arrows into it were taken"},
    "route": {"all": "Every arrow whose condition is true", "first": "Only the first true arrow"},
    "worktree": {"auto": "Where possible", "isolated": "Always", "off": "Never"},
    "action": {"request": "Make a web request", "read_page": "Read a web page", "search": "Search the web"},
    "wants": {None: "Whatever fits", "approval": "An approval", "choice": "A choice", "text": "Some text"},
    "memories": {"read": "Can read it", "write": "Can read and add to it"},
    "tool_choice": {"auto": "May use a tool", "required": "Must use a tool", "none": "Must not use a tool"},
    "carries": {"either": "Text or fields", "text": "Text only", "fields": "Fields only"},
    "update": {
        "mean": "The average of everyone’s changes",
        "sum": "The sum of everyone’s changes",
        "python": "What some Python works out",
    },
    "stop": {
        "cap": "Only at the round cap",
        "plateau": "When the rewards level off",
        "equilibrium": "When nobody gains by switching moves",
        "condition": "When a condition is true",
    },
    "afterwards": {
        "same": "Keeps making the same move",
        "copy": "Copies the others’ last move",
        "best_reply": "Plays its best reply to the last round",
    },
    "unknown_names": {"problem": "Are a problem", "blank": "Are left blank"},
}
ANYWHERE: dict[Any, str] = {None: "As the workflow says", "agent_decides": "The agent decides"}

# What one entry of a list or map is called, and the name that a new one gets.
ENTRIES = {
    "inputs": "input", "variables": "variable", "models": "model", "output": "field", "fields": "field",
    "parameters": "value", "guardrails": "rule of your own", "memories": "memory", "dimensions": "score",
    "headers": "header", "files": "file", "commands": "command", "extra": "parameter",
    "arguments": "argument", "moves": "move", "starting_beliefs": "belief", "environment": "value",
}  # fmt: skip

# Folds come in this order. Those that are not named follow, and Advanced is last.
FOLD_ORDER = ("Inputs", "Models", "Persona", "Task and expected output", "Answer in fields", "Guardrails")
# An agent has many folds. These are for few people, and go inside Advanced.
RARE_FOR_AGENTS = ("Memory", "Files", "Coding agent", "Beliefs")

ONLY_SHOWN = {
    "description": ("Description", "Shown on the drawing."),
    "when": (
        "Label",
        "Shown on the drawing. It decides nothing. For a model to choose by words, let a Decision choose.",
    ),
}

WEB_SETTINGS = {
    "request": {"url", "method", "query", "headers", "fields", "body"},
    "read_page": {"url", "headers"},
    "search": {"connection", "search_for"},
}

KINDS = {
    "agent": "Talks to a model",
    "http": "Reads a page, searches or makes a request",
    "mcp": "Offers the tools of an MCP server",
    "program": "Runs a program on this computer",
    "python": "Runs a little Python, safely",
    "person": "Waits for an approval, a choice or some text",
    "decision": "Joins branches and chooses what comes next",
    "workflow": "Runs another workflow",
}
ARROWS: dict[ArrowKind, str] = {
    "handoffs": "take over from here",
    "calls": "help me, then I carry on",
    "then": "this happens next",
}


def choice_label(attribute: str, value: Any) -> str:
    own = CHOICES.get(attribute, {}).get(value) or ANYWHERE.get(value)
    text = str(value).replace("_", " ")
    return own or text[:1].upper() + text[1:]


def picks_an_arrow(node: BaseNode | None) -> bool:
    """Whether a person or a model chooses among this node's `then` arrows by their words."""
    if isinstance(node, Person):
        return node.wants == "choice" or (not node.wants and bool(node.choices))
    return isinstance(node, Decision) and bool(node.choose)


def applies(part: Part, attribute: str) -> bool:
    """False for a setting that the part's other settings make pointless. It is shown only while set."""
    if isinstance(part, Http) and any(attribute in names for names in WEB_SETTINGS.values()):
        return attribute in WEB_SETTINGS[part.action]
    if isinstance(part, Input) and attribute == "choices":
        return part.type == "choice"
    if isinstance(part, OutputField) and attribute in ("choices", "at_least", "fields"):
        return part.type == "list" or (attribute == "choices" and part.type == "choice")
    return True
