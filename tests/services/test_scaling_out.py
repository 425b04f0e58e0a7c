"""Two web processes and two workers, which share nothing but PostgreSQL and Redis."""

import json
import subprocess
import sys
import urllib.request

import pytest

from tests.support.app import OPENER, App, eventually, free_port
from tests.support.cluster import Cluster
from tests.support.ledger import Ledger
from tests.support.scripted import Hold, ScriptedServer, say
from tests.support.teams import approval, chain, reaches, start, upload

ROOM = 3


@pytest.fixture(scope="module")
def webs(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), env={"CALLSHEET_RUNS_AT_ONCE": str(ROOM)}) as cluster:
        webs = cluster.add_web(), cluster.add_web()
        cluster.add_worker()
        cluster.add_worker()
        yield webs
    assert "Traceback" not in cluster.app.log


def streamed(app, run):
    request = urllib.request.Request(
        f"{app.url}/runs/{run['id']}/live", headers={"Authorization": f"Bearer {app.token}"}
    )
    with OPENER.open(request) as response:
        return "".join(note["text"] for note in json.load(response)["texts"])


def test_text_streams_to_every_web_process_and_any_of_them_stops_the_run(webs):
    with ScriptedServer([say("Once upon a time").chunked(5).held(Hold(), after_chunks=2)]) as model:
        run = start(webs[0], upload(webs[0], chain("a"), model))
        eventually(lambda: [streamed(app, run) for app in webs] == ["Once upon "] * 2)
        webs[1].api(f"/runs/{run['id']}/stop", method="POST")
        reaches(webs[0], run, "stopped")
        model.wait_until(lambda: model.closed == 1)


def test_a_question_is_answered_through_another_web_process(webs):
    with ScriptedServer(["Draft", "Sent"]) as model:
        run = start(webs[0], upload(webs[0], approval(), model), wait=True)
        assert webs[1].api(f"/runs/{run['id']}/answer", {"wait": True})["output"] == "Sent"


def test_both_workers_fill_up_and_the_rest_wait_their_turn(webs):
    hold = Hold()
    with Ledger() as model:
        model.serve(webs[0])
        for number in range(4 * ROOM):
            model.submit(webs[number % 2], a=hold)
        model.wait_until(lambda: model.in_flight == 2 * ROOM, 60)
        hold.release()
        model.check(webs[1])
    assert (model.most_in_flight, model.repeated) == (2 * ROOM, set())


# Claims a run, and then falls silent in the middle of a transaction that has locked it.
FREEZE_WITH_A_LOCK = """
import sys
from designer.commands import open_data
open_data(None)
from django.db import transaction
from designer.runs import queue
queue.claim(sys.argv[1], "frozen 1 1")
with transaction.atomic():
    queue.renew([sys.argv[1]], "frozen 1 1")
    print(flush=True)
    input()
"""


@pytest.mark.slow
def test_a_process_that_froze_inside_a_transaction_loses_its_lock(tmp_path):
    with Ledger() as model, Cluster(tmp_path) as cluster:
        model.serve(cluster.add_web())
        program = [sys.executable, "-c", FREEZE_WITH_A_LOCK, model.submit(cluster.app)["id"]]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with subprocess.Popen(program, env=cluster.app.env, **pipes) as frozen:
            assert frozen.stdout.readline()
            cluster.add_worker()
            model.check(cluster.app)


def test_a_worker_without_the_servers_key_does_not_start(webs, tmp_path):
    refused = webs[0].attempt("worker", "--data", tmp_path)
    assert (refused.returncode, "CALLSHEET_SECRET_KEY" in refused.stderr) == (2, True)


def test_a_database_that_cannot_be_reached_says_why_without_its_password(tmp_path):
    app = App(tmp_path)
    wrong_password = app.env["DATABASE_URL"].replace("callsheet:", "callsheet:wrong", 1)
    nobody_there = f"postgres://callsheet:wrong@127.0.0.1:{free_port()}/callsheet"
    for url, reason in [(wrong_password, "password authentication failed"), (nobody_there, "refused")]:
        refused = app.attempt("token", DATABASE_URL=url)
        assert (refused.returncode, len(refused.stderr.splitlines())) == (2, 1)
        assert reason in refused.stderr
        assert "wrong" not in refused.stderr
