import pytest

from tests.docs.first_workflow import REPLY, follow
from tests.support.app import App


@pytest.mark.slow
def test_the_first_workflow_can_be_followed(tmp_path, browser):
    with App(tmp_path) as app:
        run = follow(app, app.sign_in(browser).new_page())
    assert (run["output"], run["path"]) == (REPLY, ["triage", "billing", "approve_refund"])
