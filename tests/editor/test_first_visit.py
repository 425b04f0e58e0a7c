"""From an empty install."""

import pytest
from playwright.sync_api import expect

from tests.editor.editing import TRIAGE, Editor
from tests.support.app import App
from tests.support.scripted import ScriptedServer, call, say

MOST_ACTIONS = 25
# Counts in the page itself: each press of the pointer, and each stretch of typing that no press began.
COUNTER = """
const count = () => sessionStorage.actions = Number(sessionStorage.actions ?? 0) + 1;
let typingIn = null;
addEventListener("pointerdown", count, true);
addEventListener("input", ({ target }) => { if (target !== typingIn) count(); typingIn = target; }, true);
"""


@pytest.fixture
def newcomer(tmp_path, browser):
    with App(tmp_path) as app:
        context = app.sign_in(browser)
        yield app, context.new_page()
        context.close()


def test_the_triage_team_is_drawn_and_run_in_at_most_25_actions(newcomer, record_property):
    app, page = newcomer
    page.add_init_script(COUNTER)
    page.goto("/")
    page.get_by_role("button", name="New workflow").click()
    page.wait_for_selector("[data-ready]")
    editor = Editor(app, page, id=page.url.split("/")[-2])

    def describe(name, instructions):
        expect(editor.box("Name")).to_be_focused()
        page.keyboard.type(name)
        editor.box("Instructions").fill(instructions)
        editor.settle()

    editor.press("Add the first agent")
    describe("Triage", "Pass the request on.")
    for source, verb, name in [
        ("triage", "hands off to", "Billing"),
        ("triage", "hands off to", "Tech"),
        ("tech", "calls", "Researcher"),
    ]:
        editor.draw_arrow(source, (700, 720), verb)
        describe(name, f"You do the work of {name}.")

    script = [
        call("transfer_to_tech", note="A crash"),
        call("call_researcher", request="Known?"),
        "Bug 12.",
        "Update it.",
    ]
    with ScriptedServer("Hello") as model:
        page.get_by_role("button", name="Run", exact=True).click()
        page.get_by_role("button", name="Add a model").last.click()
        page.get_by_label("Provider").select_option("openai_compatible")
        page.get_by_role("dialog").get_by_label("Address").fill(model.url)
        page.get_by_role("button", name="Save").click()
        page.get_by_role("dialog").get_by_label("Request").fill("The app crashes.")
        model.play(script)
        page.get_by_role("dialog").get_by_role("button", name="Run", exact=True).click()
        expect(page.locator(".player")).to_contain_text("Update it.")

    run = app.api(f"/runs/{page.url.split('/')[4]}")
    assert (run["status"], run["path"], run["usage"]["model_calls"]) == ("finished", ["triage", "tech"], 4)
    actions = int(page.evaluate("sessionStorage.actions"))
    record_property("actions", actions)
    assert 20 <= actions <= MOST_ACTIONS


def test_a_description_is_repaired_shown_as_a_difference_and_undone_in_one_step(newcomer):
    app, page = newcomer
    broken = TRIAGE.replace("calls: [researcher]", "calls: [researcher]\n    then: [reviewer]")
    mended = broken + "\n  reviewer: {name: Reviewer, instructions: Check the reply.}\n"
    editor = Editor(app, page)
    page.get_by_label("Describe a change").fill("add a reviewer")
    page.keyboard.press("Enter")
    expect(page.locator("#draft")).to_contain_text("none is set up yet")

    with ScriptedServer("Hello") as model:
        app.api(
            "/connections",
            {"name": "test", "kind": "openai_compatible", "base_url": model.url, "default_model": "scripted"},
        )
        model.play([say(broken), say(f"Here it is:\n```yaml\n{mended}```")])
        page.keyboard.press("Enter")
        expect(page.locator('#draft .added[data-node="reviewer"]')).to_be_visible()
        assert "reviewer" in str(model.requests[-1].last)
    assert app.api(f"/workflows/{editor.id}")["revision"] == 1
    editor.press("Accept")
    assert ("tech", "then", "reviewer") in editor.arrows
    editor.press("Undo")
    expect(editor.card("reviewer")).to_have_count(0)
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
