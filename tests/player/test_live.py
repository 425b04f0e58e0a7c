"""The player on a run's page of the real app."""

import pytest
from playwright.sync_api import expect

from tests.support import teams
from tests.support.scripted import Hold, ScriptedServer, say

HIDE = """(hidden) => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.fixture
def hold():
    return Hold()


@pytest.fixture
def run(app, hold):
    """A run whose first agent has streamed "First half, " and holds the rest back."""
    with ScriptedServer([say("First half, second half.").held(hold, after_chunks=1), "The end."]) as server:
        run = teams.start(app, teams.upload(app, teams.chain("first", "second"), server))
        hold.wait()
        yield run
        hold.release()
        teams.reaches(app, run, "finished")


def watch(page, run):
    """Opens the run, and returns the list that its polls are added to."""
    polls = []
    page.on("request", lambda asked: "after=" in asked.url and polls.append(asked.url))
    page.goto(run["url"])
    expect(page.locator(".p-stream")).to_have_text("First half, ")
    return polls


def assert_silent(page, polls):
    page.wait_for_timeout(300)
    before = len(polls)
    page.wait_for_timeout(1500)
    assert 0 < before == len(polls)


def test_text_streams_in_and_polling_ends_with_the_run(page, run, hold):
    polls = watch(page, run)
    expect(page.locator('[data-node="first"]')).to_have_attribute("data-state", "now")
    hold.release()
    expect(page.locator(".player-status")).to_have_text("Finished")
    expect(page.locator(".player-answer")).to_have_text("The end.")
    assert_silent(page, polls)


def test_a_hidden_page_stops_polling_and_catches_up_when_shown(app, page, run, hold):
    polls = watch(page, run)
    page.evaluate(HIDE, True)
    assert_silent(page, polls)
    hold.release()
    teams.reaches(app, run, "finished")
    page.evaluate(HIDE, False)
    expect(page.locator(".p-title")).to_have_text(
        ["Input", "first answers", "second answers", "The run finishes"]
    )


def test_a_lost_connection_is_told_and_polling_resumes_from_its_cursor(page, run, hold):
    polls = watch(page, run)
    polls.clear()
    page.route("**/*after=*", lambda route: route.abort())
    expect(page.locator(".player-facts")).to_contain_text("No connection")
    page.unroute("**/*after=*")
    expect(page.locator(".player-facts")).not_to_contain_text("No connection")
    expect(page.locator(".p-stream")).to_have_text("First half, ")
    hold.release()
    expect(page.locator(".p-title")).to_have_count(4)
    assert polls and not any("after=0" in url for url in polls)


def test_seven_open_runs_leave_a_connection_for_other_pages(page, run):
    for _ in range(7):
        watch(page.context.new_page(), run)
    assert page.goto("/healthz").ok


def test_stop_shows_on_the_node_that_was_working(app, page, hold):
    with ScriptedServer(say("First half, second half.").held(hold, after_chunks=1)) as server:
        run = teams.start(app, teams.upload(app, teams.chain("first", "second"), server))
        watch(page, run)
        app.api(f"/runs/{run['id']}/stop", {})
        expect(page.locator(".player-status")).to_have_text("Stopped")
        hold.release()
    expect(page.locator('[data-node="first"]')).to_have_attribute("data-state", "stopped")
    expect(page.locator(".p-stream")).to_have_count(0)


def test_a_card_offers_to_rerun_from_there(page, run, hold):
    watch(page, run)
    hold.release()
    expect(page.locator(".player-status")).to_have_text("Finished")
    page.evaluate("""() => document.addEventListener("player:rerun", (event) => {
        event.stopPropagation();
        window.asked = event.detail;
    }, true)""")
    page.get_by_role("button", name="first answers").click()
    page.locator(".p-card", has_text="first answers").get_by_role("button", name="Change this answer").click()
    asked = {"path": "first", "node": "first", "output": "First half, second half.", "change": True}
    assert page.evaluate("window.asked") == asked
