"""The parts of a sqrlly file that are read. Where versions differ, both spellings are allowed."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from orchestration.spec import Part
from orchestration.spec.base import Texts
from orchestration.spec.gates import Score, Seconds

END = "__end__"
WORKTREE_WORDS = {
    "none": "off",
    "false": "off",
    "no": "off",
    "true": "isolated",
    "yes": "isolated",
    "on": "isolated",
}

Worktree = Annotated[
    Literal["auto", "isolated", "off"],
    BeforeValidator(lambda word: WORKTREE_WORDS.get(str(word).lower(), word)),
]
Timeout = Annotated[float, Field(gt=0)]
Retries = Annotated[int, Field(ge=0, le=100)]


class Lenient(Part):
    """Other keys are kept, to be reported as left out."""

    model_config = ConfigDict(extra="allow")


class Params(Lenient):
    preset: str = ""
    timeout: Timeout | None = None
    args: Texts = []
    env: dict[str, str] = {}
    inputs: dict[str, str] = {}
    outputs: dict[str, str] = {}


class Execute(Part):
    url: str = ""
    type: Literal["join"] | None = None
    mode: Literal["prompt", "subgraph", "exec", "python", "node", "tsx", "bash"] | None = None
    params: Params = Params()

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        if bool(self.url) == bool(self.type):
            raise ValueError("“execute” needs either “url” or “type: join”.")
        return self


class Dimension(Part):
    field: str
    threshold: Score | None = None
    min: Score = 0


class Evaluation(Part):
    validator: str
    threshold: Score = 0
    blocking: bool = False
    max_retries: Retries | None = None
    model: str = ""
    dimensions: list[Dimension] = []


class Contract(Part):
    base_directory: str
    required_files: Texts = []


class Target(Part):
    goto: Texts = []
    include_eval: bool = False

    @model_validator(mode="before")
    @classmethod
    def _bare_target(cls, value: Any) -> Any:
        return {"goto": value} if isinstance(value, str | list) else value


class Case(Target):
    when: str


class Route(Target):
    cases: list[Case] = []
    else_: Target = Field(Target(), alias="else")

    @property
    def arms(self) -> list[Target]:
        return [self, *self.cases, self.else_]


class Work(Part):
    execute: Execute | None = None
    evaluation: Evaluation | None = None
    output_contract: Contract | None = None
    timeout: Timeout | None = None
    worktree: Worktree | None = None
    worktree_group: str = ""
    promote: bool = False


class Step(Work):
    id: str
    name: str = ""
    description: str = ""


class FanOut(Part):
    manifest_path: str = ""
    template: Work
    final_nodes: list[Step] = []
    promote: bool = False


class Node(Step):
    depends_on: Texts = []
    fan_out: FanOut | None = None
    route: Route | None = None


class Preset(Lenient):
    kind: Literal["llm", "command"] = "llm"
    transport: str = "acp"
    provider: str = "anthropic"
    model: str = ""
    default: bool = False
    env: dict[str, str] = {}
    command: str = ""


class Settings(Lenient):
    presets: dict[str, Preset] = {}
    max_retries: Retries = 3
    retry_backoff: list[Seconds] = []
    default_timeout: Timeout | None = None
    preamble_file: str = ""
    base_url: str = ""
    model_downgrade_chain: Texts = []
    max_parallel_jobs: int = Field(4, ge=1, le=1000)
    max_subgraph_depth: int = Field(10, ge=0, le=20)
    memory_threshold_pct: float | None = Field(None, gt=0, le=100)
    memory_min_available_bytes: str = ""
    backend_max_retries: Retries | None = None
    worktree: Worktree = "auto"
    worktree_group: str = ""


class File(Lenient):
    name: str = ""
    version: str = ""
    description: str = ""
    nodes: list[Node]
    settings: Settings = Settings()
