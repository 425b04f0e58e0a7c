"""Which database and broker the tests use: SQLite and memory, or those that `make test-services` started."""

import os
from functools import cache
from typing import NamedTuple

VARIABLE = "CALLSHEET_TEST_SERVICES"
SQLITE = {"DATABASE_URL": "", "CELERY_BROKER_URL": ""}


class Services(NamedTuple):
    postgres: str
    redis: str

    def fresh(self):
        """The settings for an empty database and an empty broker."""
        import psycopg
        import redis

        with redis.Redis.from_url(self.redis) as counter:
            number = counter.incr("stacks")
        with psycopg.connect(f"{self.postgres}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE callsheet{number}")
        return {
            "DATABASE_URL": f"{self.postgres}/callsheet{number}",
            "CELERY_BROKER_URL": f"{self.redis}/{number}",
        }


SERVICES = Services(*os.environ[VARIABLE].split()) if VARIABLE in os.environ else None


@cache
def stack_for(data_folder):
    """Apps on one data folder share a database and a broker, and no others do."""
    return SERVICES.fresh() if SERVICES else SQLITE
