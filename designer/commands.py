"""The commands that work on a server's data."""

import os
import signal
import socket
import sys
import threading
import webbrowser
from pathlib import Path

import click

from orchestration.errors import BadInput

USUAL_PORT = 8765
EVERY_ADDRESS = ("0.0.0.0", "::")

data_option = click.option(
    "--data", type=click.Path(file_okay=False, path_type=Path), help="The folder that holds Callsheet's data."
)
browser_option = click.option("--no-browser", is_flag=True, help="Print the sign-in link without opening it.")


def set_up(data: Path | None) -> None:
    import django

    _choose_folder(data)
    os.environ["DJANGO_SETTINGS_MODULE"] = "designer.settings"
    django.setup()


def open_data(data: Path | None) -> None:
    """Sets Django up on a data folder whose database is up to date."""
    set_up(data)
    from designer.database import bring_up_to_date

    bring_up_to_date()


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help=f"{USUAL_PORT} unless that is taken.")
@click.option("--host", default="127.0.0.1", help="The address to listen on. Only this computer by default.")
@data_option
@browser_option
@click.option("--no-worker", is_flag=True, help="Leave runs to separate `callsheet worker` processes.")
def serve(port: int | None, host: str, data: Path | None, no_browser: bool, no_worker: bool) -> None:
    """Start the web app."""
    listener = _listen(host, port)
    name = "127.0.0.1" if host in EVERY_ADDRESS else f"[{host}]" if ":" in host else host
    os.environ["CALLSHEET_HOSTS"] = f"{os.environ.get('CALLSHEET_HOSTS', '')} {name}"
    open_data(data)
    from django.conf import settings

    from designer import database, presence, serving

    if no_worker:
        _require_broker()
    address = settings.PUBLIC_URL or f"http://{name}:{listener.getsockname()[1]}"
    (settings.DATA_FOLDER / "address").write_text(address)
    click.echo(f"Callsheet is at {address}, with its data in {settings.DATA_FOLDER}. Ctrl+C stops it.")
    if host in EVERY_ADDRESS and not settings.PUBLIC_URL:
        click.echo("Other computers are refused until CALLSHEET_URL holds the address that they use.")
    # Of two first starts, only one may make the owner.
    with database.explained(), database.alone():
        url = _greet_owner(address)
    if not no_browser:
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    with presence.present():
        serving.serve(listener, with_worker=not no_worker)


@click.command()
@data_option
def worker(data: Path | None) -> None:
    """Start a separate Celery worker."""
    from designer import environment

    _choose_folder(data)
    if not environment.has_key():
        # With a key of its own it could read no connection's key, and would fail every run that it took.
        raise BadInput(
            "A worker needs the server's secret key. Set CALLSHEET_SECRET_KEY, or give its --data."
        )
    open_data(data)
    _require_broker()
    from designer import presence
    from designer.celery import start_worker, stop_worker

    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    with presence.present():
        start_worker()
        click.echo("The worker is running. Ctrl+C stops it.")
        # In short waits, because Windows delivers Ctrl+C only between them.
        while not stopping.wait(1):
            pass
        stop_worker()


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@data_option
@click.option("--with-key", is_flag=True, help="Include the secret key, which unlocks the stored API keys.")
def backup(file: Path, data: Path | None, with_key: bool) -> None:
    """Save the server's data in one zip file, even while it runs."""
    set_up(data)
    from designer import backups, database

    with database.explained():
        backups.write(file, with_key=with_key)
    if with_key:
        click.echo(f"Saved {file}. It holds the secret key, so whoever has it can read your API keys.")
    else:
        click.echo(f"Saved {file}. Keep the secret key too, or API keys will have to be entered again.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@data_option
@click.option("--replace", is_flag=True, help="Move an existing SQLite database into the backups folder.")
@click.option("--without-key", is_flag=True, help="Go on without the secret key, and enter API keys again.")
def restore(file: Path, data: Path | None, replace: bool, without_key: bool) -> None:
    """Load a backup into SQLite or PostgreSQL."""
    from designer import environment

    _choose_folder(data)
    was_in_use = environment.has_key()
    set_up(data)
    from designer import backups, database

    with database.explained():
        aside = backups.restore(file, replace=replace, without_key=without_key)
    click.echo(f"Restored {file}.")
    if aside and (was_in_use or replace):
        click.echo(f"What it replaced is in {aside}.")


@click.command()
@data_option
def token(data: Path | None) -> None:
    """Print a new API token for the owner."""
    open_data(data)
    from designer.accounts import actions

    click.echo(actions.new_token(actions.owner(), "From the command line"))


@click.command()
@data_option
@browser_option
def link(data: Path | None, no_browser: bool) -> None:
    """Open a new sign-in link for the owner."""
    open_data(data)
    from django.conf import settings

    last_served = settings.DATA_FOLDER / "address"
    if not settings.PUBLIC_URL and not last_served.exists():
        raise BadInput(
            f"No server has used {settings.DATA_FOLDER}. Give the same --data as to `callsheet serve`."
        )
    url = _print_link(settings.PUBLIC_URL or last_served.read_text())
    if not no_browser:
        webbrowser.open(url)


def _choose_folder(data: Path | None) -> None:
    if data:
        os.environ["CALLSHEET_DATA"] = str(data)


def _greet_owner(address: str) -> str:
    """Where to send their browser. A team server's output ends up in logs, which other people read."""
    from django.conf import settings

    from designer.accounts import actions

    if settings.PUBLIC_URL and not sys.stdout.isatty() and actions.owner().user.has_usable_password():
        click.echo("Sign in with your password, or get a link from `callsheet link`.")
        return address
    return _print_link(address)


def _print_link(address: str) -> str:
    from designer.accounts import actions

    url = address + actions.new_sign_in_path(actions.owner().user)
    click.echo(f"Sign in: {url}")
    return url


def _require_broker() -> None:
    from django.conf import settings

    if settings.BROKER_IS_IN_MEMORY:
        raise BadInput(
            "Separate workers need Redis: set CELERY_BROKER_URL for them and for `callsheet serve`. "
            "Without it, `callsheet serve` does the work itself."
        )


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in (USUAL_PORT, 0) if port is None else (port,):
        try:
            listener = socket.create_server((host, candidate), family=family, backlog=2048)
        except OSError as error:
            reason = (error.strerror or "").partition(" (")[0]
            continue
        # Accepted sockets inherit this. Without it, a reply's body waits 40 ms behind its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    raise BadInput(f"Cannot listen on {host}, port {candidate}: {reason}. Choose another --port or --host.")
