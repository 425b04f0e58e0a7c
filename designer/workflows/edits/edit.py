from typing import NamedTuple

from pydantic import BaseModel

from orchestration.spec import WorkflowSpec


class Selection(BaseModel, frozen=True):
    """What is selected on the drawing. With nothing selected, the panel shows the workflow."""

    nodes: tuple[str, ...] = ()
    edge: str = ""

    @classmethod
    def of(cls, *node_ids: str) -> "Selection":
        return cls(nodes=node_ids)

    @property
    def size(self) -> int:
        return len(self.nodes) + bool(self.edge)

    @property
    def node(self) -> str:
        return self.nodes[0] if len(self.nodes) == 1 else ""


class Edit(NamedTuple):
    """A changed workflow, its line in the history, and where the editor should look next."""

    spec: WorkflowSpec
    summary: str
    select: Selection | None = None
    focus: str = ""
