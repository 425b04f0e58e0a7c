"""Copies every row from one database to another, between SQLite and PostgreSQL in either direction."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from django.apps.registry import Apps
from django.core.management.color import no_style
from django.db import connections, transaction
from django.db.migrations.executor import MigrationExecutor

from designer.database import Migrations

ALIAS = "copy"
ROWS_AT_ONCE = 200


@contextmanager
def attached(file: Path) -> Iterator[str]:
    """An alias for a SQLite file."""
    given = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": file}}
    connections.settings[ALIAS] = connections.configure_settings(given)["default"]
    try:
        yield ALIAS
    finally:
        connections[ALIAS].close()
        del connections[ALIAS], connections.settings[ALIAS]


def migrate(alias: str, migrations: Migrations) -> Apps:
    """Brings a database to just these migrations. Returns the models as they are there."""
    latest_of_each_app = dict(sorted(migrations))
    return MigrationExecutor(connections[alias]).migrate(list(latest_of_each_app.items())).apps


def copy_rows(apps: Apps, source: str, target: str) -> None:
    """Replaces the target's rows with the source's as they are at one moment: with all of them, or none."""
    models = [model for model in apps.get_models(include_auto_created=True) if not model._meta.proxy]
    operations = connections[target].ops
    with transaction.atomic(source), transaction.atomic(target), connections[target].cursor() as cursor:
        for alias in (source, target):
            if connections[alias].vendor == "postgresql":
                connections[alias].cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                connections[alias].cursor().execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        for statement in operations.sql_flush(no_style(), [model._meta.db_table for model in models]):
            cursor.execute(statement)
        for model in models:
            _copy_table(model, source, target)
        for statement in operations.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _copy_table(model: Any, source: str, target: str) -> None:
    # Not bulk_create, which would set every time of creation to now.
    database, fields = connections[target], model._meta.local_concrete_fields
    table = database.ops.quote_name(model._meta.db_table)
    columns = ", ".join(database.ops.quote_name(field.column) for field in fields)
    insert = f"INSERT INTO {table} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
    found = model._base_manager.using(source).order_by().values_list(*(field.attname for field in fields))
    rows = (
        [field.get_db_prep_save(value, database) for field, value in zip(fields, row, strict=True)]
        for row in found.iterator(ROWS_AT_ONCE)
    )
    with database.cursor() as cursor:
        while batch := list(islice(rows, ROWS_AT_ONCE)):
            cursor.executemany(insert, batch)
