"""A conversation over several turns."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from orchestration.engine.events import Event

from .result import Result
from .runner import Options

if TYPE_CHECKING:
    from .workflow import Workflow


class Chat:
    """Stays with the agent who holds the conversation, and keeps its variables."""

    def __init__(self, workflow: "Workflow", options: Options) -> None:
        self.workflow = workflow
        self.options = options

    def send(self, text: str) -> Result:
        return self._remember(self.workflow.run(text, **self.options))

    async def asend(self, text: str) -> Result:
        return self._remember(await self.workflow.arun(text, **self.options))

    def stream(self, text: str) -> Iterator[Event]:
        for event in self.workflow.stream(text, **self.options):
            if event["type"] == "result":
                self._remember(event["result"])
            yield event

    def _remember(self, result: Result) -> Result:
        if result.status == "finished":
            self.options |= {
                "messages": result.messages,
                "variables": result.variables,
                "agent": result.holder,
            }
        return result
