"""Rate limits and daily caps. They are counted in the database, so they hold across processes."""

import time
from typing import Any
from uuid import UUID

from django.db import connection, models
from django.db.models import Case, F, Value, When

from designer.problems import Refused
from orchestration.wording import counted

from .models import Budget, Workspace

MINUTE, DAY = 60, 24 * 3600

# By hand, since every run starts with it: the ORM would take longer to build it than it takes to run.
_COUNT = """
UPDATE {table} SET
    used_this_minute = CASE WHEN minute < %(minute)s THEN 1 ELSE used_this_minute + 1 END,
    minute = CASE WHEN minute < %(minute)s THEN %(minute)s ELSE minute END,
    used_today = CASE WHEN day < %(day)s THEN 1 ELSE used_today + 1 END,
    day = CASE WHEN day < %(day)s THEN %(day)s ELSE day END
WHERE id = %(id)s
    AND (minute < %(minute)s OR used_this_minute < runs_per_minute)
    AND (day < %(day)s OR used_today < runs_per_day)
"""


def now() -> int:
    return int(time.time())


def spend(budget: Budget) -> None:
    """Counts one run, or raises Refused. Within a transaction, it is counted only if the run is kept."""
    moment = now()
    until_tomorrow = DAY - moment % DAY
    if isinstance(budget, Workspace) and dollars_today(budget) >= budget.dollars_per_day:
        raise _over(budget, f"${budget.dollars_per_day:,} a day", until_tomorrow)
    key = budget._meta.pk.get_db_prep_value(budget.pk, connection)
    with connection.cursor() as cursor:
        values = {"id": key, "minute": moment // MINUTE, "day": moment // DAY}
        cursor.execute(_COUNT.format(table=budget._meta.db_table), values)
        if cursor.rowcount:
            return
    budget.refresh_from_db()
    if runs_today(budget) >= budget.runs_per_day:
        raise _over(budget, f"{counted(budget.runs_per_day, 'run')} a day", until_tomorrow)
    raise _over(budget, f"{counted(budget.runs_per_minute, 'run')} a minute", MINUTE - moment % MINUTE)


def add_dollars(workspace_id: UUID, dollars: float) -> None:
    today = now() // DAY
    total: Any = Case(
        When(dollars_day__lt=today, then=Value(dollars)),
        default=F("dollars") + dollars,
        output_field=models.FloatField(),
    )
    Workspace.objects.filter(id=workspace_id).update(dollars=total, dollars_day=today)


def runs_today(budget: Budget) -> int:
    return budget.used_today if budget.day >= now() // DAY else 0


def dollars_today(workspace: Workspace) -> float:
    return workspace.dollars if workspace.dollars_day >= now() // DAY else 0


def _over(budget: Budget, limit: str, seconds: int) -> Refused:
    message = f"{budget.noun} has reached its limit of {limit}. {try_again(seconds)} {budget.how_to_raise}"
    return Refused(429, message, retry_after=seconds)


def try_again(seconds: int) -> str:
    size, unit = (3600, "hour") if seconds > 5400 else (60, "minute") if seconds > 90 else (1, "second")
    return f"Try again in {counted(-(-seconds // size), unit)}."
