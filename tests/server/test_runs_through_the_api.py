"""The real server, with its Celery worker and SQLite, against a scripted model."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.app import eventually
from tests.support.scripted import Hold, ScriptedServer, error, say
from tests.support.teams import approval, chain, reaches, start, upload


def events_of(app, run, after=0):
    return app.api(f"/runs/{run['id']}/events?after={after}")


def test_a_run_that_is_waited_for_comes_back_whole(app):
    with ScriptedServer([say("first", tokens=(7, 2)), say("second", tokens=(9, 3))]) as model:
        run = start(app, upload(app, chain("a", "b"), model), wait=True)
    assert (run["status"], run["output"], run["answered_by"], run["error"]) == (
        "finished",
        "second",
        "b",
        None,
    )
    assert (run["path"], run["outputs"]) == (["a", "b"], {"a": "first", "b": "second"})
    assert run["usage"] == {"model_calls": 2, "input_tokens": 16, "output_tokens": 5, "cost": None}
    assert run["url"] == f"{app.url}/runs/{run['id']}/"
    events = events_of(app, run)
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert events_of(app, run, after=len(events) - 1) == [events[-1]]


def test_a_model_can_be_changed_for_one_run(app):
    with ScriptedServer("Hi") as model:
        workflow = upload(app, chain("a"), model)
        start(app, workflow, wait=True, model="bigger")
        start(app, workflow, wait=True)
    assert [request["model"] for request in model.requests] == ["bigger", "scripted"]


def test_stop_closes_the_request_and_resume_repeats_nothing_finished(app):
    hold = Hold()
    with ScriptedServer(["one", say("slow").held(hold)]) as model:
        run = start(app, upload(app, chain("a", "b", "c"), model))
        hold.wait()
        assert app.api(f"/runs/{run['id']}/stop", method="POST")["status"] == "stopped"
        model.wait_until(lambda: model.closed == 1)
        assert model.calls == 2
        model.add("two", "three")
        resumed = app.api(f"/runs/{run['id']}/resume", {"wait": True})
    assert resumed["outputs"] == {"a": "one", "b": "two", "c": "three"}


def test_a_refused_key_fails_the_run_once_and_resume_uses_the_mended_connection(app):
    with ScriptedServer("Fine", key="right-key-123") as model:
        run = start(
            app, upload(app, chain("a", "b"), model, name="Mendable", api_key="wrong-key-456"), wait=True
        )
        assert (run["status"], run["output"], run["outputs"]) == ("failed", None, {})
        assert "Mendable" in run["error"]
        [connection] = [found for found in app.api("/connections") if found["name"] == "Mendable"]
        app.api(f"/connections/{connection['id']}", {"api_key": "right-key-123"}, method="PATCH")
        assert app.api(f"/runs/{run['id']}/resume", {"wait": True})["output"] == "Fine"
    everything = json.dumps(events_of(app, run)) + json.dumps(connection) + app.log
    assert "wrong-key-456" not in everything
    assert "right-key-123" not in everything


def test_only_a_failed_or_stopped_run_resumes(app):
    run = start(app, upload(app, chain("a")), rehearse=True, wait=True)
    assert "This one is finished" in app.api(f"/runs/{run['id']}/resume", {}, status=400)["detail"]


def test_an_edited_approval_is_what_the_next_step_gets(app):
    with ScriptedServer(["Draft", "Sent"]) as model:
        run = start(app, upload(app, approval(), model), wait=True)
        [question] = run["questions"]
        assert (run["status"], question["ask"], question["show"]) == ("waiting", "Send this reply?", "Draft")
        assert question in app.api("/questions")
        done = app.api(f"/runs/{run['id']}/answer", {"text": "Better draft", "wait": True})
    assert (done["status"], done["questions"]) == ("finished", [])
    assert "Better draft" in model.requests[1].text
    assert "no longer open" in app.api(f"/runs/{run['id']}/answer", {}, status=400)["detail"]


def test_a_workflow_in_the_bin_asks_nobody(app):
    with ScriptedServer(["Draft"]) as model:
        [question] = start(app, workflow := upload(app, approval(), model), wait=True)["questions"]
    app.api(f"/workflows/{workflow}", method="DELETE")
    assert question not in app.api("/questions")


def test_a_rejection_stops_the_run(app):
    with ScriptedServer(["Draft"]) as model:
        run = start(app, upload(app, approval(), model), wait=True)
        done = app.api(f"/runs/{run['id']}/answer", {"approved": False, "text": "Too rude", "wait": True})
    assert done["status"] == "stopped"


def test_a_waiting_run_can_be_stopped_and_asks_again_when_resumed(app):
    with ScriptedServer(["Draft", "Sent"]) as model:
        run = start(app, upload(app, approval(), model), wait=True)
        assert app.api(f"/runs/{run['id']}/stop", method="POST")["status"] == "stopped"
        assert run["questions"][0] not in app.api("/questions")
        assert app.api(f"/runs/{run['id']}/resume", {"wait": True})["questions"] == run["questions"]
        assert app.api(f"/runs/{run['id']}/answer", {"wait": True})["output"] == "Sent"


def test_an_answer_is_taken_while_another_branch_still_works(app):
    workflow = approval()
    workflow["nodes"]["slow"] = {"instructions": "You are slow."}
    hold = Hold()
    with ScriptedServer(
        {"are slow": say("Late").held(hold), "are writer": "Draft", "are sender": "Sent"}
    ) as model:
        run = start(app, upload(app, workflow | {"start": ["writer", "slow"]}, model))
        eventually(lambda: app.api(f"/runs/{run['id']}")["questions"])
        app.api(f"/runs/{run['id']}/answer", {})
        eventually(lambda: "sender" in app.api(f"/runs/{run['id']}")["outputs"])
        assert app.api(f"/runs/{run['id']}")["status"] == "running"
        hold.release()
        assert reaches(app, run, "finished")["outputs"]["slow"] == "Late"


def test_a_rerun_pays_only_for_what_comes_after(app):
    with ScriptedServer(["a1", "b1", "c1", "b2", "c2", "c3"]) as model:
        first = start(app, upload(app, chain("a", "b", "c"), model), wait=True)
        second = app.api(f"/runs/{first['id']}/rerun", {"path": "b", "wait": True})
        third = app.api(f"/runs/{second['id']}/rerun", {"replace": {"b": "mine"}, "wait": True})
    assert second["outputs"] == {"a": "a1", "b": "b2", "c": "c2"}
    assert third["outputs"] == {"a": "a1", "b": "mine", "c": "c3"}
    assert (second["usage"]["model_calls"], third["usage"]["model_calls"]) == (2, 1)


def test_deleting_a_working_run_ends_its_request(app):
    hold = Hold()
    with ScriptedServer([say("slow").held(hold)]) as model:
        run = start(app, upload(app, chain("a", "b"), model))
        hold.wait()
        app.api(f"/runs/{run['id']}", method="DELETE")
        model.wait_until(lambda: model.closed == 1)
    app.api(f"/runs/{run['id']}", status=404)


def test_branches_of_many_runs_and_other_writers_never_find_the_database_locked(app):
    nodes = {f"n{number}": {"instructions": "Go."} for number in range(8)}
    with ScriptedServer("Done") as model, ThreadPoolExecutor(16) as pool:
        workflow = upload(app, {"start": list(nodes), "nodes": nodes}, model)
        runs = [pool.submit(start, app, workflow, wait=True) for _ in range(12)]
        saves = [pool.submit(upload, app, chain("a", "b")) for _ in range(12)]
        assert {run.result()["status"] for run in runs} == {"finished"}
        assert len({save.result() for save in saves}) == 12
    assert model.calls == 12 * 8
    assert "locked" not in app.log


def test_a_failure_is_never_passed_on_as_an_answer(app):
    with ScriptedServer([error(400, message="No such deployment")]) as model:
        run = start(app, upload(app, chain("a", "b"), model), wait=True)
    assert (run["status"], run["output"]) == ("failed", None)
    assert "No such deployment" in run["error"]


def test_a_connections_limit_holds_across_runs(app):
    with ScriptedServer(say("Done").after(0.05)) as model:
        workflow = upload(app, chain("a"), model, max_parallel=2)
        for run in [start(app, workflow) for _ in range(8)]:
            reaches(app, run, "finished")
    assert model.most_in_flight <= 2


def test_the_example_in_the_manual_works(app):
    bodies = [
        json.loads(body) for body in re.findall(r"^api \S+ '(.*)'$", Path("docs/api.md").read_text(), re.M)
    ]
    with ScriptedServer("In verse") as model:
        connection = app.api("/connections", bodies[0] | {"base_url": model.url})
        workflow = app.api("/workflows", bodies[1])
        run = app.api(f"/workflows/{workflow['id']}/runs", bodies[2] | {"connection": connection["name"]})
    assert (run["output"], model.requests[0]["model"]) == ("In verse", "my-model")
