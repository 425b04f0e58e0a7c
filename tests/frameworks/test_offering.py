"""The exports as the pages, the API and the command line offer them."""

import pytest
from click.testing import CliRunner

from designer.connections.models import Connection
from orchestration.cli.convert import export as export_command
from tests.frameworks.cases import FIXTURES


def stored(api, name):
    source = (FIXTURES / f"{name}.yaml").read_text(encoding="utf-8")
    return api.post("/api/v1/workflows", {"source": source}, "application/json").json()["id"]


def test_the_workspaces_connection_says_where_the_model_is(api, workspace):
    Connection.objects.create(workspace=workspace, name="Office", kind="anthropic", default_model="claude-x")
    url = f"/api/v1/workflows/{stored(api, 'support-triage')}/export"
    preview = api.get(f"{url}/preview", {"format": "autogen"}).json()
    assert "Anthropic is reached at its OpenAI-compatible address." in preview["notes"]
    program = api.get(url, {"format": "autogen"}).text
    assert '"claude-x"' in program and 'required("ANTHROPIC_API_KEY")' in program


def test_a_refusal_is_shown_in_place_of_a_download(api, client):
    workflow_id = stored(api, "prisoners-dilemma")
    page = client.get(f"/workflows/{workflow_id}/export/crewai").text
    assert "“Simulation” cannot be carried" in page and "Download" not in page
    answer = api.get(f"/api/v1/workflows/{workflow_id}/export", {"format": "crewai"})
    assert answer.status_code == 400 and "“Simulation” cannot be carried" in answer.json()["detail"]


@pytest.mark.parametrize("name", ["support-triage", "refund-desk"])
def test_the_command_keeps_notes_out_of_the_program(name):
    done = CliRunner().invoke(export_command, [str(FIXTURES / f"{name}.yaml"), "--to", "langgraph"])
    assert done.stdout.startswith("# /// script\n") and done.stdout.endswith("    main()\n")
    assert done.stderr.startswith("Note: A run answers one request")
