import random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from designer.workflows import actions, models
from designer.workflows.edits import arrows
from orchestration.errors import BadInput
from orchestration.formats import yaml_file
from orchestration.spec import MAX_NODES, NODE_TYPES


def chain(size):
    lines = [f"  n{i}: {{instructions: Step {i}., then: [n{i + 1}]}}" for i in range(size - 1)]
    return "\n".join(["nodes:", *lines, f"  n{size - 1}: {{instructions: Last.}}"])


def test_random_editing_reads_back_from_the_database_and_undoes_to_the_start(tab, monkeypatch):
    monkeypatch.setattr(models, "SNAPSHOT_EVERY", 7)
    chance, first, seen = random.Random(5), tab.spec, {}
    for step in range(70):
        spec = tab.spec
        ids, edges = list(spec.nodes), [arrows.id_of(edge) for edge in arrows.all_edges(spec)]
        kind, arrow = chance.choice(list(NODE_TYPES)), chance.choice(["calls", "handoffs", "then"])
        op = chance.choice(["add", "connect", "connect", "set", "delete", "duplicate", "insert", "reverse"])
        if op in ("insert", "reverse"):
            tab.send(op, edge=chance.choice(edges), kind=kind)
        else:
            chosen = chance.choices(ids, k=1 + (op == "connect"))
            tab.send(op, *chosen, kind=kind, arrow=arrow, path="name", values=[f"Name {step}"])
        spec = seen[tab.revision] = tab.spec
        rows = models.Edge.objects.values_list("source__key", "kind", "place", "target")
        assert set(rows) == {(edge.source, edge.kind, edge.place, edge.arrow.to) for edge in spec.edges()}
        assert set(tab.workflow.nodes.values_list("key", flat=True)) == set(spec.nodes)
        assert all(edge.arrow.to in spec.nodes for edge in spec.edges())

    models._specs.clear()
    assert len(seen) > 40
    for number, spec in seen.items():
        assert repr(tab.workflow.revisions.get(number=number).spec()) == repr(spec)
    while tab.workflow.head.undo_to:
        actions.undo(tab.workflow, None)
    assert repr(tab.spec) == repr(first)


def test_typing_in_one_field_is_one_undo_step_and_one_line_of_history(tab, client):
    for text in ("R", "Re", "Refunds"):
        tab.set("billing", "description", text)
    tab.set("billing", "instructions", "New")
    assert client.get(f"/workflows/{tab.workflow.id}/history/").context["page"].paginator.count == 3
    tab.do("undo")
    assert not tab.do("undo")["canUndo"]
    assert tab.spec.nodes["billing"].description == "Answers billing questions"
    tab.do("redo")
    assert tab.spec.nodes["billing"].description == "Refunds"
    assert not tab.set("tech", "description", "Other")["canRedo"]


def test_a_keystroke_costs_the_same_queries_and_bytes_in_a_large_drawing(open_tab):
    costs = []
    for size in (10, 1000):
        tab = open_tab(chain(size))
        flagged = tab.do("look", "n5")["flagged"]
        with CaptureQueriesContext(connection) as queries:
            answer = tab.set("n5", "instructions", "Changed", shown=1, flagged=flagged)
        assert "Changed" in answer["card"] and "canvas" not in answer
        tab.workflow.refresh_from_db()
        costs.append((len(queries), len(tab.workflow.head.delta)))
    assert costs[0] == costs[1]


def test_one_node_past_the_limit_is_refused(tab):
    answer = tab.send("paste", text=chain(MAX_NODES - 3))
    assert "at most 2,000 nodes" in answer["refused"]
    assert len(tab.spec.nodes) == 4


def test_one_arrow_past_the_limit_is_refused(tab, monkeypatch):
    monkeypatch.setattr("orchestration.spec.workflow.MAX_ARROWS", 3)
    assert "at most 3 arrows" in tab.send("connect", "billing", "researcher")["refused"]
    assert tab.revision == 1


def test_a_command_that_is_sent_again_happens_once(tab):
    for _ in range(2):
        tab.do("add", id="one", revision=1)
    assert len(tab.spec.nodes) == 5


def test_typing_that_was_overtaken_does_not_replace_what_came_after_it(tab):
    tab.set("billing", "description", "Final words", id="2", revision=1)
    tab.set("billing", "description", "Fin", id="1", revision=1)
    assert tab.spec.nodes["billing"].description == "Final words"


def test_a_tab_that_is_behind_reaches_the_arrow_that_it_meant(tab):
    behind = tab.another()
    tab.do("delete", edge="handoffs:0:triage")
    tab.set("triage", "name", "Front desk")
    behind.set("", "when", "money", edge="handoffs:1:triage")
    assert [(arrow.to, arrow.when) for arrow in tab.spec.nodes["front_desk"].handoffs] == [
        ("billing", "money")
    ]
    assert "no longer" in behind.send("delete", edge="handoffs:0:triage", revision=1)["refused"]


def test_a_named_version_is_compared_and_restored(tab, client):
    history = f"/workflows/{tab.workflow.id}/history"
    client.post(f"{history}/1/name", {"name": "Launch"})
    tab.do("delete", "researcher")
    tab.set("billing", "name", "Accounts")
    assert [c.text for c in client.get(f"{history}/").context["changes"]] == ["“Accounts”: changed name"]
    deletion = client.get(f"{history}/2/")
    assert 'class="edge calls removed"' in deletion.text and "Removed “Researcher”" in deletion.text
    assert "Added “Researcher”" in client.get(f"{history}/1/?now=1").text
    assert [r.number for r in client.get(f"{history}/?named=1").context["page"]] == [1]

    client.post(f"{history}/1/restore")
    assert list(tab.spec.nodes) == ["triage", "billing", "tech", "researcher"]
    assert tab.workflow.head.summary == "Restored “Launch”"


def test_the_yaml_tab_merges_with_another_tab_and_stops_at_a_clash(tab, client):
    url = f"/workflows/{tab.workflow.id}/yaml/"
    text = client.get(url).context["text"]
    tab.set("billing", "description", "From the canvas")
    client.post(url, {"text": text.replace("Diagnoses problems", "From the text"), "revision": 1})
    assert [tab.spec.nodes[key].description for key in ("billing", "tech")] == [
        "From the canvas",
        "From the text",
    ]

    clashing = {"text": text.replace("Answers billing questions", "Mine"), "revision": 1}
    assert "billing › description” was also changed" in client.post(url, clashing).text
    assert tab.spec.nodes["billing"].description == "From the canvas"
    client.post(url, clashing | {"overwrite": 1})
    assert tab.spec.nodes["billing"].description == "Mine"


def test_stored_workflows_are_bundled_however_deep_and_only_from_the_workspace(store, workspace, user):
    leaf = store()
    middle = store(f"nodes: {{a: {{kind: workflow, workflow: '{leaf.id}'}}}}")
    top = store(f"nodes: {{b: {{kind: workflow, workflow: '{middle.id}'}}}}")
    assert set(actions.bundled(top.head).workflows) == {str(leaf.id), str(middle.id)}
    exported = yaml_file.parse(actions.export(top, "yaml").content.decode()).workflow
    assert exported.workflows[exported.nodes["b"].workflow].nodes["a"].workflow == "support-triage"
    assert exported.workflows["support-triage"] == leaf.head.spec()
    actions.move_to_bin(leaf)
    with pytest.raises(BadInput, match="“Support triage” is in the bin"):
        actions.bundled(top.head)
    foreign = actions.create(type(workspace).objects.create(name="Other"), top.head.spec(), user)
    with pytest.raises(BadInput, match="not in this workspace"):
        actions.bundled(foreign.head)
