"""What a person does, in a real browser against the real server."""

import re
from pathlib import Path

import pytest
import yaml
from aiohttp import web
from playwright.sync_api import expect

from orchestration.engine.logfile import read_log
from tests.support.app import App
from tests.support.axe import serious_violations
from tests.support.scripted import Hold, LoopbackServer, ScriptedServer, call, error, say
from tests.support.teams import approval, chain, reaches, start, upload

TRIAGE = yaml.safe_load(Path("fixtures/workflows/support-triage.yaml").read_text())


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def open_run_form(page, workflow_id):
    page.goto(f"/workflows/{workflow_id}/runs/")
    button(page, "Run").click()
    return page.get_by_role("dialog")


def status(page):
    return page.locator(".player-status")


def node(page, node_id):
    return page.locator(f'.player-drawing [data-node="{node_id}"]')


class Ollama(LoopbackServer):
    async def handle(self, request):
        return web.json_response({"models": [{"name": "nomic-embed-text:latest"}, {"name": "tiny:latest"}]})


def test_a_newcomer_is_led_from_run_to_a_model_and_back(browser, tmp_path):
    script = {
        "Work out what": [call("transfer_to_tech")],
        "fix problems": [call("call_researcher", request="Crashes?"), "Update to 4.3."],
        "which known issues": ["Fixed in 4.3."],
    }
    with (
        Ollama() as ollama,
        ScriptedServer(script, key="the-right-key") as model,
        App(tmp_path, env={"CALLSHEET_OLLAMA_URL": ollama.origin}) as app,
        app.sign_in(browser) as context,
    ):
        page = context.new_page()
        dialog = open_run_form(page, upload(app, TRIAGE))
        expect(dialog.get_by_role("button", name="Use Ollama")).to_contain_text("tiny:latest")
        dialog.get_by_label("Request").fill("It crashes at launch.")
        dialog.get_by_label("Customer name").fill("Zoë")
        button(dialog, "Add a model").click()
        dialog.get_by_label("Provider").select_option("openai_compatible")
        dialog.get_by_label("Address").fill(f"{model.url}/chat/completions")
        dialog.get_by_label("API key").fill("the-wrong-key")
        button(dialog, "Test").click()
        expect(dialog.get_by_role("alert")).to_contain_text("key")
        dialog.get_by_label("API key").fill("the-right-key")
        button(dialog, "Save").click()

        expect(dialog.get_by_label("Request")).to_have_value("It crashes at launch.")
        button(dialog, "Run").click()
        expect(status(page)).to_contain_text("Finished")
        expect(page.locator(".player-answer")).to_contain_text("Update to 4.3.")
        assert "Zoë" in model.requests[0].system

        page.goto("/connections/")
        button(page, "Add a connection").click()
        page.get_by_role("button", name="Use Ollama").click()
        expect(page.locator(".settings-list").first).to_contain_text("tiny:latest")


def test_an_example_on_the_home_page_runs_at_once_as_a_rehearsal(page):
    page.goto("/")
    page.get_by_role("button", name="Rehearse Support triage").click()
    expect(page).to_have_url(re.compile("/runs/"))
    expect(page.locator(".player-head")).to_contain_text("Rehearsal")
    expect(status(page)).to_contain_text("Finished")


def test_text_streams_in_stop_works_and_resume_finishes(app, page):
    hold = Hold()
    with ScriptedServer(
        ["First", say("Halfway there, and the rest").chunked(13).held(hold, after_chunks=1)]
    ) as model:
        button(open_run_form(page, upload(app, chain("a", "b"), model)), "Run").click()
        expect(page.locator(".player-side")).to_contain_text("Halfway there")
        expect(node(page, "b")).to_have_attribute("data-state", "now")
        button(page, "Stop").click()
        expect(status(page)).to_contain_text("Stopped")
        model.wait_until(lambda: model.closed == 1)
        model.add("Second")
        button(page, "Resume").click()
        expect(status(page)).to_contain_text("Finished")


def test_a_run_plays_back_and_its_downloads_work_away_from_the_server(app, page, browser, tmp_path):
    with ScriptedServer(["First", "Second"]) as model:
        page.goto(start(app, upload(app, chain("a", "b"), model), wait=True)["url"])
    button(page, "Go to the start").click()
    expect(node(page, "b")).not_to_have_attribute("data-state", "done")
    button(page, "Play").click()
    expect(node(page, "b")).to_have_attribute("data-state", "done")
    page.get_by_role("slider").fill("0")
    expect(node(page, "b")).not_to_have_attribute("data-state", "done")

    for name, file in (("Viewer", "run.html"), ("Log", "run.jsonl")):
        page.get_by_label("Download or delete").click()
        with page.expect_download() as download:
            page.get_by_role("link", name=name).click()
        download.value.save_as(tmp_path / file)
    with browser.new_context(offline=True) as offline:
        viewer = offline.new_page()
        viewer.goto((tmp_path / "run.html").as_uri())
        expect(viewer.locator(".player-answer")).to_contain_text("Second")
    assert read_log(tmp_path / "run.jsonl")[-1]["output"] == "Second"


def test_a_changed_answer_is_carried_into_a_new_run(app, page):
    with ScriptedServer(["First", "Second", "Third"]) as model:
        page.goto(start(app, upload(app, chain("a", "b"), model), wait=True)["url"])
        page.locator(".player-side").get_by_text("First").first.click()
        button(page, "Change this answer").first.click()
        expect(page.get_by_role("dialog").get_by_label("Answer")).to_have_value("First")
        page.get_by_role("dialog").get_by_label("Answer").fill("Mine")
        button(page, "Rerun with this answer").click()
        expect(page.locator(".player-answer")).to_contain_text("Third")
    assert "Mine" in model.requests[2].text


def test_a_failed_run_resumes_on_the_mended_workflow(app, page):
    with ScriptedServer(["First", error(400, message="Too vague"), "Second"]) as model:
        workflow = upload(app, chain("a", "b"), model)
        run = start(app, workflow, wait=True)
        source = app.api(f"/workflows/{workflow}")["source"].replace("You are b.", "Be precise.")
        app.api(f"/workflows/{workflow}", {"source": source}, method="PUT")
        page.goto(run["url"])
        expect(page.locator(".player-head")).to_contain_text("Too vague")
        page.get_by_text("Resume", exact=True).click()
        page.get_by_role("button", name="With the changes").click()
        expect(status(page)).to_contain_text("Finished")
    assert "Be precise." in model.requests[2].system


def test_a_question_is_answered_on_the_run_and_in_the_inbox_on_a_phone(app, page):
    page.set_viewport_size({"width": 390, "height": 800})
    with ScriptedServer({"are writer": ["Draft one", "Draft two"], "are sender": "Sent"}) as model:
        workflow = upload(app, approval(), model)
        page.goto(start(app, workflow)["url"])
        button(page, "Approve").click()
        expect(status(page)).to_contain_text("Finished")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390

        run = start(app, workflow, wait=True)
        page.goto("/inbox/")
        expect(page.locator(".inbox-link .count")).to_have_text(str(len(app.api("/questions"))))
        question = page.locator(".question", has_text="Draft two")
        question.get_by_text("Edit it first").click()
        question.get_by_label("Text to approve").fill("Draft three")
        button(question, "Approve").click()
        expect(question).to_have_count(0)
        reaches(app, run, "finished")
    assert "Draft three" in model.requests[-1].text


def test_a_program_is_shown_and_allowed_where_the_run_is_refused(app, page):
    tool = {"kind": "program", "script": "greet.py"}
    workflow = {"nodes": {"tool": tool}, "files": {"greet.py": "print('Hello from' + ' the host')"}}
    dialog = open_run_form(page, upload(app, workflow))
    expect(dialog).to_contain_text("print('Hello from' + ' the host')")
    button(dialog, "Allow and run").click()
    expect(page.locator(".player-answer")).to_contain_text("Hello from the host")


def test_a_chat_stays_with_its_agent_keeps_variables_and_marks_drafts(app, page):
    hold = Hold()
    tech = {
        "instructions": "You are tech. Last time: {{ last }}.",
        "save_as": "last",
        "gate": {"python": "def main(output):\n    return float('Restart' in output)", "retries": 1},
    }
    nodes = {
        "triage": {"instructions": "You are triage.", "handoffs": ["tech"]},
        "tech": {"name": "Tech", **tech},
    }
    script = {
        "are triage": [call("transfer_to_tech")],
        "are tech": [
            say("No idea at all").chunked(7).held(hold, after_chunks=1),
            "Restart it.",
            "Restart it twice.",
        ],
    }
    with ScriptedServer(script) as model:
        page.goto(
            f"/workflows/{upload(app, {'variables': {'last': 'nothing'}, 'nodes': nodes}, model)}/chat/"
        )
        page.get_by_label("Message").fill("It hangs")
        page.keyboard.press("Enter")
        expect(page.locator(".streaming.draft")).to_have_text("No idea")
        expect(page.locator(".turn")).to_contain_text("not checked yet")
        hold.release()
        expect(page.locator(".reply .prose")).to_have_text(["Restart it."])
        page.get_by_label("Message").fill("Still hangs")
        page.keyboard.press("Enter")
        expect(page.locator(".reply .prose")).to_have_text(["Restart it.", "Restart it twice."])
    expect(page.locator(".speaker")).to_have_text(["Tech", "Tech"])
    assert "Last time: Restart it." in model.requests[-1].system
    assert "It hangs" in model.requests[-1].text


@pytest.mark.slow
def test_seven_pages_that_watch_a_run_do_not_hold_up_an_eighth(app, page):
    hold = Hold()
    with ScriptedServer([say("Done").held(hold)]) as model:
        run = start(app, upload(app, chain("a"), model))
        watchers = [page.context.new_page() for _ in range(7)]
        for watcher in watchers:
            watcher.goto(run["url"])
        page.goto("/connections/")
        page.get_by_label("Host", exact=True).fill("seven-tabs.test")
        button(page, "Allow").click()
        expect(page.locator("#hosts")).to_contain_text("seven-tabs.test")
        hold.release()
        for watcher in watchers:
            expect(status(watcher)).to_contain_text("Finished")


@pytest.mark.slow
def test_no_screen_has_a_serious_accessibility_fault(app, page):
    with ScriptedServer("Draft") as model:
        workflow = upload(
            app, approval() | {"inputs": {"urgent": {"type": "yes_no", "default": False}}}, model
        )
        waiting = start(app, workflow, wait=True)
        page.goto(f"/workflows/{workflow}/chat/")
        page.get_by_label("Message").fill("Hello")
        button(page, "Send").click()
        expect(button(page, "Approve")).to_be_visible()
    own = [f"/workflows/{workflow}/{path}" for path in ("runs/", "runs/new", "chat/")]
    for url in [page.url, waiting["url"], *own, "/inbox/", "/connections/", "/connections/new", "/nothing"]:
        page.goto(url)
        assert serious_violations(page) == [], url
