"""Walks the URL conf, so that a new route is tried without anyone remembering to add it.

A route that takes a new kind of id, or needs a body, fails here until it is given one below.
"""

import re
from dataclasses import dataclass
from io import BytesIO

import pytest
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver

from designer.accounts import actions as accounts
from designer.accounts import members
from designer.accounts.models import Invitation, Membership, Token, Workspace
from designer.cases import actions as cases
from designer.cases.models import Batch
from designer.connections.models import Connection, Secret
from designer.publishing import actions as publishing
from designer.publishing import using
from designer.runs import actions as runs
from designer.runs.models import Question, encode
from designer.workflows import actions as workflows
from orchestration.cases.case import Case
from orchestration.spec import WorkflowSpec
from tests.support.scripted import ScriptedServer

PRIVATE = "zanzibar"
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")
WRITE = re.compile(r'\s*(INSERT|UPDATE|DELETE)(?!.{0,12}"django_session")')

OPEN_TO_ALL = {"health", "accounts:sign_in", "accounts:sign_out"}
# The secret in the address is the permission. They are walked with a wrong one.
BY_SECRET = {"accounts:link", "accounts:join", "accounts:reset", "publishing:playback"}
FOR_USERS = {
    *("api:published_workflows", "api:published_start", "api:published_answer", "api:published_stop"),
    *("api:published_models", "api:published_model", "api:published_chat", "api:published_tools"),
}
PUBLISHED_PAGES = {"publishing:page", "publishing:answer", "publishing:turn", "publishing:stop"}
VIEWERS_MAY_POST = {
    *("accounts:account", "accounts:tokens", "accounts:switch", "accounts:revoke_token"),
    *FOR_USERS,
    *PUBLISHED_PAGES,
}
FOR_SERVER_ADMINS = {"connections:hosts", "connections:programs", "connections:folder", "connections:adopt"}
# These choose among things that belong to no workspace.
NOT_OBJECTS = {"slug", "format", "ending"}
QUERIES = {"runs:compare": "?run={run_id}&run={run_id}"}
BODIES = {
    "workflows:change": {"op": "add", "kind": "agent", "tab": "t", "revision": 1, "showing_at": 1},
    # It finds the model and then refuses, since no worker is here to answer.
    "api:published_chat": {"model": PRIVATE, "messages": [{"role": "assistant", "content": "Hello"}]},
}


@dataclass
class Route:
    name: str
    pattern: str

    @property
    def is_api(self):
        return self.name.startswith("api:")

    @property
    def names_an_object(self):
        return bool(set(PARAMETER.findall(self.pattern)) - NOT_OBJECTS) or self.name in BODIES


def routes(resolver=None, prefix="/", namespace=""):
    for entry in (resolver or get_resolver()).url_patterns:
        pattern = prefix + str(entry.pattern)
        if isinstance(entry, URLResolver):
            yield from routes(entry, pattern, f"{entry.namespace}:" if entry.namespace else namespace)
        else:
            yield Route(f"{namespace}{entry.name}", pattern)


class Caller:
    def __init__(self, membership=None, **token):
        self.browser, self.program = Client(), Client()
        if membership:
            secret = accounts.new_token(membership, **token)
            self.program = Client(headers={"Authorization": f"Bearer {secret}"})
            self.browser.force_login(membership.user)
            self.browser = self.program if token else self.browser

    def walk(self, objects):
        """Each route with each method that it has, and whether that wrote anything. All is undone."""
        for route in routes():
            if route.name in OPEN_TO_ALL or route.name == "api:api-root":
                continue
            known = objects | ({"format": "csv"} if route.name == "cases:download" else {})
            path = PARAMETER.sub(r"{\1}", route.pattern).format_map(known)
            path += QUERIES.get(route.name, "").format_map(known)
            for method in METHODS if route.is_api else METHODS[:2]:
                with transaction.atomic():
                    with CaptureQueriesContext(connection) as queries:
                        response = self.send(route, method, path)
                    transaction.set_rollback(True)
                if response.status_code != 405:
                    yield route, method, response, any(WRITE.match(query["sql"]) for query in queries)

    def send(self, route, method, path):
        if path.endswith("/cases/file") and method == "POST":
            return self.program.post(path, {"file": BytesIO(b"input\nHello\n")})
        client = self.program if route.is_api else self.browser
        return client.generic(method, path, encode(BODIES.get(route.name, {})), "application/json")


def member_of(workspace, role, name):
    return Membership.objects.create(workspace=workspace, user=User.objects.create_user(name), role=role)


@pytest.fixture
def objects(owner, workspace, user):
    """One of everything in the owner's workspace, by the names that addresses use."""
    with ScriptedServer("Hello") as model:
        link = Connection.objects.create(
            workspace=workspace, name=PRIVATE, kind="openai_compatible", base_url=model.url, default_model="m"
        )
        Secret.objects.create(workspace=workspace, name=PRIVATE)
        spec = WorkflowSpec.model_validate({"name": PRIVATE, "nodes": {"a": {"instructions": PRIVATE}}})
        workflow = workflows.create(workspace, spec, user)
        publication = publishing.publish(workflow, None, publishing.Settings())
        run = using.start(publication, user, PRIVATE, {}, as_chat=True, on_page=True)
        asked = {"node": "a", "request": {"wants": "approval", "ask": PRIVATE, "show": "", "choices": []}}
        question = Question.objects.create(id=run.id, run=run, asked=encode(asked))
        runs.stop(runs.start(workflow.head, user, input=PRIVATE))
        members.invite(owner, "editor", PRIVATE)
        accounts.new_token(owner, PRIVATE)
        yield {
            "workspace_id": workspace.id,
            "member_id": member_of(workspace, "editor", PRIVATE).id,
            "invitation_id": Invitation.objects.get().id,
            "token_id": Token.objects.get().id,
            "connection_id": link.id,
            "workflow_id": workflow.id,
            "number": 1,
            **dict.fromkeys(["run_id", "like", "chat_id"], run.id),
            "question_id": question.id,
            "case_id": cases.add(workflow, Case(input=PRIVATE)).id,
            "batch_id": Batch.objects.create(
                workflow=workflow,
                revision=workflow.head,
                has_every_case=True,
                total=1,
                ended_at=run.created_at,
            ).id,
            "name": publication.name,
            "key": publication.key,
            "secret": "not-a-secret",
            "slug": "support-triage",
            "format": "yaml",
            "ending": "csv",
        }


def test_the_objects_are_real(objects, owner):
    """Or every 404 in the other tests would prove nothing."""
    answers = list(Caller(owner).walk(objects))
    reached = {route.name for route, _, response, _ in answers if response.status_code != 404}
    # These two need a workflow in the bin, and one with a sub-workflow.
    expected = {"workflows:restore", "workflows:open_inner", *BY_SECRET}
    assert {route.name for route, *_ in answers} - reached <= expected
    assert len(reached) > 100
    assert [(r.name, method) for r, method, response, _ in answers if response.status_code >= 500] == []


def test_a_stranger_gets_nothing(objects):
    faults = [
        (route.name, method, response.status_code)
        for route, method, response, wrote in Caller().walk(objects)
        if response.status_code not in ((401, 404) if route.name in BY_SECRET else (401,))
        or wrote
        or PRIVATE in response.text.replace(response.wsgi_request.path, "")
    ]
    assert faults == []


def test_an_admin_of_another_workspace_finds_nothing_of_this_one(objects):
    outsider = Caller(member_of(Workspace.objects.create(name="Elsewhere"), "admin", "outsider"))
    faults = []
    for route, method, response, wrote in outsider.walk(objects):
        if route.name in BY_SECRET:
            continue
        if route.names_an_object or route.name in FOR_SERVER_ADMINS:
            refused = 403 if route.name in {*PUBLISHED_PAGES, *FOR_SERVER_ADMINS} else 404
            is_right = response.status_code == refused and not wrote
        else:
            is_right = PRIVATE not in response.text
        faults += [] if is_right else [(route.name, method, response.status_code)]
    assert faults == []


def test_a_viewer_changes_nothing(objects, workspace):
    faults = [
        (route.name, method, response.status_code)
        for route, method, response, wrote in Caller(member_of(workspace, "viewer", "viewer")).walk(objects)
        if route.name not in BY_SECRET
        and (method == "GET" or route.name not in VIEWERS_MAY_POST)
        and (wrote or response.status_code >= 500 or (method != "GET" and response.status_code != 403))
    ]
    assert faults == []


def test_a_token_for_published_workflows_opens_nothing_else(objects, owner):
    answers = list(Caller(owner, published_only=True).walk(objects))
    opened = {route.name for route, _, response, _ in answers if response.status_code not in (401, 403)}
    assert opened - BY_SECRET == FOR_USERS
