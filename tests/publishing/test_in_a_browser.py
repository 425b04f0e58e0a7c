"""From the Share dialogs to what the other person sees."""

import pytest
from playwright.sync_api import expect

from tests.support.app import eventually
from tests.support.axe import serious_violations
from tests.support.scripted import ScriptedServer, error, say
from tests.support.teams import approval, chain, start, upload


@pytest.fixture
def other(browser):
    """Someone else's browser."""
    context = browser.new_context()
    context.set_default_timeout(20_000)
    yield context.new_page()
    context.close()


def test_a_colleague_chats_and_sees_only_approved_answers(app, page, other):
    with ScriptedServer(["Unapproved", say("**Sent**"), error(400, message="You are writer.")]) as model:
        workflow = upload(app, approval(), model)
        page.goto(f"/workflows/{workflow}/")
        page.get_by_role("button", name="Share").click()
        page.get_by_label("The page is").select_option("chat")
        page.get_by_label("Who can open it").select_option("link")
        page.get_by_role("button", name="Publish").click()
        other.goto(page.get_by_role("textbox", name="can use this page").input_value())
        assert serious_violations(page) == []

        other.get_by_label("Message").fill("A refund, please")
        other.keyboard.press("Enter")
        expect(other.get_by_text("waiting for a person")).to_be_visible()
        assert "Unapproved" not in other.content()
        run = eventually(lambda: app.api(f"/workflows/{workflow}/runs?status=waiting")["runs"])[0]
        app.api(f"/runs/{run['id']}/answer", {})
        expect(other.locator(".prose strong")).to_have_text("Sent")

        other.get_by_label("Message").fill("And another")
        other.keyboard.press("Enter")
        expect(other.get_by_text("could not produce an answer")).to_be_visible()
        expect(other.get_by_label("Message")).to_be_empty()
    assert "A refund, please" in model.requests[2].text
    assert "writer" not in other.content()
    assert serious_violations(other) == []


def test_a_shared_playback_plays_without_what_errors_and_judges_quote(app, page, other):
    workflow = chain("first", "second")
    workflow["nodes"]["first"]["gate"] = {"judge": "It mentions zanzibar."}
    verdict = say({"score": 1, "feedback": "It does mention zanzibar."})
    with ScriptedServer(["An answer", verdict, error(400, message="Bad prompt: zanzibar")]) as model:
        run = start(app, upload(app, workflow, model), wait=True)
    assert "zanzibar" in run["error"]
    page.goto(run["url"])
    page.get_by_role("button", name="Share").click()
    page.get_by_role("button", name="Make a link").click()
    other.goto(page.get_by_role("textbox", name="can watch").input_value())
    expect(other.locator(".player-side")).to_contain_text("An answer")
    assert "zanzibar" not in other.content()
    page.get_by_role("button", name="Revoke the link").click()
    expect(page.get_by_role("button", name="Make a link")).to_be_visible()
    assert other.reload().status == 404
