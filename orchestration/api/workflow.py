"""A workflow, with what a program does to one: load, extend, run, draw and save."""

import asyncio
import copy
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack, cast, overload

from pydantic import PrivateAttr

from orchestration.engine.beliefs import DEFAULT_DECAY, SHARED, Beliefs, starting_entries
from orchestration.engine.events import Event
from orchestration.engine.extensions import HandoffContext, PromptContext
from orchestration.engine.values import changes
from orchestration.errors import BadInput
from orchestration.formats.bundle import bundle, references
from orchestration.formats.folders import Disk
from orchestration.formats.load import default_workdir, load, read
from orchestration.llm.types import Client
from orchestration.spec import Agent, BaseNode, WorkflowSpec
from orchestration.spec.checks import Problem, check
from orchestration.spec.patterns import PATTERNS

from . import background
from .chat import Chat
from .episode import call
from .functions import function_tool
from .result import Result, RunFailed
from .runner import Attachments, Options, Runner
from .sending import Correspondence, Profile, only_agent

F = TypeVar("F", bound=Callable[..., Any])
FORMAT_BY_SUFFIX = {
    ".yaml": "yaml",
    ".yml": "yaml",
    ".py": "python",
    ".svg": "svg",
    ".png": "png",
    ".dot": "dot",
    ".mmd": "mermaid",
}


class Workflow(WorkflowSpec):
    _attached: Attachments = PrivateAttr(default_factory=Attachments)

    if not TYPE_CHECKING:
        # A subclass is an ordinary object: it can set attributes of its own, and one that is a node joins.
        def __setattr__(self, name: str, value: Any) -> None:
            cls = type(self)
            if cls is Workflow or name.startswith("_") or name in cls.model_fields or hasattr(cls, name):
                super().__setattr__(name, value)
                return
            self._attached.own[name] = value
            if isinstance(value, BaseNode):
                self.nodes = {**self.nodes, name: value}
                if kept := self._attached.correspondence:
                    kept.minds.add(starting_entries(self, name))

        def __getattr__(self, name: str) -> Any:
            if not name.startswith("_") and name in self._attached.own:
                return self._attached.own[name]
            return super().__getattr__(name)

    @classmethod
    def load(cls, path: Path | str, *, workdir: Path | str | None = None) -> Self:
        """Reads a file in any format that Callsheet knows, with the prompts and scripts that it names."""
        workflow = cls.from_spec(load(path, workdir=workdir).workflow)
        workflow._attached.workdir = Path(workdir) if workdir else default_workdir(path)
        return workflow

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls.from_spec(read({"text": text.encode()}).workflow)

    @classmethod
    def from_spec(cls, spec: WorkflowSpec) -> Self:
        return cast(Self, cls.model_construct(spec.model_fields_set, **dict(spec)))

    def wire(self, pattern: str, *node_ids: str) -> Self:
        """Connects the nodes named, or all of them in order, in one of the patterns."""
        if pattern not in PATTERNS:
            raise BadInput(f"There is no pattern called “{pattern}”. There are: {', '.join(PATTERNS)}.")
        for name, value in PATTERNS[pattern].apply(self, node_ids or list(self.nodes)):
            setattr(self, name, value)
        return self

    def check(self) -> list[Problem]:
        told = self._attached.extensions.instructions
        try:
            problems = check(_with_files_from(self._attached.workdir or Path(), self))
        except BadInput as unreadable:
            problems = check(self)
            if not any(problem.severity == "error" for problem in problems):
                problems.insert(0, Problem("error", "incomplete", str(unreadable)))
        return [
            problem
            for problem in problems
            if not (problem.code == "no_instructions" and problem.node in told)
        ]

    @overload
    def tool(
        self,
        function: F,
        /,
        *,
        agents: Iterable[str] | None = None,
        name: str | None = None,
        description: str | None = None,
    ) -> F: ...
    @overload
    def tool(
        self,
        /,
        *,
        agents: Iterable[str] | None = None,
        name: str | None = None,
        description: str | None = None,
    ) -> Callable[[F], F]: ...
    def tool(
        self,
        function: Any = None,
        /,
        *,
        agents: Iterable[str] | None = None,
        name: str | None = None,
        description: str | None = None,
    ) -> Any:
        """Offers a function to every agent, or to those named."""

        def register(function: F) -> F:
            tool = function_tool(function, agents=agents, name=name, description=description)
            self._require_agents(tool.agents or ())
            self._attached.extensions.tools.append(tool)
            return function

        return register(function) if function else register

    def instructions(self, agent: str) -> Callable[[F], F]:
        """Adds what a function of the run's variables returns to an agent's instructions, at each turn."""
        self._require_agents([agent])

        def register(function: F) -> F:
            self._attached.extensions.instructions[agent] = function
            return function

        return register

    def prompt_builder(self, function: Callable[[PromptContext], str]) -> Callable[[PromptContext], str]:
        self._attached.extensions.prompt_builder = function
        return function

    def handoff_builder(self, function: Callable[[HandoffContext], str]) -> Callable[[HandoffContext], str]:
        self._attached.extensions.handoff_builder = function
        return function

    def after_round(self, function: F) -> F:
        """Calls function(round, variables) after each round. What it does to the variables is kept."""

        async def hook(played: Any, before: dict[str, Any]) -> dict[str, Any]:
            variables = copy.deepcopy(before)
            await call("The hook", function, copy.deepcopy(played), variables)
            return changes(before, variables)

        self._attached.extensions.after_round = hook
        return function

    def use_client(self, connection: str, client: Client) -> Self:
        """Has a callable stand for the model in every preset that names this connection."""
        self._attached.clients[connection] = client
        return self

    def _require_agents(self, node_ids: Iterable[str]) -> None:
        for node_id in node_ids:
            if not isinstance(self.nodes.get(node_id), Agent):
                raise BadInput(f"There is no agent called “{node_id}”.")

    def runner(self, text: str, options: Options) -> Runner:
        workdir = Path(options.get("workdir") or self._attached.workdir or ".")
        return Runner(_with_files_from(workdir, self), self._attached, text, options)

    def run(self, text: str = "", **options: Unpack[Options]) -> Result:
        """Raises BadInput before anything is paid for, and RunFailed if a step fails."""
        runner = self.runner(text, options)
        return _unless_failed(background.wait_for(runner.run(), runner.stop))

    async def arun(self, text: str = "", **options: Unpack[Options]) -> Result:
        return _unless_failed(await self.runner(text, options).run())

    async def astream(self, text: str = "", **options: Unpack[Options]) -> AsyncGenerator[Event]:
        """The run's events and its text as they come. The last is {type: "result", result}."""
        heard: asyncio.Queue[Event | None] = asyncio.Queue()
        runner = self.runner(text, options)
        runner.on_event = runner.on_text = heard.put_nowait
        task = asyncio.create_task(runner.run())
        task.add_done_callback(lambda _: heard.put_nowait(None))
        try:
            while event := await heard.get():
                yield event
            yield {"type": "result", "result": task.result()}
        finally:
            runner.stop()
            await asyncio.wait([task])

    def stream(self, text: str = "", **options: Unpack[Options]) -> Iterator[Event]:
        return background.iterate(self.astream(text, **options))

    def chat(self, **options: Unpack[Options]) -> Chat:
        return Chat(self, options)

    def send_with(self, **options: Unpack[Options]) -> Self:
        """Sets the options, such as the model, that every `send` runs with."""
        self._attached.send_options = options
        return self

    def send(self, to: str, text: str, **options: Unpack[Options]) -> Result:
        """Asks one agent, which sees all that was sent to it before, and nothing sent to the others."""
        return background.wait_for(self.asend(to, text, **options))

    async def asend(self, to: str, text: str, **options: Unpack[Options]) -> Result:
        history, kept = list(self.profile(to).history), self._correspondence()
        runner = self.runner(text, self._attached.send_options | Options(messages=history) | options)
        runner.workflow = only_agent(runner.workflow, to)
        extensions = replace(self._attached.extensions, beliefs=kept.minds.entries())
        runner.attached = replace(self._attached, extensions=extensions)
        with kept.measuring(to):
            result = await runner.run()
        kept.remember(to, result)
        return _unless_failed(result)

    def profile(self, agent: str) -> Profile:
        self._require_agents([agent])
        return self._correspondence().profiles[agent]

    @property
    def beliefs(self) -> Beliefs:
        """The beliefs that every agent sees when it is sent something."""
        return self._correspondence().minds[SHARED]

    def beliefs_of(self, agent: str) -> Beliefs:
        self._require_agents([agent])
        return self._correspondence().minds[agent]

    def decay_beliefs(self, factor: float = DEFAULT_DECAY) -> None:
        self._correspondence().minds.decay(factor)

    def _correspondence(self) -> Correspondence:
        self._attached.correspondence = self._attached.correspondence or Correspondence(self)
        return self._attached.correspondence

    def export(self, format: str) -> bytes:
        from orchestration.formats.export import export

        return export(self, format).content

    def save(self, path: Path | str) -> None:
        """Writes the workflow, or its picture, in the format that the file's ending names."""
        suffix = Path(path).suffix.lower()
        if suffix not in FORMAT_BY_SUFFIX:
            raise BadInput(f"The file's name must end in one of: {', '.join(FORMAT_BY_SUFFIX)}.")
        Path(path).write_bytes(self.export(FORMAT_BY_SUFFIX[suffix]))

    def _repr_svg_(self) -> str:
        return self.export("svg").decode()

    def main(self) -> None:
        """Makes a script behave as `callsheet run` does, with the request as its first argument."""
        from orchestration.cli.run import run_script

        run_script.main(obj=self)


def _with_files_from(workdir: Path, workflow: WorkflowSpec) -> WorkflowSpec:
    """Takes in the prompts and workflows that one built in Python names. Its scripts stay on disk."""
    wanted = {reference.name for reference in references(workflow) if reference.attribute != "script"}
    if not wanted:
        return workflow
    folder = Disk([workdir])
    return bundle(
        workflow,
        lambda name: folder.text(folder.require(name, "")) if name in wanted else None,
        lambda name: load(workdir / folder.require(name, ""), workdir=workdir).workflow,
    )


def _unless_failed(result: Result) -> Result:
    if result.status == "failed":
        raise RunFailed(result)
    return result
