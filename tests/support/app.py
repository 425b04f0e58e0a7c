"""The real `callsheet serve` in a process of its own, and a browser that is signed in to it."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from tests.support.stacks import stack_for

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def eventually(check, seconds=30):
    """The first true value that `check` returns."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.03)
    return value


class App:
    """`with App(folder) as app:` serves until the block ends. It can be killed and started again."""

    def __init__(self, data, *, env=None, arguments=(), stack=None):
        self.data = Path(data)
        self.arguments = arguments
        self.port = 0
        self.process = None
        self._token = None
        # The app must find no real key, and no Ollama but one that a test sets up.
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.endswith("_API_KEY") and name != "DJANGO_SETTINGS_MODULE"
        }
        own = {"CALLSHEET_DATA": str(data), "CALLSHEET_OLLAMA_URL": "off"}
        self.env = inherited | own | (stack or stack_for(self.data)) | (env or {})

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.data.mkdir(parents=True, exist_ok=True)
        serve = [sys.executable, "-m", "designer", "serve", "--no-browser", "--port", str(self.port)]
        with (self.data / "server.log").open("a") as log:
            self.process = subprocess.Popen(
                [*serve, *self.arguments], env=self.env, stdout=subprocess.PIPE, stderr=log, text=True
            )
        links = (line.split()[-1] for line in self.process.stdout if "/sign-in/" in line)
        self.link = next(links, None)
        assert self.link, f"The server did not start:\n{self.log}"
        self.url = self.link.partition("/sign-in/")[0]
        self.port = int(self.url.rpartition(":")[2])
        return self

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(20)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    @property
    def log(self):
        return (self.data / "server.log").read_text()

    def attempt(self, *arguments, **env):
        """Runs `callsheet` with this app's settings, whether it is serving or not."""
        program = [sys.executable, "-m", "designer", *map(str, arguments)]
        return subprocess.run(program, env=self.env | env, capture_output=True, text=True, timeout=100)

    def command(self, *arguments, **env):
        done = self.attempt(*arguments, **env)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    @property
    def token(self):
        self._token = self._token or self.command("token")
        return self._token

    def api(self, path, body=None, *, method=None, status=None):
        """GETs, or POSTs a body, below /api/v1. The answer must be a success, or have the given status."""
        answered, text = self.request(path, body, method=method)
        assert answered == status if status else answered < 300, (answered, text)
        return json.loads(text) if text else None

    def request(self, path, body=None, *, method=None):
        """The status and the text of the API's answer, whatever it is."""
        request = urllib.request.Request(
            f"{self.url}/api/v1{path}",
            data=None if body is None else json.dumps(body).encode(),
            headers={"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"},
            method=method,
        )
        try:
            response = OPENER.open(request, timeout=90)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()

    def sign_in(self, browser, **options):
        """A new browser context, signed in as the owner."""
        context = browser.new_context(
            base_url=self.url, **{"viewport": {"width": 1440, "height": 900}, **options}
        )
        context.set_default_timeout(20_000)
        context.request.get(self.link or self.command("link", "--no-browser").split()[-1], max_redirects=0)
        self.link = None
        return context


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    """One server for the whole session. Tests share its workspace, so they name what they make."""
    with App(tmp_path_factory.mktemp("app")) as app:
        yield app


@pytest.fixture(scope="module")
def browser():
    """Lasts for one file of tests: asyncio.run and the ORM refuse to work beside Playwright's event loop."""
    from playwright.sync_api import expect, sync_playwright

    from tests.support.browser import launch

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = launch(playwright)
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def cookies():
    return []


@pytest.fixture
def page(app, browser, cookies):
    """A signed-in page. `page.goto("/")` works. A script error or a blocked inline style fails the test."""
    context = browser.new_context(base_url=app.url, viewport={"width": 1440, "height": 900})
    if not cookies:
        signed_in = app.sign_in(browser)
        cookies.extend(signed_in.cookies())
        signed_in.close()
    context.add_cookies(cookies)
    context.set_default_timeout(20_000)
    page = context.new_page()
    faults = []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    yield page
    context.close()
    assert not faults
