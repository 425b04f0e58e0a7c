import json
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.editor.editing import Editor

STEPS = """
inputs: {tone: {label: Tone of voice, default: warm}}
nodes:
  writer: {name: Writer, instructions: Write., then: [editor], output: [{name: points, type: list}]}
  editor: {name: Editor}
"""


def test_inputs_and_answers_are_inserted_at_the_caret_and_follow_a_rename(app, page):
    editor = Editor(app, page, STEPS)
    editor.select("editor")
    editor.box("Instructions").click()
    page.keyboard.type("Be .\nMend ")
    for label in ("Writer's answer", "Tone of voice"):
        editor.panel.get_by_role("button", name="earlier answer in Instructions").click()
        page.locator("#floating").get_by_role("button", name=label).click()
        page.keyboard.press("Control+Home")
        for _ in "Be ":
            page.keyboard.press("ArrowRight")
    assert editor.saved.nodes["editor"].instructions == "Be {{ tone }}.\nMend {{ writer }}"

    editor.select("writer")
    editor.box("Name").fill("")
    editor.box("Name").press_sequentially("Lead author", delay=40)
    assert editor.saved.nodes["editor"].instructions == "Be {{ tone }}.\nMend {{ lead_author }}"
    editor.press("Undo")
    expect(editor.box("Name")).to_have_value("Writer")


def test_a_condition_and_a_repeat_are_built_from_menus(app, page):
    editor = Editor(app, page, STEPS)
    editor.select_arrow("writer", "editor")
    editor.panel.get_by_label("Add a condition").select_option(label="The request")
    editor.box("Value").press_sequentially("It's Urgent", delay=20)
    editor.settle()
    editor.panel.get_by_label("Add a condition").select_option(label="Writer: points")
    editor.panel.get_by_label("Test", exact=True).nth(1).select_option(label="is longer than")
    editor.box("Value").nth(1).fill("2")
    condition = editor.saved.nodes["writer"].then[0].if_
    assert condition == "\"it's urgent\" in str(input).lower() and len(output['points']) > 2"

    editor.select("editor")
    editor.unfold("Repeat for each item")
    editor.panel.get_by_label("For each item in", exact=True).select_option(label="Writer: points")
    assert editor.saved.nodes["editor"].for_each.in_ == "writer['points']"


def test_guardrails_are_ticked_and_written(editor):
    editor.select("billing")
    editor.unfold("Guardrails")
    editor.panel.get_by_label("Financial advice").check()
    editor.press("Add a rule of your own")
    editor.box("Rule").fill("Never promise a date.")
    editor.panel.get_by_label("Violence").check()
    rails = editor.saved.nodes["billing"].guardrails
    assert [rail.rule or rail.name for rail in rails] == [
        "financial_advice",
        "Never promise a date.",
        "violence",
    ]
    expect(editor.panel.locator("summary", has_text="Guardrails")).to_contain_text("3 on")


def test_a_refused_value_keeps_its_text_and_says_why(editor, page):
    editor.select("billing")
    editor.unfold("Quality check")
    editor.box("Passing score").fill("7")
    expect(editor.panel.get_by_role("alert")).to_have_text("“Passing score” must be at most 1, not “7”.")
    editor.box("A model judges that").fill("It is polite.")
    expect(page.locator("#saved")).to_have_text("Not all saved")
    expect(editor.box("Passing score")).to_have_value("7")
    editor.box("Passing score").fill("0.9")
    expect(page.locator("#saved")).to_have_text("Saved")
    assert editor.saved.nodes["billing"].gate.to_data() == {"judge": "It is polite.", "threshold": 0.9}


def test_a_problem_appears_while_typing_and_one_click_mends_it(editor):
    editor.select("billing")
    editor.box("Instructions").fill("Quote {{ order_number }}.")
    expect(editor.card("billing").locator(".problems")).to_be_visible()
    editor.panel.get_by_role("button", name="Ask for “order_number” on the Run form").click()
    expect(editor.card("billing").locator(".problems")).to_have_count(0)
    assert editor.saved.inputs["order_number"].label == "Order number"


def test_a_sub_workflow_is_opened_from_its_node(app, page):
    editor = Editor(app, page, "nodes: {part: {kind: workflow, name: Part, workflow: {nodes: {inner: {}}}}}")
    editor.card("part").dblclick()
    expect(editor.card("inner")).to_be_visible()
    assert editor.saved.nodes["part"].workflow in page.url


def test_an_mcp_servers_tools_are_listed_and_picked_once_it_is_allowed(app, page):
    command = [sys.executable, str(Path(__file__).parents[1] / "tools" / "servers" / "notes_mcp.py")]
    editor = Editor(app, page, json.dumps({"nodes": {"notes": {"kind": "mcp", "command": command}}}))
    editor.select("notes")
    editor.press("Pick from the server’s tools")
    editor.press("Allow and list its tools")
    page.get_by_role("dialog").get_by_role("checkbox", name="hang").check()
    editor.press("Offer these")
    assert editor.saved.nodes["notes"].tools == ["hang"]


def test_an_uploaded_file_travels_with_the_workflow(app, page):
    editor = Editor(app, page, "nodes: {step: {kind: program}}")
    editor.select("step")
    with page.expect_file_chooser() as chooser:
        editor.press("Upload a file for Or a script")
    chooser.value.set_files(
        {"name": "go.py", "mimeType": "text/plain", "buffer": b"\xef\xbb\xbfprint(1)\r\n"}
    )
    expect(editor.panel.get_by_label("Or a script", exact=True)).to_have_value("go.py")
    assert editor.saved.files == {"go.py": "print(1)\n"}


def test_the_panel_keeps_its_text_boxes_while_the_run_form_is_open_and_after(app, page):
    editor = Editor(app, page, STEPS)
    editor.select("writer")
    with page.expect_response("**/runs.css"):
        page.get_by_role("button", name="Run", exact=True).click()
    page.wait_for_function("() => document.querySelector('#dialog link').sheet")
    page.keyboard.press("Escape")
    expect(editor.box("Instructions")).to_be_visible()


def test_a_name_is_drawn_as_it_is_typed_before_the_server_answers(editor, page):
    editor.select("billing")
    page.route("**/change", lambda route: route.abort())
    editor.box("Name").fill("Invoices")
    expect(editor.card("billing").locator(".name")).to_have_text("Invoices")
    page.unroute("**/change")
    expect(editor.card("invoices").locator(".name")).to_have_text("Invoices")


def test_a_new_entry_comes_into_view_with_its_name_ready_to_be_replaced(editor, page):
    editor.select("billing")
    editor.unfold("Answer in fields")
    editor.press("Add a field")
    page.keyboard.type("amount")
    expect(editor.panel.get_by_text("The model must fill it in.")).to_be_in_viewport()
    page.keyboard.press("Tab")
    assert [field.name for field in editor.saved.nodes["billing"].output] == ["amount"]
