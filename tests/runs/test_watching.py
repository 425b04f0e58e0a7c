import json

import pytest
from django.urls import reverse

from designer.runs import actions, jobs, watching
from designer.runs.live import live
from designer.runs.models import Run, encode
from designer.workflows.actions import save
from orchestration.errors import BadInput
from orchestration.spec import WorkflowSpec
from tests.support.teams import chain


def say(run, text, kind="text"):
    live().publish(run.id, {"type": "text", "path": "a/#turn1", "node": "a", "kind": kind, "text": text})


def test_a_poll_is_a_whole_answer_that_no_proxy_may_keep_and_goes_on_from_its_cursors(client, run):
    url = reverse("runs:live", args=[run.id])
    say(run, "Hel")
    say(run, "lo")
    first = client.get(url)
    assert (first.streaming, first["Cache-Control"]) == (False, "no-store")
    assert [note["text"] for note in first.json()["texts"]] == ["Hello"]

    say(run, "", "restart")
    say(run, "Hi")
    second = client.get(url, {"text": first.json()["text"]}).json()
    assert [(note["kind"], note["text"]) for note in second["texts"]] == [("restart", ""), ("text", "Hi")]

    actions.stop(run)
    last = client.get(url, {"after": 1, "text": second["text"]}).json()
    assert (last["status"], [event["seq"] for event in last["events"]], last["texts"]) == ("stopped", [2], [])


def test_a_wait_that_runs_out_leaves_the_run_going(run):
    watching.until_settled(run, 0.01)
    assert run.status == "queued"


def test_a_chat_takes_one_message_at_a_time_and_forgets_a_turn_that_did_not_finish(workflow, user):
    first = actions.start(workflow.head, user, input="One", rehearsal=True, as_chat=True)
    with pytest.raises(BadInput, match="still being answered"):
        actions.continue_chat(first, user, "Two")
    actions.stop(first)
    second = actions.continue_chat(first, user, "Two")
    actions.stop(second)
    assert (second.events()[0]["input"], second.events()[0]["messages"]) == ("Two", [])
    assert Run.objects.filter(chat=first.id).count() == 2


def test_a_chat_does_not_skip_a_step_that_was_put_before_its_agent(workflow, user):
    first = actions.start(workflow.head, user, input="One", rehearsal=True, as_chat=True)
    first.opening = encode(json.loads(first.opening) | {"agent": "a"})
    first.save()
    actions.stop(first)
    unchanged = actions.continue_chat(first, user, "Two")
    assert jobs.job_of(unchanged, []).agent == "a"

    actions.stop(unchanged)
    save(workflow, WorkflowSpec.model_validate(chain("screen", "a", "b")), user, "Screen requests")
    assert jobs.job_of(actions.continue_chat(first, user, "Three"), []).agent is None
