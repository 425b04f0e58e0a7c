import pytest
from playwright.sync_api import expect

from orchestration.spec import NODE_TYPES
from tests.editor.editing import Editor
from tests.support.axe import serious_violations

UNFOLD = "document.querySelectorAll('#panel details:not(.menu)').forEach(fold => fold.open = true)"


def test_a_file_is_imported_with_its_report_then_previewed_and_downloaded(page):
    page.goto("/")
    page.get_by_role("button", name="Import a file").click()
    page.get_by_label("Or paste the text").fill("nodes:\n  a: {instructions: [}")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("line 2")
    expect(page.get_by_label("Or paste the text")).to_have_value("nodes:\n  a: {instructions: [}")

    content = b"name: Keyed\nmodels: {main: {model: m, api_key: hunter2}}\nnodes: {a: {instructions: Hi}}"
    page.get_by_label("Files").set_input_files(
        {"name": "k.yaml", "mimeType": "text/plain", "buffer": content}
    )
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("The key in “api_key” was left out")
    page.get_by_role("link", name="Open the drawing").click()

    page.get_by_text("Export", exact=True).click()
    page.get_by_role("button", name="YAML").click()
    preview = page.get_by_role("region", name="Preview").text_content()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename == "keyed.yaml"
    assert download.value.path().read_text() == preview
    assert "instructions: Hi" in preview and "hunter2" not in preview


def test_axe_finds_nothing_serious_in_the_editor(editor, page):
    editor.select("tech")
    assert serious_violations(page) == []


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_serious_on_any_screen(app, page, scheme):
    page.emulate_media(color_scheme=scheme)
    faults = {}

    def inspect(screen):
        page.evaluate(UNFOLD)
        faults[screen] = serious_violations(page)

    editor = Editor(app, page, "nodes: {}")
    inspect("blank")
    nodes = ", ".join(f"{kind}: {{kind: {kind}}}" for kind in NODE_TYPES if kind != "agent")
    agent = (
        "agent: {then: [{to: python, if: 'len(output) > 3'}], output: [{name: a}], guardrails: [{rule: b}]}"
    )
    editor = Editor(app, page, f"inputs: {{a: {{}}}}\nmodels: {{m: {{}}}}\nnodes: {{{agent}, {nodes}}}")
    inspect("workflow")
    editor.press("Fit")
    for kind in NODE_TYPES:
        editor.select(kind)
        inspect(kind)
    editor.select_arrow("agent", "python")
    page.locator("#problems summary").click()
    inspect("arrow and problems")
    page.keyboard.press("Escape")
    for key in "/?":
        editor.card("agent").press(key)
        expect(page.get_by_role("dialog")).to_be_visible()
        inspect(key)
        page.keyboard.press("Escape")
    for name in ("YAML", "Import a file…"):
        page.get_by_text("Export", exact=True).click()
        page.get_by_role("button", name=name).click()
        expect(page.get_by_role("dialog")).to_be_visible()
        inspect(name)
        page.keyboard.press("Escape")
    for tab in ("history/", "yaml/", "runs/", "chat/"):
        page.goto(f"/workflows/{editor.id}/{tab}")
        inspect(tab)
    for path in ("/", "/bin/", "/inbox/", "/connections/", "/nowhere"):
        page.goto(path)
        inspect(path)
    assert {screen: found for screen, found in faults.items() if found} == {}
