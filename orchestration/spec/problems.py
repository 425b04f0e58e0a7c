"""One thing that is wrong with a workflow, and where."""

import difflib
from collections.abc import Iterable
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


def suggestion(word: str, choices: Iterable[str]) -> str:
    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1)
    return f" Did you mean “{by_lower[close[0]]}”?" if close else ""
