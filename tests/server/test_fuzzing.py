"""schemathesis against every operation of the API. Whatever is sent, the answer is never a server error.

The server must not contact an address that the fuzzer made up. So only fixed workflows are run,
connections are changed after the last run, only a fixed one is tested, and a fence stops whatever is left.
"""

import json
import os
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.app import App, eventually
from tests.support.scripted import ScriptedServer
from tests.support.teams import approval, chain, connect, start, upload

pytestmark = [pytest.mark.slow, pytest.mark.timeout(500)]

EXAMPLES = int(os.environ.get("CALLSHEET_FUZZ_EXAMPLES", 10))
# PostgreSQL stores no NUL, and UTF-8 has no lone surrogate.
POISONS = ["a\0b", "a\ud800b"]


@pytest.fixture(scope="module")
def model():
    with ScriptedServer("Done", record=False) as model:
        yield model


@pytest.fixture
def fenced(tmp_path, model):
    app = App(tmp_path)
    ports = [model.port, urlsplit(app.env["CELERY_BROKER_URL"]).port or model.port]
    app.env |= {"PYTHONPATH": str(Path(__file__).parent / "fence"), "FENCE_PORTS": " ".join(map(str, ports))}
    with app:
        yield app
    assert "Fenced off" not in app.log


def is_working(app):
    paths = [f"/workflows/{workflow['id']}" for workflow in app.api("/workflows")["items"]]
    found = [job for path in paths for job in app.api(f"{path}/runs")["runs"] + app.api(f"{path}/tests")]
    return any(job["status"] in ("queued", "running") for job in found)


def poisoned(value, poison):
    """Copies of a JSON value, each with one text or key replaced."""
    if isinstance(value, str):
        yield poison
    elif isinstance(value, list):
        for place, item in enumerate(value):
            yield from ([*value[:place], bad, *value[place + 1 :]] for bad in poisoned(item, poison))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield {poison if name == key else name: kept for name, kept in value.items()}
            yield from (value | {key: bad} for bad in poisoned(item, poison))


def test_no_operation_answers_with_a_server_error(fenced, model):
    import schemathesis
    from hypothesis import HealthCheck, Phase, given, settings
    from hypothesis import strategies as st

    app, faults, served = fenced, {}, set()
    connection, workflow = connect(app, model)["id"], upload(app, approval())
    spare = upload(app, chain("a"))
    published = app.api(f"/workflows/{upload(app, chain('a'))}/publication", {}, method="PUT")["name"]

    def ids(operation):
        """Of things that exist, so that a request gets further than 404."""
        is_change = operation.method in ("put", "patch", "delete")
        if "{name}" in operation.path or "/published-runs/" in operation.path:
            run = app.api(f"/published/{published}/runs", {"input": "Hi"})["id"]
            return {"name": published, "run_id": run}
        if "{case_id}" in operation.path or "{batch_id}" in operation.path:
            case = app.api(f"/workflows/{spare}/cases", {"input": f"Hi {operation.label}"})["id"]
            return {"case_id": case, "batch_id": app.api(f"/workflows/{spare}/tests", {})["id"]}
        if "{run_id}" in operation.path:
            run = start(app, workflow, wait=True)["id"]
            if operation.path.endswith("/resume"):
                app.api(f"/runs/{run}/stop", method="POST")
            return {"run_id": run}
        if is_change and "{connection_id}" in operation.path:
            return {"connection_id": connect(app, model)["id"]}
        if operation.method == "delete":
            return {"workflow_id": upload(app, chain("a"))}
        return {"workflow_id": spare if is_change else workflow, "connection_id": connection}

    def send(case, known, **instead):
        for name in known.keys() & (case.path_parameters or {}).keys():
            case.path_parameters[name] = known[name]
        headers = {"Authorization": f"Bearer {app.token}", "Content-Type": "application/json"}
        response = case.call(headers=headers, allow_redirects=False, timeout=60, **instead)
        if response.status_code < 300:
            served.add(case.operation.label)
        elif response.status_code >= 500:
            faults.setdefault(case.operation.label, f"{case.query!a} {instead or case.body!a}"[:500])

    def fuzz(operation):
        modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]
        known = ids(operation)

        @settings(
            max_examples=EXAMPLES,
            derandomize=True,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(st.one_of(modes))
        def check(case):
            send(case, known)
            if isinstance(case.body, dict):
                for body in [bad for poison in POISONS for bad in poisoned(case.body, poison)][:8]:
                    send(case, known, data=json.dumps(body, default=str), json=None)
            for name in case.query if isinstance(case.query, dict) else ():
                send(case, known, params={name: "a\0b"})

        check()

    schema = schemathesis.openapi.from_dict(app.api("/openapi.json"))
    schema.config.update(base_url=app.url)
    operations = [found.ok() for found in schema.get_all_operations()]
    last = [operation for operation in operations if operation.path.startswith("/api/v1/connections")]
    assert len(operations) > len(last) > 0
    for operation in operations:
        if operation not in last:
            fuzz(operation)
    eventually(lambda: not is_working(app), 60)
    for operation in last:
        fuzz(operation)
    assert not faults, app.log[-5000:]
    refused = {operation.label for operation in operations} - served
    assert len(refused) < len(served), "Most requests should get past the first checks."
    assert "Traceback" not in app.log


@pytest.mark.parametrize("poison", POISONS, ids=["nul", "surrogate"])
def test_no_text_in_a_workflow_or_a_run_is_a_server_error(fenced, model, poison):
    """The fuzzer never makes up a workflow that can be read, so these start from one that can."""
    app, drawn = fenced, approval() | {"description": "Two steps", "inputs": {"tone": {"default": "Kind"}}}
    workflow = upload(app, drawn, model)
    model.play(poison)
    requests = [("/workflows", {"source": json.dumps(bad)}) for bad in poisoned(drawn, poison)]
    run = {"input": "Hi", "variables": {"tone": "Dry"}, "model": "scripted", "wait": True}
    requests += [(f"/workflows/{workflow}/runs", bad) for bad in poisoned(run, poison)]
    waiting = start(app, workflow, wait=True)["id"]
    requests += [
        (f"/runs/{waiting}/rerun", {"replace": {"writer": poison}, "wait": True}),
        (f"/runs/{waiting}/answer", {"text": poison, "wait": True}),
    ]
    requests += [
        (f"/workflows/{workflow}/cases", bad) for bad in poisoned({"name": "N", "input": "Hi"}, poison)
    ]
    published = app.api(f"/workflows/{workflow}/publication", {}, method="PUT")["name"]
    chat = {"model": published, "messages": [{"role": "user", "content": "Hi"}]}
    requests += [("/openai/chat/completions", bad) for bad in poisoned(chat, poison)]
    requests += [(f"/published/{published}/runs", bad) for bad in poisoned({"input": "Hi"}, poison)]
    tool = {"jsonrpc": "2.0", "id": "1", "method": "tools/call"}
    tool["params"] = {"name": published, "arguments": {"input": "Hi"}}
    requests += [("/mcp", bad) for bad in poisoned(tool, poison)]
    assert [body for path, body in requests if app.request(path, body)[0] >= 500] == []
    assert "Traceback" not in app.log
