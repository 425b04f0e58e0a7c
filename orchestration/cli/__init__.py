"""The command line. Each command's module is imported only when that command is used."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from orchestration.errors import CallsheetError

BAD_INPUT = 2

COMMANDS = {
    "validate": "orchestration.cli.validate:validate",
    "run": "orchestration.cli.run:run",
    "chat": "orchestration.cli.chat:chat",
    "test": "orchestration.cli.test:test",
    "view": "orchestration.cli.view:view",
    "export": "orchestration.cli.convert:export",
    "import": "orchestration.cli.convert:import_",
    "worktrees": "orchestration.cli.worktrees:worktrees",
}


class Refusal(click.ClickException):
    exit_code = BAD_INPUT


@contextmanager
def errors_as_one_line() -> Iterator[None]:
    try:
        yield
    except CallsheetError as error:
        raise Refusal(str(error)) from None


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, function = COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(module), function)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        with errors_as_one_line():
            return super().invoke(ctx)


@click.group(cls=LazyGroup)
@click.version_option(package_name="callsheet")
def cli() -> None:
    """Draw a team of AI agents, run it, play it back, and export it."""
