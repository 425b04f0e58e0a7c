from typing import Any

import psycopg
from django.conf import settings
from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: Any) -> Any:
        connection = super().get_new_connection(conn_params)
        if not self.pool:
            return connection
        try:
            self.pool.check_connection(connection)
        except psycopg.OperationalError:
            # A restart breaks them all. The pool's own check would pause for twice as long after each one.
            self.pool.drain()
            self.pool.putconn(connection)
            return super().get_new_connection(conn_params)
        return connection

    def _configure_connection(self, connection: Any) -> bool:
        super()._configure_connection(connection)  # type: ignore[misc]
        # Or a process that froze inside a transaction would keep its runs locked against all the others.
        connection.execute(
            f"SET idle_in_transaction_session_timeout = '{settings.IDLE_TRANSACTION_SECONDS}s'"
        )
        return True
