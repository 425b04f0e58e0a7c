"""A live run must not depend on a connection that stays open."""

import aiohttp
import pytest
from aiohttp import web
from playwright.sync_api import expect

from tests.support.app import eventually
from tests.support.scripted import Hold, LoopbackServer, ScriptedServer, say
from tests.support.teams import chain, reaches, start, upload


class BufferingProxy(LoopbackServer):
    """Passes nothing on until the server has ended its answer."""

    def __init__(self, upstream):
        super().__init__()
        self.upstream = upstream

    async def handle(self, request):
        async with aiohttp.request(
            "GET", self.upstream + request.raw_path, headers=request.headers
        ) as answer:
            return web.Response(
                body=await answer.read(), status=answer.status, content_type=answer.content_type
            )


@pytest.fixture
def held(app):
    """A workflow, its run whose reply is held back half way, and the hold."""
    hold = Hold()
    with ScriptedServer([say("First half, second half.").held(hold, after_chunks=1)]) as model:
        workflow_id = upload(app, chain("a"), model)
        run = start(app, workflow_id)
        hold.wait()
        yield workflow_id, run, hold
        hold.release()
        reaches(app, run, "finished")


def test_a_run_is_seen_live_through_a_proxy_that_buffers(app, page, held):
    _, run, hold = held
    with BufferingProxy(app.url) as proxy:
        page.goto(f"{proxy.origin}/runs/{run['id']}/")
        expect(page.locator(".p-stream")).to_have_text("First half, ")
        hold.release()
        expect(page.locator(".player-status")).to_contain_text("Finished")


@pytest.mark.slow
def test_the_editor_saves_while_seven_pages_watch_a_run(app, page, held):
    workflow_id, run, _ = held
    for _ in range(7):
        watcher = page.context.new_page()
        watcher.goto(run["url"])
        expect(watcher.locator(".p-stream")).to_have_text("First half, ")
    page.goto(f"/workflows/{workflow_id}/")
    page.locator("[data-ready] [data-node=a]").click()
    page.locator("#panel .title").fill("Poet")
    eventually(lambda: page.title() and "Poet" in str(app.api(f"/workflows/{workflow_id}")))
    assert app.api(f"/runs/{run['id']}")["status"] == "running"
