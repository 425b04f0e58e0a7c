"""The view command."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from .convert import output_option, workdir_option, write_output

if TYPE_CHECKING:
    from orchestration.engine.events import Event
    from orchestration.spec import WorkflowSpec


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--log", type=click.Path(path_type=Path), help="Play back this run, from `callsheet run --log`."
)
@click.option(
    "--direction",
    type=click.Choice(["LR", "TB"], case_sensitive=False),
    help="Draw left to right, or top down.",
)
@click.option("--public", is_flag=True, help="Leave out prompts, instructions and variables.")
@output_option
@workdir_option
def view(
    file: Path,
    log: Path | None,
    direction: str | None,
    public: bool,
    output: Path | None,
    workdir: Path | None,
) -> None:
    """Write one HTML file that shows a workflow, or plays a run of it, with no network."""
    from orchestration.drawing.viewer import viewer_html
    from orchestration.engine.logfile import read_log
    from orchestration.formats.load import load

    workflow = load(file, workdir=workdir).workflow
    events = read_log(log) if log else None
    if events:
        workflow = _as_it_ran(workflow, events)
    if direction and direction != workflow.direction:
        # Places chosen by hand make no sense in the other direction.
        nodes = {key: node.model_copy(update={"position": None}) for key, node in workflow.nodes.items()}
        workflow = workflow.model_copy(update={"direction": direction, "nodes": nodes})
    write_output(viewer_html(workflow, events, public=public).encode(), output)


def _as_it_ran(workflow: "WorkflowSpec", events: "list[Event]") -> "WorkflowSpec":
    recorded = next((event["workflow"] for event in reversed(events) if event.get("workflow")), None)
    try:
        ran = workflow.model_validate(recorded)
    except ValueError:
        click.echo(
            "Note: the log's own workflow cannot be read, so the run is shown on the file's.", err=True
        )
        return workflow
    if ran.nodes != workflow.nodes:
        click.echo("Note: the file differs from what ran. The viewer shows the workflow as it ran.", err=True)
    return ran
