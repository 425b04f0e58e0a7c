import itertools

import pytest

from orchestration.drawing.viewer import viewer_html


@pytest.fixture
def show(browser, tmp_path):
    """Opens a viewer as a file. A script error, a refused resource or any request fails the test."""
    numbers = itertools.count()
    pages, faults = [], []

    def show(workflow, events=None, *, address="", public=False, **options):
        file = tmp_path / f"viewer{next(numbers)}.html"
        file.write_text(viewer_html(workflow, events, public=public), encoding="utf-8")
        page = browser.new_page(**{"viewport": {"width": 1440, "height": 900}, **options})
        page.set_default_timeout(15_000)
        pages.append(page)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("request", lambda asked: asked.url.startswith(file.as_uri()) or faults.append(asked.url))
        page.goto(file.as_uri() + address)
        page.wait_for_selector(".player[data-ready]")
        return page

    yield show
    for page in pages:
        page.close()
    assert faults == []
