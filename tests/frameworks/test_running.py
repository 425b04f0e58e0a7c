"""Each export is run by its framework, and has to do what our engine does."""

import os
import subprocess
import sys
from textwrap import dedent, indent

import pytest
from aiohttp import web
from uv import find_uv_bin

from orchestration import Workflow
from orchestration.formats.export import export
from orchestration.formats.frameworks.targets import TARGETS
from tests.formats import test_choreo as choreo
from tests.frameworks import cases
from tests.frameworks.cases import HOSTILE, TEAMS
from tests.frameworks.comparing import QUIET, compare, dutiful, exported, fickle, is_full, on_engine, speaker
from tests.support.running import flow
from tests.support.scripted import LoopbackServer, ScriptedServer, call, say

pytestmark = [pytest.mark.frameworks, pytest.mark.timeout(300), pytest.mark.parametrize("target", TARGETS)]

# These need something from outside. The same kinds of node are in `cases.outside`.
NOT_ALONE = {"note-keeper", "page-reader", "release-notes"}
TYPED = {"refund-desk": ["no: Too much.", "yes: We will look into it."], "trip-planner": ["By train."]}


@pytest.mark.parametrize("name", [name for name in TEAMS if name not in NOT_ALONE])
def test_an_example_takes_the_same_path_to_the_same_answer(target, name, tmp_path):
    workflow = TEAMS[name]
    compare(workflow, target, dutiful, workflow.sample_input, folder=tmp_path, typed=TYPED.get(name, ()))


def test_the_header_is_all_that_uv_needs(target, tmp_path):
    program = tmp_path / "triage.py"
    program.write_bytes(export(TEAMS["support-triage"], target).content)
    with ScriptedServer(dutiful) as server:
        done = subprocess.run(
            [
                find_uv_bin(),
                "run",
                "--quiet",
                "--python",
                sys.executable,
                program,
                "It crashes.",
                "--customer",
                "Ada",
            ],
            env=os.environ
            | QUIET
            | {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "key", "XDG_DATA_HOME": str(tmp_path)},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    assert done.stdout == "<tech> gives a refund, after researcher, triage\n", done.stderr
    assert "what Ada needs" in server.requests[0].system
    assert server.requests[0]["tool_choice"] == "required"


def test_random_graphs_of_joins_loops_gates_and_items(target, tmp_path):
    run = compare(cases.random_graphs(range(6)), target, fickle, folder=tmp_path)
    assert len(run.requests) > 30


def test_values_flow_through_scripts_items_and_workflows(target, tmp_path):
    run = compare(cases.data_flow(), target, dutiful, folder=tmp_path, values={"count": "3", "words": "a\nb"})
    assert run.answer == '[{"first": 2}, true, 2, false]'


def test_people_choose_answer_allow_and_reject(target, tmp_path):
    typed = ["Go", "Because.", "yes: Something else?", "yes", "no: Not like that."]
    run = compare(cases.people(), target, dutiful, folder=tmp_path, typed=typed)
    assert run.path == ["pick", "why", "agent", "approve", "sorry"]


def test_a_rejection_sends_work_back_to_the_agent_that_took_over(target, tmp_path):
    script = [call("transfer_to_billing"), "v1", "v2"]
    run = compare(cases.sent_back(), target, script, folder=tmp_path, typed=["no: Warmer.", "yes"])
    assert run.answer == "v2"


def test_a_named_result_gives_way_to_a_person_s_edit(target, tmp_path):
    workflow = cases.sent_back().model_copy(update={"result": "billing"})
    script = [call("transfer_to_billing"), "v1"]
    assert compare(workflow, target, script, folder=tmp_path, typed=["yes: Edited."]).answer == "Edited."


class Site(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.keys = []

    async def handle(self, request):
        if request.path == "/moved":
            raise web.HTTPFound("/page")
        if request.path == "/page":
            return web.Response(
                text="<script>hidden</script><p>Open on Sundays.</p>", content_type="text/html"
            )
        self.keys.append(key := request.headers["Authorization"])
        seen = {
            "path": request.url.parts,
            "q": request.query["q"],
            "key": key,
            "link": key.replace("+", "%2B"),
        }
        return web.json_response(seen | {"body": await request.json()})


def test_programs_web_tools_and_mcp_servers(target, tmp_path, monkeypatch):
    secrets = {"SECRET_NAME": "a-name", "SECRET_TOKEN": "a@tok+en"}
    for name, value in {**secrets, "SECRET_TOKEN_HOST": "127.0.0.1"}.items():
        monkeypatch.setenv(f"CALLSHEET_{name}", value)
    with Site() as site:
        first = call("call_notes_remember", note="one") + call("call_page", url=f"{site.origin}/moved")
        script = [first, call("call_notes_remember", note="two"), lambda asked: say(asked.results)]
        run = compare(
            cases.outside(site.origin),
            target,
            script,
            "a/../b & c?",
            folder=tmp_path,
            env=secrets | {"ALLOWED_HOSTS": "127.0.0.1"},
            engine={"allowed_hosts": ["127.0.0.1"]},
        )
    assert site.keys == ["Bearer a@tok+en"] * 2
    assert "Open on Sundays." in run.answer
    assert "a@tok" not in "".join(asked.text for asked in run.requests)


def test_a_model_cannot_read_a_private_address(target, tmp_path):
    with Site() as site:
        script = [call("call_read_page", url=f"{site.origin}/page"), lambda asked: say(asked.last)]
        run = exported(TEAMS["page-reader"], target, script, "Read it.", folder=tmp_path)
    assert "127.0.0.1 is private" in run.answer, run.complaint


def echoing(asked):
    if not asked.results or (speaker(asked) == "second" and "call_helper" not in str(asked.messages)):
        if "call_helper" in asked.tools:
            return call("call_helper", input=HOSTILE)
        if "transfer_to_second" in asked.tools:
            return call("transfer_to_second", reason="Yours.", note=HOSTILE)
    return say(HOSTILE)


@pytest.mark.parametrize("case", [cases.hostile_team, cases.hostile_steps, cases.hostile_ids])
def test_hostile_text_stays_text(target, case, tmp_path):
    workflow = case()
    assert is_full(workflow, target) == (case is cases.hostile_ids)
    run = compare(workflow, target, echoing, HOSTILE, folder=tmp_path)
    assert run.answer == HOSTILE
    assert all(HOSTILE in asked.text.removeprefix(asked.system) for asked in run.requests)
    assert HOSTILE in run.requests[-1].system
    assert not (tmp_path / "escaped").exists()


def test_a_choreo_mini_program_compiles(target, tmp_path):
    method = indent(dedent(choreo.METHODS["a loop left early"]), " " * 8)
    answer, sent = choreo.by_python(choreo.PROGRAM + method, "on big rivers")
    workflow = Workflow.parse(choreo.IMPORTS + choreo.PROGRAM + method)
    script = [f"reply {number + 1}" for number in range(len(sent))]
    run = compare(workflow, target, script, "on big rivers", folder=tmp_path)
    assert run.answer == answer == "reply 3 / reply 4"


FAILING = {
    "a loop used up": (flow({"a": {"then": {"to": "a", "loop": 1}}}), "used up"),
    "model calls": (
        flow({"a": {"calls": "b"}, "b": {"calls": "a"}}, limits={"model_calls": 2}),
        "2 model calls",
    ),
    "no handoff": (flow({"a": {"must_hand_off": True, "handoffs": "b"}, "b": {}}), "must hand off"),
    "endless handoffs": (
        flow({"a": {"handoffs": "b"}, "b": {"handoffs": "a"}}, limits={"handoffs": 2, "turns": 3}),
        "",
    ),
}


@pytest.mark.parametrize("name", FAILING)
def test_what_fails_on_the_engine_gives_no_answer(target, name, tmp_path):
    workflow, cause = FAILING[name]
    script = "Done." if name in ("a loop used up", "no handoff") else lambda asked: call(asked.tools[0])
    assert not on_engine(workflow, script, "Go.").finished
    run = exported(workflow, target, script, "Go.", folder=tmp_path)
    assert (run.finished, run.answer) == (False, "")
    assert 0 < len(run.requests) <= 5
    assert cause in run.complaint
