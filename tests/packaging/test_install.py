"""The package, installed into an empty environment, does the main job from an empty folder."""

import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.app import App
from tests.support.scripted import ScriptedServer, walk
from tests.support.stacks import SQLITE
from tests.support.teams import connect

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def wheel(folder):
    subprocess.run([UV, "build", "--quiet", "--wheel", "--out-dir", folder, ROOT], check=True)
    return str(next(folder.glob("*.whl")))


def git_url(folder):
    return f"callsheet @ git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_main_job(source, tmp_path, monkeypatch, browser):
    environment, empty = tmp_path / "environment", tmp_path / "empty"
    python, callsheet = environment / "bin" / "python", environment / "bin" / "callsheet"
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, environment], check=True)
    install = [
        UV,
        "pip",
        "install",
        "--quiet",
        "--python",
        python,
        "-c",
        ROOT / "constraints.txt",
        source(tmp_path),
    ]
    subprocess.run(install, check=True)
    empty.mkdir()
    monkeypatch.chdir(empty)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setenv("CALLSHEET_DATA", str(tmp_path / "data"))

    def output_of(*command):
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    assert str(environment) in output_of(python, "-c", "import designer; print(designer.__file__)")
    with ScriptedServer(walk("Restart it.")) as server, App(tmp_path / "data", stack=SQLITE) as app:
        connect(app, server)
        workflow = app.api(
            "/workflows", {"source": (ROOT / "fixtures/workflows/support-triage.yaml").read_text()}
        )
        run = app.api(f"/workflows/{workflow['id']}/runs", {"input": "It crashes.", "wait": True})
        assert (run["status"], run["path"]) == ("finished", ["triage", "tech"])

        page = app.sign_in(browser).new_page()
        page.goto("/")
        expect(page.get_by_text("Research brief").first).to_be_visible()
        page.goto(workflow["url"])
        expect(page.locator('[data-node="billing"]')).to_be_visible()
        page.goto(run["url"])
        expect(page.get_by_text("Restart it.").first).to_be_visible()

        (empty / "team.yaml").write_text((ROOT / "fixtures/workflows/support-triage.yaml").read_text())
        model = ["--base-url", server.url, "--model", "scripted"]
        output_of(callsheet, "export", "team.yaml", "--to", "python", "-o", "team.py")
        assert output_of(python, "team.py", "It crashes.", "--log", "run.jsonl", *model) == "Restart it.\n"
        assert "Restart it." in output_of(callsheet, "view", "team.yaml", "--log", "run.jsonl")
