"""The triage team, run from the browser on a real model that is too weak to call tools."""

import re
from pathlib import Path

import pytest
import yaml
from playwright.sync_api import expect

from tests.live import servers
from tests.support.app import App
from tests.support.teams import upload

pytestmark = [pytest.mark.live, pytest.mark.timeout(900)]

TRIAGE = yaml.safe_load(Path("fixtures/workflows/support-triage.yaml").read_text())


@pytest.mark.parametrize(
    ("serving", "kind"),
    [
        (servers.ollama, "ollama"),
        (servers.ollama, "openai_compatible"),
        (servers.llama_server, "openai_compatible"),
    ],
    ids=["ollama", "ollama as compatible", "llama-server"],
)
def test_the_triage_team_hands_off_and_answers(serving, kind, browser, tmp_path):
    with serving() as address, App(tmp_path) as app, app.sign_in(browser) as context:
        context.set_default_timeout(90_000)
        page = context.new_page()
        dialog = page.get_by_role("dialog")

        def press(name, within=dialog):
            within.get_by_role("button", name=name, exact=True).click()

        page.goto(f"/workflows/{upload(app, TRIAGE)}/runs/")
        press("Run", page)
        dialog.get_by_label("Request").fill("The app crashes when I open it.")
        press("Add a model")
        with page.expect_response(re.compile("kind=")):
            dialog.get_by_label("Provider").select_option(kind)
        dialog.get_by_label("Address").fill(address)
        press("Test")
        expect(dialog.get_by_role("alert")).to_contain_text("Connected", timeout=90_000)
        press("Save")
        press("Run")

        status = page.locator(".player-status")
        expect(status).to_contain_text(re.compile("Finished|Failed|Stopped"), timeout=800_000)
        page.screenshot(path=tmp_path / "run.png")
        run = app.api(f"/runs/{page.url.rstrip('/').rpartition('/')[2]}")
        assert run["status"] == "finished", run["error"]
        assert run["path"] in (["triage", "tech"], ["triage", "billing"])
        assert run["output"].strip()
        assert '"next"' not in run["output"]
        assert run["usage"]["output_tokens"] > 0
        assert run["usage"]["cost"] == (0 if kind == "ollama" else None)
