"""What a run may use on the computer that runs it. By default: nothing but the public web."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from orchestration.errors import Failure
from orchestration.llm.types import Connection
from orchestration.spec.language import is_template
from orchestration.spec.nodes import BaseNode, Http, Mcp
from orchestration.spec.workflow import WorkflowSpec

from . import secrets
from .commands import Command, HostProgram, all_nodes, commands_of
from .search_services import search_connection
from .secrets import Secret

__all__ = ["Host", "HostProgram", "Secret", "allow", "deny", "programs_of"]


def deny(program: HostProgram) -> bool:
    return False


def allow(program: HostProgram) -> bool:
    return True


@dataclass(frozen=True)
class Host:
    workdir: Path | None = None
    # Called again, off the event loop, just before each program starts.
    allows_program: Callable[[HostProgram], bool] = deny
    # Hosts that may be private, and that prompts may be fetched from.
    allowed_hosts: Sequence[str] = ()
    secrets: Mapping[str, Secret] = field(default_factory=dict)
    connections: Mapping[str, Connection] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.workdir is not None:
            object.__setattr__(self, "workdir", Path(self.workdir).resolve())

    def problems(self, workflow: WorkflowSpec) -> list[str]:
        """What would stop the workflow's tools here. Starts nothing and fetches nothing."""
        found = []
        for owner, node_id, node in all_nodes(workflow):
            problems = [self.refusal(command) for command in commands_of(owner, node_id, node)]
            problems += self._web_problems(node)
            found += [f"“{owner.name_of(node_id)}”: {problem}" for problem in problems if problem]
        return list(dict.fromkeys(found))

    def refusal(self, command: Command, folder: Path | None = None) -> str | None:
        """Why the command may not start now, with its scripts as they are on disk."""
        if problem := command.problem(self.workdir) or self.secret_problem(list(command.env.values())):
            return problem
        if not self.allows_program(command.identify(self.workdir, folder)):
            return (
                f"“{command.label}” is not allowed to run on this computer, or has changed since it was. "
                "An admin can allow it; on the command line, add --allow-programs."
            )
        return None

    def secret_problem(self, templates: Sequence[str], url: str | None = None) -> str | None:
        """Why these templates' secrets may not go to `url`, or without one, to a program."""
        if any(map(secrets.is_misused, templates)):
            return "A secret can only be inserted whole, as {{ secrets.NAME }}."
        for name in secrets.names_in(templates):
            secret = self.secrets.get(name)
            if secret is None:
                return (
                    f"There is no secret called {name}. An admin can add it; "
                    f"on the command line, set {secrets.PREFIX}{name}."
                )
            if url is not None and not secret.host:
                return (
                    f"The secret {name} has no host, so it cannot be sent. Give it the host that it is for; "
                    f"on the command line, set {secrets.PREFIX}{name}_HOST."
                )
            if secret.host and (url is None or not (is_template(url) or secret.may_go_to(url))):
                return f"The secret {name} may only be sent to {secret.host}."
        return None

    def scrub(self, value: Any) -> Any:
        return secrets.scrub(value, self.secrets)

    def _web_problems(self, node: BaseNode) -> Iterator[str | None]:
        if isinstance(node, Http) and node.action == "search":
            try:
                search_connection(node.connection, self.connections)
            except Failure as failure:
                yield str(failure)
        elif isinstance(node, Http) or (isinstance(node, Mcp) and node.url):
            yield self.secret_problem(secrets.templates_of(node), node.url)


def programs_of(workflow: WorkflowSpec, workdir: Path | None = None) -> list[HostProgram]:
    """Everything that the workflow would start here, each once, for a person to allow."""
    folder = workdir and Path(workdir).resolve()
    programs: dict[str, HostProgram] = {}
    for owner, node_id, node in all_nodes(workflow):
        for command in commands_of(owner, node_id, node):
            if command.words:
                program = command.identify(folder)
                programs.setdefault(program.fingerprint, program)
    return list(programs.values())
