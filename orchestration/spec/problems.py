"""One thing that is wrong with a workflow, and where."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from .workflow import WorkflowSpec


@dataclass(frozen=True)
class Problem:
    severity: Literal["error", "warning"]
    code: str
    message: str  # reads on the node itself, without its name
    node: str | None = None
    field: str = ""
    edge: str | None = None
    name: str = ""  # the name that means nothing, where that is the problem

    def sentence(self, workflow: WorkflowSpec) -> str:
        return f"{workflow.name_of(self.node)}: {self.message}" if self.node else self.message


error = partial(Problem, "error")
warning = partial(Problem, "warning")
