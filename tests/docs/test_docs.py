import re
import subprocess
import sys

import pytest

from orchestration import Workflow
from tests.docs.reference import DOCS, PAGES
from tests.support.scripted import ScriptedServer, walk

MANUAL = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def whole_workflows():
    found = [(page.stem, block) for page in MANUAL for block in blocks(page, "yaml")]
    return [pytest.param(block, id=name) for name, block in found if block.startswith("callsheet: 1")]


@pytest.mark.parametrize("name", PAGES)
def test_the_reference_is_current(name):
    assert (DOCS / name).read_text() == PAGES[name](), "Run make docs."


@pytest.mark.parametrize("text", whole_workflows())
def test_every_whole_workflow_rehearses(text):
    assert Workflow.parse(text).run("A request", rehearse=True).status == "finished"


def test_the_python_guide_runs(tmp_path):
    program = "\n".join(blocks(DOCS / "python.md", "python"))
    with ScriptedServer(walk("Refunded.")) as server:
        environment = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "key"}
        done = subprocess.run(
            [sys.executable, "-c", program], env=environment, cwd=tmp_path, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("Refunded. billing ['triage', 'billing']")


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(
        r"\]\((?!https?:|#)([^)#]+)", re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []
