"""callsheet validate"""

from pathlib import Path

import click

from orchestration.wording import counted

from . import BAD_INPUT


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "-w",
    "--workdir",
    type=click.Path(path_type=Path, exists=True, file_okay=False),
    help="The folder that its prompts and scripts are in.",
)
def validate(file: Path, workdir: Path | None) -> None:
    """Check a workflow file, without running any of it."""
    from orchestration.formats.load import load
    from orchestration.spec.checks import check_with_included

    workflow, notes = load(file, workdir=workdir)
    problems = check_with_included(workflow)
    errors = [sentence for severity, sentence in problems if severity == "error"]
    for note in notes:
        click.echo(f"Note: {note}", err=True)
    for sentence in errors:
        click.echo(f"Error: {sentence}", err=True)
    if errors:
        raise SystemExit(BAD_INPUT)
    count = len(workflow.nodes)
    click.echo(f"{workflow.name or file.name} is valid: {counted(count, 'node')}.")
    for _, sentence in problems:
        click.echo(f"Warning: {sentence}")
