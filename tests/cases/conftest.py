import pytest

from designer.workflows.actions import create
from orchestration.spec import WorkflowSpec
from tests.cases.desk import DESK


@pytest.fixture
def spec():
    return WorkflowSpec.model_validate(DESK)


@pytest.fixture
def workflow(workspace, user, spec):
    return create(workspace, spec, user)
