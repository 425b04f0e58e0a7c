"""Sets up one run outside the server, for the Python API and the command line."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypedDict

from orchestration.engine.events import Event, Store
from orchestration.engine.execution import Execution, Job, preflight
from orchestration.engine.extensions import Extensions
from orchestration.engine.logfile import LogFile, MemoryStore
from orchestration.engine.values import as_text, plain, require_storable
from orchestration.errors import BadInput
from orchestration.llm.client import Models
from orchestration.llm.types import Client, Connection, Message
from orchestration.spec import WorkflowSpec
from orchestration.spec.overrides import with_models
from orchestration.tools import search_services, secrets
from orchestration.tools.host import Host, HostProgram, allow, deny

from .background import in_daemon_thread
from .result import Question, Result
from .sending import Correspondence
from .trace import Detail, line_for

GIVEN_ADDRESS = "base_url"


class Options(TypedDict, total=False):
    """What `run`, `arun`, `stream` and `chat` take. docs/python.md explains each."""

    variables: Mapping[str, Any]
    messages: Sequence[Message]
    agent: str | None
    model: str | None
    base_url: str | None
    api_key: str | None
    preset: str | None
    connections: Sequence[Connection]
    rehearse: bool
    deps: Any
    run_tools: bool
    ask: Callable[[Question], Any] | None
    log: Path | str | None
    resume: Result | bool
    workdir: Path | str | None
    allow_programs: bool | Callable[[HostProgram], bool]
    allowed_hosts: Sequence[str]
    trace: Detail | None


@dataclass
class Attachments:
    """What a workflow has in this program only."""

    extensions: Extensions = field(default_factory=Extensions)
    clients: dict[str, Client] = field(default_factory=dict)
    workdir: Path | None = None
    send_options: Options = field(default_factory=Options)
    correspondence: Correspondence | None = None
    # The attributes that a subclass sets on itself.
    own: dict[str, Any] = field(default_factory=dict)


class Runner:
    def __init__(self, workflow: WorkflowSpec, attached: Attachments, text: str, options: Options) -> None:
        if unknown := sorted(options.keys() - Options.__optional_keys__):
            raise TypeError(
                f"Unknown option “{unknown[0]}”. The options are: {', '.join(Options.__annotations__)}."
            )
        self.workflow, self.attached, self.text, self.options = workflow, attached, text, options
        self.on_event: Callable[[Event], None] | None = None
        self.on_text: Callable[[Event], None] | None = None
        self.result: Result | None = None
        self._events: list[Event] = []
        self._execution: Execution | None = None
        self._stopped = False

    def stop(self) -> None:
        self._stopped = True
        if execution := self._execution:
            execution.stop()

    async def run(self) -> Result:
        options = self.options
        resume, log = options.get("resume", False), options.get("log")
        if resume is True and not log:
            raise BadInput("Name the log of the run to resume, or pass its result as `resume`.")
        with ExitStack() as opened:
            store: Store = MemoryStore()
            if log and resume:
                store = logged = opened.enter_context(LogFile(log, resume=True))
                self._events = list(logged.events)
            elif isinstance(resume, Result):
                self._events = list(resume.events)
            job, models, host = self._prepare()
            if log and not resume:
                store = logged = opened.enter_context(LogFile(log))
                if logged.set_aside and options.get("trace"):
                    print(f"The earlier log is now {logged.set_aside}.", file=sys.stderr)
            extensions = replace(
                self.attached.extensions,
                deps=options.get("deps"),
                stop_before_tools=not options.get("run_tools", True),
            )
            self._execution = Execution(
                job,
                models=models,
                host=host,
                store=store,
                history=list(self._events),
                resumed_by="person",
                on_text=self.on_text,
                on_event=self._hear,
                ask_person=self._ask if options.get("ask") else None,
                extensions=extensions,
            )
            # It refers back to this runner, and the two would keep the run in memory until a collection.
            opened.callback(setattr, self, "_execution", None)
            if self._stopped:
                self._execution.stop()
            await self._execution.run()
        self.result = Result(job, self._events)
        return self.result

    def _prepare(self) -> tuple[Job, Models, Host]:
        options = self.options
        base_url = options.get("base_url")
        workflow = with_models(
            self.workflow,
            model=options.get("model"),
            connection=GIVEN_ADDRESS if base_url else None,
            preset=options.get("preset"),
        )
        job = self._job(workflow)
        models = Models(rehearse=job.rehearsal, clients=self.attached.clients)
        connections = list(options.get("connections", ()))
        if base_url:
            key = options.get("api_key") or ""
            connections.insert(0, Connection(GIVEN_ADDRESS, "openai_compatible", base_url, key))
        for connection in reversed(connections):
            if connection.kind not in search_services.SEARCH_SERVICES:
                models = models.with_connection(connection)
        allowed, workdir = (
            options.get("allow_programs", False),
            options.get("workdir") or self.attached.workdir,
        )
        host = Host(
            Path(workdir or "."),
            allowed if callable(allowed) else allow if allowed else deny,
            options.get("allowed_hosts", ()),
            secrets.from_environment(),
            {
                **search_services.from_environment(),
                **{connection.name: connection for connection in connections},
            },
        )
        preflight(job, models, host)
        return job, models, host

    def _job(self, workflow: WorkflowSpec) -> Job:
        options = self.options
        given = dict(options.get("variables", {}))
        # Text is refused, where `plain` would mend it unseen.
        require_storable([value for value in given.values() if isinstance(value, str)])
        variables = plain(given)
        if self._events:
            earlier = Job.from_events(self._events)
            if self.text not in ("", earlier.input) or any(
                earlier.variables.get(name) != value for name, value in variables.items()
            ):
                raise BadInput(
                    "A resumed run keeps its request and variables. Leave them out, or start a new run."
                )
            if options.get("rehearse") and not earlier.rehearsal:
                raise BadInput("That was a real run, so it cannot be resumed as a rehearsal.")
            return replace(earlier, workflow=workflow)
        text, messages = (
            self.text,
            [
                {"role": message["role"], "content": as_text(message.get("content"))}
                for message in options.get("messages", ())
                if message["role"] in ("user", "assistant") and message.get("content")
            ],
        )
        if not text and messages and messages[-1]["role"] == "user":
            text = messages.pop()["content"]
        return Job(workflow, text, variables, messages, options.get("agent"), options.get("rehearse", False))

    def _hear(self, event: Event) -> None:
        self._events.append(event)
        if (detail := self.options.get("trace")) and (line := line_for(event, self.workflow, detail)):
            print(line, file=sys.stderr)
        if self.on_event:
            self.on_event(event)

    async def _ask(self, event: Event) -> dict[str, Any] | None:
        ask, question = self.options["ask"], Question.from_event(event)
        assert ask
        answer = await (
            ask(question) if inspect.iscoroutinefunction(ask) else in_daemon_thread(ask, question)
        )
        if isinstance(answer, bool):
            return {"approved": answer}
        return answer if answer is None or isinstance(answer, dict) else {"text": as_text(answer)}
