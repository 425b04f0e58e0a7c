import pytest

from designer.connections.models import Connection
from designer.workflows import actions
from orchestration.formats import yaml_file
from tests.editor.editing import TRIAGE


class Tab:
    """Sends what one browser tab would."""

    def __init__(self, client, workflow, name):
        self.client, self.workflow, self.name = client, workflow, name
        self.revision = workflow.head.number

    def send(self, op, *nodes, edge="", **more):
        selection = {"nodes": nodes, "edge": edge}
        message = {"op": op, "tab": self.name, "revision": self.revision, "selection": selection}
        message |= {"showing": selection, "showing_at": self.revision}
        response = self.client.post(
            f"/workflows/{self.workflow.id}/change", message | more, "application/json"
        )
        assert response.status_code == 200, response.text
        self.revision = response.json()["revision"]
        return response.json()

    def do(self, op, *nodes, **more):
        answer = self.send(op, *nodes, **more)
        assert "refused" not in answer
        return answer

    def set(self, node, path, *values, **more):
        return self.do("set", *filter(None, [node]), path=path, values=values, **more)

    def another(self):
        self.workflow.refresh_from_db()
        return Tab(self.client, self.workflow, f"{self.name}+")

    @property
    def spec(self):
        self.workflow.refresh_from_db()
        return self.workflow.head.spec()


@pytest.fixture
def store(workspace, user):
    return lambda source=TRIAGE: actions.create(workspace, yaml_file.parse(source).workflow, user)


@pytest.fixture
def open_tab(client, store):
    return lambda source=TRIAGE: Tab(client, store(source), "tab")


@pytest.fixture
def tab(open_tab):
    return open_tab()


@pytest.fixture
def local_model(workspace):
    return Connection.objects.create(
        workspace=workspace,
        name="local",
        kind="ollama",
        default_model="small",
        listed_models=["small", "large"],
    )
