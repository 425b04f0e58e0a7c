import csv
import io
from pathlib import Path

from playwright.sync_api import expect

from orchestration import Workflow
from orchestration.drawing.viewer import viewer_html
from tests.editor.editing import Editor
from tests.episodes.games import example
from tests.support.axe import serious_violations


def name_it(editor, name):
    editor.box("Name").fill(name)
    editor.settle()


def test_a_negotiation_is_built_run_and_watched_without_code(app, page):
    editor = Editor(app, page, "name: Haggling\nnodes: {}")
    editor.press("Or set up a simulation")
    editor.press("+ Add a value")
    expect(editor.box("Name of the value")).to_be_focused()
    page.keyboard.type("Unit price\n50\n0\n60\n5\n")
    editor.box("Round cap").fill("10")
    editor.settle()
    for node_id, name, change, weight in [
        ("participant_1", "Buyer", "-1", "-1"),
        ("participant_2", "Seller", "5", "0.5"),
    ]:
        editor.select(node_id)
        name_it(editor, name)
        editor.press("A fixed move")
        editor.panel.get_by_role("group", name="Its move").get_by_label("Unit price").press_sequentially(
            change
        )
        editor.panel.get_by_role("group", name="Reward for each value").get_by_label("Unit price").fill(
            weight
        )
        editor.settle()
    assert serious_violations(page) == []
    saved = editor.saved
    assert saved.participants == ["buyer", "seller"]
    assert saved.nodes["buyer"].changes == {"unit_price": -1}

    page.locator("#run").click()
    expect(page.locator("#dialog")).to_contain_text("It plays up to 10 rounds.")
    page.locator("#dialog").get_by_role("button", name="Run").click()
    expect(page.locator(".player-answer")).to_contain_text("Stopped at the cap of 10 rounds")
    expect(page.locator(".p-legend").first).to_have_text("Buyer−60Seller30")
    page.get_by_label("Download or delete").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Rounds as CSV").click()
    rows = csv.DictReader(io.StringIO(Path(download.value.path()).read_text("utf-8-sig")))
    assert [float(row["environment.unit_price"]) for row in rows] == [50, 52, 54, 56, 58, 60, 60, 60, 60, 60]


def test_the_viewers_charts_and_its_scrubber_move_each_other(page, tmp_path):
    workflow = Workflow.load(example("trade-negotiation"))
    file = tmp_path / "viewer.html"
    file.write_text(viewer_html(workflow, workflow.run().events), encoding="utf-8")
    page.goto(file.as_uri())
    rewards, heading = (
        page.locator(".p-legend").first,
        page.get_by_role("tabpanel").get_by_role("heading").first,
    )
    expect(rewards).to_have_text("USA0.784Canada1Mexico0.665")
    assert serious_violations(page) == []

    plot = page.locator(".p-plot").first
    plot.click(position={"x": plot.bounding_box()["width"] * 19 / 39, "y": 20})
    expect(heading).to_have_text("Round 20 of 40")
    expect(rewards).to_have_text("USA0.744Canada0.9527Mexico0.685")
    expect(page.locator('[data-control="caption"]')).to_contain_text("Round 20 ends")

    page.get_by_role("slider").fill("8")
    expect(rewards).to_have_text("USA0.6765Canada0.7Mexico0.538")
    page.get_by_role("tab", name="Story").click()
    story = page.locator(".p-story")
    expect(story).to_contain_text("Canada makes its moveTariff rate −0.015, Market access +0.03")
    expect(story).to_contain_text("USA gets 0.6765, Canada gets 0.7, Mexico gets 0.538.")
