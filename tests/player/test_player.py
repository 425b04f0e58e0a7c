import json
import re

import pytest
from playwright.sync_api import expect

from orchestration.engine.history import reusable
from orchestration.engine.questions import Answer
from orchestration.engine.summary import summarize
from orchestration.formats.load import load
from orchestration.llm.messages import repair
from tests.player import journals
from tests.player.journals import newsletter, on_scripted_model, record, triage
from tests.support.axe import serious_violations
from tests.support.scripted import call, error, say

TRIAGE_STORY = [
    "Input",
    "Triage hands off to Tech support",
    "Tech support calls Researcher",
    "Researcher answers",
    "Tech support answers",
    "The run finishes",
]

READ_EVERY_STEP = """async () => {
    const slider = document.querySelector('[data-control="slider"]');
    let told = "";
    for (let step = 0; step <= slider.max; step++) {
        document.querySelectorAll('[role="tab"]')[step % 3].click();
        slider.value = step;
        slider.dispatchEvent(new Event("input"));
        await new Promise(requestAnimationFrame);
        told += document.querySelector(".player").textContent;
    }
    document.querySelector('[role="tab"]').click();
    await new Promise(requestAnimationFrame);
    return told + document.querySelector(".p-story").textContent;
}"""


def node(page, node_id):
    return page.locator(f'[data-node="{node_id}"]')


def card(page, title):
    return page.locator(".p-card").filter(has=page.locator(".p-title", has_text=title))


def caption(page):
    return page.locator('[data-control="caption"]')


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_a_finished_run_opens_at_its_end_with_the_answer_on_top(show):
    workflow, events = triage()
    page = show(workflow, events)
    usage = summarize(events).to_data()["usage"]
    expect(page.locator(".player-status")).to_have_text("Finished")
    expect(page.locator(".player-facts")).to_contain_text("answered by Tech support")
    expect(page.locator(".player-facts")).to_contain_text(
        f"{usage['input_tokens'] + usage['output_tokens']:,} tokens"
    )
    expect(page.locator(".player-answer strong")).to_have_text("known problem")
    expect(page.locator(".p-title")).to_have_text(TRIAGE_STORY)
    expect(card(page, "hands off")).to_contain_text("A crash is a technical problem.")
    expect(card(page, "hands off")).to_contain_text("Could also have chosen: Billing")
    expect(node(page, "billing")).to_contain_text("not reached")
    expect(node(page, "researcher")).to_contain_text("380 tokens")
    expect(page.locator(".p-lane")).to_have_text(["Triage", "Tech support", "Researcher"])


def test_stepping_either_way_moves_control_over_the_drawing(show):
    page = show(*triage())
    press(page, "Home", "ArrowRight", "ArrowRight")
    expect(caption(page)).to_have_text("Step 3 of 6 · Tech support calls Researcher")
    expect(node(page, "triage")).to_have_attribute("data-state", "done")
    expect(node(page, "tech")).to_contain_text("waiting for Researcher")
    expect(node(page, "researcher")).to_have_attribute("data-state", "now")
    expect(page.locator('[data-edge="calls:0:tech"] .dot.resting')).to_be_visible()
    expect(card(page, "Researcher answers")).not_to_contain_text("4.2")
    page.get_by_label("Step back").click()
    expect(node(page, "tech")).to_have_attribute("data-state", "now")
    expect(node(page, "researcher")).to_have_attribute("data-state", "")


def test_playing_runs_to_the_end_and_stops(show):
    page = show(*triage())
    page.get_by_label("Play", exact=True).click()
    expect(page.get_by_label("Pause")).to_be_visible()
    expect(caption(page)).not_to_contain_text("Step 6")
    page.get_by_label("Speed").select_option("16")
    expect(caption(page)).to_have_text("Step 6 of 6 · The run finishes")
    expect(page.get_by_label("Play", exact=True)).to_be_visible()


def test_scrubbing_gives_an_address_that_opens_the_same_moment(show):
    page = show(*triage())
    bar = page.locator(".p-lane .called").bounding_box()
    page.mouse.click(bar["x"] + bar["width"] / 2, bar["y"] + 5)
    expect(caption(page)).to_have_text("Step 4 of 6 · Researcher is thinking")
    expect(page).to_have_url(re.compile("#at="))
    arrived = page.locator(".p-stream").inner_text()
    assert arrived and arrived != journals.FINDING and journals.FINDING.startswith(arrived)
    again = show(*triage(), address=page.url[page.url.index("#") :])
    expect(caption(again)).to_have_text("Step 4 of 6 · Researcher is thinking")


def test_the_exact_request_is_what_the_model_was_sent(show):
    sent = []
    replies = iter(journals.triage_script(0))
    workflow = journals.triage_workflow()
    page = show(workflow, record(workflow, lambda asked: sent.append(asked) or next(replies)))
    page.evaluate("() => { navigator.clipboard.writeText = async (text) => (window.copied = text); }")
    card(page, "Tech support answers").click()
    card(page, "Tech support answers").get_by_role("button", name="Exact request").click()
    expect(page.locator(".p-reply")).to_contain_text("Sign out and in again.")
    expect(page.locator(".p-request")).to_contain_text(sent[-1].system)
    page.get_by_role("button", name="Copy the request").click()
    copied = json.loads(page.evaluate("window.copied"))
    assert repair(copied["messages"], origin="scripted/scripted", tools=True) == sent[-1].messages
    assert copied["tools"] == sent[-1]["tools"]
    page.get_by_role("button", name="Previous").click()
    expect(page.locator(".p-request .p-thinking")).to_contain_text("ticket 88")
    expect(page.locator(".p-reply")).not_to_contain_text("ticket 88")


def test_usage_is_told_for_each_agent_with_its_history(show):
    page = show(*triage())
    page.get_by_role("tab", name="Usage").click()
    researcher = page.locator("section.p-card", has_text="Researcher")
    expect(researcher.locator("dd")).to_have_text(["1", re.compile(r"\d m?s"), "300", "80", "$0.0014"])
    researcher.get_by_text("History").click()
    expect(researcher).to_contain_text("Version 4.2 crashes")


def test_the_story_tells_scores_conditions_and_counts(show):
    page = show(*newsletter())
    expect(page.locator(".player-head")).to_contain_text(re.compile("Waiting for a person.*Send it?"))
    expect(card(page, "falls short")).to_contain_text(re.compile("Score 0, needs 0.7.*Dear.*It tries again"))
    expect(card(page, "leads to Draft")).to_contain_text("To Draft, because the answer contains “again”")
    expect(card(page, "leads to Draft")).to_contain_text("the answer was “Write it again.”")
    expect(card(page, "leads to Draft")).to_contain_text("Not to Legal")
    expect(page.locator('[data-edge="then:0:draft"] .count')).to_have_text("2×")
    expect(node(page, "research")).to_contain_text("3 of 3")
    expect(node(page, "legal")).to_contain_text("skipped")
    expect(node(page, "approve")).to_have_attribute("data-state", "asking")


def test_items_passes_attempts_and_sub_workflows_open(show):
    page = show(*newsletter())
    page.get_by_role("button", name="Open item 2").click()
    expect(page.locator(".player-crumbs")).to_contain_text("Research, item 2")
    expect(page.locator(".p-card")).to_have_text([re.compile("Bees")])
    press(page, "Escape")
    card(page, "falls short").get_by_role("button", name="attempt 1").click()
    expect(page.locator(".p-title")).to_have_text(["Draft drafts an answer", re.compile("falls short")])
    page.locator(".player-crumbs").get_by_role("button", name="Whole run").click()
    card(page, "Pass 2").get_by_role("button", name="pass 2", exact=True).click()
    expect(page.locator(".player-crumbs")).to_contain_text("pass 2")
    page.get_by_role("button", name="Open its drawing").click()
    expect(page.locator("[data-node] .name")).to_have_text(["Fact check", "Editor"])
    expect(node(page, "editor")).to_have_attribute("data-state", "done")
    expect(card(page, "Editor answers")).to_contain_text("Good to go.")
    expect(page).to_have_url(re.compile("in=.*pass2.*review"))
    page.reload()
    expect(page.locator("[data-node] .name")).to_have_text(["Fact check", "Editor"])


def test_an_answered_question_is_told_once_and_the_run_goes_on(show):
    workflow, events = newsletter()
    [question] = summarize(events).questions
    answer = Answer(question["path"], question["hash"], {"approved": True, "text": "", "by": "owner"})
    page = show(
        workflow,
        record(workflow, text=events[0]["input"], history=events, resumed_by="answer", answers=[answer]),
    )
    expect(page.locator(".player-status")).to_have_text("Finished")
    expect(card(page, re.compile("^Approve"))).to_have_text([re.compile("Approve is approved by owner")])


def test_a_failure_is_on_top_and_told_once_then_resumed(show):
    workflow = journals.triage_workflow()
    failed = record(workflow, [call("transfer_to_tech", reason="Broken."), error(401)])
    page = show(workflow, failed)
    expect(page.locator(".player-status")).to_have_text("Failed")
    expect(page.locator(".p-reason")).to_have_text(failed[-1]["error"])
    expect(page.locator(".p-title")).to_have_text([*TRIAGE_STORY[:2], "Tech support fails", "The run fails"])
    expect(node(page, "tech")).to_have_attribute("data-state", "failed")
    page = show(workflow, record(workflow, ["Restart it."], history=failed, resumed_by="person"))
    expect(page.locator(".p-title").nth(4)).to_have_text("A person resumes the run")
    expect(page.locator(".p-title")).to_have_count(7)
    expect(node(page, "tech")).to_have_attribute("data-state", "done")


def test_a_rerun_marks_what_it_reused_and_saved(show):
    workflow, events = triage()
    earlier = [event for event in reusable(events) if "#turn2" not in event["path"]]
    page = show(workflow, record(workflow, ["Try 4.3."], variables=events[0]["variables"], reuse=earlier))
    expect(page.locator(".player-facts")).to_contain_text("3 model calls reused, saving")
    expect(node(page, "researcher")).to_contain_text("saved 380 tokens")
    expect(card(page, "Researcher answers")).to_contain_text("reused")
    expect(card(page, "Tech support answers")).not_to_contain_text("reused")


def test_agents_that_hand_back_and_forth_are_counted_up_to_the_limit(show):
    workflow = on_scripted_model(
        "nodes: {a: {instructions: A, handoffs: [b]}, b: {instructions: B, handoffs: [a]}}"
    )
    page = show(workflow, record(workflow, lambda asked: call(asked.tools[0])))
    expect(page.locator(".player-head")).to_contain_text(re.compile("Stopped.*limit of 10 handoffs"))
    expect(page.locator(".edge .count")).to_have_text(["5×", "5×"])
    expect(node(page, "a")).to_contain_text("6×")
    expect(node(page, "a")).to_have_attribute("data-state", "stopped")


def test_a_call_that_a_crash_cut_off_is_told_before_its_repeat(show):
    workflow, events = triage()
    history = events[
        : next(place for place, event in enumerate(events) if event.get("node") == "researcher") + 2
    ]
    page = show(
        workflow, record(workflow, ["Found.", "Done."], variables=events[0]["variables"], history=history)
    )
    interruption = ["Researcher is cut off", "The run picks up after an interruption"]
    expect(page.locator(".p-title")).to_have_text([*TRIAGE_STORY[:3], *interruption, *TRIAGE_STORY[3:]])


@pytest.mark.slow
@pytest.mark.parametrize(
    "file", sorted(journals.TRIAGE_FILE.parent.glob("*.yaml")), ids=lambda file: file.stem
)
def test_every_step_of_every_example_is_told_in_words(show, file):
    workflow = load(file).workflow
    page = show(workflow, record(workflow, text=workflow.sample_input, rehearsal=True))
    told = page.evaluate(READ_EVERY_STEP)
    assert "The run finishes" in told
    assert not re.findall(r".{30}(?:undefined|NaN|\[object|Infinity|is cut off)", told)


def test_a_rehearsal_is_labelled(show):
    workflow = journals.triage_workflow()
    expect(show(workflow, record(workflow, rehearsal=True)).locator(".player-status")).to_contain_text(
        "Rehearsal"
    )


def test_a_log_that_was_cut_off_plays_up_to_the_cut(show):
    workflow, events = triage()
    cut = next(place for place, event in enumerate(events) if event.get("node") == "researcher") + 2
    page = show(workflow, events[:cut])
    expect(page.locator(".player-status")).to_have_text("Unfinished")
    expect(page.locator(".p-title")).to_have_text([*TRIAGE_STORY[:3], "Researcher is thinking"])


def test_hostile_text_stays_text(show):
    hostile = '</script><img src=x onerror="document.title=1"><!-- ![x](https://example.com/x.png) **b**'
    nodes = {
        "__proto__": {"name": hostile, "instructions": hostile, "handoffs": ["a/#in"]},
        "a/#in": {"instructions": "x"},
    }
    workflow = on_scripted_model(json.dumps({"name": hostile, "nodes": nodes}))

    def script(asked):
        return call(asked.tools[0], reason=hostile) if asked.tools else say(hostile, thinking=hostile)

    page = show(workflow, record(workflow, script, text=hostile))
    expect(page.locator(".player-answer")).to_contain_text('</script><img src=x onerror="document.title=1">')
    expect(node(page, "a/#in")).to_have_attribute("data-state", "done")
    node(page, "__proto__").click()
    for tab in ("Exact request", "Usage", "Settings"):
        page.get_by_role("tab", name=tab).click()
        expect(page.get_by_role("tabpanel")).to_contain_text("</script><img")
    assert page.locator("img").count() == 0
    assert page.title() == f"{hostile} · Callsheet"


def test_a_long_story_builds_only_the_cards_near_the_moment(show):
    workflow = on_scripted_model(
        "nodes: {each: {name: Each, instructions: Go., for_each: 'list(range(300))'}}"
    )
    page = show(workflow, record(workflow, "Done."))
    expect(caption(page)).to_contain_text("Step 304 of 304")
    page.get_by_role("slider").fill("150")
    expect(page.locator(".p-card[aria-current]")).to_be_in_viewport()
    expect(page.get_by_role("button", name="142 earlier steps")).to_be_attached()
    assert page.locator(".p-card").count() < 50


def test_a_workflow_alone_shows_the_settings_of_what_is_clicked(show):
    page = show(newsletter()[0])
    page.get_by_role("button", name="Draft, Agent").press("Enter")
    expect(page.locator(".p-settings")).to_contain_text(
        re.compile("Instructions.*Write the letter.*Must contain")
    )
    page.locator('[data-edge="then:1:review"] .label').click()
    expect(page.locator(".p-settings")).to_contain_text("the answer contains “lawyer”")
    node(page, "review").click()
    page.get_by_role("button", name="Open its drawing").click()
    node(page, "facts").click()
    expect(page.locator(".p-settings")).to_contain_text("Check the facts.")


def test_a_public_playback_still_tells_the_story(show):
    page = show(*triage(), public=True)
    expect(page.locator(".p-title")).to_have_text(TRIAGE_STORY)
    expect(page.get_by_role("tab")).to_have_text(["Story", "Usage"])


def test_the_drawing_pans_zooms_and_fits(show):
    page = show(triage()[0])
    before = node(page, "triage").bounding_box()
    page.mouse.move(300, 120)
    page.mouse.down()
    page.mouse.move(340, 180, steps=3)
    page.mouse.up()
    moved = node(page, "triage").bounding_box()
    assert (moved["x"] - before["x"], moved["y"] - before["y"]) == pytest.approx((40, 60), abs=1)
    page.get_by_label("Zoom in").click()
    assert node(page, "triage").bounding_box()["width"] == pytest.approx(before["width"] * 1.25, abs=2)
    page.get_by_label("Fit the drawing").click()
    assert node(page, "triage").bounding_box() == pytest.approx(before, abs=1)


def test_two_fingers_pinch_the_drawing(show):
    page = show(triage()[0], has_touch=True)
    before = node(page, "triage").bounding_box()["width"]
    touch = page.context.new_cdp_session(page)
    for kind, places in [("touchStart", [400, 500]), ("touchMove", [350, 550]), ("touchEnd", [])]:
        points = [{"x": x, "y": 200, "id": finger} for finger, x in enumerate(places)]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert node(page, "triage").bounding_box()["width"] == pytest.approx(2 * before, abs=3)


@pytest.mark.parametrize(
    ("scheme", "tab"), [("light", "Story"), ("dark", "Story"), ("dark", "Exact request")]
)
def test_axe_finds_nothing_serious(show, scheme, tab):
    page = show(*newsletter(), color_scheme=scheme)
    press(page, *["ArrowLeft"] * 4)
    page.get_by_role("tab", name=tab).click()
    expect(page.get_by_role("tabpanel", name=tab)).to_be_visible()
    assert serious_violations(page) == []


def test_a_phone_needs_no_sideways_scrolling(show):
    page = show(*triage(), viewport={"width": 360, "height": 740}, has_touch=True, reduced_motion="reduce")
    page.get_by_label("Step back").tap()
    expect(caption(page)).to_contain_text("Step 5 of 6")
    expect(node(page, "tech")).to_be_in_viewport(ratio=0.9)
    assert page.evaluate("document.querySelector('.player').scrollWidth") == 360


def test_a_reward_that_fails_marks_its_participants_card(show):
    workflow = on_scripted_model("""
        simulation: {environment: {price: {start: 0}}}
        start: [buyer, seller]
        nodes: {buyer: {kind: fixed}, seller: {kind: fixed, reward: {formula: 1 / price}}}
    """)
    page = show(workflow, record(workflow))
    expect(node(page, "seller")).to_have_attribute("data-state", "failed")
    expect(node(page, "buyer")).to_have_attribute("data-state", "done")
