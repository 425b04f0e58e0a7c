"""What each released version wrote opens whole, and what a later one writes is refused."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
import yaml

from orchestration.engine.logfile import parse_log
from orchestration.engine.summary import summarize
from orchestration.errors import BadInput
from orchestration.formats import yaml_file
from tests.support.app import App
from tests.support.stacks import SERVICES, SQLITE
from tests.versions.make import HERE, shown

# A version has a folder if it changed a format.
FOLDERS = sorted(HERE.glob("[0-9]*"), key=lambda path: list(map(int, path.name.split("."))))
CURRENT = FOLDERS[-1]
every_version = pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: path.name)


def as_known(new, old):
    """`new` without the keys that have been added since `old`."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: as_known(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(as_known, new, old))
    return new


def columns(data):
    with closing(sqlite3.connect(data / "callsheet.sqlite3")) as database:
        query = (
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        )
        return set(database.execute(query))


@every_version
def test_a_data_folder_opens_whole_and_its_waiting_run_goes_on(folder, tmp_path):
    expected = json.loads((folder / "expected.json").read_text())
    app = App(shutil.copytree(folder / "data", tmp_path / "data"), stack=SQLITE)
    if SERVICES:
        app.command("backup", tmp_path / "backup.zip")
        app = App(app.data)
        app.command("restore", tmp_path / "backup.zip")
    app._token = expected["token"]
    with app:
        for path, answer in expected["answers"].items():
            assert as_known(shown(app, path), answer) == answer, path
        [question] = app.api("/questions")
        assert app.api(f"/runs/{question['run']}/answer", {"wait": True})["output"] == "Refund of €5."


@pytest.mark.slow
def test_the_current_sample_has_the_current_tables(tmp_path):
    App(tmp_path / "new", stack=SQLITE).command("token")
    sample = App(shutil.copytree(CURRENT / "data", tmp_path / "sample"), stack=SQLITE)
    sample.command("token")
    assert columns(sample.data) == columns(tmp_path / "new"), "A migration was rewritten. Add one instead."


@every_version
def test_a_workflow_file_loses_nothing(folder):
    text = (folder / "workflow.yaml").read_text()
    spec, notes = yaml_file.parse(text)
    written, original = yaml.safe_load(yaml_file.dump(spec)), yaml.safe_load(text)
    assert (written | {"callsheet": original["callsheet"]}, notes) == (original, [])


@every_version
def test_a_run_log_tells_the_same_story_and_can_be_viewed(folder, tmp_path):
    log = (folder / "run.jsonl").read_bytes()
    events = parse_log(log, "run.jsonl")
    assert len(events) == len(log.splitlines())
    run = summarize(events).to_data()
    assert (run["output"], run["path"]) == ("Refund of €5.", ["triage", "billing", "approve"])
    viewer = App(tmp_path).command("view", folder / "workflow.yaml", "--log", folder / "run.jsonl")
    assert 'data-node="word_count"' in viewer


def test_a_newer_workflow_file_is_refused_as_such_whatever_it_holds():
    with pytest.raises(BadInput, match="newer Callsheet"):
        yaml_file.parse("nodes: {a: {kind: teleport}}\nweather: fine\ncallsheet: 99")


def test_a_newer_run_log_is_refused_as_such_whatever_it_holds():
    log = b'{"seq": 1, "t": 1, "type": "run_started", "version": 99}\n["another shape"]\n["of line"]\n'
    with pytest.raises(BadInput, match="newer Callsheet"):
        parse_log(log, "run.jsonl")
