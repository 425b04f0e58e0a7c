"""PostgreSQL and Redis go away in mid-run. Each test has its own, so that no other test notices."""

import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.services import servers
from tests.support.app import OPENER, eventually
from tests.support.cluster import Cluster
from tests.support.ledger import Ledger
from tests.support.scripted import Hold
from tests.support.teams import reaches

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]


class Site:
    """One web process, one worker, and a run that is held at its second call."""

    def __init__(self, cluster, model, postgres, redis):
        self.model, self.postgres, self.redis, self.hold = model, postgres, redis, Hold()
        self.worker, self.app = cluster.add_worker(), cluster.app
        model.serve(self.app)
        self.run = model.submit(self.app, b=self.hold)
        self.hold.wait(60)

    def is_healthy(self):
        try:
            return OPENER.open(f"{self.app.url}/healthz").status == 200
        except OSError:
            return False

    def finishes_everything(self):
        eventually(self.is_healthy, 60)
        self.model.submit(self.app)
        self.model.check(self.app)


@pytest.fixture
def site(tmp_path):
    with (
        servers.running() as (services, postgres, redis),
        Ledger() as model,
        Cluster(tmp_path, stack=services.fresh()) as cluster,
    ):
        yield Site(cluster, model, postgres, redis)
    assert postgres.password not in cluster.app.log
    assert redis.password not in cluster.app.log


def test_runs_start_finish_and_stop_without_redis_and_wake_ups_work_again_once_it_is_back(site):
    site.redis.stop()
    site.hold.release()
    site.finishes_everything()
    hold = Hold()
    stopped = site.model.submit(site.app, a=hold)
    hold.wait(60)
    site.app.api(f"/runs/{stopped['id']}/stop", method="POST")
    reaches(site.app, stopped, "stopped")
    site.model.runs.popitem()
    site.model.asked.pop(("job-2", "a"))
    site.redis.start()
    site.finishes_everything()
    with site.redis.client() as redis:
        eventually(lambda: any(client["cmd"] == "brpop" for client in redis.client_list()), 60)
    assert not site.model.repeated


def test_a_frozen_redis_holds_up_no_run(site):
    site.redis.process.send_signal(signal.SIGSTOP)
    try:
        site.hold.release()
        site.finishes_everything()
    finally:
        site.redis.process.send_signal(signal.SIGCONT)
    assert not site.model.repeated


def test_a_quick_restart_of_postgresql_goes_unnoticed(site):
    # Fills the pool with connections that the restart will break.
    with ThreadPoolExecutor(20) as threads:
        list(threads.map(site.app.api, ["/questions"] * 100))
    site.postgres.stop()
    site.postgres.start()
    assert site.app.api("/questions") == []
    site.hold.release()
    site.finishes_everything()
    assert site.model.repeated <= {("job-0", "b")}


def test_runs_wait_out_a_long_absence_of_postgresql_and_new_ones_are_refused(site):
    site.postgres.stop()
    site.hold.release()
    refusal = site.app.api(f"/workflows/{site.model.workflow}/runs", {"input": "job-9"}, status=503)
    assert "The database does not answer" in refusal["detail"]
    # Past the lease, and past the time for which the journal keeps trying.
    time.sleep(12)
    assert ("job-0", "c") not in site.model.asked
    site.postgres.start()
    site.finishes_everything()


def test_runs_outlast_a_postgresql_that_cannot_write(site):
    postgres = psutil.Process(site.postgres.process.pid)
    for process in [postgres, *postgres.children()]:
        subprocess.run(["prlimit", "--pid", str(process.pid), "--fsize=0"], **site.postgres.as_owner)
    site.hold.release()
    # It shuts itself down, as it does on a full disk.
    site.postgres.process.wait(60)
    assert ("job-0", "c") not in site.model.asked
    site.postgres.start()
    site.finishes_everything()


def test_a_worker_stops_when_told_while_both_are_away(site):
    site.postgres.stop()
    site.redis.stop()
    site.worker.process.terminate()
    assert site.worker.process.wait(90) == 0
    site.postgres.start()
    site.redis.start()
    site.worker.stop()
    site.worker.start()
    site.finishes_everything()
