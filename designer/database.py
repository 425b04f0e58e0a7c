"""Opens the database: migrates it when it is behind the code, and refuses it when it is ahead."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, connections

from orchestration.errors import BadInput

Migrations = set[tuple[str, str]]

# Any number will do, as long as every process uses the same.
ADVISORY_LOCK = 0xCA115EE7


def bring_up_to_date() -> None:
    with explained():
        require_reachable()
        if not _is_current():
            with alone():
                _migrate()


def known_migrations() -> Migrations:
    # By file name: Django's own loader would import every migration at every launch.
    return {
        (app.label, file.stem)
        for app in apps.get_app_configs()
        for file in Path(app.path, "migrations").glob("[0-9]*.py")
    }


def applied_migrations(alias: str = DEFAULT_DB_ALIAS) -> Migrations:
    if "django_migrations" not in connections[alias].introspection.table_names():
        return set()
    with connections[alias].cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations")
        return set(cursor.fetchall())


def require_known(applied: Migrations, what: str) -> None:
    if applied - known_migrations():
        raise BadInput(
            f"{what} is from a newer Callsheet, and was left as it is. Upgrade Callsheet to open it."
        )


def name() -> str:
    return f"The database {connection.settings_dict['NAME']}"


def require_reachable() -> None:
    """The pool would keep trying, and then not say why it failed."""
    if connection.vendor == "postgresql":
        _unpooled().close()


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        raise BadInput(f"{name()} cannot be used: {' '.join(str(error).split())}") from None


@contextmanager
def alone() -> Iterator[None]:
    """Makes processes that start together take turns, on whichever machines they are."""
    if connection.vendor == "postgresql":
        with _unpooled() as own:
            own.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
            yield
    else:
        from filelock import FileLock

        with FileLock(settings.DATA_FOLDER / "starting.lock"):
            yield


def _unpooled() -> Any:
    import psycopg

    with connection.wrap_database_errors:
        return psycopg.connect(**connection.get_connection_params(), autocommit=True)


def _is_current() -> bool:
    applied = applied_migrations()
    require_known(applied, name())
    return applied == known_migrations()


def _migrate() -> None:
    from django.core.management import call_command

    if _is_current():
        return
    if connection.vendor == "sqlite" and (applied := applied_migrations()):
        from designer import backups

        # One name for one day and version, so that an upgrade which keeps failing does not fill the disk.
        path = backups.folder() / f"before-upgrade-{date.today()}-{len(applied)}.zip"
        if not path.exists():
            backups.write(path)
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
