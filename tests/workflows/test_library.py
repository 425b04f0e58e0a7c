import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from designer.workflows.models import Workflow
from orchestration.formats.export import FORMATS


def names(response):
    return [workflow.name for workflow in response.context["page"]]


def test_search_looks_at_names_descriptions_and_nodes(client, store):
    store()
    store("name: Poems\ndescription: Rhymes on demand\nnodes: {a: {name: Bard}}")
    found = {
        query: names(client.get("/", {"q": query})) for query in ("triage", "RHYMES bard", "researcher", "%")
    }
    assert found == {
        "triage": ["Support triage"],
        "RHYMES bard": ["Poems"],
        "researcher": ["Support triage"],
        "%": [],
    }


def test_rename_duplicate_bin_and_restore(client, store):
    url = store().get_absolute_url()
    client.post(f"{url}rename", {"name": "  Help  desk "})
    client.post(f"{url}duplicate")
    client.post(f"{url}discard")
    assert names(client.get("/")) == ["Help desk (copy)"]
    assert client.get(url).status_code == 404
    assert "Help desk" in client.get("/bin/").text
    client.post(f"{url}restore")
    assert client.get(url).context["workflow"].head.spec().name == "Help desk"


def test_emptying_the_bin_deletes_only_what_was_shown_in_it(client, store):
    shown, later, live = store(), store(), store()
    client.post(f"{shown.get_absolute_url()}discard")
    assert f'name="shown" value="{shown.id}"' in client.get("/bin/").text
    client.post(f"{later.get_absolute_url()}discard")
    client.post("/bin/empty", {"shown": [shown.id, live.id, "nonsense"]})
    assert set(Workflow.objects.all()) == {later, live}


def test_the_home_page_asks_the_same_queries_for_many_workflows(client, store):
    counts = []
    for more in (1, 8):
        for _ in range(more):
            store()
        with CaptureQueriesContext(connection) as queries:
            client.get("/")
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_an_untouched_example_is_not_copied_twice(client):
    first, second = (client.post("/examples/support-triage").url for _ in range(2))
    assert first == second
    client.post(f"{first}change", {"op": "add"}, "application/json")
    assert client.post("/examples/support-triage").url != first


PAGES = [
    "",
    "outline",
    "thumbnail",
    "history/",
    "history/1/",
    "yaml/",
    "export/yaml",
    "export/yaml?download=1",
]
CHANGES = [
    "describe",
    "mcp-tools",
    "open",
    "rename",
    "duplicate",
    "discard",
    "history/1/name",
    "history/1/restore",
    "yaml/",
]


def test_a_viewer_reads_but_changes_nothing_and_outsiders_see_nothing(client_as, stranger, store):
    url, viewer, outsider = (
        store().get_absolute_url(),
        client_as("viewer"),
        client_as("admin", elsewhere=True),
    )
    assert {viewer.get(url + page).status_code for page in PAGES} == {200}
    assert {viewer.post(url + change).status_code for change in CHANGES} == {403}
    assert viewer.post(f"{url}change", {"op": "look"}, "application/json").status_code == 200
    assert viewer.post(f"{url}change", {"op": "add"}, "application/json").status_code == 403
    assert {outsider.get(url + page).status_code for page in PAGES} == {404}
    assert {outsider.post(url + change).status_code for change in [*CHANGES, "change"]} == {404}
    assert 200 not in {stranger.get(url + page).status_code for page in PAGES}


def test_markup_in_a_workflow_stays_text_on_every_page(client, open_tab):
    text = "'<img src=x>\"{{ <img src=y> }}'"
    tab = open_tab(
        f"name: {text}\nnodes: {{{text}: {{instructions: {text}, then: [{{to: {text}, when: {text}}}]}}}}"
    )
    node_id, url = next(iter(tab.spec.nodes)), tab.workflow.get_absolute_url()
    pages = [client.get(url + page).text for page in PAGES[:-1]] + [client.get("/").text]
    pages += [tab.do("look", node_id)["panel"], tab.do("look", edge=f"then:0:{node_id}")["panel"]]
    assert not [page for page in pages if "<img src=x" in page or "<img src=y" in page]


@pytest.mark.parametrize(
    "message",
    [
        {"op": "dance"},
        {"op": "set", "path": "nothing.3"},
        {"op": "set", "path": "limits", "values": ["x"]},
        {"op": "delete", "selection": {"nodes": ["__start__"]}},
        {"op": "add", "kind": "robot"},
        {"op": "add_entry", "path": "name"},
        {"op": "make_first", "path": "name"},
        {"op": "paste", "text": "Dear diary"},
        {"op": "connect", "selection": {"nodes": ["tech", "gone"]}},
        {"op": "undo"},
    ],
    ids=str,
)
def test_an_edit_that_makes_no_sense_is_refused_and_changes_nothing(tab, message):
    assert tab.send(**message)["refused"]
    assert tab.revision == 1


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_is_previewed_and_downloaded(client, store, format):
    url = f"{store().get_absolute_url()}export/{format}"
    preview, download = client.get(url), client.get(url, {"download": 1})
    assert "Download" in preview.text and 'role="alert"' not in preview.text
    assert download["Content-Disposition"].endswith(f'.{FORMATS[format].extension}"')
    assert b"Tech support" in download.content or download.content.startswith(b"\x89PNG")


def test_a_refused_import_leaves_nothing_behind(client):
    response = client.post("/workflows/import", {"text": "nodes: {a: {kind: robot}}"})
    assert response.status_code == 400 and "Nothing was imported" in response.text
    assert not Workflow.objects.exists()
