"""What a workflow would start on this computer, exactly, before any template is filled in."""

import hashlib
import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Protocol

from orchestration.spec.gates import Gate
from orchestration.spec.language import is_template
from orchestration.spec.nodes import Agent, BaseNode, Mcp, Program
from orchestration.spec.workflow import SubWorkflow, WorkflowSpec

from . import interpreters, secrets

RUNNERS = {".py": "python3", ".js": "node", ".mjs": "node", ".cjs": "node", ".ts": "tsx", ".sh": "bash"}
TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", re.DOTALL)
_PRESET_TOKEN = re.compile(r"\{\{\s*(file|args)\s*\}\}")
_SHELL_SIGNS = {"|", "||", "&&", ";", ">", ">>", "<", "&", "2>&1"}
MAX_SHOWN_BYTES = 200_000


class Surroundings(Protocol):
    """A workflow's files and named commands, with those that it inherits."""

    @property
    def files(self) -> Mapping[str, str]: ...

    @property
    def commands(self) -> Mapping[str, Sequence[str]]: ...


@dataclass(frozen=True)
class HostProgram:
    """One thing to allow. `source` is the text of its scripts, for the person who decides."""

    node: str
    label: str
    fingerprint: str
    source: str = field(default="", compare=False, repr=False)


@dataclass(frozen=True)
class Command:
    node: str
    words: Sequence[str]
    env: Mapping[str, str]
    files: Mapping[str, str]
    # The word that names a script, which is looked for in the workflow's folder wherever the step works.
    script: str = ""
    stdin: str = ""
    mistake: str = ""

    @property
    def label(self) -> str:
        settings = [f"{name}={shlex.quote(value)}" for name, value in self.env.items()]
        return " ".join([*settings, shlex.join(self.words)])

    @property
    def fixed_words(self) -> list[str]:
        first = next((place for place, word in enumerate(self.words) if is_template(word)), len(self.words))
        return list(self.words[:first])

    def problem(self, workdir: Path | None) -> str | None:
        """Why this can never run, whoever allows it."""
        if self.mistake:
            return self.mistake
        if not self.words:
            return "It has no command or script to run."
        fixed = self.fixed_words
        if not fixed or is_template(self.script):
            return "A template can fill an argument, but not the program. Name the program itself."
        filled = len(fixed) < len(self.words) or is_template(self.stdin)
        if filled and not interpreters.takes_data_after(fixed):
            return (
                f"What a template puts after “{shlex.join(fixed)}” would run as code. "
                "Put the code in a script, and give it the value as an argument or in its environment."
            )
        if secrets.names_in([*self.words, self.stdin]):
            return "Other users of this computer can see a command. Put the secret in its environment."
        for name, value in self.env.items():
            if not re.fullmatch(r"[^=\s\x00]+", name):
                return f"“{name}” cannot be a name in its environment. Use letters, digits and underscores."
            if is_template(value) and interpreters.loads_code(name):
                return f"{name} decides which code runs, so a template cannot fill it."
        if self.script and self.find(self.script, workdir) is None:
            return f"Its script “{self.script}” is not in the workflow's folder or among its files."
        return None

    def find(self, name: str, folder: Path | None) -> Path | str | None:
        """A file on disk, or else the text of one that travels with the workflow."""
        path = Path(name) if folder is None else folder / name
        try:
            if path.is_absolute() and path.is_file():
                return path
        except OSError:  # Code given inline can be too long to be a file's name.
            return None
        return self.files.get(name, self.files.get(str(PurePosixPath(name))))

    def scripts(self, workdir: Path | None, folder: Path | None = None) -> dict[str, Path | str]:
        """The files that it runs, by the word that names them, if it works in `folder`."""
        fixed = self.fixed_words
        # A bare first word is looked up on the PATH, never in the folder.
        named = [word for word in interpreters.code_words(fixed) if "/" in word or word != fixed[0]]
        found = {word: self.find(word, folder or workdir) for word in named}
        if self.script:
            found[self.script] = self.find(self.script, workdir)
        return {word: script for word, script in found.items() if script is not None}

    def identify(self, workdir: Path | None, folder: Path | None = None) -> HostProgram:
        scripts = {word: _read(script, workdir) for word, script in self.scripts(workdir, folder).items()}
        digests = {word: digest for word, (digest, _) in scripts.items()}
        exact = json.dumps([list(self.words), dict(self.env), self.stdin, digests], sort_keys=True)
        source = "\n\n".join(text for _, text in scripts.values() if text)
        return HostProgram(self.node, self.label, hashlib.sha256(exact.encode()).hexdigest(), source)


def _read(script: Path | str, workdir: Path | None) -> tuple[str, str]:
    """A script's digest, and its text unless it is a binary or lies outside the workflow's folder."""
    if isinstance(script, str):
        return hashlib.sha256(script.encode()).hexdigest(), script
    try:
        with script.open("rb") as file:
            start = file.read(MAX_SHOWN_BYTES)
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return "unreadable", ""
    is_shown = workdir in script.resolve().parents and b"\0" not in start
    return digest, start.decode(errors="replace") if is_shown else ""


def _words(command: Sequence[str]) -> tuple[list[str], str]:
    """A command typed on one line is split as a terminal would split it. Also gives any mistake in it."""
    if len(command) != 1:
        return list(command), ""
    tags = iter(TAG.findall(command[0]))
    try:
        words = shlex.split(TAG.sub("\0", command[0]))
    except ValueError:
        return list(command), "Its command has a quotation mark that is never closed."
    words = [re.sub("\0", lambda _: next(tags, ""), word) for word in words]
    if sign := next((word for word in words if word in _SHELL_SIGNS), None):
        return words, f"“{sign}” needs a shell, and commands run without one. Put the line in a .sh script."
    return words, ""


def _runner(script: str) -> list[str]:
    runner = RUNNERS.get(PurePosixPath(script).suffix.lower())
    return [runner, script] if runner else [script]


def _with_preset(preset: Sequence[str], file: Sequence[str], args: Sequence[str]) -> list[str]:
    """The tokens {{file}} and {{args}} place those parts. One without a token goes at the end."""
    parts = {"file": file, "args": args}
    tokens = [found[1] if (found := _PRESET_TOKEN.fullmatch(word)) else None for word in preset]
    placed = [
        part
        for word, token in zip(preset, tokens, strict=True)
        for part in (parts[token] if token else [word])
    ]
    return placed + [part for token in parts if token not in tokens for part in parts[token]]


def program_command(workflow: Surroundings, node_id: str, node: Program) -> Command:
    command, mistake = _words(node.command)
    script = [node.script] if node.script else []
    if node.preset:
        if node.preset not in workflow.commands:
            mistake = f"The workflow has no named command “{node.preset}”."
        preset, in_preset = _words(workflow.commands.get(node.preset, []))
        words, mistake = _with_preset(preset, command + script, node.args), mistake or in_preset
    elif command:
        words = [*command, *script, *node.args]
    else:
        words = [*_runner(node.script), *node.args] if script else []
    return Command(node_id, words, node.env, workflow.files, node.script, node.stdin, mistake)


def gate_command(workflow: Surroundings, node_id: str, gate: Gate) -> Command:
    return Command(node_id, _runner(gate.script), gate.env, workflow.files, gate.script)


def server_command(
    workflow: Surroundings, node_id: str, command: Sequence[str], env: Mapping[str, str]
) -> Command:
    """An MCP server or a coding agent."""
    words, mistake = _words(command)
    return Command(node_id, words, env, workflow.files, mistake=mistake)


def commands_of(workflow: Surroundings, node_id: str, node: BaseNode) -> Iterator[Command]:
    if isinstance(node, Program):
        yield program_command(workflow, node_id, node)
    elif isinstance(node, Mcp) and node.command and not node.url:
        yield server_command(workflow, node_id, node.command, node.env)
    elif isinstance(node, Agent) and node.coding_agent:
        yield server_command(workflow, node_id, node.coding_agent.command, node.coding_agent.env)
    if node.gate and node.gate.script:
        yield gate_command(workflow, node_id, node.gate)


def all_nodes(workflow: WorkflowSpec) -> Iterator[tuple[WorkflowSpec, str, BaseNode]]:
    """Every node that a run can reach, with its workflow as that stands after inheriting from its caller."""
    waiting = [(workflow, workflow)]
    seen = set()
    for written, owner in waiting:
        for node_id, node in owner.nodes.items():
            yield owner, node_id, node
            if not isinstance(node, SubWorkflow):
                continue
            inner = owner.workflows.get(node.workflow) if isinstance(node.workflow, str) else node.workflow
            if inner is not None and (id(written), id(inner)) not in seen:
                seen.add((id(written), id(inner)))
                inherited = {
                    part: getattr(owner, part) | getattr(inner, part)
                    for part in ("files", "commands", "workflows")
                }
                waiting.append((inner, inner.model_copy(update=inherited)))
