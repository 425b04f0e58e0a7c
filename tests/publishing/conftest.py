import pytest

from designer.connections.models import Connection
from designer.publishing import actions
from designer.workflows.actions import create
from orchestration.spec import WorkflowSpec
from tests.support.scripted import ScriptedServer
from tests.support.teams import chain


@pytest.fixture
def store(workspace, user):
    """Stores a workflow that could run. No worker takes its runs."""
    with ScriptedServer() as model:
        Connection.objects.create(
            workspace=workspace, name="model", kind="openai_compatible", base_url=model.url, default_model="m"
        )
        yield lambda data: create(workspace, WorkflowSpec.model_validate(data), user)


@pytest.fixture
def workflow(store):
    return store(chain("a"))


@pytest.fixture
def publication(workflow):
    return actions.publish(workflow, None, actions.Settings())


@pytest.fixture
def post(api):
    def send(path, body=None, key=None, client=api):
        headers = {} if key is None else {"Idempotency-Key": key}
        return client.post(f"/api/v1{path}", body or {}, "application/json", headers=headers)

    return send
