"""callsheet chat"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .options import load_workflow, run_options, shared_options

if TYPE_CHECKING:
    from orchestration.api import Chat


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@shared_options
def chat(file: Path, **given: Any) -> None:
    """Talk with a workflow. Ctrl-D ends the conversation."""
    from .prompts import read_line

    workflow = load_workflow(file, given)
    conversation = workflow.chat(**run_options(workflow, given))
    with suppress(EOFError):
        while True:
            if text := read_line("You: "):
                _take_turn(conversation, text)


def _take_turn(conversation: "Chat", text: str) -> None:
    """Streams what the agents say to the user. Drafts, and what they ask each other, are held back."""
    from orchestration.api.trace import printable
    from orchestration.engine import paths
    from orchestration.engine.values import as_text
    from orchestration.episodes.report import for_people

    name = conversation.workflow.name_of
    speaking, said = "", ""
    for event in conversation.stream(text):
        if event["type"] == "text" and event["kind"] == "restart" and event["path"] == speaking:
            speaking, said = "", ""
            click.echo(" [cut off; trying again]")
        elif (
            event["type"] == "text" and event["kind"] == "text" and paths.is_addressed_to_user(event["path"])
        ):
            if not speaking:
                speaking, said = event["path"], ""
                click.echo(f"{name(event['node'])}: ", nl=False)
            if event["path"] == speaking:
                said += event["text"]
                click.echo(printable(event["text"]), nl=False)
        elif event["type"] in ("effect_finished", "effect_failed") and event["path"] == speaking:
            speaking = ""
            click.echo()
        elif event["type"] == "result":
            result = event["result"]
            if result.status != "finished":
                click.echo(printable(result.error or "The run is waiting for a person."), err=True)
            elif as_text(result.output).strip() != said.strip():
                speaker = f"{name(result.answered_by)}: " if result.answered_by else ""
                click.echo(printable(speaker + as_text(for_people(result.output))))
