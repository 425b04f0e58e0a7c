"""The runs list with 100 runs and with 100,000, from two real servers on SQLite.

python -m benchmarks.runs_list [ROW...] [--repeats N]
"""

import re
import sqlite3
import urllib.request
from contextlib import ExitStack, closing
from functools import partial
from statistics import median

from benchmarks.harness import arguments, figure, machine, print_table, progress, scratch, seconds, verdict
from tests.support.app import OPENER, App
from tests.support.scripted import ScriptedServer
from tests.support.teams import chain, start, upload

FEW, MANY = 100, 100_000
MOST_TIMES_SLOWER = 2
# Each row's address below the list, and whether the target is meant for it.
ROWS = {
    "first-page": ("", True),
    "middle-page": ("?before={middle}", True),
    "status": ("?status=finished", True),
    "status-of-none": ("?status=failed", True),
    "search": ("?q=invoice", True),
    "search-for-nothing": ("?q=zebra", False),
    "overlay": ("drawing", False),
}


class Filled:
    """A server whose one workflow has a real run, copied until there are `count`."""

    def __init__(self, app: App, count: int) -> None:
        self.app = app
        with ScriptedServer("The invoice was sent again, and the second payment is refunded. " * 6) as model:
            self.workflow = upload(app, chain("a", "b", "c"), model)
            start(app, self.workflow, "I was charged twice for March. Can you help? " * 3, wait=True)
        with closing(sqlite3.connect(app.data / "callsheet.sqlite3", timeout=30)) as database, database:
            columns = [row[1] for row in database.execute("PRAGMA table_info(runs_run)")]
            changed = {
                "id": "lower(hex(randomblob(16)))",
                "created_at": "datetime(created_at, -n || ' minutes')",
            }
            database.execute(
                "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?) "
                f"INSERT INTO runs_run SELECT {', '.join(changed.get(name, name) for name in columns)} "
                "FROM runs_run, numbers",
                [count - 1],
            )
            middle = "SELECT created_at, id FROM runs_run ORDER BY created_at LIMIT 1 OFFSET ?"
            time, run_id = database.execute(middle, [count // 2]).fetchone()
        self.middle = f"{re.sub('[-:]', '', time).replace(' ', 'T')}.000000Z_{run_id}"

    def get(self, address: str) -> str:
        url = f"{self.app.url}/workflows/{self.workflow}/runs/{address.format(middle=self.middle)}"
        with OPENER.open(
            urllib.request.Request(url, headers={"Authorization": f"Bearer {self.app.token}"})
        ) as page:
            return page.read().decode()


def main() -> None:
    given = arguments(__doc__, ROWS, repeats=30).parse_args()
    with scratch() as folder, ExitStack() as apps:
        progress(f"Making {MANY:,} runs")
        servers = [Filled(apps.enter_context(App(folder / str(count))), count) for count in (FEW, MANY)]
        table = []
        for name in given.rows:
            address, has_target = ROWS[name]
            listed = {server.get(address).count('class="tick"') for server in servers}
            assert len(listed) == 1, "Both pages must show as many runs."
            # In turns, so that a busy moment of the machine falls on both.
            samples = [
                [seconds(partial(server.get, address)) for server in servers] for _ in range(given.repeats)
            ]
            few, many = (median(times) * 1000 for times in zip(*samples, strict=True))
            met = verdict(many <= MOST_TIMES_SLOWER * few) if has_target else ""
            table.append([name, *listed, figure(few, "ms"), figure(many, "ms"), figure(many / few, "×"), met])
    head = ["Page", "Runs shown", f"{FEW} runs", f"{MANY:,} runs", "Ratio", f"At most {MOST_TIMES_SLOWER}×"]
    print_table("The runs list", head, table, machine())


if __name__ == "__main__":
    main()
