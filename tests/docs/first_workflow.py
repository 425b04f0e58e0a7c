"""Follows docs/first-workflow.md in a browser. `make pictures` runs it to take the page's pictures."""

import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.editor.editing import Editor
from tests.support.app import App
from tests.support.browser import launch
from tests.support.scripted import ScriptedServer, call, say

PICTURES = Path(__file__).parents[2] / "docs" / "pictures"
REQUEST = "I was charged twice for March."
REPLY = "Sorry about that. We will refund the second payment of $12 within three working days."


def draw_the_desk(app, page, picture):
    page.goto("/")
    page.get_by_role("button", name="New workflow").click()
    page.wait_for_selector("[data-ready]")
    editor = Editor(app, page, id=page.url.split("/")[-2])
    editor.box("Workflow name").fill("Support desk")

    def name(text, **settings):
        expect(editor.box("Name")).to_be_focused()
        page.keyboard.type(text)
        for label, value in settings.items():
            editor.box(label).fill(value)
        editor.settle()

    def drag_out_of(node_id):
        editor.draw_arrow(node_id, (640, 560))
        expect(page.locator("#floating").get_by_text("to a new")).to_be_visible()

    def choose(verb):
        page.locator("#floating").get_by_role("button", name=verb).click()
        editor.settle()

    editor.press("Add the first agent")
    name("Triage", Instructions="Pass the request to the right colleague.")
    drag_out_of("triage")
    choose("hands off to")
    name("Billing", Instructions="Answer questions about invoices and refunds.")
    drag_out_of("triage")
    picture("arrows")
    choose("hands off to")
    name("Tech support", Instructions="Fix problems, in numbered steps.")

    drag_out_of("billing")
    page.locator("#floating select").select_option("person")
    choose("this happens next")
    name("Approve refund", Question="Send this reply?")
    editor.select_arrow("billing", "approve_refund")
    editor.panel.get_by_label("Add a condition").select_option(label="Its answer")
    editor.box("Value").fill("refund")
    editor.settle()
    return editor


def follow(app, page, picture=lambda name: None):
    """Returns the finished run."""
    editor = draw_the_desk(app, page, picture)
    with ScriptedServer("Hello") as model:
        page.get_by_role("button", name="Run", exact=True).click()
        page.get_by_role("button", name="Add a model").last.click()
        page.get_by_label("Provider").select_option("openai_compatible")
        page.get_by_role("dialog").get_by_label("Address").fill(model.url)
        page.get_by_role("button", name="Save").click()
        page.get_by_role("dialog").get_by_label("Request").fill(REQUEST)
        handoff = call("transfer_to_billing", reason="It is about a charge.", note="Charged twice for March.")
        model.play([handoff.after(0.4), say(REPLY).after(0.8)])
        page.get_by_role("dialog").get_by_role("button", name="Run", exact=True).click()
        page.get_by_role("button", name="Approve", exact=True).click()
        expect(page.locator(".player")).to_contain_text("Finished")
    picture("playback")
    run = app.api(f"/runs/{page.url.split('/')[4]}")

    editor = Editor(app, page, id=editor.id)
    editor.select_arrow("billing", "approve_refund")
    picture("condition")
    return run


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data, App(data) as app, sync_playwright() as playwright:
        page = app.sign_in(launch(playwright), viewport={"width": 1360, "height": 780}).new_page()
        follow(app, page, lambda name: page.screenshot(path=PICTURES / f"{name}.png", animations="disabled"))
