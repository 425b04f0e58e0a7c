import asyncio
import http.client
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from django.urls import reverse

from designer import handler, turns
from tests.support.app import eventually
from tests.support.scripted import Hold, ScriptedServer, say
from tests.support.teams import chain, upload

LARGEST_REQUEST = 20 * 2**20


def send(app, method, path, headers, body=None):
    connection = http.client.HTTPConnection("127.0.0.1", app.port, timeout=30)
    connection.request(method, path, body, headers)
    response = connection.getresponse()
    return response.status, response.read().decode()


def test_the_health_check_needs_no_token(app):
    assert send(app, "GET", "/healthz", {}) == (200, json.dumps({"status": "ok"}))


def test_a_request_that_is_too_large_is_refused_before_it_is_read(app):
    status, text = send(app, "POST", "/api/v1/workflows", {"Content-Length": str(LARGEST_REQUEST + 1)})
    assert status == 413
    assert "at most 20 MB" in text


def test_a_request_of_unstated_size_is_refused_once_it_passes_the_limit(app):
    with socket.create_connection(("127.0.0.1", app.port), timeout=30) as sender:
        sender.sendall(
            b"POST /api/v1/workflows HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"
        )
        # The last chunk never comes.
        sender.sendall(b"%x\r\n" % (LARGEST_REQUEST + 1) + b"x" * (LARGEST_REQUEST + 1))
        assert sender.recv(12) == b"HTTP/1.1 413"


def test_callers_who_leave_while_they_wait_hold_up_nobody(app):
    hold = Hold()
    with ScriptedServer(say("Late").held(hold)) as model:
        path = f"/workflows/{upload(app, chain('a'), model)}/runs"
        headers = {"Authorization": f"Bearer {app.token}", "Content-Type": "application/json"}
        for number in range(1, handler.KEPT_THREADS + 2):
            with closing(http.client.HTTPConnection("127.0.0.1", app.port)) as caller:
                caller.request("POST", f"/api/v1{path}", json.dumps({"input": "Hi", "wait": True}), headers)
                eventually(lambda number=number: model.in_flight == number)
        assert {run["status"] for run in app.api(path)["runs"]} == {"running"}
        hold.release()
        eventually(lambda: {run["status"] for run in app.api(path)["runs"]} == {"finished"})


def test_an_input_that_is_too_long_is_refused(app):
    body = {"input": "x" * 2_000_001, "rehearse": True}
    refusal = app.api(f"/workflows/{upload(app, chain('a'))}/runs", body, status=400)
    assert "at most 2,000,000 characters" in refusal["detail"]


def test_another_host_name_is_refused_with_the_setting_to_change(app):
    status, text = send(app, "GET", "/healthz", {"Host": "elsewhere.test"})
    assert status == 400
    assert "CALLSHEET_URL" in text


def test_a_nul_is_refused_in_a_workflow_or_a_form_but_its_spelling_is_kept(api, client):
    def add(text):
        source = json.dumps({"nodes": {"a": {"instructions": text}}})
        return api.post("/api/v1/workflows", {"source": source}, content_type="application/json")

    assert "NUL character" in add("a\0b").json()["detail"]
    kept = add("a\\u0000b").json()
    assert "a\\u0000b" in kept["source"]
    naming = reverse("workflows:name_version", args=[kept["id"], 1])
    assert "NUL character" in client.post(naming, {"name": "a\0b"}).text


def test_a_burst_of_requests_is_worked_on_a_few_at_a_time_and_those_that_wait_make_way(monkeypatch):
    monkeypatch.setattr(turns, "LONGEST_SECONDS", 600)
    turns._lanes.clear()
    begun = []

    async def request(method, *, waits):
        await turns.Turn(method).begin()
        begun.append(method)
        if waits:
            await asyncio.to_thread(turns.step_aside)

    async def burst():
        await asyncio.gather(*(request("POST", waits=True) for _ in range(20)))
        begun.clear()
        busy = [asyncio.create_task(request("POST", waits=False)) for _ in range(20)]
        await asyncio.create_task(request("GET", waits=False))
        await asyncio.wait(busy, timeout=0.05)

    # In a thread, because a browser's event loop may be running in this one.
    with ThreadPoolExecutor() as thread:
        thread.submit(asyncio.run, burst()).result(30)
    assert sorted(begun) == ["GET"] + ["POST"] * turns.AT_ONCE
