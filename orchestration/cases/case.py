"""One test case, and how its words are matched to a workflow's nodes and inputs."""

import re
import unicodedata
from collections.abc import Callable
from typing import Annotated, Any, Self

import orjson
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from orchestration.engine.values import as_text, shorten
from orchestration.errors import BadInput
from orchestration.spec import WorkflowSpec
from orchestration.spec.fields import Input

MAX_CASES = 1_000
MAX_CELL_CHARACTERS = 32_000  # A spreadsheet's cell holds little more.
MAX_TOTAL_CHARACTERS = 2_000_000
NOT_FOR_A_CELL = re.compile("[\x00-\x08\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
BETWEEN_NODES = re.compile(r"\s*(?:,|;|->|>|→)\s*")


def clean(text: str) -> str:
    """Text as every spreadsheet keeps it, so that a case survives being downloaded and uploaded."""
    return NOT_FOR_A_CELL.sub("", re.sub("\r\n|[\r\v\f]", "\n", text)).strip()


def _lines(texts: list[str]) -> list[str]:
    return [line.strip() for text in texts for line in text.split("\n") if line.strip()]


def _as_typed(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "\n".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


Text = Annotated[str, AfterValidator(clean)]
Lines = Annotated[
    list[Text],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    AfterValidator(_lines),
]
Values = Annotated[
    dict[str, Annotated[Text, BeforeValidator(_as_typed)]],
    AfterValidator(lambda values: {name: text for name, text in values.items() if text}),
]


class Case(BaseModel):
    """A request, and what should come of it. A field's title is its column's heading."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Text = Field(default="", title="Case", description="What to call it. The request, if left empty.")
    input: Text = Field(default="", title="Request", description="What the workflow is asked.")
    variables: Values = Field(default={}, description="The workflow's inputs and variables, by name.")
    answered_by: Text = Field(default="", title="Answered by", description="The node that gives the answer.")
    passes_through: Lines = Field(default=[], title="Passes through", description="Nodes that must run.")
    avoids: Lines = Field(default=[], title="Never reaches", description="Nodes that must not run.")
    contains: Lines = Field(
        default=[], title="Contains", description="Words that the answer must have, one phrase a line."
    )
    lacks: Lines = Field(
        default=[], title="Does not contain", description="Words that it must not have, one phrase a line."
    )
    judge: Text = Field(
        default="", title="A model judges that", description="What a good answer is like. Costs a model call."
    )
    person: Lines = Field(
        default=[],
        title="A person answers",
        description="One line a question: “approve”, “reject: why”, a choice or some text. The last repeats.",
    )

    @property
    def title(self) -> str:
        text = self.name or self.input or ", ".join(self.variables.values()) or "No request"
        return shorten(" ".join(text[:1000].split()), 120)

    @property
    def size(self) -> int:
        return sum(map(len, self.texts()))

    def texts(self) -> list[str]:
        return [*(self.cell(name) for name in HEADINGS), *self.variables.values()]

    def cell(self, field: str) -> str:
        return _as_typed(getattr(self, field))

    def with_nodes(self, change: Callable[[str], str]) -> Self:
        return self.model_copy(
            update={
                "answered_by": self.answered_by and change(self.answered_by),
                "passes_through": list(dict.fromkeys(map(change, self.passes_through))),
                "avoids": list(dict.fromkeys(map(change, self.avoids))),
            }
        )

    def fitted_to(self, workflow: WorkflowSpec) -> Self:
        """The case with its nodes as ids. Raises BadInput if it could never run or never pass."""
        if (longest := max(map(len, self.texts()))) > MAX_CELL_CHARACTERS:
            raise BadInput(f"A text can have {MAX_CELL_CHARACTERS:,} characters; this one has {longest:,}.")
        if self.size == len(self.name):
            raise BadInput("This case is empty. Give it a request.")
        workflow.starting_values(self.values_for(workflow))
        apart = {name: _apart(workflow, getattr(self, name)) for name in ("passes_through", "avoids")}
        case = self.model_copy(update=apart).with_nodes(lambda words: _node_called(workflow, words))
        if both := [node for node in case.avoids if node in (case.answered_by, *case.passes_through)]:
            raise BadInput(f"“{workflow.name_of(both[0])}” cannot be both reached and never reached.")
        return case

    def values_for(self, workflow: WorkflowSpec) -> dict[str, Any]:
        return {name: _value_of(workflow, name, text) for name, text in self.variables.items()}


HEADINGS = {name: field.title for name, field in Case.model_fields.items() if field.title}


def _value_of(workflow: WorkflowSpec, name: str, text: str) -> Any:
    """A variable is read as the kind of value that it starts as. An input has a type of its own."""
    initial = workflow.variables.get(name)
    if name in workflow.inputs or initial is None or isinstance(initial, str):
        return text
    if isinstance(initial, bool | list):
        return Input(type="list" if isinstance(initial, list) else "yes_no").read(name, text)
    try:
        return orjson.loads(text)
    except ValueError:
        raise BadInput(f"“{name}” should be written like {as_text(initial)}, not “{text}”.") from None


def require_room(cases: list[Case]) -> None:
    if len(cases) > MAX_CASES:
        raise BadInput(f"A workflow can have {MAX_CASES:,} test cases; that would make {len(cases):,}.")
    if sum(case.size for case in cases) > MAX_TOTAL_CHARACTERS:
        raise BadInput(f"A workflow's test cases can hold {MAX_TOTAL_CHARACTERS:,} characters in all.")


def plain_words(text: str) -> str:
    """For matching what people type: without regard to case, spacing or underscores."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("_", " ").casefold().split())


def nodes_called(workflow: WorkflowSpec, words: str) -> list[str]:
    if words in workflow.nodes:
        return [words]
    wanted = plain_words(words)
    named = [key for key in workflow.nodes if plain_words(workflow.name_of(key)) == wanted]
    return named or [key for key in workflow.nodes if plain_words(key) == wanted]


def _node_called(workflow: WorkflowSpec, words: str) -> str:
    found = nodes_called(workflow, words)
    if len(found) > 1:
        raise BadInput(f"Several nodes are called “{words}”. Use one of their ids: {', '.join(found)}.")
    if not found:
        names = shorten(", ".join(map(workflow.name_of, workflow.nodes)), 300)
        raise BadInput(f"The workflow has no node called “{shorten(words, 60)}”. It has: {names}.")
    return found[0]


def _apart(workflow: WorkflowSpec, lines: list[str]) -> list[str]:
    """A line that is not itself a node's name may list several."""
    return [
        words
        for line in lines
        for words in ([line] if nodes_called(workflow, line) else BETWEEN_NODES.split(line))
        if words
    ]
