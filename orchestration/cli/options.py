"""The options that `run` and `chat` share, and what they mean to the Python API."""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from orchestration.errors import BadInput

if TYPE_CHECKING:
    from orchestration.api import Workflow
    from orchestration.api.runner import Options

F = TypeVar("F", bound=Callable[..., Any])
FOLDER = click.Path(path_type=Path, exists=True, file_okay=False)

SHARED = [
    click.option(
        "--var", "assignments", multiple=True, metavar="NAME=VALUE", help="An input or variable. Repeatable."
    ),
    click.option("--model", help="Use this model in every preset."),
    click.option(
        "--base-url",
        help="Use the model at this OpenAI-compatible address. "
        "Its key is CALLSHEET_API_KEY, else OPENAI_API_KEY.",
    ),
    click.option("-p", "--preset", help="Make this preset the default."),
    click.option("-w", "--workdir", type=FOLDER, help="The folder to work in. The file's own, by default."),
    click.option(
        "--rehearse", "--dry-run", is_flag=True, help="Walk the arrows with placeholder text, and no model."
    ),
    click.option("--allow-programs", is_flag=True, help="Start the file's programs without asking."),
    click.option(
        "--allow-host",
        "allowed_hosts",
        multiple=True,
        metavar="HOST",
        help="A private host that web tools may reach. Repeatable.",
    ),
]


def shared_options(command: F) -> F:
    for option in reversed(SHARED):
        command = option(command)
    return command


def load_workflow(file: Path, given: dict[str, Any]) -> "Workflow":
    from orchestration.api import Workflow
    from orchestration.formats.load import default_workdir, load

    has_model = given["model"] or given["base_url"]
    workflow, notes = load(
        file, workdir=given["workdir"], preset=given["preset"], coding_agents=not has_model
    )
    for note in notes:
        click.echo(f"Note: {note}", err=True)
    given["workdir"] = given["workdir"] or default_workdir(file)
    if (
        given["preset"]
        and not workflow.models
        and any(getattr(node, "coding_agent", None) for node in workflow.nodes.values())
    ):
        given["preset"] = None  # It chose a coding agent, while the file was being read.
    return Workflow.from_spec(workflow)


def run_options(workflow: "Workflow", given: dict[str, Any]) -> "Options":
    from .prompts import ask_in_terminal, ask_to_allow_programs

    if malformed := [text for text in given["assignments"] if "=" not in text]:
        raise BadInput(f"--var takes NAME=VALUE, not “{malformed[0]}”.")
    variables = {
        name: _typed_like(workflow.variables.get(name), value)
        for name, _, value in (text.partition("=") for text in given["assignments"])
    }
    may_ask = sys.stdin.isatty() and not (given["allow_programs"] or given["rehearse"])
    return {
        "variables": variables,
        "model": given["model"],
        "base_url": given["base_url"],
        "api_key": os.environ.get("CALLSHEET_API_KEY") or os.environ.get("OPENAI_API_KEY"),
        "preset": given["preset"],
        "workdir": given["workdir"],
        "rehearse": given["rehearse"],
        "allow_programs": ask_to_allow_programs(workflow, given["workdir"])
        if may_ask
        else given["allow_programs"],
        "allowed_hosts": given["allowed_hosts"],
        "ask": ask_in_terminal,
    }


def _typed_like(initial: Any, text: str) -> Any:
    """A variable that starts as a number, a list or yes/no is read as one."""
    if initial is None or isinstance(initial, str):
        return text
    try:
        return json.loads(text)
    except ValueError:
        raise BadInput(f"“{text}” should be written like {json.dumps(initial)}.") from None
