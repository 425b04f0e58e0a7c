import re

import pytest

from designer.publishing import actions
from designer.publishing.models import PlaybackLink, Publication
from designer.runs import actions as runs
from designer.runs.models import Run
from designer.workflows import actions as workflows
from orchestration.spec import WorkflowSpec
from tests.support.teams import chain


def change(workflow, data):
    workflows.save(workflow, WorkflowSpec.model_validate(data), None, "Changed")


def newest_job():
    return Run.objects.latest("created_at").opening


def test_the_draft_and_its_sub_workflows_move_on_without_it(client, store, post):
    inner = store(chain("inner_one"))
    outer = store({"name": "Outer", "nodes": {"sub": {"kind": "workflow", "workflow": str(inner.id)}}})
    share = f"/workflows/{outer.id}/share"
    assert "The draft is the same" in client.post(share, {"revision": 1}).text
    link = Publication.objects.get().get_absolute_url()

    change(inner, chain("inner_two"))
    assert "The draft has changed" in client.post(share, {"action": "adjust", "runs_per_day": 9}).text
    post("/published/outer/runs")
    assert ("inner_one" in newest_job(), "inner_two" in newest_job()) == (True, False)

    client.post(share, {"revision": 1})
    assert client.post(link, {"input": "Hello"}).status_code == 302
    assert "inner_two" in newest_job()

    client.post(share, {"action": "unpublish"})
    assert post("/published/outer/runs").status_code == 404
    client.post(share, {"revision": 1})
    assert client.get(link).status_code == 404


def test_an_older_revision_can_be_published_and_a_broken_one_cannot(api, workflow, post):
    change(workflow, {"name": "Chain", "nodes": {"b": {"then": ["missing"]}}})
    path = f"/api/v1/workflows/{workflow.id}/publication"
    assert api.put(path, {}, "application/json").status_code == 400
    assert "no revision 7" in api.put(path, {"revision": 7}, "application/json").json()["detail"]
    assert api.put(path, {"revision": 1}, "application/json").json()["revision"] == 1
    assert api.patch(path, {"name": "renamed"}, "application/json").json()["revision"] == 1
    post("/published/renamed/runs")
    assert "You are a." in newest_job()


def test_a_chat_stays_on_the_published_revision(client, workflow):
    link = actions.publish(workflow, None, actions.Settings(style="chat")).get_absolute_url()
    chat = client.post(link, {"input": "One"}).url
    change(workflow, chain("draft"))
    assert "still being answered" in client.post(chat, {"input": "Two"}).text
    client.post(f"{chat}stop")
    assert client.post(chat, {"input": "Two"}).status_code == 200
    assert ("You are a." in newest_job(), '"input":"Two"' in newest_job()) == (True, True)


def test_names_do_not_clash(client, store, publication):
    other = store(chain("b"))
    assert actions.publish(other, None, actions.Settings()).name == "chain-2"
    for name, words in [("chain", "Another workflow"), ("No Spaces", "small letters")]:
        assert words in client.post(f"/workflows/{other.id}/share", {"action": "adjust", "name": name}).text


def test_the_page_is_for_members_until_it_is_opened(publication, stranger, client_as, workflow, post):
    link = publication.get_absolute_url()
    assert stranger.get(link).status_code == 401
    assert client_as("viewer").post(link, {"input": "Hello"}).status_code == 302
    actions.adjust(publication, actions.Settings(audience="link"))
    answer = stranger.post(link, {"input": "Hello"}).url
    assert "Working…" in stranger.get(answer).text
    assert answer in stranger.get(link).text
    assert stranger.get(f"{link}{post('/published/chain/runs').json()['id']}/").status_code == 404
    workflows.move_to_bin(workflow)
    assert stranger.get(link).status_code == 404


def test_a_double_click_starts_one_run(client, publication):
    link = publication.get_absolute_url()
    form = {"once": re.search(r'name="once" value="(.+?)"', client.get(link).text)[1], "input": "Hello"}
    assert client.post(link, form).url == client.post(link, form).url
    client.post(link, form | {"input": "Went back and changed it"})
    assert Run.objects.count() == 2


def test_users_set_inputs_and_learn_nothing_of_variables(client, store, post):
    asks = {"inputs": {"size": {"type": "number"}}, "variables": {"discount": "zanzibar"}}
    link = actions.publish(store(chain("a") | asks), None, actions.Settings()).get_absolute_url()
    refusals = [
        post("/published/chain/runs", {"variables": {"size": 1, name: "90%"}}).json()["detail"]
        for name in ("discount", "no_such")
    ]
    assert refusals[0] == refusals[1].replace("no_such", "discount")
    assert "discount" not in refusals[1]
    refused = client.post(link, {"input": "Kept", "value.size": "big"})
    assert ("must be a number" in refused.text, "Kept" in refused.text) == (True, True)
    assert "zanzibar" not in refused.text
    assert not Run.objects.exists()


def test_only_the_owner_is_told_why_it_cannot_start(client, store, post):
    workflow = store({"name": "Tool", "nodes": {"a": {"kind": "program", "command": ["zanzibar"]}}})
    assert re.search(
        "Nobody can use it yet.*zanzibar",
        client.post(f"/workflows/{workflow.id}/share", {"revision": 1}).text,
    )
    refusal = post("/published/tool/runs")
    assert (refusal.status_code, "zanzibar" in refusal.text) == (400, False)
    assert Publication.objects.get().used_today == 0


@pytest.mark.parametrize("text", ["half \ud800", "x" * 2_000_001])
def test_a_request_that_cannot_be_kept_is_told_why(publication, post, text):
    refusal = post("/published/chain/runs", {"input": text})
    assert refusal.status_code in (400, 422)
    assert "cannot run" not in refusal.text


@pytest.mark.parametrize("options", [{}, {"with_prompts": "on"}])
def test_a_playback_link_shows_prompts_only_if_asked_and_can_be_revoked(client, stranger, workflow, options):
    runs.stop(run := runs.start(workflow.head, None, input="The request"))
    client.post(f"/runs/{run.id}/share", options)
    link = PlaybackLink.objects.get().get_absolute_url()
    assert link in client.get(f"/runs/{run.id}/share").text
    page = stranger.get(link).text
    assert ("The request" in page, "You are a." in page) == (True, bool(options))
    client.post(f"/runs/{run.id}/share", {"revoke": "1"})
    assert stranger.get(link).status_code == 404
