"""The commands that look after accounts. Whoever can run them already holds the server's data."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from designer.commands import data_option, open_data
from orchestration.errors import BadInput

if TYPE_CHECKING:
    from django.contrib.auth.models import User


@click.command()
@click.argument("username", required=False)
@data_option
def password(username: str | None, data: Path | None) -> None:
    """Set someone's password, or the owner's."""
    open_data(data)
    from django.contrib.auth.password_validation import validate_password
    from django.core.exceptions import ValidationError

    from . import actions

    user = _find(username) if username else actions.owner().user
    chosen = click.prompt(f"New password for {user.username}", hide_input=True, confirmation_prompt=True)
    try:
        validate_password(chosen, user)
    except ValidationError as error:
        raise BadInput(" ".join(error.messages)) from None
    actions.set_password(user, chosen)
    click.echo(f"The password of {user.username} is set, and they are signed out everywhere.")


@click.command()
@click.argument("username")
@click.option("--remove", is_flag=True, help="Take the right away.")
@data_option
def admin(username: str, remove: bool, data: Path | None) -> None:
    """Make someone an admin of the whole server."""
    open_data(data)
    from django.contrib.auth.models import User

    user = _find(username)
    if remove and not User.objects.filter(is_superuser=True, is_active=True).exclude(pk=user.pk).exists():
        raise BadInput("The server needs an admin. Make someone else one first.")
    user.is_superuser = not remove
    user.save(update_fields=["is_superuser"])
    click.echo(f"{user.username} is {'not ' * remove}an admin of this server.")


def _find(username: str) -> "User":
    from django.contrib.auth.models import User

    from .actions import plain_username

    if user := User.objects.filter(username=plain_username(username)).first():
        return user
    raise BadInput(f"Nobody signs in as “{username}”. The Members page shows each person's username.")
