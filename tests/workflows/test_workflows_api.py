import jsonschema

from orchestration.formats import yaml_file
from tests.editor.editing import TRIAGE

URL, JSON = "/api/v1/workflows", "application/json"


def test_a_workflow_is_created_listed_changed_exported_and_deleted(api):
    made = api.post(URL, {"source": TRIAGE}, JSON).json()
    own = f"{URL}/{made['id']}"
    assert made["url"] == f"http://testserver/workflows/{made['id']}/"
    assert [problem["code"] for problem in made["problems"]] == ["no_model"]
    assert [item["name"] for item in api.get(URL).json()["items"]] == ["Support triage"]

    changed = api.put(own, {"source": made["source"].replace("Support triage", "Desk")}, JSON).json()
    assert (changed["name"], changed["revision"]) == ("Desk", 2)
    assert api.get(f"{own}/export").text == api.get(own).json()["source"]
    preview = api.get(f"{own}/export/preview", {"format": "mermaid"}).json()
    assert preview["file_name"] == "desk.mmd" and "flowchart" in preview["text"]
    assert "Did you mean “yaml”?" in api.get(f"{own}/export", {"format": "yml"}).json()["detail"]
    assert api.delete(own).status_code == 204
    assert api.get(own).status_code == 404


def test_any_format_is_recognised(api):
    made = api.post(URL, {"source": "flowchart LR\n  a[Draft] --> b[Check]"}, JSON).json()
    assert [node.name for node in yaml_file.parse(made["source"]).workflow.nodes.values()] == [
        "Draft",
        "Check",
    ]


def test_a_mistake_gets_its_line(api):
    response = api.post(URL, {"source": "nodes:\n  a:\n    instrutions: x"}, JSON)
    assert response.status_code == 400 and "line 3" in response.json()["detail"]


def test_an_update_from_an_old_revision_merges_or_answers_409(api, tab):
    tab.set("billing", "description", "Theirs")
    own = f"{URL}/{tab.workflow.id}"
    merged = api.put(
        own, {"source": TRIAGE.replace("Diagnoses problems", "Mine"), "revision": 1}, JSON
    ).json()
    assert "Theirs" in merged["source"] and "Mine" in merged["source"]
    assert (
        api.put(own, {"source": TRIAGE.replace("Answers billing", "X"), "revision": 1}, JSON).status_code
        == 409
    )


def test_the_schema_accepts_a_workflow(api):
    schema = api.get(f"{URL}/schema").json()
    data = yaml_file.parse(TRIAGE).workflow.to_data()
    validator = jsonschema.Draft202012Validator(schema)
    assert validator.is_valid(data) and not validator.is_valid(data | {"nodez": {}})
