import json

import pytest
from django.urls import reverse

from designer.connections import actions
from designer.connections.models import AllowedHost, Connection, Secret
from tests.support.scripted import ScriptedServer

HTMX = {"HX-Request": "true"}
KEY = "sk-a-very-private-key"


def submit(client, url="/connections/new", **data):
    return client.post(url, {"kind": "openai_compatible", "action": "save", **data}, headers=HTMX)


def add(api, **body):
    return api.post(
        "/api/v1/connections", {"kind": "openai_compatible", **body}, content_type="application/json"
    )


@pytest.fixture
def model():
    with ScriptedServer("OK", key=KEY, listed=("nomic-embed-text", "small", "large")) as server:
        yield server


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/chat/completions"])
def test_an_address_works_however_it_was_pasted_and_a_model_is_picked(client, workspace, model, ending):
    submit(client, base_url=f" {model.origin}{ending} ", api_key=f"{KEY}\n")
    endpoint = Connection.objects.get().endpoint()
    assert (endpoint.base_url, endpoint.api_key) == (model.url, KEY)
    assert actions.default_preset(workspace).model in ("small", "large")


def test_test_lists_the_models_and_saves_nothing(client, model):
    page = submit(client, action="test", base_url=model.url, api_key=KEY)
    assert '<option value="large"' in page.text
    assert not Connection.objects.exists()


def test_a_wrong_key_is_said_in_words_and_can_be_saved_anyway(client, model):
    page = submit(client, base_url=model.url, api_key="sk-the-wrong-one")
    assert "refused" in page.text
    assert "sk-the-wrong-one" not in page.text
    assert not Connection.objects.exists()
    submit(client, action="save_anyway", base_url=model.url, api_key="sk-the-wrong-one")
    assert Connection.objects.exists()


def test_keys_and_headers_are_in_no_row_page_or_answer(api, client):
    made = add(
        api,
        base_url="http://127.0.0.1:9/v1?code=in-the-query",
        api_key=KEY,
        headers={"X-Team": "in-a-header"},
    )
    stored = Connection.objects.get()
    pages = [made, client.get("/connections/"), client.get(reverse("connections:edit", args=[stored.id]))]
    everything = json.dumps(list(Connection.objects.values()), default=str) + "".join(
        page.text for page in pages
    )
    for secret in (KEY, "in-a-header", "in-the-query"):
        assert secret not in everything
        assert secret in str(vars(stored.endpoint()))


def test_a_key_stays_while_the_address_does_and_goes_when_it_changes(api, client, model):
    url = reverse(
        "connections:edit", args=[add(api, base_url=model.url, api_key=KEY, headers={"A": "b"}).json()["id"]]
    )
    submit(client, url, base_url=model.origin, max_parallel="3")
    endpoint = Connection.objects.get().endpoint()
    assert (endpoint.api_key, endpoint.headers, endpoint.max_parallel) == (KEY, {"A": "b"}, 3)

    with ScriptedServer("OK") as elsewhere:
        page = submit(client, url, action="test", base_url=elsewhere.url, default_model="scripted")
        assert "stored key and headers are dropped" in page.text
        assert KEY not in str([dict(request.headers) for request in elsewhere.requests])
        submit(client, url, base_url=elsewhere.url)
    endpoint = Connection.objects.get().endpoint()
    assert (endpoint.base_url, endpoint.api_key, endpoint.headers) == (elsewhere.url, "", {})


@pytest.mark.parametrize(
    ("entered", "message"),
    [
        ({"base_url": "not an address"}, "not a web address"),
        ({"base_url": ""}, "has no address"),
        ({"headers": "Fine: yes\nbroken"}, "Line 2 of the extra headers"),
        ({"timeout": "soon"}, "Timeout"),
        ({"max_parallel": "0"}, "Calls at once"),
        ({"kind": "other", "other_kind": "nosuch"}, "no provider called “nosuch”"),
    ],
)
def test_bad_input_gets_one_message(client, entered, message):
    page = submit(client, **{"base_url": "http://127.0.0.1:9"} | entered)
    assert page.status_code == 422
    assert message in page.text


def test_names_are_unique(api):
    assert [add(api, kind="openai", api_key=KEY).json()["name"] for _ in range(2)] == ["openai", "openai 2"]
    assert "already a connection called" in add(api, kind="openai", name="openai").json()["detail"]


def test_a_search_service_is_never_the_model(api, workspace):
    add(api, kind="searxng", base_url="http://127.0.0.1:9", default_model="x")
    assert actions.default_preset(workspace) is None
    assert list(actions.host_for(workspace).connections) == ["searxng"]


def test_a_key_from_another_secret_key_is_reported_and_not_sent(api, client, settings, user):
    add(api, kind="openai", api_key=KEY)
    settings.SECRET_KEY = "another"
    client.force_login(user)
    assert "Enter it again" in client.get("/connections/").text
    assert Connection.objects.get().endpoint().api_key == ""


def test_the_environments_key_is_offered_to_the_servers_admin_only(client, client_as, model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    offers = client.get("/connections/offers").text
    assert "OPENAI_BASE_URL" in offers
    assert 'value="openai"' not in offers
    colleague = client_as("admin")
    assert "button" not in colleague.get("/connections/offers").text
    assert colleague.post("/connections/adopt", {"offer": "openai_compatible"}).status_code == 403
    client.post("/connections/adopt", {"offer": "openai_compatible"})
    assert Connection.objects.get().endpoint().api_key == KEY


def test_a_workspace_admin_reaches_a_private_address_only_once_it_is_allowed(client, client_as, model):
    colleague = client_as("admin")
    assert "not a public address" in submit(colleague, base_url=model.url, api_key=KEY).text
    assert "key of its own" in submit(colleague, kind="anthropic").text
    assert colleague.post("/connections/hosts", {"host": model.url}).status_code == 403
    client.post("/connections/hosts", {"host": model.url})
    assert AllowedHost.objects.get().host == model.origin.removeprefix("http://")
    submit(colleague, base_url=model.url, api_key=KEY)
    assert Connection.objects.exists()


def test_an_editor_cannot_change_connections(client_as):
    assert submit(client_as("editor")).status_code == 403


def test_a_secret_is_bound_to_its_host_and_never_shown(client, workspace):
    client.post("/connections/secrets", {"name": "CRM", "host": "https://API.example.com/v2", "value": KEY})
    secret = actions.host_for(workspace).secrets["CRM"]
    assert (secret.host, secret.value) == ("api.example.com", KEY)
    assert KEY not in client.get("/connections/").text + Secret.objects.get().sealed
    moved = client.post("/connections/secrets", {"name": "CRM", "host": "other.example.com", "value": ""})
    assert (moved.status_code, Secret.objects.get().host) == (400, "api.example.com")


def test_the_work_folder_may_not_hold_the_data_folder(client, workspace, settings, tmp_path):
    assert "own data" in client.post("/connections/folder", {"path": settings.DATA_FOLDER.parent}).text
    client.post("/connections/folder", {"path": tmp_path})
    assert actions.host_for(workspace).workdir == tmp_path
