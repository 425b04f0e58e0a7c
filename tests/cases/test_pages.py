"""The Tests tab and its API, with no worker."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from designer.cases import actions, batches
from designer.cases.models import Batch
from designer.runs import actions as runs
from designer.runs.jobs import Choices
from designer.runs.models import Run
from designer.workflows.actions import create, editing, save
from orchestration.cases.case import Case
from orchestration.errors import BadInput
from orchestration.spec import WorkflowSpec
from orchestration.spec.renaming import rename


@pytest.fixture
def without_models(workspace, user):
    workflow = create(workspace, WorkflowSpec.model_validate({"nodes": {"a": {"kind": "decision"}}}), user)
    actions.upload(workflow, b"Request\n1\n2\n3\n4\n5\n6", replace=False)
    return workflow


def cases(workflow):
    return [row.case for row in actions.cases_of(workflow)]


def states(batch):
    return [result.state for result in batch.results.all()]


def test_a_refused_case_keeps_what_was_typed(client, workflow):
    typed = {"input": "<b>Hi</b>", "value.limit": "lots", "value.customer": "someone", "contains": "a\r\nb"}
    url = reverse("cases:new", args=[workflow.id])
    refusal = client.post(url, typed)
    assert refusal.status_code == 422
    assert "must be a number" in refusal.text and "&lt;b&gt;Hi" in refusal.text
    client.post(url, typed | {"value.limit": "5"})
    assert cases(workflow) == [Case(input="<b>Hi</b>", variables={"limit": "5"}, contains=["a", "b"])]


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_a_download_uploads_to_the_same_cases_and_adds_none(api, workflow, format):
    url = f"/api/v1/workflows/{workflow.id}/cases"
    api.post(url, {"input": "=1+1", "variables": {"limit": 5}, "answered_by": "Billing"}, "application/json")
    before = api.get(url).json()
    file = SimpleUploadedFile("cases", api.get(f"{url}/file?format={format}").content)
    assert api.post(f"{url}/file", {"file": file}).json() == {
        "added": 0,
        "kept": 1,
        "removed": 0,
        "notes": [],
    }
    assert api.get(url).json() == before
    assert before[0]["answered_by"] == "billing"


def test_an_upload_is_all_or_nothing(workflow):
    actions.upload(workflow, b"Request\na\nb", replace=False)
    with pytest.raises(BadInput):
        actions.upload(workflow, b"Request,Answered by\nc,\nd,Sales", replace=True)
    assert [case.input for case in cases(workflow)] == ["a", "b"]
    done = actions.upload(workflow, b"Request\nc\nb", replace=True)
    assert (done.added, done.kept, done.removed, done.notes) == (1, 1, 1, [])
    assert [case.input for case in cases(workflow)] == ["c", "b"]


def test_a_case_follows_a_renamed_node(workflow, user):
    actions.add(workflow, Case(input="a", answered_by="tech"))
    for old, new in [("tech", "it"), ("it", "it_desk"), ("billing", "tech")]:
        with editing(workflow) as spec:
            save(workflow, rename(spec, old, new), user, "Renamed")
    actions.add(workflow, Case(input="b", answered_by="tech"))
    assert [case.answered_by for case in cases(workflow)] == ["it_desk", "tech"]


def test_with_no_model_nothing_starts_and_the_way_is_shown(client, workflow):
    actions.add(workflow, Case(input="a"))
    assert "Add a model" in client.post(reverse("cases:start", args=[workflow.id])).text
    assert not Batch.objects.exists()


def test_a_few_cases_run_at_a_time_and_stop_ends_them_all(client, without_models, user):
    batch = batches.start(without_models, user, Choices())
    with pytest.raises(BadInput, match="already running"):
        batches.start(without_models, user, Choices())
    batches.advance(batch.id)
    batches.advance(batch.id)
    assert states(batch) == ["running"] * 4 + ["queued"] * 2
    assert "No runs yet" in client.get(reverse("runs:list", args=[without_models.id])).text

    runs.delete(batch.results.first().run)
    batches.advance(batch.id)
    client.post(reverse("cases:stop", args=[batch.id]))
    batch.refresh_from_db()
    assert (batch.status, states(batch)) == ("stopped", ["failed"] + ["stopped"] * 5)
    assert {run.status for run in Run.objects.all()} == {"stopped"}


def test_the_oldest_results_go_with_their_runs(without_models, user, monkeypatch):
    monkeypatch.setattr(batches, "BATCHES_KEPT", 2)
    one, made = [actions.cases_of(without_models)[0].id], []
    for only in (None, one, one, one):
        made.append(batches.start(without_models, user, Choices(), only))
        batches.advance(made[-1].id)
        batches.stop(made[-1])
    assert list(Batch.objects.all()) == [made[3], made[2], made[0]]
    assert Run.objects.count() == 4 + 1 + 1


def test_the_page_makes_as_many_queries_for_many_cases_as_for_few(client, without_models, user):
    counts = []
    for more in (1, 60):
        actions.upload(without_models, b"Request\n" + b"<i>x\n" * more, replace=False)
        batches.stop(batches.start(without_models, user, Choices()))
        with CaptureQueriesContext(connection) as queries:
            page = client.get(reverse("cases:list", args=[without_models.id]))
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert "&lt;i&gt;x" in page.text and "<i>x" not in page.text


def test_another_workspace_sees_nothing_and_a_viewer_changes_nothing(client_as, without_models, user):
    case, batch = actions.cases_of(without_models)[0], batches.start(without_models, user, Choices())
    outsider, viewer = client_as("admin", elsewhere=True), client_as("viewer")
    for name, arguments in [
        ("list", [without_models.id]),
        ("download", [without_models.id, "csv"]),
        ("batch", [batch.id]),
    ]:
        url = reverse(f"cases:{name}", args=arguments)
        assert (outsider.get(url).status_code, viewer.get(url).status_code) == (404, 200)
    for name, target in [("edit", case), ("delete", case), ("stop", batch), ("start", without_models)]:
        url = reverse(f"cases:{name}", args=[target.id])
        assert (outsider.post(url).status_code, viewer.post(url).status_code) == (404, 403)
