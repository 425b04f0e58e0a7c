import http.client
import json

from tests.support.teams import chain, upload


def send(app, method, path, headers, body=None):
    connection = http.client.HTTPConnection("127.0.0.1", app.port, timeout=30)
    connection.request(method, path, body, headers)
    response = connection.getresponse()
    return response.status, response.read().decode()


def test_the_health_check_needs_no_token(app):
    assert send(app, "GET", "/healthz", {}) == (200, json.dumps({"status": "ok"}))


def test_a_request_that_is_too_large_is_refused_before_it_is_read(app):
    status, text = send(app, "POST", "/api/v1/workflows", {"Content-Length": str(21 * 2**20)})
    assert status == 413
    assert "at most 20 MB" in text


def test_an_input_that_is_too_long_is_refused(app):
    body = {"input": "x" * 2_000_001, "rehearse": True}
    refusal = app.api(f"/workflows/{upload(app, chain('a'))}/runs", body, status=400)
    assert "at most 2,000,000 characters" in refusal["detail"]


def test_another_host_name_is_refused_with_the_setting_to_change(app):
    status, text = send(app, "GET", "/healthz", {"Host": "elsewhere.test"})
    assert status == 400
    assert "CALLSHEET_URL" in text
