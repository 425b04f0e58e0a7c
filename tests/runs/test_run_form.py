import sys

import pytest
from django.urls import reverse

from designer.connections.models import AllowedHost, AllowedProgram
from designer.runs import asking, jobs
from designer.runs.models import Run
from designer.workflows.actions import save
from orchestration import Workflow
from orchestration.assets import folder
from orchestration.spec import WorkflowSpec
from tests.support.scripted import ScriptedServer
from tests.support.teams import chain

HTMX = {"HX-Request": "true"}
INPUTS = {
    "count": {"label": "How many", "type": "whole_number"},
    "urgent": {"type": "yes_no", "default": True},
    "topics": {"type": "list", "default": ["a"]},
}


def submit(client, workflow, **data):
    return client.post(reverse("runs:new", args=[workflow.id]), data, headers=HTMX)


def program(argument):
    return {"nodes": {"tool": {"kind": "program", "command": [sys.executable, "-c", argument]}}}


def test_typed_inputs_reach_the_run_as_values(client, store):
    entered = {"value.count": " 3 ", "value.urgent": "no", "value.topics": "x\r\n\r\ny"}
    submit(client, store(chain("a") | {"inputs": INPUTS}), input="One\r\nTwo", action="rehearse", **entered)
    job = jobs.job_of(Run.objects.get(), [])
    assert (job.input, job.variables) == ("One\nTwo", {"count": 3, "urgent": False, "topics": ["x", "y"]})


def test_a_wrong_value_is_marked_and_nothing_typed_is_lost(client, store):
    workflow = store(chain("a") | {"inputs": INPUTS})
    page = submit(client, workflow, input="My long request", action="rehearse", **{"value.count": "three"})
    assert page.status_code == 422
    assert "“How many” must be a whole number, not “three”." in page.text
    assert "My long request" in page.text
    assert not Run.objects.exists()


def test_with_no_model_the_form_leads_to_one_and_keeps_the_request(client, workflow):
    assert "There is no model yet" in submit(client, workflow, input="Keep me").text
    assert submit(client, workflow, input="Keep me", action="add_model").url.startswith(
        "/connections/new?back="
    )
    assert "Keep me" in client.get(reverse("runs:new", args=[workflow.id])).text


def test_an_arrow_to_nobody_is_refused_before_anything_is_queued(client, store):
    workflow = store({"nodes": {"a": {"instructions": "Go.", "then": ["nobody"]}}})
    assert "nobody" in submit(client, workflow, action="rehearse").text
    assert not Run.objects.exists()


def test_a_sample_runs_at_once_as_a_rehearsal(client, store):
    workflow = store(chain("a") | {"sample_input": "Try me"})
    response = client.post(reverse("runs:new", args=[workflow.id]) + "?sample=1")
    run = Run.objects.get()
    assert (response.url, run.rehearsal, run.request_line) == (
        run.get_absolute_url() + "#play",
        True,
        "Try me",
    )


def test_a_program_runs_only_once_its_exact_command_is_allowed(client, store, user):
    workflow = store(program("print('one')"))
    refusal = submit(client, workflow)
    assert "print(" in refusal.text
    assert not Run.objects.exists()
    shown = [found.fingerprint for found in refusal.context["form"].needs.programs]

    save(workflow, WorkflowSpec.model_validate(program("print('two')")), user, "Changed meanwhile")
    refusal = submit(client, workflow, action="allow", allow=shown)
    assert not Run.objects.exists()
    assert not AllowedProgram.objects.exists()

    submit(client, workflow, action="allow", allow=[refusal.context["form"].needs.programs[0].fingerprint])
    assert Run.objects.count() == AllowedProgram.objects.count() == 1


def test_a_workspace_admin_cannot_allow_a_program(client_as, store):
    workflow, admin = store(program("print(1)")), client_as("admin")
    refusal = submit(admin, workflow)
    assert "Allow and run" not in refusal.text
    fingerprint = refusal.context["form"].needs.programs[0].fingerprint
    assert submit(admin, workflow, action="allow", allow=[fingerprint]).status_code == 403


def test_a_private_host_is_asked_for_where_the_run_starts(client, store):
    workflow = store({"nodes": {"web": {"kind": "http", "url": "http://localhost:9/{{ input }}"}}})
    assert "localhost:9" in client.get(reverse("runs:new", args=[workflow.id])).text
    submit(client, workflow, action="allow", allow=["localhost:9"])
    assert AllowedHost.objects.get().host == "localhost:9"


def test_trying_an_agent_keeps_its_helpers_and_nothing_else():
    nodes = chain("first", "tried", "after")["nodes"] | {"helper": {}, "other": {}}
    nodes["tried"] |= {"calls": ["helper"], "handoffs": ["other"], "must_hand_off": True}
    alone = jobs.alone(WorkflowSpec.model_validate({"nodes": nodes}), "tried")
    assert (list(alone.nodes), alone.starts) == (["tried", "helper"], ["tried"])
    assert [(edge.kind, edge.arrow.to) for edge in alone.edges()] == [("calls", "helper")]


def test_trying_a_participant_plays_one_round():
    simulation = Workflow.load(folder("fixtures") / "workflows" / "trade-negotiation.yaml")
    assert jobs.alone(simulation, "mexico").run().output["rounds"] == 1


def test_a_changed_answer_keeps_its_shape():
    output = {"score": 3, "note": None, "tasks": [{"title": "Old", "tags": ["x"]}]}
    answer = asking.Answer(output, {"value.0": "4", "value.2": "New"})
    assert [field.label for field in answer.fields] == [
        "score",
        "note",
        "tasks › Item 1 › title",
        "tasks › Item 1 › tags",
    ]
    changed = answer.changed(asking.read(answer.fields))
    assert changed == {"score": 4, "note": None, "tasks": [{"title": "New", "tags": ["x"]}]}


@pytest.mark.parametrize("name", ["detail", "live", "state", "viewer", "log"])
def test_a_run_is_seen_by_viewers_of_its_workspace_only(client_as, run, name):
    url = reverse(f"runs:{name}", args=[run.id])
    assert client_as("viewer").get(url).status_code == 200
    assert client_as("admin", elsewhere=True).get(url).status_code == 404


@pytest.mark.parametrize("name", ["stop", "resume", "rerun", "delete"])
def test_a_viewer_cannot_act_on_a_run(client_as, run, name):
    assert client_as("viewer").post(reverse(f"runs:{name}", args=[run.id])).status_code == 403


def test_an_offer_on_the_run_form_comes_back_to_it_ready_to_run(client, workflow, monkeypatch):
    with ScriptedServer() as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        entered = {"input": "Keep me", "offer": "openai_compatible"}
        page = client.post(reverse("runs:new", args=[workflow.id]), entered, headers=HTMX, follow=True)
    assert "Keep me" in page.text
    assert 'value="run"' in page.text


def test_run_again_offers_what_was_entered_before(client, store):
    workflow = store(chain("a") | {"inputs": INPUTS})
    submit(client, workflow, input="Once more", action="rehearse", **{"value.count": "41"})
    page = client.get(reverse("runs:again", args=[workflow.id, Run.objects.get().id]))
    assert "Once more" in page.text
    assert 'value="41"' in page.text
