"""How long an interrupted run stands still, with the default settings: python -m benchmarks.recovery"""

import signal
import tempfile
import time
from contextlib import contextmanager

from tests.services import servers
from tests.support.cluster import Cluster
from tests.support.ledger import Ledger
from tests.support.scripted import Hold
from tests.support.stacks import SQLITE
from tests.support.teams import reaches, start

OUTAGE_SECONDS = 20


@contextmanager
def interrupted(label, stack, *, with_spare=True):
    """Gives the worker that has a run in mid-call. Times the next call from the end of the block."""
    with tempfile.TemporaryDirectory() as data, Ledger() as model, Cluster(data, stack=stack) as cluster:
        worker, hold = cluster.add_worker(), Hold()
        model.serve(cluster.app)
        model.submit(cluster.app, b=hold)
        hold.wait(60)
        if with_spare:
            cluster.add_worker()
            # On SQLite, a worker that is still starting would notice the death at once.
            reaches(cluster.app, start(cluster.app, model.workflow, rehearse=True), "finished")
        yield worker, hold
        began = time.perf_counter()
        model.wait_until(lambda: model.calls > 2, 120)
        print(f"{label:52} {time.perf_counter() - began:5.1f} s", flush=True)
        worker.process.send_signal(signal.SIGCONT)
        model.check(cluster.app)


def main():
    with interrupted("SQLite, the only server killed and serving again", SQLITE, with_spare=False) as (
        app,
        _,
    ):
        app.kill()
        app.start()
    with interrupted("SQLite, one of two servers killed", SQLITE) as (worker, _):
        worker.kill()
    with servers.running() as (services, postgres, _):
        for fate, number in {
            "killed": signal.SIGKILL,
            "frozen": signal.SIGSTOP,
            "stopped": signal.SIGTERM,
        }.items():
            with interrupted(f"PostgreSQL, one of two workers {fate}", services.fresh()) as (worker, _):
                worker.process.send_signal(number)
        with interrupted(f"PostgreSQL, back after {OUTAGE_SECONDS} s", services.fresh()) as (_, hold):
            postgres.stop()
            hold.release()
            time.sleep(OUTAGE_SECONDS)
            postgres.start()


if __name__ == "__main__":
    main()
