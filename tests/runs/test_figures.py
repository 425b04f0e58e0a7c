"""The overlay and the comparison, from journals that the engine wrote."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from designer.runs import actions, recording, traffic
from designer.runs.models import Entry, Run, encode
from designer.workflows.actions import editing, save
from orchestration import Workflow
from orchestration.spec.renaming import rename
from tests.support.running import play
from tests.support.scripted import call, error


@pytest.fixture
def desk(store):
    return store({"nodes": {"triage": {"handoffs": ["tech", "billing"]}, "tech": {}, "billing": {}}})


def record(workflow, to, answer="Done", *, rehearse=False, **fields):
    script = [] if rehearse else [call(f"transfer_to_{to}"), answer]
    result, _ = play(Workflow.from_spec(workflow.head.spec()), script, rehearse=rehearse)
    run = Run.objects.create(
        workspace=workflow.workspace, workflow=workflow, revision=workflow.head, **fields
    )
    Entry.objects.bulk_create(Entry(run=run, seq=event["seq"], line=encode(event)) for event in result.events)
    recording.settle(run, result.events)
    return run


def rearrange(workflow, user):
    """Tech gets another id, and its arrow the place that Billing's had."""
    with editing(workflow) as spec:
        spec = rename(spec, "tech", "it")
        triage = spec.nodes["triage"].model_copy(update={"handoffs": spec.nodes["triage"].handoffs[::-1]})
        save(workflow, spec.model_copy(update={"nodes": spec.nodes | {"triage": triage}}), user, "Changed")


def test_counts_stay_with_their_arrows_and_nodes_through_edits(desk, user):
    record(desk, "tech")
    record(desk, "tech", error(400))
    rearrange(desk, user)
    record(desk, "it")
    record(desk, "billing")
    tally = traffic.traffic_of(desk.head).tally
    assert tally.counts == {
        "triage": 4,
        "it": 3,
        "billing": 1,
        "handoffs:1:triage": 3,
        "handoffs:0:triage": 1,
    }
    assert tally.failures == {"it": 1}
    assert tally.tokens.total() == sum(run.tokens for run in Run.objects.all())


def test_the_overlay_reads_only_the_latest_real_runs_and_no_journal(client, desk, monkeypatch):
    monkeypatch.setattr(traffic, "RUNS_IN_OVERLAY", 3)
    record(desk, "billing")
    for fields in ({}, {}, {"rehearsal": True}, {"purpose": "test"}):
        record(desk, "tech", **fields)
    with CaptureQueriesContext(connection) as queries:
        tally = client.get(reverse("runs:overlay", args=[desk.id])).context["traffic"].tally
    assert (tally.runs, tally.counts["billing"]) == (2, 0)
    assert not any("runs_entry" in query["sql"] for query in queries)


def test_a_comparison_pairs_a_renamed_node_with_itself(client, desk, user):
    first = record(desk, "tech", "Turn <b>it</b> off and on.")
    rearrange(desk, user)
    second = record(desk, "it", "Turn <b>it</b> off and wait.")
    page = client.get(reverse("runs:compare", args=[desk.id]), {"run": [second.id, first.id]})
    assert [line.name for line in page.context["comparison"].steps] == ["triage", "it"]
    assert "-only" not in page.context["drawing"]
    assert "Turn &lt;b&gt;it&lt;/b&gt; off and <mark>wait.</mark>" in page.text


def test_a_changed_answer_reaches_a_node_that_was_renamed_since(desk, user):
    first = record(desk, "tech", rehearse=True)
    rearrange(desk, user)
    again = actions.rerun(first, user, replacing={"triage/#hop1/tech": "Mine"})
    assert again.replaced == encode({"triage/#hop1/it": "Mine"})
    assert traffic.renamed_path("#loop:a/#pass2/a/#in/a", {"a": "b"}) == "#loop:b/#pass2/b/#in/a"


def test_only_two_runs_of_this_workflow_are_compared(client, desk, run):
    url, own = reverse("runs:compare", args=[desk.id]), record(desk, "tech")
    assert "Tick two runs" in client.get(url, {"run": [own.id, "nonsense"]}).text
    assert client.get(url, {"run": [own.id, run.id]}).status_code == 404


def test_a_run_that_has_not_started_can_be_compared(client, workflow, run, user):
    other = actions.start(workflow.head, user, input="Bye", rehearsal=True)
    assert "Bye" in client.get(reverse("runs:compare", args=[workflow.id]), {"run": [run.id, other.id]}).text


def test_a_run_offers_a_comparison_with_the_run_before_it(client, workflow, run, user):
    second, third = (actions.start(workflow.head, user, input=text, rehearsal=True) for text in "23")
    assert "With the run before" not in client.get(run.get_absolute_url()).text
    assert f"?run={second.id}&amp;run={third.id}" in client.get(third.get_absolute_url()).text
