import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from orchestration import Workflow
from orchestration.cases import grids
from orchestration.cases.case import Case
from orchestration.cases.sheets import rows_of
from orchestration.cli import cli
from orchestration.engine.logfile import read_log
from tests.cases.desk import DESK, VERDICTS, assert_verdicts, desk
from tests.support.scripted import ScriptedServer


@pytest.fixture
def model():
    with ScriptedServer(desk) as server:
        yield server


@pytest.fixture
def arguments(tmp_path, model):
    def for_cases(cases, workflow=DESK):
        saved = Workflow.model_validate(workflow)
        saved.save(tmp_path / "desk.yaml")
        (tmp_path / "cases.csv").write_bytes(grids.as_csv(rows_of([Case(**case) for case in cases], saved)))
        files = [str(tmp_path / name) for name in ("desk.yaml", "cases.csv")]
        return ["test", *files, "--base-url", model.url, "--model", "scripted"]

    return for_cases


def callsheet(arguments):
    return CliRunner().invoke(cli, arguments, catch_exceptions=False)


def test_every_kind_of_expectation_is_checked(arguments, model):
    result = callsheet([*arguments([case for case, _ in VERDICTS]), "--json"])
    report = json.loads(result.stdout)
    assert_verdicts(report["results"])
    assert (result.exit_code, report["passed"], report["unreached"]) == (1, 5, [])
    assert sum("You send" in asked.system for asked in model.requests) == 1
    assert any("It is {{ short }}" in asked.system for asked in model.requests)
    assert report["usage"]["model_calls"] == model.calls - 1  # One was refused.


def test_a_failure_says_why_and_names_its_log(arguments, tmp_path):
    result = callsheet(
        [*arguments([{"input": "a"}, {"input": "b", "contains": "x"}]), "--logs", tmp_path / "logs"]
    )
    assert result.stdout.startswith("ok    a\nFAIL  b\n        The answer lacks “x”.")
    assert "Triage hands off to Billing" in result.stdout and "1 of 2 cases passed" in result.stdout
    assert "case-2.jsonl" in result.stdout
    assert read_log(tmp_path / "logs/case-2.jsonl")[0]["input"] == "b"


def test_it_passes_with_status_0_and_without_django(arguments, model):
    program = "import sys; sys.modules['django'] = None; from designer.cli import main; main()"
    given = [
        *arguments([{"input": "a"}, {"input": "b", "variables": {"customer": "Al"}}]),
        "--var",
        "customer=Bo",
    ]
    subprocess.run([sys.executable, "-c", program, *given], check=True, capture_output=True)
    assert sorted(
        asked.system.partition(".")[0][-2:] for asked in model.requests if "mend" in asked.system[:9]
    ) == ["Al", "Bo"]


def test_a_bad_file_is_status_2_and_costs_nothing(arguments, model):
    result = callsheet(arguments([{"input": "a"}, {"input": "b", "answered_by": "Sales"}]))
    assert (result.exit_code, model.calls) == (2, 0)
    assert "cases.csv: Row 3" in result.stderr


def test_people_get_their_own_lines_in_order(arguments):
    nodes = {
        "colour": {"kind": "person", "choices": ["Red", "Blue"], "then": ["why"]},
        "why": {"kind": "person", "wants": "text", "then": ["check"]},
        "check": {"kind": "person", "name": "Boss", "then": [{"to": "why", "rejected": True, "loop": 2}]},
    }
    case = {
        "input": "a",
        "person": ["Boss: no", "Boss: yes", "blue", "first", "Note: second"],
        "contains": "Note: second",
    }
    assert callsheet(arguments([case], {"nodes": nodes})).exit_code == 0
