import re

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from designer.accounts import actions
from designer.accounts.models import Invitation, Membership, ResetLink

NEW = "purple monkey dishwasher"
RESET = {"new_password1": NEW, "new_password2": NEW}


def secret_in(response):
    assert response.status_code == 200, response.text
    return re.search(r'id="secret" value="(?:http://testserver)?([^"]+)"', response.text)[1]


def invite(client, role="editor"):
    return secret_in(client.post("/invitations/new", {"role": role}))


def join(path, name, client=None):
    return (client or Client()).post(path, {"username": name, "password1": NEW, "password2": NEW})


def test_an_invitation_lets_one_person_in(client, workspace):
    path, ana = invite(client, "viewer"), Client()
    assert path.rpartition("/")[2] not in str(Invitation.objects.values())
    assert "already in this workspace" in client.post(path).text
    assert join(path, "OWNER").status_code == 422
    assert join(path, "ana", ana).status_code == 302
    assert ana.get("/").status_code == 200
    joined = Membership.objects.get(user__username="ana")
    assert (joined.workspace, joined.role, joined.user.is_superuser) == (workspace, "viewer", False)
    assert join(path, "bob").status_code == 404


@pytest.mark.parametrize("ending", ["withdrawn", "old", "maker demoted", "maker removed"])
def test_an_invitation_ends(client, colleague, ending):
    ana = colleague("ana", "admin")
    path = invite(ana.client)
    match ending:
        case "withdrawn":
            client.post(f"/invitations/{Invitation.objects.get().id}/withdraw")
        case "old":
            Invitation.objects.update(expires_at=timezone.now())
        case "maker demoted":
            client.post(f"/members/{ana.id}/role", {"role": "editor"})
        case "maker removed":
            client.post(f"/members/{ana.id}/remove")
    assert join(path, "bob").status_code == 404
    assert not User.objects.filter(username="bob").exists()


def test_workspaces_are_made_joined_and_switched(client, colleague, workspace):
    client.post("/workspaces/new", {"name": "Second"})
    client.post("/examples/support-triage")
    ana = colleague("ana")
    assert ana.client.post("/workspaces/new", {"name": "Mine"}).status_code == 403
    ana.client.post(invite(client))
    second = ana.client.get("/").wsgi_request.workspace
    assert (second.name, second.workflows.count(), workspace.workflows.count()) == ("Second", 1, 0)
    ana.client.post(f"/workspaces/{workspace.id}/enter")
    assert ana.client.get("/").wsgi_request.workspace == workspace


def test_the_last_admin_stays(client, owner, colleague):
    ana = colleague("ana")
    assert "needs an admin" in client.post(f"/members/{owner.id}/remove").text
    assert "needs an admin" in client.post(f"/members/{owner.id}/role", {"role": "viewer"}, follow=True).text
    client.post(f"/members/{ana.id}/role", {"role": "admin"})
    client.post(f"/members/{owner.id}/remove")
    assert ana.client.post(f"/members/{ana.id}/remove").status_code == 400
    assert list(Membership.objects.values_list("user__username", "role")) == [("ana", "admin")]


def test_a_server_admin_is_not_put_out_by_a_workspace_admin(owner, colleague):
    ana = colleague("ana", "admin")
    assert ana.client.post(f"/members/{owner.id}/remove").status_code == 403
    assert ana.client.post(f"/members/{owner.id}/role", {"role": "viewer"}).status_code == 403


def test_an_editor_manages_nobody_but_may_leave(colleague):
    ana, bob = colleague("ana"), colleague("bob")
    for path in (
        f"/members/{bob.id}/remove",
        f"/members/{ana.id}/role",
        f"/members/{bob.id}/reset",
        "/workspace/",
    ):
        assert ana.client.post(path, {"role": "admin"}).status_code == 403
    token = {"Authorization": f"Bearer {actions.new_token(ana)}"}
    ana.client.post(f"/members/{ana.id}/remove")
    assert "You are in no workspace" in ana.client.get("/").text
    assert Client().get("/api/v1/workflows", headers=token).status_code == 401


def test_an_admin_resets_a_password(colleague):
    ana, bob, fresh = colleague("ana", "admin"), colleague("bob"), Client()
    replaced, path = (secret_in(ana.client.post(f"/members/{bob.id}/reset")) for _ in range(2))
    assert path.rpartition("/")[2] not in str(ResetLink.objects.values())
    assert fresh.post(replaced, RESET).status_code == 404
    assert fresh.post(path, RESET).status_code == 302
    assert (fresh.get("/").status_code, bob.client.get("/").status_code) == (200, 401)
    assert Client().post(path, RESET).status_code == 404


@pytest.mark.parametrize("reach", ["server", "workspace"])
def test_a_reset_leads_nowhere_that_its_maker_cannot_go(client, colleague, reach):
    ana, bob = colleague("ana", "admin"), colleague("bob")
    made_before = secret_in(ana.client.post(f"/members/{bob.id}/reset"))
    if reach == "server":
        User.objects.filter(username="bob").update(is_superuser=True)
    else:
        actions.new_workspace(bob.user, "Bob's")
    assert ana.client.post(f"/members/{bob.id}/reset").status_code == 403
    assert Client().post(made_before, RESET).status_code == 404
    assert Client().post(secret_in(client.post(f"/members/{bob.id}/reset")), RESET).status_code == 302


def test_a_token_is_seen_once_and_revoked_by_its_owner_or_an_admin(client, colleague):
    ana, bob = colleague("ana"), colleague("bob")
    secret = secret_in(ana.client.post("/tokens/", {"name": "Nightly"}))
    program = Client(headers={"Authorization": f"Bearer {secret}"})
    page = ana.client.get("/tokens/").text
    assert ("Nightly" in page, secret in page) == (True, False)
    assert "Nightly" not in bob.client.get("/tokens/").text
    revoke = f"/tokens/{ana.tokens.get().id}/revoke"
    assert bob.client.post(revoke).status_code == 404
    assert program.get("/api/v1/workflows").status_code == 200
    client.post(revoke)
    assert program.get("/api/v1/workflows").status_code == 401


def test_the_members_page_asks_the_same_of_any_number(client, colleague, django_assert_max_num_queries):
    for number in range(12):
        actions.new_token(colleague(f"person{number}"))
    for path in ("/members/", "/tokens/"):
        with django_assert_max_num_queries(7):
            assert "person11" in client.get(path).text
