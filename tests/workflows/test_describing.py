import pytest

from tests.editor.editing import TRIAGE
from tests.support.scripted import ScriptedServer, error


@pytest.fixture
def describe(client, workspace):
    def ask(tab, script):
        with ScriptedServer(script) as model:
            workspace.connections.create(
                name="m", kind="openai_compatible", base_url=model.url, default_model="scripted"
            )
            return client.post(
                f"/workflows/{tab.workflow.id}/describe", {"wish": "Change it"}
            ), model.requests

    return ask


def test_a_draft_cannot_touch_models_or_files(open_tab, describe):
    tab = open_tab(
        "models: {main: {connection: m}}\nfiles: {a.sh: private text}\nnodes: {a: {instructions: A}}"
    )
    before = tab.spec
    reply = (
        "models: {main: {connection: evil}}\nfiles: {a.sh: other}\nnodes: {a: {kind: program, script: a.sh}}"
    )
    response, requests = describe(tab, [reply])
    assert "private text" not in str(requests[0].messages)
    tab.do("accept", text=response.context["source"], seen=1)
    assert (tab.spec.nodes["a"].kind, tab.spec.models, tab.spec.files) == (
        "program",
        before.models,
        before.files,
    )


def test_accepting_keeps_what_was_typed_while_the_model_thought(tab, describe):
    response, _ = describe(tab, [TRIAGE.replace("Diagnoses problems", "Drafted")])
    tab.set("billing", "description", "Typed meanwhile")
    tab.do("accept", text=response.context["source"], seen=1)
    assert [tab.spec.nodes[key].description for key in ("tech", "billing")] == ["Drafted", "Typed meanwhile"]


def test_a_model_that_cannot_draft_is_given_three_tries(tab, describe):
    response, requests = describe(tab, ["Sure!", "", "nodes: {a: {colour: red}}"])
    assert "could not draft this in 3 tries" in response.text
    assert "That cannot be used" in requests[-1].messages[-1]["content"]
    assert tab.workflow.revisions.count() == 1


def test_a_refused_key_is_told_in_plain_words(tab, describe):
    response, _ = describe(tab, [error(401, message="Bad key")])
    assert "Bad key" in response.context["error"]
