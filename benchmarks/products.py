"""Callsheet's server and AutoGen Studio's, driven alike: start, store a team, edit it, run it."""

import json
import socket
import subprocess
import time
import urllib.request
from pathlib import Path
from typing import Any

import aiohttp
from playwright.sync_api import Browser, Page

from tests.support import teams
from tests.support.app import OPENER, App, free_port

from . import editor, harness
from .browser import painted
from .contenders import KEY, MODEL, MODEL_INFO, REQUEST, instructions, names

WINDOW = {"width": 1440, "height": 900}


class Callsheet:
    title = "Callsheet"

    def __init__(self, data: Path) -> None:
        self.app = App(data, env=harness.QUIET)

    @property
    def process(self) -> subprocess.Popen:
        return self.app.process

    def start(self) -> None:
        """Returns once the first page has been served: the home page, by way of the sign-in link."""
        self.app.start()
        with_cookies = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        with with_cookies.open(self.app.link) as home:
            assert b"New workflow" in home.read()
        self.app.link = None

    def kill(self) -> None:
        self.app.kill()

    def new_page(self, browser: Browser) -> Page:
        return self.app.sign_in(browser, viewport=WINDOW).new_page()

    def store_drawing(self, size: int) -> str:
        return editor.store(self.app, editor.tree(size))

    def open_drawing(self, page: Page, url: str, size: int) -> None:
        page.goto(url, wait_until="commit")
        painted(page, "[data-ready] .node", count=size)

    def rename(self, page: Page, place: int) -> None:
        page.locator(f"[data-node=n{place}]").dispatch_event("click")
        painted(page, f"#panel:not([inert]) #panel-node[value=n{place}]")
        page.fill("#panel .title", f"Renamed {place}")
        painted(page, "[data-node] .name", f"Renamed {place}")

    def store_chain(self, size: int, model_url: str) -> None:
        connection = {"name": "model", "kind": "openai_compatible", "base_url": model_url, "api_key": KEY}
        self.app.api("/connections", connection | {"default_model": MODEL})
        chain = teams.chain(*names(size))
        for name, node in chain["nodes"].items():
            node["instructions"] = instructions(name)
        self.workflow = teams.upload(self.app, chain)

    def prepare_run(self) -> None:
        """Callsheet needs nothing between a workflow and its run."""

    async def run(self, http: aiohttp.ClientSession, prepared: None) -> str:
        async with http.post(
            f"{self.app.url}/api/v1/workflows/{self.workflow}/runs",
            json={"input": REQUEST, "wait": True},
            headers={"Authorization": f"Bearer {self.app.token}"},
        ) as response:
            return (await response.json())["output"]

    def last_status(self) -> str:
        return self.app.api(f"/workflows/{self.workflow}/runs")["runs"][0]["status"]


class Studio:
    title = "AutoGen Studio"
    user = "guestuser@gmail.com"  # whom Studio takes every visitor for, with its default settings

    def __init__(self, data: Path) -> None:
        self.program = harness.python_of("autogenstudio").with_name("autogenstudio")
        self.data, self.port = data, free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self) -> None:
        """Returns once the first page has been served, which for Studio is a shell that scripts fill."""
        with (self.data / "server.log").open("a") as log:
            self.process = subprocess.Popen(
                [self.program, "ui", "--port", str(self.port), "--appdir", self.data],
                # It writes to the home folder, whatever --appdir says.
                env=harness.QUIET | {"HOME": str(self.data)},
                cwd=self.data,
                stdout=log,
                stderr=log,
            )
        while not self._listens():
            if self.process.poll() is not None:
                raise SystemExit(f"AutoGen Studio did not start:\n{(self.data / 'server.log').read_text()}")
            time.sleep(0.01)
        with OPENER.open(self.url) as home:
            assert b"<html" in home.read()

    def _listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def api(self, path: str, body: dict | None = None) -> Any:
        data = body and json.dumps({"user_id": self.user, **body}).encode()
        request = urllib.request.Request(f"{self.url}/api{path}", data, {"Content-Type": "application/json"})
        with OPENER.open(request) as response:
            return json.load(response)["data"]

    def new_page(self, browser: Browser) -> Page:
        return browser.new_context(viewport=WINDOW).new_page()

    def store_drawing(self, size: int) -> str:
        # The team is a node too. It is never run, so its model's address is only text.
        team = self.api("/teams/", {"component": _team(size - 1, self.url)})
        return f"{self.url}/build/?teamId={team['id']}"

    def open_drawing(self, page: Page, url: str, size: int) -> None:
        page.goto(url, wait_until="commit")
        painted(page, ".react-flow__node", count=size)

    def rename(self, page: Page, place: int) -> None:
        page.locator(".react-flow__node-agent").nth(place).locator("button").first.dispatch_event("click")
        name = f".ant-drawer-open input[value=agent_{place}]"
        painted(page, name)
        page.fill(name, f"renamed_{place}")
        page.locator(".ant-drawer-open button", has_text="Save Changes").dispatch_event("click")
        painted(page, ".react-flow__node-agent", f"renamed_{place}")

    def store_chain(self, size: int, model_url: str) -> None:
        self.team = self.api("/teams/", {"component": _team(size, model_url)})

    def prepare_run(self) -> int:
        return self.api("/sessions/", {"team_id": self.team["id"], "name": "Benchmark"})["id"]

    async def run(self, http: aiohttp.ClientSession, session: int) -> str:
        body = {"session_id": session, "user_id": self.user}
        async with http.post(f"{self.url}/api/runs/", json=body) as response:
            self.last_run = (await response.json())["data"]["run_id"]
        async with http.ws_connect(f"{self.url}/api/ws/runs/{self.last_run}") as channel:
            await channel.send_json({"type": "start", "task": REQUEST, "team_config": self.team["component"]})
            async for message in channel:
                match message.json():
                    case {"type": "message", "data": {"type": "TextMessage", "content": text}}:
                        answer = text
                    case {"type": "result"}:
                        return answer
                    case {"type": "completion" | "error"} as failure:
                        raise SystemExit(f"AutoGen Studio's run failed: {failure}")
        raise aiohttp.ServerDisconnectedError

    def last_status(self) -> str:
        return self.api(f"/runs/{self.last_run}")["status"]


def _team(size: int, model_url: str) -> dict:
    """Agents that speak once each, in order."""

    def component(provider: str, kind: str, **config: object) -> dict:
        label = provider.rpartition(".")[2]
        return {"provider": provider, "component_type": kind, "version": 1, "label": label, "config": config}

    model = component(
        "autogen_ext.models.openai.OpenAIChatCompletionClient",
        "model",
        model=MODEL,
        base_url=model_url,
        api_key=KEY,
        model_info=MODEL_INFO,
    )
    agents = [
        component(
            "autogen_agentchat.agents.AssistantAgent",
            "agent",
            name=name,
            description="Helps customers.",
            system_message=instructions(name),
            model_client=model,
            reflect_on_tool_use=False,
            tool_call_summary_format="{result}",
        )
        for name in names(size)
    ]
    return component(
        "autogen_agentchat.teams.RoundRobinGroupChat", "team", participants=agents, max_turns=size
    )


Product = Callsheet | Studio
