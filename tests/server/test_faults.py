"""Whatever befalls a worker, each accepted run ends, and no recorded call is made again."""

import os
import random
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from tests.support.app import App, eventually
from tests.support.cluster import Cluster
from tests.support.ledger import Ledger
from tests.support.scripted import Hold, ScriptedServer
from tests.support.stacks import SERVICES
from tests.support.teams import chain, reaches, start, upload

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as cluster:
        yield cluster


@pytest.fixture
def model():
    with Ledger() as model:
        yield model


def held_at_b(cluster, model):
    """A run that the only worker has taken as far as its second call."""
    hold = Hold()
    model.serve(cluster.app)
    run = model.submit(cluster.app, b=hold)
    hold.wait(60)
    return run, hold


def test_workers_killed_at_random_moments(tmp_path):
    chance = random.Random(os.environ.get("CALLSHEET_FAULT_SEED", "1"))
    with Ledger(0.15) as model, Cluster(tmp_path, env={"CALLSHEET_LEASE_SECONDS": "4"}) as cluster:
        worker = cluster.add_worker()
        model.serve(cluster.app)
        for _ in range(3):
            enough = model.calls + chance.randint(1, 20)
            for _ in range(6):
                model.submit(cluster.app)
            model.wait_until(lambda: model.calls >= enough, 60)  # noqa: B023
            time.sleep(chance.uniform(0, 0.15))
            worker.kill()
            worker = cluster.add_worker()
        model.check(cluster.app)
    assert "Traceback" not in cluster.app.log


def test_another_worker_carries_on_for_a_killed_one_and_skips_its_finished_step(cluster, model):
    doomed = cluster.add_worker()
    held_at_b(cluster, model)
    cluster.add_worker()
    doomed.kill()
    model.check(cluster.app)
    assert model.repeated == {("job-0", "b")}


def freeze(worker):
    if SERVICES:
        worker.process.send_signal(signal.SIGSTOP)
        return
    # Not while it holds SQLite's one write lock, which would stop every other process too.
    with closing(sqlite3.connect(worker.data / "callsheet.sqlite3", timeout=30)) as database:
        database.execute("BEGIN IMMEDIATE")
        worker.process.send_signal(signal.SIGSTOP)
        eventually(lambda: psutil.Process(worker.process.pid).status() == psutil.STATUS_STOPPED)


def test_a_worker_that_wakes_after_its_lease_records_nothing_and_goes_on_working(cluster, model):
    sleeper = cluster.add_worker()
    run, hold = held_at_b(cluster, model)
    other = cluster.add_worker()
    freeze(sleeper)
    try:
        hold.release()
        model.check(cluster.app)
        journal = cluster.app.api(f"/runs/{run['id']}/events")
    finally:
        sleeper.process.send_signal(signal.SIGCONT)
    other.stop()
    app = cluster.app if SERVICES else sleeper
    model.submit(app)
    model.check(app)
    assert app.api(f"/runs/{run['id']}/events") == journal
    assert model.repeated == {("job-0", "b")}


# With the broker in memory, only a process itself can deliver to its worker.
DELIVER_AGAIN = """
import sys, time, uuid
from designer.commands import open_data
open_data(None)
from designer import celery
from designer.runs import queue
celery.start_worker()
queue.wake([*map(uuid.UUID, sys.argv[1:])] * 3)
time.sleep(2)
celery.stop_worker()
"""


def test_a_wake_up_delivered_again_to_any_worker_makes_no_call(cluster, model):
    cluster.add_worker()
    running, hold = held_at_b(cluster, model)
    finished = reaches(cluster.app, model.submit(cluster.app), "finished")
    deliver = [sys.executable, "-c", DELIVER_AGAIN, running["id"], finished["id"]]
    subprocess.run(deliver, env=cluster.app.env, check=True)
    hold.release()
    model.check(cluster.app)
    assert not model.repeated


def test_a_worker_that_is_told_to_stop_hands_its_runs_over_at_once(tmp_path, model):
    with Cluster(tmp_path, env={"CALLSHEET_LEASE_SECONDS": "600"}) as cluster:
        leaving = cluster.add_worker()
        held_at_b(cluster, model)
        cluster.add_worker()
        leaving.stop()
        assert leaving.process.returncode == 0
        model.check(cluster.app)
    assert model.repeated == {("job-0", "b")}
    assert "Traceback" not in cluster.app.log


@pytest.mark.skipif(SERVICES or sys.platform != "linux", reason="Limits the files of a running SQLite server")
def test_a_full_disk_refuses_new_runs_and_holds_up_the_others_until_there_is_room(tmp_path, model):
    hold = Hold()
    with App(tmp_path, env={"CALLSHEET_LEASE_SECONDS": "4"}) as app:
        model.serve(app)
        run = model.submit(app, b=hold)
        hold.wait(60)
        server = psutil.Process(app.process.pid)
        room, most = server.rlimit(resource.RLIMIT_FSIZE)
        server.rlimit(resource.RLIMIT_FSIZE, (0, most))
        hold.release()
        refusal = app.api(f"/workflows/{model.workflow}/runs", {"input": "job-9"}, status=503)
        assert "disk is full" in refusal["detail"]
        # Past the lease, and past the time for which the journal keeps trying.
        time.sleep(6)
        assert "b" not in app.api(f"/runs/{run['id']}")["outputs"]
        assert ("job-0", "c") not in model.asked
        server.rlimit(resource.RLIMIT_FSIZE, (room, most))
        model.check(app)
        assert len(app.api(f"/workflows/{model.workflow}/runs")["runs"]) == 1


def test_saves_go_through_while_two_workers_record_eight_branches_each(cluster):
    branches = {f"n{place}": {"instructions": "Go."} for place in range(8)}
    with ScriptedServer("Done", record=False) as model:
        cluster.add_worker()
        first = cluster.app
        fan = upload(first, {"start": list(branches), "nodes": branches}, model)
        edited = upload(first, chain("a"))
        cluster.add_worker()
        runs = []
        for number in range(20):
            app = (first, cluster.app)[number % 2]
            runs.append(start(app, fan))
            source = f"nodes: {{a: {{instructions: Draft {number}}}}}"
            assert app.api(f"/workflows/{edited}", {"source": source}, method="PUT")["revision"] == number + 2
        assert {reaches(first, run, "finished", "failed")["status"] for run in runs} == {"finished"}
    assert model.calls == 20 * 8
    assert "locked" not in first.log


def test_servers_that_start_together_on_nothing_agree_on_one_owner_and_key(tmp_path):
    apps = [App(tmp_path) for _ in range(3)]
    try:
        with ThreadPoolExecutor() as threads, ScriptedServer("Hi", key="sk-one") as model:
            list(threads.map(App.start, apps))
            workflow = upload(apps[0], chain("a"), model, api_key="sk-one")
            assert [start(app, workflow, wait=True)["output"] for app in apps] == ["Hi"] * 3
    finally:
        for app in apps:
            app.stop()
    assert "Traceback" not in apps[0].log
