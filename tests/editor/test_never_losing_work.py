from playwright.sync_api import expect

from tests.editor.editing import Editor
from tests.support.app import App, eventually


def test_an_answer_that_arrives_late_does_not_overwrite_typing(editor, page):
    editor.select("billing")
    held = []
    page.route("**/change", lambda route: held.append(route))
    editor.box("What is it good at?").fill("Ref")
    eventually(lambda: page.wait_for_timeout(10) or held)
    page.keyboard.type("unds and")
    editor.box("Instructions").fill("Second field")
    page.unroute("**/change")
    editor.settle()
    page.keyboard.type("!")
    node = editor.saved.nodes["billing"]
    assert (node.description, node.instructions) == ("Refunds and", "Second field!")


def test_typing_survives_leaving_the_page_at_once(editor, page):
    editor.select("billing")
    editor.box("What is it good at?").fill("F")
    page.keyboard.type("inal words")
    page.goto("/healthz")
    eventually(lambda: "description: Final words" in editor.app.api(f"/workflows/{editor.id}")["source"])


def test_typing_while_the_server_is_away_is_saved_even_from_a_closed_tab(tmp_path, browser):
    with App(tmp_path) as app:
        context = app.sign_in(browser)
        closed = Editor(app, context.new_page())
        kept = Editor(app, context.new_page(), id=closed.id)
        closed.select("billing")
        kept.select("tech")
        app.kill()
        for editor in (closed, kept):
            editor.box("Instructions").fill("Typed in the dark.")
            expect(editor.page.locator("#saved")).to_contain_text("Offline")
        closed.page.close()
        app.start()
        expect(kept.page.locator("#saved")).to_have_text("Saved")
        saved = Editor(app, context.new_page(), id=closed.id).saved
        assert saved.nodes["billing"].instructions == saved.nodes["tech"].instructions == "Typed in the dark."
        context.close()


def test_two_tabs_keep_different_fields_and_show_a_clash(editor, app, page):
    other = Editor(app, page.context.new_page(), id=editor.id)
    editor.select("billing")
    other.select("billing")
    editor.box("Name").fill("Accounts")
    editor.settle()
    other.box("Instructions").fill("From the second tab.")
    node = other.saved.nodes["accounts"]
    assert (node.name, node.instructions) == ("Accounts", "From the second tab.")

    editor.box("Instructions").fill("From the first tab.")
    expect(editor.panel.get_by_role("alert")).to_contain_text("to “From the second tab.”")
    expect(editor.box("Instructions")).to_have_text("From the first tab.")
    editor.press("Keep mine")
    assert editor.saved.nodes["accounts"].instructions == "From the first tab."

    other.box("Instructions").fill("Second again.")
    other.press("Use theirs")
    expect(other.box("Instructions")).to_have_text("From the first tab.")


def test_the_yaml_tab_marks_the_line_at_fault_and_keeps_the_text(editor, page):
    page.get_by_role("link", name="YAML").click()
    text = page.get_by_label("The workflow as YAML")
    text.fill("name: Short\nnodes:\n  one:\n    instrutions: Hello\n")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Did you mean “instructions”?")
    expect(page.locator("#numbers mark")).to_have_text("4")
    page.reload()
    expect(page.locator(".toast")).to_contain_text("not saved yet")
    text.fill(text.input_value().replace("instrutions", "instructions"))
    page.keyboard.press("Control+s")
    expect(page.locator("#outcome")).to_contain_text("Saved.")
    page.get_by_role("link", name="Design").click()
    expect(editor.card("one")).to_contain_text("Hello")
