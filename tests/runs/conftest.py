import pytest

from designer.runs import actions
from designer.workflows.actions import create
from orchestration.spec import WorkflowSpec
from tests.support.teams import chain


@pytest.fixture
def store(workspace, user):
    return lambda data: create(workspace, WorkflowSpec.model_validate(data), user)


@pytest.fixture
def workflow(store):
    return store(chain("a", "b"))


@pytest.fixture
def run(workflow, user):
    """Queued, with no worker to take it."""
    return actions.start(workflow.head, user, input="Hello", rehearsal=True)
