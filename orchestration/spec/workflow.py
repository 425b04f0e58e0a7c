"""A whole workflow, and the node that runs one workflow inside another."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Discriminator, JsonValue, Tag, field_validator, model_validator

from orchestration.errors import BadInput

from .arrows import Arrow, ArrowKind, Travels
from .base import MAX_ARROWS, MAX_NODES, START, Name, Part, Texts, setting
from .fields import Input
from .nodes import Agent, BaseNode, Decision, Fixed, Http, Mcp, Person, Program, Python
from .presets import Preset
from .simulation import Belief, Simulation

FORMAT_VERSION = 1


class Limits(Part):
    handoffs: int = setting(10, "Handoffs", "The most handoffs in a row.", ge=0)
    call_depth: int = setting(3, "Call depth", "How many calls can be nested in one another.", ge=0, le=20)
    turns: int = setting(25, "Turns", "The most model calls an agent makes before it answers.", ge=1)
    model_calls: int = setting(500, "Model calls", "The most model calls in a run.", ge=0)
    parallel: int = setting(
        16, "At once", "The most model calls, tools and programs at work together.", ge=1, le=1000
    )
    minutes: float = setting(
        60, "Minutes", "The longest a run may work. Waiting for a person does not count.", gt=0, le=10_080
    )
    dollars: float = setting(5, "Dollars", "The most a run may spend, where prices are known.", ge=0)
    nesting: int = setting(
        10, "Nested workflows", "How deep workflows may run inside one another.", ge=0, le=20
    )
    memory_percent: float | None = setting(
        None,
        "Memory in use",
        "No further program starts while more than this share of memory is in use.",
        gt=0,
        le=100,
    )
    free_memory_mb: int | None = setting(
        None, "Memory to keep free", "No further program starts while fewer megabytes are free.", gt=0
    )


class Teamwork(Part):
    """How handoffs work. The receiver always gets the original request and the sender's note."""

    conversation: Travels = setting("always", "Pass on the conversation", "What was said and found so far.")
    thinking: Travels = setting(
        "never", "Pass on thinking", "The sender's reasoning, where its model shows any."
    )
    notes: Travels = setting("always", "Pass on earlier notes", "The notes of earlier handoffs.")
    earlier_calls: Travels = setting(
        "always", "Pass on earlier calls", "What the receiver was already asked, and its answers."
    )
    carries: Literal["either", "text", "fields"] = setting(
        "either", "A note is", "Text, the sender's answer fields, or either."
    )
    show_topology: bool = setting(
        True, "Tell agents who hands off to whom", "Helps them pick the right way through the team."
    )
    hand_back: bool = setting(
        True, "Allow handing back", "An agent that already had the request can get it again."
    )
    final_agent: str = setting(
        "", "Final agent", "Only this agent may give the team's answer.", widget="node"
    )


class SubWorkflow(BaseNode):
    noun = "Workflow"

    kind: Literal["workflow"] = "workflow"
    workflow: "str | WorkflowSpec" = setting("", "Workflow", "The workflow to run.", widget="workflow")
    input: str = setting(
        "", "Its request", "What the steps before produced, if left empty.", widget="template"
    )
    inputs: dict[str, str] = setting(
        {}, "Its inputs", "Values for the inputs that it asks for.", widget="template_line"
    )
    outputs: dict[str, str] = setting(
        {},
        "Values to bring back",
        "Named values made from its steps' answers, instead of its result.",
        group="Advanced",
        widget="template_line",
    )

    def find_among(self, around: "Sequence[WorkflowSpec]") -> "WorkflowSpec | None":
        """The workflow that it runs, given those that it stands in, innermost first."""
        if not isinstance(self.workflow, str):
            return self.workflow
        return next(
            (owner.workflows[self.workflow] for owner in around if self.workflow in owner.workflows), None
        )


def _kind_of(node: Any) -> Any:
    return node.get("kind", "agent") if isinstance(node, dict) else getattr(node, "kind", "agent")


Node = Annotated[
    Annotated[Agent, Tag("agent")]
    | Annotated[Python, Tag("python")]
    | Annotated[Program, Tag("program")]
    | Annotated[Http, Tag("http")]
    | Annotated[Mcp, Tag("mcp")]
    | Annotated[Person, Tag("person")]
    | Annotated[Decision, Tag("decision")]
    | Annotated[SubWorkflow, Tag("workflow")]
    | Annotated[Fixed, Tag("fixed")],
    Discriminator(_kind_of),
]
NODE_TYPES: dict[str, type[BaseNode]] = {
    "agent": Agent,
    "python": Python,
    "program": Program,
    "http": Http,
    "mcp": Mcp,
    "person": Person,
    "decision": Decision,
    "workflow": SubWorkflow,
    "fixed": Fixed,
}


class Edge(NamedTuple):
    """An arrow with the node it leaves. `place` counts that node's arrows of the same kind."""

    source: str
    kind: ArrowKind
    place: int
    arrow: Arrow

    @property
    def id(self) -> str:
        return edge_id(self.source, self.kind, self.place)


def edge_id(source: str, kind: str, place: int) -> str:
    return f"{kind}:{place}:{source}"


class WorkflowSpec(Part):
    callsheet: int = setting(
        FORMAT_VERSION, "Format version", "The version of this file's format.", widget="hidden", ge=1
    )
    name: str = setting("", "Name", "What this workflow is called.")
    description: str = setting("", "Description", "What it is for.", widget="text")
    sample_input: str = setting("", "Example request", "Offered on the Run form.", widget="text")
    inputs: dict[Name, Input] = setting(
        {}, "Inputs", "What the Run form asks for besides the request.", group="Inputs"
    )
    variables: dict[Name, JsonValue] = setting(
        {},
        "Variables",
        "Values that tools read and update. Models see only those you insert.",
        group="Variables",
    )
    models: dict[Name, Preset] = setting(
        {}, "Models", "Named model settings. The first is the default.", group="Models"
    )
    simulation: Simulation | None = setting(
        None, "Simulation", "Plays rounds, in each of which the nodes that Start leads to all make a move."
    )
    starting_beliefs: list[Belief] = setting(
        [], "Shared beliefs", "What every agent believes at first.", group="Beliefs"
    )
    preamble: str = setting(
        "", "Preamble", "Goes before every agent's instructions.", group="Advanced", widget="template"
    )
    preamble_file: str = setting(
        "",
        "Preamble from a file",
        "A file or web address, added to the preamble.",
        group="Advanced",
        widget="file",
    )
    start: Texts = setting(
        [], "Start", "Where a run begins: the first node, unless others are named.", widget="hidden"
    )
    result: str = setting(
        "",
        "Result",
        "The step whose answer is the result. The last steps, if left empty.",
        group="Advanced",
        widget="node",
    )
    teamwork: Teamwork = setting(
        Teamwork(), "Handoffs", "How agents hand work to each other.", group="Handoffs"
    )
    limits: Limits = setting(
        Limits(), "Limits", "A run stops at any of these, and can be resumed.", group="Limits"
    )
    commands: dict[Name, Texts] = setting(
        {}, "Named commands", "Commands that programs can be run with.", group="Advanced"
    )
    unknown_names: Literal["problem", "blank"] = setting(
        "problem",
        "Unknown names",
        "Whether a name that means nothing is a problem, or left blank.",
        group="Advanced",
    )
    direction: Literal["LR", "TB"] = setting(
        "LR", "Direction", "Draw left to right, or top down.", widget="hidden"
    )
    nodes: dict[Name, Node] = setting({}, "Nodes", "The agents and other steps, by id.", widget="hidden")
    workflows: "dict[str, WorkflowSpec]" = setting(
        {}, "Included workflows", "The workflows that its nodes run, by the name they use.", widget="hidden"
    )
    files: dict[str, str] = setting(
        {}, "Files", "Prompts and scripts that travel with the workflow.", group="Files", widget="code"
    )

    @field_validator("callsheet")
    @classmethod
    def _known_version(cls, version: int) -> int:
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This is format {version}, from a newer Callsheet. Upgrade Callsheet to open it."
            )
        return version

    @field_validator("nodes", mode="before")
    @classmethod
    def _within_size(cls, nodes: Any) -> Any:
        if not isinstance(nodes, dict):
            return nodes
        if len(nodes) > MAX_NODES:
            raise ValueError(f"A workflow can have at most {MAX_NODES:,} nodes; this one has {len(nodes):,}.")
        if START in nodes:
            raise ValueError(f"“{START}” stands for the start of a run. Give the node another id.")
        return {key: {} if node is None else node for key, node in nodes.items()}

    @model_validator(mode="after")
    def _few_enough_arrows(self) -> Self:
        if sum(1 for _ in self.edges()) > MAX_ARROWS:
            raise ValueError(f"A workflow can have at most {MAX_ARROWS:,} arrows.")
        return self

    def to_data(self) -> dict[str, Any]:
        return {"callsheet": self.callsheet, **super().to_data()}

    @property
    def starts(self) -> list[str]:
        return list(dict.fromkeys(self.start)) or [key for key in [next(iter(self.nodes), None)] if key]

    @property
    def participants(self) -> list[str]:
        return [key for key in self.starts if key in self.nodes] if self.simulation else []

    def name_of(self, node_id: str) -> str:
        node = self.nodes.get(node_id)
        return node.name if node and node.name else node_id

    def edges(self) -> Iterator[Edge]:
        for source, node in self.nodes.items():
            if isinstance(node, Agent):
                yield from (Edge(source, "calls", place, arrow) for place, arrow in enumerate(node.calls))
                yield from (
                    Edge(source, "handoffs", place, arrow) for place, arrow in enumerate(node.handoffs)
                )
            yield from (Edge(source, "then", place, arrow) for place, arrow in enumerate(node.then))

    def starting_values(self, given: Mapping[str, Any], *, strict: bool = True) -> dict[str, Any]:
        """The variables and typed inputs that a run starts with."""
        known = [
            *self.inputs,
            *self.variables,
            *(node.save_as for node in self.nodes.values() if node.save_as),
        ]
        unknown = [name for name in given if name not in known]
        if unknown and strict and self.unknown_names == "problem":
            offer = f"It has: {', '.join(known)}." if known else "It has none."
            raise BadInput(f"This workflow has no input or variable called “{unknown[0]}”. {offer}")
        typed = {name: field.read(name, given.get(name)) for name, field in self.inputs.items()}
        return {**self.variables, **given, **typed}
