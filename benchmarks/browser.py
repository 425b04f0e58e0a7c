"""A Chromium that reaches only this computer, and waiting until something has been painted in it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, sync_playwright

from tests.support.browser import QUIET, find

LOOPBACK_ONLY = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]

PAINTED = """([selector, text, count]) => new Promise((resolve, reject) => {
  setTimeout(() => reject(new Error(`Never painted: ${selector} ${text}`)), 60_000);
  const matches = () => [...document.querySelectorAll(selector)].filter(el => el.textContent.includes(text));
  (function look() {
    requestAnimationFrame(() => matches().length >= count ? setTimeout(resolve) : look());
  })();
})"""


_running: list[Browser] = []


@contextmanager
def chromium() -> Iterator[Browser]:
    """Within another such block, the same browser: a thread can drive only one Playwright."""
    if _running:
        yield _running[0]
        return
    with sync_playwright() as playwright:
        _running.append(
            playwright.chromium.launch(executable_path=find(playwright), args=QUIET + LOOPBACK_ONLY)
        )
        try:
            yield _running[0]
        finally:
            _running.clear()


def painted(page: Page, selector: str, text: str = "", count: int = 1) -> None:
    """Returns after the first frame with so many such elements. Playwright's waits poll too seldom."""
    page.evaluate(PAINTED, [selector, text, count])


def settling(page: Page) -> Callable[[], None]:
    """A function that waits for a second without requests, so that no sample pays for the one before."""
    under_way, begun = set(), []
    page.on("request", lambda request: (under_way.add(request), begun.append(request)))
    page.on("requestfinished", lambda request: under_way.discard(request))
    page.on("requestfailed", lambda request: under_way.discard(request))

    def settle() -> None:
        for _ in range(30):
            was_busy = bool(under_way)
            begun.clear()
            page.wait_for_timeout(1000)
            if not was_busy and not begun:
                return
        raise SystemExit(f"The page never came to rest: {[request.url for request in under_way]}")

    return settle
