"""callsheet worktrees: the copies of a repository's files that runs have left."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from orchestration.errors import BadInput

if TYPE_CHECKING:
    from orchestration.tools.worktrees import Repository

workdir_option = click.option(
    "--workdir",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="A folder in the repository.",
)


@click.group(invoke_without_command=True)
@workdir_option
@click.pass_context
def worktrees(context: click.Context, workdir: Path) -> None:
    """List, apply or remove the worktrees that runs left."""
    if context.invoked_subcommand is None:
        context.invoke(list_, workdir=workdir)


@worktrees.command("list")
@workdir_option
def list_(workdir: Path) -> None:
    """Show each worktree, and what it has that the folder lacks."""
    repository = _repository(workdir)
    for name in repository.names():
        click.echo(f"{name}: {repository.holdings(name)}")
    click.echo(
        f"They are in {repository.home}." if repository.names() else "No worktrees are left.", err=True
    )


@worktrees.command()
@click.argument("names", nargs=-1, required=True)
@workdir_option
def apply(names: tuple[str, ...], workdir: Path) -> None:
    """Bring worktrees' changes into the folder, then remove them."""
    from orchestration.tools import git

    repository = _repository(workdir, names)
    for name in dict.fromkeys(names):
        try:
            files = repository.apply(name)
        except git.Conflict as conflict:
            raise BadInput(
                f"Nothing of {name} was applied, because {git.listed(conflict.files)} also changed in the "
                f"folder. Make the two agree; its files are in {repository.home / name}."
            ) from None
        click.echo(f"{name}: applied {git.listed(files) or 'nothing new'}.")
        if holdings := repository.remove_if_spent(name):
            click.echo(f"{name} is kept, because it has {holdings}.")


@worktrees.command()
@click.argument("names", nargs=-1)
@click.option("--discard", is_flag=True, help="Remove the named worktrees even if their changes are lost.")
@workdir_option
def remove(names: tuple[str, ...], discard: bool, workdir: Path) -> None:
    """Remove the named worktrees, or all that have nothing new."""
    repository = _repository(workdir, names)
    if discard and not names:
        raise BadInput("Name the worktrees to discard.")
    for name in dict.fromkeys(names or repository.names()):
        if discard:
            repository.remove(name)
        elif holdings := repository.remove_if_spent(name):
            if names:
                raise BadInput(f"{name} has {holdings}. Apply it, or add --discard to lose them.")
            click.echo(f"{name} is kept, because it has {holdings}.")
            continue
        click.echo(f"{name} was removed.")


def _repository(workdir: Path, names: tuple[str, ...] = ()) -> "Repository":
    from orchestration.tools import git
    from orchestration.tools.worktrees import Repository

    group = click.get_current_context().parent
    if workdir == Path() and group:
        workdir = group.params["workdir"]
    repository = Repository.around(workdir)
    if repository is None:
        raise BadInput(f"{workdir.resolve()} is not in a git repository. Name one with --workdir.")
    known = repository.names()
    if unknown := [name for name in names if name not in known]:
        raise BadInput(
            f"There is no worktree called “{unknown[0]}”. There are: {git.listed(known) or 'none'}."
        )
    return repository
