"""The kinds of node. Every field has a default, so an unfinished drawing is still a workflow."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, JsonValue, SerializerFunctionWrapHandler, model_serializer

from .arrows import ARROW_KINDS, Arrow, ArrowKind, Calls, Handoffs, Thens
from .base import Name, Part, Texts, setting
from .fields import OutputField
from .gates import ForEach, Gate
from .guardrails import Guardrails
from .simulation import Belief, Reward

Isolation = Literal["auto", "isolated", "off"]
OptionalForEach = Annotated[
    ForEach | None, BeforeValidator(lambda value: value, json_schema_input_type=ForEach | str | None)
]


class BaseNode(Part):
    noun: ClassVar[str]

    kind: str
    name: str = setting("", "Name", "Shown on the drawing and in every run.")
    description: str = setting(
        "", "What is it good at?", "Other agents read this when they choose whom to ask."
    )
    reward: Reward | None = setting(None, "Reward", "What it gets in each round of a simulation.")
    allowed_moves: Texts = setting(
        [], "Moves it may play", "All of the named moves, if none is picked.", group="Advanced", widget="move"
    )
    gate: Gate | None = setting(
        None, "Quality check", "Scores the answer, and tries again if it falls short.", group="Quality check"
    )
    for_each: OptionalForEach = setting(
        None,
        "Repeat for each item",
        "Runs this step once for each item of a list.",
        group="Repeat for each item",
    )
    save_as: str = setting(
        "", "Save the answer as", "A variable that later steps and turns can read.", group="Advanced"
    )
    needs_approval: bool = setting(
        False, "Ask before it is called", "A person approves each time an agent calls this.", group="Advanced"
    )
    required_files: Texts = setting(
        [],
        "Files it must produce",
        "The step fails if one is missing afterwards.",
        group="Advanced",
        widget="template_line",
    )
    timeout: float | None = setting(
        None, "Timeout", "Seconds that one attempt may take.", group="Advanced", gt=0
    )
    join: Literal["any", "all"] = setting(
        "any", "Run when", "Whether any or all of the arrows into it must have been taken.", group="Advanced"
    )
    route: Literal["all", "first"] = setting(
        "all",
        "Take",
        "Whether to take all arrows whose condition is true, or only the first.",
        group="Advanced",
    )
    then: Thens = setting([], "Then", "What happens next.", widget="hidden")
    position: tuple[float, float] | None = setting(
        None, "Position", "Where it was put by hand.", widget="hidden"
    )

    def arrows(self) -> Iterator[tuple[ArrowKind, Arrow]]:
        for kind in ARROW_KINDS:
            for arrow in getattr(self, kind, ()):
                yield kind, arrow

    @model_serializer(mode="wrap")
    def _in_reading_order(self, dump: SerializerFunctionWrapHandler) -> Any:
        data = dump(self)
        head = {} if self.kind == "agent" else {"kind": self.kind}
        head |= {key: data[key] for key in ("name", "description") if key in data}
        own = {key: value for key, value in data.items() if key not in BaseNode.model_fields}
        return head | own | data


class WorksInFolder(BaseNode):
    """A node that can change files on the host."""

    worktree: Isolation = setting(
        "auto", "Own copy of the files", "In a git repository, work in a separate worktree.", group="Files"
    )
    worktree_group: str = setting(
        "", "Share the copy with", "Steps with the same name here share one worktree.", group="Files"
    )
    keep_changes: bool = setting(
        False, "Bring changes back", "Apply its changes to the folder when the run finishes.", group="Files"
    )


class Persona(Part):
    title: str = setting("", "Title", "Its role, such as Senior researcher.", widget="template_line")
    objective: str = setting("", "Objective", "What it is trying to achieve.", widget="template_line")
    expertise: str = setting("", "Expertise", "What it knows well.", widget="template_line")
    tone: Texts = setting([], "Tone", "Words such as concise or warm, one on each line.")
    language: str = setting("", "Language", "The language it answers in.", widget="template_line")


class CodingAgent(Part):
    command: Texts = setting(
        [], "Command", "The ACP adapter to start, such as claude-code-acp, and its arguments."
    )
    model: str = setting("", "Model", "The model that the coding agent should use.")
    env: dict[str, str] = setting({}, "Environment", "Extra values for the adapter.", widget="template_line")


class Agent(WorksInFolder):
    noun = "Agent"

    kind: Literal["agent"] = "agent"
    instructions: str = setting(
        "", "Instructions", "How it should behave, in your own words.", widget="template"
    )
    model: str = setting("", "Model", "The workflow's default if left empty.", widget="preset")
    persona: Persona | None = setting(None, "Persona", "Who it is.", group="Persona")
    task: str = setting(
        "",
        "Task",
        "What to do in this step. It also sees the request.",
        group="Task and expected output",
        widget="template",
    )
    expected_output: str = setting(
        "",
        "Expected output",
        "What a finished answer looks like.",
        group="Task and expected output",
        widget="template",
    )
    context: str | None = setting(
        None,
        "Own context",
        "Given instead of what the steps before it produced.",
        group="Task and expected output",
        widget="template",
    )
    output: list[OutputField] = setting(
        [],
        "Answer in fields",
        "Named values instead of free text. They are checked, and sent back if wrong.",
        group="Answer in fields",
    )
    guardrails: Guardrails = setting(
        [],
        "Guardrails",
        "Each answer is checked against these, which costs a model call.",
        group="Guardrails",
    )
    memories: dict[str, Literal["read", "write"]] = setting(
        {}, "Shared memories", "Named notes that agents share during a run.", group="Memory"
    )
    keeps_beliefs: bool = setting(
        False, "Forms its own beliefs", "It gets a tool to record them, and sees them later.", group="Beliefs"
    )
    starting_beliefs: list[Belief] = setting(
        [], "Starting beliefs", "What it believes at first. Nobody else sees these.", group="Beliefs"
    )
    must_hand_off: bool = setting(False, "Must hand off", "It may not answer by itself.", group="Advanced")
    parallel_calls: bool = setting(
        True, "Calls run together", "Turn off to make its calls one at a time.", group="Advanced"
    )
    web_search: bool = setting(
        False, "Search the web", "Use the model provider's own web search.", group="Advanced"
    )
    max_turns: int | None = setting(
        None, "Turn limit", "The most model calls before it must answer.", group="Advanced", ge=1, le=10_000
    )
    retries: int = setting(
        3,
        "Retries",
        "How often to try again after a passing fault or an unusable reply.",
        group="Advanced",
        ge=0,
        le=100,
    )
    instructions_file: str = setting(
        "",
        "Instructions from a file",
        "A file or web address, added to the instructions.",
        group="Advanced",
        widget="file",
    )
    task_file: str = setting(
        "", "Task from a file", "A file or web address, added to the task.", group="Advanced", widget="file"
    )
    coding_agent: CodingAgent | None = setting(
        None, "Coding agent", "Use a coding agent on this computer instead of a model.", group="Coding agent"
    )
    candidates: Texts = setting(
        [], "Who does it", "Agents to choose from, for an imported task that names none.", widget="hidden"
    )
    calls: Calls = setting([], "Calls", "Whom it can ask for help.", widget="hidden")
    handoffs: Handoffs = setting([], "Hands off to", "Who can take over from it.", widget="hidden")


class Python(BaseNode):
    noun = "Script"

    kind: Literal["python"] = "python"
    code: str = setting(
        "",
        "Code",
        "Python with a main(...) function. It runs in a sandbox, without files or network.",
        widget="code",
    )


class Program(WorksInFolder):
    noun = "Program"

    kind: Literal["program"] = "program"
    command: Texts = setting(
        [], "Command", "The program, then its arguments, one on each line.", widget="template_line"
    )
    script: str = setting(
        "", "Or a script", "A .py, .js, .ts or .sh file, or a program's file.", widget="file"
    )
    args: Texts = setting(
        [], "Arguments", "Added after the command or script, one on each line.", widget="template_line"
    )
    stdin: str = setting(
        "", "Text to give it", "Sent to the program as its input.", group="Advanced", widget="template"
    )
    env: dict[str, str] = setting(
        {}, "Environment", "Named values that the program can read.", group="Advanced", widget="template_line"
    )
    preset: str = setting("", "Run with", "One of the workflow's named commands.", group="Advanced")
    parameters: list[OutputField] = setting(
        [], "What a caller fills in", "Values that an agent gives when it calls this.", group="When called"
    )


class Http(BaseNode):
    noun = "Web tool"

    kind: Literal["http"] = "http"
    action: Literal["request", "read_page", "search"] = setting(
        "request", "What it does", "Make a web request, read a page as text, or search the web."
    )
    url: str = setting(
        "", "Address", "Leave empty to let the calling agent choose the page to read.", widget="template_line"
    )
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = setting(
        "GET", "Method", "GET reads; the others change something."
    )
    query: dict[str, str] = setting({}, "Query", "Named values added to the address.", widget="template_line")
    headers: dict[str, str] = setting(
        {}, "Headers", "Use a stored secret as {{ secrets.NAME }}.", group="Advanced", widget="template_line"
    )
    fields: dict[str, str] = setting(
        {}, "Fields to send", "Named values sent as the request's JSON body.", widget="template_line"
    )
    body: str = setting(
        "", "Text to send", "Sent as the body, instead of fields.", group="Advanced", widget="template"
    )
    connection: str = setting("", "Search service", "The connection to search with.", widget="connection")
    search_for: str = setting(
        "", "Search for", "Leave empty to let the calling agent choose.", widget="template_line"
    )
    parameters: list[OutputField] = setting(
        [], "What a caller fills in", "Values that an agent gives when it calls this.", group="When called"
    )


class Mcp(BaseNode):
    noun = "MCP server"

    kind: Literal["mcp"] = "mcp"
    url: str = setting("", "Address", "The server's web address.")
    command: Texts = setting([], "Or a command", "A program that starts the server, then its arguments.")
    tools: Texts = setting([], "Tools to offer", "All of the server's tools if none is picked.")
    headers: dict[str, str] = setting(
        {}, "Headers", "Use a stored secret as {{ secrets.NAME }}.", group="Advanced", widget="template_line"
    )
    env: dict[str, str] = setting(
        {}, "Environment", "Named values for the command.", group="Advanced", widget="template_line"
    )
    tool: str = setting("", "Tool to run", "The tool that runs when this is a step.", group="As a step")
    arguments: dict[str, JsonValue] = setting(
        {}, "Arguments", "The values to give that tool.", group="As a step", widget="template_line"
    )


class Person(BaseNode):
    noun = "Person"

    kind: Literal["person"] = "person"
    ask: str = setting("", "Question", "What the person is asked.", widget="template")
    wants: Literal["approval", "choice", "text"] | None = setting(
        None,
        "They give",
        "If left empty: a choice where there are choices, text when an agent asks, else an approval.",
    )
    choices: Texts = setting(
        [], "Choices", "What they can choose from, one on each line.", widget="template_line"
    )
    show: str = setting(
        "",
        "What they see",
        "What the steps before produced, if left empty.",
        group="Advanced",
        widget="template",
    )

    @property
    def approves(self) -> bool:
        """Whether, as a step, it asks for an approval."""
        return self.wants == "approval" or not (self.wants or self.choices)


class Fixed(BaseNode):
    """A participant in a simulation that plays by a simple rule."""

    noun = "Fixed move"

    kind: Literal["fixed"] = "fixed"
    move: str = setting("", "Its move", "The named move that it starts with.", widget="move")
    changes: dict[Name, float] = setting(
        {}, "Its move", "What it asks to add to each value. Use a minus sign to take away.", widget="amounts"
    )
    afterwards: Literal["same", "copy", "best_reply"] = setting(
        "same", "After the first round", "It can answer what the others did in the round before."
    )


class Decision(BaseNode):
    noun = "Decision"

    kind: Literal["decision"] = "decision"
    choose: str = setting(
        "",
        "Let a model choose",
        "A question that a model answers by picking one of the labelled arrows.",
        widget="template",
    )
    model: str = setting(
        "", "Model", "The workflow's default if left empty.", group="Advanced", widget="preset"
    )
