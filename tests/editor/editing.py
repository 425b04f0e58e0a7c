"""Drives the editor as a person does."""

from playwright.sync_api import expect

from orchestration.assets import folder
from orchestration.formats import yaml_file

TRIAGE = (folder("fixtures") / "workflows" / "support-triage.yaml").read_text(encoding="utf-8")


class Editor:
    def __init__(self, app, page, source=TRIAGE, *, id=None):
        self.app, self.page = app, page
        self.id = id or app.api("/workflows", {"source": source})["id"]
        self.panel = page.locator("#panel")
        page.goto(f"/workflows/{self.id}/")
        page.wait_for_selector("[data-ready]")

    def card(self, node_id):
        return self.page.locator(f'#canvas [data-node="{node_id}"]')

    def settle(self):
        expect(self.page.locator("#saved")).not_to_have_text("Saving…")
        expect(self.page.locator("#panel[inert]")).to_have_count(0)

    def select(self, node_id, **options):
        self.card(node_id).click(**options)
        self.settle()

    def select_arrow(self, source, target):
        self.page.locator(f'.edge[data-from="{source}"][data-to="{target}"] .label').click()
        self.settle()

    def box(self, label):
        return self.panel.get_by_role("textbox", name=label, exact=True)

    def unfold(self, title):
        self.panel.locator("summary:visible", has_text=title).first.click()

    def press(self, name):
        self.page.get_by_role("button", name=name).first.click()
        self.settle()

    def drag(self, element, to):
        """Drags to another element, or to a point."""
        self.page.evaluate("Promise.allSettled(document.getAnimations().map(each => each.finished))")
        self.page.mouse.move(*centre(element))
        self.page.mouse.down()
        self.page.mouse.move(*(to if isinstance(to, tuple) else centre(to)), steps=3)
        self.page.mouse.up()

    def draw_arrow(self, source, to, verb=None):
        self.drag(self.card(source).locator(".handle"), self.card(to) if isinstance(to, str) else to)
        if verb:
            self.page.locator("#floating").get_by_role("button", name=verb).click()
            self.settle()

    @property
    def saved(self):
        self.settle()
        return yaml_file.parse(self.app.api(f"/workflows/{self.id}")["source"]).workflow

    @property
    def arrows(self):
        return {(edge.source, edge.kind, edge.arrow.to) for edge in self.saved.edges()}


def centre(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
