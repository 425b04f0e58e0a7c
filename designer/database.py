"""Migrates the database when, and only when, it is behind the code."""

from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import DatabaseError, connection

from orchestration.errors import BadInput


def bring_up_to_date() -> None:
    try:
        if known_migrations() - applied_migrations():
            _migrate()
    except DatabaseError as error:
        where = connection.settings_dict["NAME"]
        raise BadInput(f"Cannot use the database {where}: {str(error).strip()}") from None


def known_migrations() -> set[tuple[str, str]]:
    # By file name: Django's own loader would import every migration at every launch.
    return {
        (app.label, file.stem)
        for app in apps.get_app_configs()
        for file in Path(app.path, "migrations").glob("[0-9]*.py")
    }


def applied_migrations() -> set[tuple[str, str]]:
    if "django_migrations" not in connection.introspection.table_names():
        return set()
    with connection.cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations")
        return set(cursor.fetchall())


def _migrate() -> None:
    from django.core.management import call_command
    from filelock import FileLock

    with FileLock(settings.DATA_FOLDER / "starting.lock"):
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
