"""Where one piece of work stands in a run, and all that it can see and do from there."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from orchestration.errors import BadInput, Failure, Halt
from orchestration.llm.types import Message
from orchestration.spec import language
from orchestration.spec.names import BUILT_IN_NAMES
from orchestration.tools import sandbox

from . import paths
from .journal import digest
from .run import STOPPED, Effect, Run
from .scope import Scope
from .state import State
from .transfer import Transfer
from .values import under_names


class Produced(NamedTuple):
    """An output, with the id of the node it came from."""

    node: str
    output: Any


class Turn(NamedTuple):
    """A participant's turn in a simulation: the round, what it is told, and the answer that it must give."""

    number: int
    briefing: str
    schema: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Outcome:
    output: Any
    state: State
    answered_by: str | None = None
    rejected: bool = False
    edited: bool = False  # by the person who approved it
    # The label that a person or a model picked, and all those on offer.
    chosen: str | None = None
    choices: Sequence[str] = ()
    # Set where the next steps should get these instead of this node's own output.
    passes_on: Sequence[Produced] | None = None
    # An agent's own turns, which it goes on from if a gate sends its answer back.
    transcript: Sequence[Message] = ()
    handoff: Transfer | None = None


@dataclass(frozen=True, slots=True)
class Context:
    run: Run
    scope: Scope
    input: str
    state: State
    path: str = ""
    node_id: str = ""
    previous: Sequence[Produced] = ()
    # item, index, feedback, attempt and sender, where they apply.
    local: Mapping[str, Any] = field(default_factory=dict)
    # What the calling agent filled in, and which of the node's tools it chose. None for a step.
    arguments: Mapping[str, Any] | None = None
    tool: str = ""
    call_depth: int = 0
    unchecked: bool = False  # a gate has yet to pass whatever is said here
    retry_of: Outcome | None = None
    cut_off: str = STOPPED
    turn: Turn | None = None

    @property
    def name(self) -> str:
        return self.scope.workflow.name_of(self.node_id)

    @property
    def holder(self) -> str | None:
        """The agent that this step's chain starts with instead, because it holds the conversation."""
        if self.scope.parent or self.arguments is not None:
            return None
        return self.run.holders.get(self.node_id)

    @property
    def conversation(self) -> Sequence[Message]:
        """What an agent here was told and answered before: by its caller, or else by the user."""
        if self.arguments is not None:
            return tuple(self.arguments["remembered"])
        return () if self.scope.parent else self.run.messages

    def at(self, *parts: str) -> "Context":
        return replace(self, path=paths.join(self.path, *parts))

    def at_node(self, node_id: str, *before: str, **changes: Any) -> "Context":
        path = paths.join(self.path, *before, paths.part_for(node_id))
        return replace(self, path=path, node_id=node_id, **changes)

    def having(self, state: State) -> "Context":
        return self if state is self.state else replace(self, state=state)

    def note(self, kind: str, /, **fields: Any) -> bool:
        return self.run.journal.note(kind, **{"path": self.path, "node": self.node_id, **fields})

    def notice(self, text: str) -> None:
        self.note("notice", text=text)

    def allowance(self, name: str, limit: int) -> int:
        """How often something may be done here. It grows when a person resumes after `reached`."""
        return int(self.run.allowance(paths.join(self.path, name), limit))

    def reached(self, name: str, message: str, *, stops: bool = False, partial: Any = None) -> Failure:
        self.note("limit", path=paths.join(self.path, name), text=message)
        return Halt(message, partial=None if self.unchecked else partial) if stops else Failure(message)

    async def effect(
        self, kind: str, request: Mapping[str, Any], work: Callable[[], Awaitable[Any]], *, harmless: bool
    ) -> Any:
        """Does `work` once in the life of the run. Use `at` to give each of a node's effects its own path.

        The request and the outcome are stored, so both must be plain data without secrets. After a crash,
        a harmless effect is repeated; any other asks a person first.
        """
        effect = Effect(kind, self.path, self.node_id, request, digest([kind, request]))
        return await self.run.perform(effect, work, harmless=harmless, cut_off=self.cut_off)

    async def ask(
        self,
        wants: Literal["approval", "choice", "text"],
        question: str,
        show: str = "",
        choices: Sequence[str] = (),
    ) -> dict[str, Any]:
        """A person's {approved, text}. The run is put aside if it has nothing else to do meanwhile."""
        request = {"wants": wants, "ask": question, "show": show, "choices": list(choices)}
        return await self.run.ask(self.path, self.node_id, request)

    def stream(self, kind: str, text: str) -> None:
        if self.run.on_text:
            kind = "draft" if kind == "text" and self.unchecked else kind
            self.run.on_text(
                {"type": "text", "path": self.path, "node": self.node_id, "kind": kind, "text": text}
            )

    def previous_output(self) -> Any:
        """What the steps before produced. For a first step, that is the request."""
        if not self.previous:
            return self.input
        return under_names((self.scope.workflow.name_of(node), output) for node, output in self.previous)

    def values(self, names: Iterable[str]) -> dict[str, Any]:
        """The values of those of `names` that mean something here."""
        state, workflow = self.state, self.scope.workflow
        found: dict[str, Any] = {}
        for name in names:
            if self.arguments and name in self.arguments and name != "input":
                found[name] = self.arguments[name]
            elif name in self.local:
                found[name] = self.local[name]
            elif name in state.variables:
                found[name] = state.variables[name].value
            elif name in state.outputs and name not in ("input", "previous"):
                found[name] = state.outputs[name].value
            elif name in BUILT_IN_NAMES:
                found[name] = self._built_in(name)
            elif (
                name in workflow.nodes or name not in language.PYTHON_FUNCTIONS | language.TEMPLATE_FUNCTIONS
            ):
                found[name] = None
        return found

    def _built_in(self, name: str) -> Any:
        state = self.state
        match name:
            case "input":
                return (self.arguments or {}).get("input", self.input)
            case "previous":
                return self.previous_output()
            case "outputs":
                return dict.fromkeys(self.scope.workflow.nodes) | {
                    key: output.value for key, output in state.outputs.items()
                }
            case "gates":
                return {node_id: results[-1] for node_id, results in state.gates.items() if results}
            case "gate_history":
                return {node_id: list(results) for node_id, results in state.gates.items()}
            case "worktrees":
                return dict(state.worktrees)
            case "workdir":
                return str(self.run.host.workdir or "")
            case "attempt":
                return 1
        return None

    def render(self, template: str, /, **more: Any) -> str:
        if not language.is_template(template):
            return template
        try:
            values = self.values(language.template_names(template)) | more
            # Left undefined, an absent value is empty in text and suits Jinja's default filter.
            return language.render(
                template, {name: value for name, value in values.items() if value is not None}
            )
        except BadInput as error:
            raise Failure(str(error)) from None

    def fill(self, template: str) -> Any:
        """Like `render`, but a template that is one name alone gives that value, with its type."""
        if alone := language.ONE_NAME.fullmatch(template):
            return self.values([alone[1]]).get(alone[1])
        return self.render(template)

    async def evaluate(self, expression: str, /, **more: Any) -> Any:
        expression = expression.strip()
        names = language.expression_names(expression)
        values = self.values(names - more.keys()) | {name: more[name] for name in names & more.keys()}
        if expression in values:
            return values[expression]
        with self.run.working():
            try:
                return await sandbox.evaluate(expression, values)
            except Failure as failure:
                raise Failure(f"“{expression}” could not be worked out. {failure}") from None

    async def text_of(self, file: str) -> str:
        """A prompt file, which travels with the workflow, or a prompt at a web address."""
        if not file or file in self.scope.files:
            return self.scope.files.get(file, "")
        if not file.startswith(("http://", "https://")):
            raise Failure(f"The file “{file}” is not part of this workflow.")
        if self.run.rehearsal:
            return f"(Rehearsal: the text at {file} would be here.)"
        from orchestration.tools.web import fetch_text

        fetching = self.at(f"#fetch{digest(file)}")
        return str(
            await fetching.effect(
                "http", {"url": file}, lambda: fetch_text(file, self.run.host), harmless=True
            )
        )
