from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from designer.accounts import actions
from designer.accounts.models import SignInLink, Token


def test_a_link_signs_in_once(user):
    path = actions.new_sign_in_path(user)
    first, second = Client(), Client()
    assert first.get(path).status_code == 302
    assert first.get("/inbox/").status_code == 200
    assert first.get(path).status_code == 302
    refusal = second.get(path)
    assert refusal.status_code == 401
    assert "already used" in refusal.text
    assert "callsheet link" in refusal.text


def test_an_old_link_does_not_sign_in(user, stranger):
    path = actions.new_sign_in_path(user)
    SignInLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert stranger.get(path).status_code == 401
    assert stranger.get("/inbox/").status_code == 401


def test_tokens_and_links_are_not_stored(owner):
    token, path = actions.new_token(owner), actions.new_sign_in_path(owner.user)
    stored = str([*Token.objects.values(), *SignInLink.objects.values()])
    assert token not in stored
    assert path.rpartition("/")[2] not in stored


def test_there_is_one_owner(owner):
    assert actions.owner() == owner


@pytest.mark.parametrize("path", ["/", "/connections/", "/inbox/", "/api/v1/docs", "/api/v1/openapi.json"])
def test_a_stranger_is_refused(stranger, path):
    assert stranger.get(path).status_code == 401


def test_the_api_takes_a_token_and_not_a_cookie(api, client, stranger):
    assert api.get("/api/v1/connections").status_code == 200
    assert client.get("/api/v1/connections").status_code == 401
    refusal = stranger.get("/api/v1/connections", headers={"Authorization": "Bearer wrong"})
    assert refusal.status_code == 401
    assert "callsheet token" in refusal.json()["detail"]


def test_a_token_ends_with_its_owners_account(api, user):
    user.is_active = False
    user.save()
    assert api.get("/api/v1/connections").status_code == 401


def test_a_form_from_another_site_is_refused(user):
    client = Client(enforce_csrf_checks=True)
    client.force_login(user)
    refusal = client.post("/connections/hosts", {"host": "intranet.test"})
    assert refusal.status_code == 403
    assert "reload" in refusal.text


def test_pages_allow_no_inline_or_outside_script(client):
    policy = client.get("/inbox/")["Content-Security-Policy"]
    assert "default-src 'self';" in policy
    assert "unsafe" not in policy


def test_the_api_docs_load_nothing_from_elsewhere(client):
    page = client.get("/api/v1/docs")
    assert "swagger-ui-bundle.js" in page.text
    assert "https://" not in page.text
    assert "/api/v1/runs/{run_id}/answer" in client.get("/api/v1/openapi.json").json()["paths"]
