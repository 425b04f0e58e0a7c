import json
import subprocess
import sys

import pytest

from tests.support.running import constant, flow, python

resource = pytest.importorskip("resource")
# A limit on the size of files fails a write halfway, as a full disk does.
CALLSHEET = """
import resource, sys
from orchestration.cli import cli
room = int(sys.argv.pop(1))
resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
cli()
"""


def test_a_log_that_runs_out_of_room_says_so_and_can_be_resumed(tmp_path):
    file, log = tmp_path / "workflow.yaml", tmp_path / "run.jsonl"
    steps = {"a": constant("a", then="b"), "b": python("return 'b' * 50_000", then="c"), "c": constant("c")}
    flow(steps).save(file)

    def run(room, *more):
        command = [sys.executable, "-B", "-c", CALLSHEET, str(room), "run", file, "--log", log, *more]
        return subprocess.run([*command, "--trace", "none"], capture_output=True, text=True)

    full = run(20_000)
    assert (full.stdout, len(full.stderr.splitlines())) == ("", 1)
    assert f"The log {log} cannot be written: File too large" in full.stderr

    assert run(10**6, "--resume").stdout == "c\n"
    events = [json.loads(line) for line in log.read_text().splitlines()]
    assert [event["node"] for event in events if event["type"] == "effect_finished"] == ["a", "b", "c"]
