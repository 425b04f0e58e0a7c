import pytest
from playwright.sync_api import expect

from tests.editor.editing import Editor, centre


def test_arrows_are_drawn_changed_and_refused_with_a_reason(editor, page):
    editor.draw_arrow("billing", "researcher", "calls")
    assert ("billing", "calls", "researcher") in editor.arrows

    editor.panel.get_by_role("button", name="this happens next").click()
    editor.settle()
    editor.press("Reverse")
    assert ("researcher", "then", "billing") in editor.arrows

    editor.drag(page.locator(".tip"), editor.card("triage"))
    assert ("researcher", "then", "triage") in editor.arrows
    page.keyboard.press("Delete")
    assert not editor.saved.nodes["researcher"].then

    editor.draw_arrow("triage", "billing")
    expect(page.locator("#floating")).to_contain_text("Triage already hands off to Billing.")
    page.keyboard.press("Escape")
    editor.draw_arrow("tech", page.locator("[data-start]"))
    expect(page.locator(".toast")).to_contain_text("Nothing can lead into Start")


def test_a_node_is_inserted_on_an_arrow_and_renamed_in_place(editor, page):
    editor.select_arrow("triage", "billing")
    page.get_by_text("Insert a node").click()
    editor.panel.get_by_role("button", name="Agent").click()
    editor.card("agent").dblclick()
    page.get_by_label("New name").fill("Fraud check")
    page.keyboard.press("Enter")
    expect(editor.card("fraud_check")).to_be_focused()
    assert {("triage", "handoffs", "fraud_check"), ("fraud_check", "handoffs", "billing")} <= editor.arrows


def test_a_dragged_node_stays_until_tidy_and_undo_outlives_a_reload(editor, page):
    x, y = centre(editor.card("billing"))
    editor.drag(editor.card("billing"), (x + 100, y - 150))
    placed = editor.saved.nodes["billing"].position
    assert centre(editor.card("billing").locator(".box")) == pytest.approx((x + 100, y - 150), abs=8)
    editor.press("Tidy")
    assert editor.saved.nodes["billing"].position is None

    page.reload()
    editor.press("Undo")
    assert editor.saved.nodes["billing"].position == placed
    page.reload()
    editor.press("Redo")
    assert editor.saved.nodes["billing"].position is None


def test_several_nodes_are_copied_to_another_workflow_and_wired_as_a_pattern(editor, app, page):
    editor.select("tech")
    editor.select("researcher", modifiers=["Shift"])
    page.keyboard.press("Control+c")
    expect(page.locator(".toast")).to_contain_text("Copied")

    other = Editor(app, page, "nodes: {tech: {name: Tech support, instructions: Mine}}")
    page.keyboard.press("Control+v")
    expect(other.card("researcher")).to_be_visible()
    assert other.arrows == {("tech_support_2", "calls", "researcher")}
    assert list(other.saved.inputs) == ["customer"]

    other.select("tech")
    other.select("tech_support_2", modifiers=["Shift"])
    other.panel.get_by_role("button", name="Sequential").click()
    assert ("tech", "then", "tech_support_2") in other.arrows


def test_a_workflow_is_drawn_with_the_keyboard_alone(app, page):
    editor = Editor(app, page, "nodes: {}")
    keys = page.keyboard
    for name in ("Writer", "Checker"):
        keys.press("a")
        expect(editor.box("Name")).to_be_focused()
        keys.type(name)
        keys.press("Escape")
        editor.settle()
    keys.press("/")
    page.get_by_label("Find a node").fill("wri")
    keys.press("Enter")
    expect(editor.card("writer")).to_be_focused()
    keys.press("c")
    page.get_by_label("Find a node").fill("check")
    keys.press("Enter")
    expect(page.locator("#floating button").first).to_be_focused()
    keys.press("ArrowDown")
    keys.press("Enter")
    assert editor.arrows == {("writer", "calls", "checker")}
    keys.press("Control+z")
    assert not editor.arrows
    keys.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Keyboard shortcuts")


def test_a_finger_selects_and_connects(app, browser):
    context = app.sign_in(browser, has_touch=True, viewport={"width": 1024, "height": 768})
    editor = Editor(app, context.new_page())
    editor.card("billing").tap()
    expect(editor.box("Name")).to_have_value("Billing")
    touch = context.new_cdp_session(editor.page)
    points = [centre(editor.card("billing").locator(".handle")), centre(editor.card("researcher"))]
    for kind, held in (("touchStart", points[:1]), ("touchMove", points[1:]), ("touchEnd", [])):
        touch.send(
            "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y} for x, y in held]}
        )
    editor.page.locator("#floating").get_by_role("button", name="calls").tap()
    expect(editor.page.locator('.edge[data-from="billing"]')).to_have_count(1)
    assert editor.page.evaluate("document.documentElement.scrollWidth") == 1024
    context.close()


def test_names_in_any_script_are_drawn_and_kept_as_typed(editor):
    editor.select("billing")
    for name in ("Step 2: Review", "Files in D:\\", '<b>"R&D"</b>', "مكتب الفواتير", "账单部门"):
        editor.box("Name").fill(name)
        expect(editor.page.locator("#canvas .selected .name")).to_have_text(name)
    assert [node.name for node in editor.saved.nodes.values()][1] == "账单部门"


def test_a_drawing_that_was_patched_edit_by_edit_is_the_one_that_a_reload_shows(editor, page):
    def drawn():
        editor.settle()
        html = page.locator("#canvas .edges, #canvas .nodes").evaluate_all("all => all.map(g => g.outerHTML)")
        return "".join(html).replace(" selected", ""), page.locator("svg.drawing").get_attribute(
            "data-bounds"
        )

    editor.card("triage").evaluate("card => card.wasThere = true")
    editor.select("researcher")
    page.locator("#panel .title").fill("Librarian")
    expect(editor.card("librarian")).to_be_visible()
    assert editor.card("triage").evaluate("card => card.wasThere")

    editor.draw_arrow("billing", "librarian", "calls")
    editor.drag(editor.card("billing"), (300, 200))
    editor.select("tech")
    editor.press("Delete")
    editor.press("Undo")
    editor.press("Add an agent")
    patched = drawn()
    page.reload()
    assert drawn() == patched
