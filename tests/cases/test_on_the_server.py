import re

import pytest
from playwright.sync_api import expect

from tests.cases.desk import DESK, VERDICTS, assert_verdicts, desk
from tests.support.app import App, eventually
from tests.support.axe import serious_violations
from tests.support.scripted import Hold, ScriptedServer, say
from tests.support.teams import approval, chain, reaches, start, upload


def add(app, workflow_id, cases):
    for case in cases:
        app.api(f"/workflows/{workflow_id}/cases", case)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_the_server_decides_as_the_command_does_and_asks_nobody(app):
    with ScriptedServer(desk) as model:
        workflow_id = upload(app, DESK, model)
        add(app, workflow_id, [case for case, _ in VERDICTS])
        batch = app.api(f"/workflows/{workflow_id}/tests", {"wait": True})
    assert_verdicts(batch["results"])
    assert (batch["status"], batch["passed"], batch["failed"]) == ("finished", 5, 7)
    assert sum("You send" in asked.system for asked in model.requests) == 1
    played = [app.api(f"/runs/{result['run']}") for result in batch["results"]]
    assert not any(run["questions"] for run in played)
    # The judges' tokens count too.
    assert batch["tokens"] > sum(
        run["usage"]["input_tokens"] + run["usage"]["output_tokens"] for run in played
    )


@pytest.mark.slow
def test_tests_outlive_a_killed_server_and_repeat_no_finished_case(tmp_path):
    hold = Hold()
    with (
        ScriptedServer(lambda asked: say("Done").held(hold) if "slow" in asked.last else "Done") as model,
        App(tmp_path) as app,
    ):
        workflow_id = upload(app, chain("a"), model)
        add(
            app,
            workflow_id,
            [{"input": text, "contains": "Done"} for text in ["quick", *["slow"] * 4, "last"]],
        )
        url = "/tests/" + app.api(f"/workflows/{workflow_id}/tests", {})["id"]
        model.wait_until(lambda: model.calls == 5)
        app.kill()
        hold.release()
        app.start()
        assert eventually(lambda: (now := app.api(url))["status"] != "running" and now, 60)["passed"] == 6
    assert model.calls == 6 + 4
    assert "Traceback" not in app.log


def test_cases_are_saved_typed_uploaded_run_and_stopped(app, page):
    hold = Hold()
    with ScriptedServer(
        lambda asked: say("Late").held(hold) if "slow" in asked.last else desk(asked)
    ) as model:
        workflow_id = upload(app, DESK, model)
        page.goto(start(app, workflow_id, "It hangs", variables={"customer": "Al"}, wait=True)["url"])
        button(page, "Save as test").click()
        expect(page.get_by_label("Customer name")).to_have_value("Al")
        assert not serious_violations(page)
        button(page, "Save the case").click()
        rows = page.locator(".case-list > li")
        expect(rows).to_contain_text(["Answered by Tech support · Passes through Triage, Tech support"])

        button(page, "Upload").click()
        file = {"name": "cases.csv", "mimeType": "text/csv", "buffer": b"Request;Contains\nIt is odd;invoice"}
        page.get_by_label("Spreadsheet").set_input_files(file)
        page.get_by_role("dialog").get_by_role("button", name="Upload").click()
        expect(rows).to_have_count(2)
        button(page, "Run all").click()
        expect(page.locator(".test-summary")).to_have_text("1 of 2 pass")
        expect(rows.last).to_contain_text("The answer lacks “invoice”.")
        expect(page.locator('.untested[data-to="billing"]')).to_have_count(1)
        expect(page.locator('.untested[data-to="tech"]')).to_have_count(0)
        expect(page.get_by_role("row", name="Revision 1")).to_contain_text("50%")
        assert not serious_violations(page)

        button(page, "Add a case").click()
        page.get_by_label("Request").fill("slow")
        button(page, "Save the case").click()
        expect(rows).to_have_count(3)
        button(page, "Run all").click()
        expect(page.get_by_role("progressbar")).to_have_attribute("value", "2")
        hold.wait()
        button(page, "Stop").click()
        expect(page.get_by_text("Stopped after 2 of 3")).to_be_visible()
        hold.release()
    page.get_by_role("link", name="Play back: It is odd").click()
    expect(page.locator(".player-status")).to_contain_text("Finished")


def test_a_changed_draft_is_approved_afresh_and_compared_with_its_original(app, page):
    script = {"are writer": ["We refund 20 dollars today."], "are sender": lambda asked: "Sent."}
    with ScriptedServer(script) as model:
        workflow_id = upload(app, approval(), model)
        first = start(app, workflow_id, wait=True)
        app.api(f"/runs/{first['id']}/answer", {"wait": True})
        unchanged = app.api(f"/runs/{first['id']}/rerun", {"path": "sender", "wait": True})
        assert (unchanged["status"], unchanged["usage"]["model_calls"]) == ("finished", 1)
        changed = app.api(
            f"/runs/{first['id']}/rerun", {"replace": {"writer": "We refund 900 dollars today."}}
        )
        assert "900" in reaches(app, changed, "waiting", "finished")["questions"][0]["show"]
        app.api(f"/runs/{changed['id']}/answer", {"wait": True})

    page.goto(changed["url"])
    page.get_by_title("Compare with another run").click()
    page.get_by_role("link", name="With the original").click()
    expect(page.get_by_role("row", name=re.compile("^writer")).locator("mark")).to_have_text(["20", "900"])
    assert not serious_violations(page)

    page.get_by_role("link", name="Back to the runs").click()
    page.locator(".tick").last.check()
    expect(button(page, "Compare")).to_be_disabled()
    page.locator(".tick").nth(1).check()
    button(page, "Compare").click()
    expect(page.get_by_text("1 model call reused, saving")).to_be_visible()

    page.goto(f"/workflows/{workflow_id}/runs/")
    page.get_by_role("link", name="On the drawing").click()
    expect(page.locator('[data-edge="then:0:writer"] .label')).to_contain_text("3×")
    assert not serious_violations(page)
