from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db.models import F
from django.test import Client

from designer.accounts import actions as accounts
from designer.accounts import budgets
from designer.accounts.models import Membership, UsedKey, Workspace
from designer.api import api as ninja
from designer.publishing import actions
from designer.runs import actions as runs
from designer.runs import recording
from designer.runs.models import Run


@pytest.fixture
def clock(monkeypatch):
    """Ten seconds past noon."""
    clock = SimpleNamespace(now=20_000 * budgets.DAY + 12 * 3600 + 10)
    monkeypatch.setattr(budgets, "now", lambda: clock.now)
    return clock


def outcome(response):
    return response.status_code, response.get("Retry-After")


def test_a_workspace_has_a_rate_and_a_daily_cap(client, workflow, post, clock):
    limits = {"name": "Mine", "runs_per_minute": 2, "runs_per_day": 3, "dollars_per_day": 5}
    assert client.post("/workspace/", limits).status_code == 302
    path = f"/workflows/{workflow.id}/runs"
    assert [outcome(post(path)) for _ in range(3)] == [(200, None), (200, None), (429, "50")]
    assert post(path, {"rehearse": True}).status_code == 200
    clock.now += 50
    assert [outcome(post(path)) for _ in range(2)] == [(200, None), (429, str(12 * 3600 - 60))]
    assert "3 runs a day. Try again in 12 hours." in post(path).json()["detail"]
    assert Run.objects.filter(rehearsal=False).count() == 3
    clock.now += 12 * 3600
    assert post(path).status_code == 200


def test_everything_that_pays_is_refused_at_the_cap(
    api, client, workflow, publication, workspace, post, clock
):
    runs.stop(run := runs.start(workflow.head, None))
    Workspace.objects.update(runs_per_day=1)
    chat = {"model": "chain", "messages": [{"role": "user", "content": "Hello"}]}
    tool = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "chain"}}
    refusals = [
        api.post("/api/v1/mcp", tool, "application/json", headers={"Accept": "application/json"}),
        post(f"/runs/{run.id}/resume"),
        post(f"/runs/{run.id}/rerun"),
        post("/published/chain/runs"),
        post("/openai/chat/completions", chat),
        post(f"/connections/{workspace.connections.get().id}/test"),
        client.post(f"/workflows/{workflow.id}/runs/new", {"input": "Hello"}),
        client.post(f"/workflows/{workflow.id}/chat/", {"input": "Hello"}),
        client.post(f"/workflows/{workflow.id}/describe", {"wish": "Add a reviewer"}),
        client.post(publication.get_absolute_url(), {"input": "Hello"}),
    ]
    assert [outcome(refusal) for refusal in refusals] == [(429, str(12 * 3600 - 10))] * len(refusals)
    assert list(Run.objects.values_list("status", flat=True)) == ["stopped"]


def test_what_runs_cost_counts_once_against_the_daily_dollars(workflow, post, clock):
    Workspace.objects.update(dollars_per_day=5)
    runs.stop(run := runs.start(workflow.head, None))
    usage = {"input_tokens": 1, "output_tokens": 1, "cost": 3}
    paid = {
        "type": "effect_finished",
        "effect": "model",
        "path": "a/#turn1",
        "node": "a",
        "seconds": 1,
        "t": 1,
    }
    paid["outcome"] = {"usage": usage, "model": "m", "connection": "c"}
    started, ended = run.events()
    for calls, status in [(1, 200), (1, 200), (2, 429)]:
        recording.settle(run, [started, *[paid] * calls, ended])
        assert post(f"/workflows/{workflow.id}/runs").status_code == status
    clock.now += budgets.DAY
    assert post(f"/workflows/{workflow.id}/runs").status_code == 200


def test_a_publication_has_limits_of_its_own(client, workflow, publication, post, clock):
    actions.adjust(publication, actions.Settings(runs_per_minute=1))
    assert [outcome(post("/published/chain/runs")) for _ in range(2)] == [(200, None), (429, "50")]
    page = client.post(publication.get_absolute_url(), {"input": "Not lost"})
    assert (outcome(page), "Not lost" in page.text, "1 run a minute" in page.text) == (
        (429, "50"),
        True,
        True,
    )
    assert post(f"/workflows/{workflow.id}/runs").status_code == 200


def test_the_defaults_let_a_thousand_through_at_once(workspace, publication, clock):
    for _ in range(1000):
        budgets.spend(workspace)
        budgets.spend(publication)
    workspace.refresh_from_db()
    assert workspace.used_this_minute == 1000


@pytest.mark.parametrize("operation", ["start", "published", "rerun", "resume"])
def test_a_key_starts_work_once(workflow, publication, post, operation):
    runs.stop(ended := runs.start(workflow.head, None))
    path, other = {
        "start": (f"/workflows/{workflow.id}/runs", {"input": "Other"}),
        "published": ("/published/chain/runs", {"input": "Other"}),
        "rerun": (f"/runs/{ended.id}/rerun", {"path": "a"}),
        "resume": (f"/runs/{ended.id}/resume", {"latest": False}),
    }[operation]
    first, again = post(path, key="k"), post(path, {"timeout": 5}, key="k")
    assert first.json()["id"] == again.json()["id"]
    refusal = post(path, other, key="k")
    assert (refusal.status_code, "another request" in refusal.text) == (422, True)
    assert Workspace.objects.get().used_today == 2


def test_every_operation_that_starts_a_run_takes_a_key():
    taking = {
        path.removeprefix("/api/v1")
        for path, methods in ninja.get_openapi_schema()["paths"].items()
        if any(given["name"] == "Idempotency-Key" for given in methods.get("post", {}).get("parameters", []))
    }
    assert taking == {
        *("/workflows/{workflow_id}/runs", "/runs/{run_id}/rerun", "/runs/{run_id}/resume"),
        *("/published/{name}/runs", "/openai/chat/completions", "/workflows/{workflow_id}/tests"),
    }


def test_a_key_is_one_callers_for_one_day_and_a_refusal_leaves_it_free(workflow, post, client_as):
    path = f"/workflows/{workflow.id}/runs"
    assert post(path, {"variables": {"unknown": 1}}, key="k").status_code == 400
    assert post(path, key="k" * 256).status_code == 400
    post(path, key="k")
    client_as("editor")
    colleague = Client(
        headers={"Authorization": f"Bearer {accounts.new_token(Membership.objects.latest('id'))}"}
    )
    post(path, key="k", client=colleague)
    UsedKey.objects.update(used_at=F("used_at") - timedelta(days=1))
    post(path, key="k")
    assert Run.objects.count() == 3
