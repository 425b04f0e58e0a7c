"""A workspace filled to given sizes through Callsheet's own API, with Django and a worker in this process."""

import json
import time
from itertools import count
from typing import Any

from django.contrib.auth.models import User
from django.http import HttpResponse
from django.test import Client

from benchmarks.contenders import MODEL
from designer.accounts import actions as accounts
from designer.accounts.models import Invitation, Membership, Token
from designer.cases.models import Batch
from designer.publishing.models import PlaybackLink, Publication
from designer.runs.models import WORKING, Run
from tests.support import teams

from . import Sizes


class Workspace:
    def __init__(self, sizes: Sizes, model_url: str) -> None:
        self.sizes, self.model_url, self.numbers = sizes, model_url, count()
        self.source = json.dumps(sizes.workflow())
        owner = accounts.owner()
        self.browser = Client(SERVER_NAME="127.0.0.1")
        self.browser.get(accounts.new_sign_in_path(owner.user))
        bearer = {
            "Authorization": f"Bearer {accounts.new_token(owner)}",
            "Accept": "application/json, text/event-stream",
        }
        self.program = Client(SERVER_NAME="127.0.0.1", headers=bearer)

        connections = [self.new_connection() for _ in range(sizes.workflows // 2)]
        self.id = self.new_workflow()
        self.approval = self.api("/workflows", {"source": json.dumps(teams.approval())})["id"]
        for _ in range(sizes.workflows):
            self.new_workflow()
        for _ in range(sizes.workflows // 2):
            self.binned_workflow()
        for _ in range(sizes.revisions - 1):
            self.send("POST", f"/workflows/{self.id}/change", self.typing(), as_json=True)
        for _ in range(sizes.runs):
            self.api(f"/workflows/{self.id}/runs", {"input": sizes.text, "wait": True})
        for _ in range(sizes.runs // 2):
            self.waiting_run()
        cases = [self.new_case() for _ in range(sizes.runs // 2)]
        chat = self.chat(sizes.runs // 2)
        run = self.finished_run()
        self.publish(self.id, name="orders")
        self.send("POST", f"/runs/{run}/share", {})
        self.playback_key = PlaybackLink.objects.get().key
        # What fills each route's parameters.
        self.ids = {
            "workflow_id": self.id,
            "run_id": run,
            "like": run,
            "name": "orders",
            "key": Publication.objects.get().key,
            "chat_id": chat,
            "number": sizes.revisions - 1,
            "connection_id": connections[0],
            "case_id": cases[0],
            "batch_id": self.api(f"/workflows/{self.id}/tests", {"wait": True})["id"],
        }

    def send(self, method: str, path: str, body: Any = None, *, as_json: bool = False) -> HttpResponse:
        client = self.program if path.startswith("/api/") else self.browser
        options = {"content_type": "application/json"} if as_json else {}
        response = getattr(client, method.lower())(path, body, **options)
        is_edit = path.endswith("/change") and response.status_code == 200
        if response.status_code >= 400 or (is_edit and "refused" in response.json()):
            raise Refused(response)
        return response

    def api(self, path: str, body: dict) -> Any:
        return self.send("POST", f"/api/v1{path}", body, as_json=True).json()

    def come_to_rest(self) -> None:
        while Run.objects.filter(status__in=WORKING).exists() or Batch.objects.filter(ended_at=None).exists():
            time.sleep(0.02)

    def connection(self) -> dict:
        name = f"model {next(self.numbers)}"
        return {"name": name, "kind": "openai_compatible", "base_url": self.model_url, "default_model": MODEL}

    def new_connection(self) -> str:
        return self.api("/connections", self.connection())["id"]

    def new_workflow(self) -> str:
        return self.api("/workflows", {"source": self.source})["id"]

    def binned_workflow(self) -> str:
        self.send("DELETE", f"/api/v1/workflows/{(binned := self.new_workflow())}")
        return binned

    def fill_bin(self) -> dict:
        workflow = self.new_workflow()
        for _ in range(self.sizes.runs):
            self.api(
                f"/workflows/{workflow}/runs", {"input": self.sizes.text, "rehearse": True, "wait": True}
            )
        self.send("DELETE", f"/api/v1/workflows/{workflow}")
        return {"form": {"shown": workflow}}

    def nesting_workflow(self) -> str:
        nesting = {"nodes": {"inner": {"kind": "workflow", "workflow": self.sizes.workflow()}}}
        return self.api("/workflows", {"source": json.dumps(nesting)})["id"]

    def simulated_run(self) -> str:
        player = {"kind": "fixed"}
        rules = {"environment": {"price": {}}, "max_rounds": self.sizes.events // 8}
        source = {"simulation": rules, "start": ["a", "b"], "nodes": {"a": player, "b": player}}
        workflow = self.api("/workflows", {"source": json.dumps(source)})["id"]
        return self.api(f"/workflows/{workflow}/runs", {"wait": True})["id"]

    def new_member(self) -> dict[str, int]:
        user = User.objects.create_user(f"member{next(self.numbers)}")
        return {"member_id": Membership.objects.create(workspace=accounts.owner().workspace, user=user).id}

    def new_token(self) -> dict[str, int]:
        accounts.new_token(accounts.owner())
        return {"token_id": Token.objects.latest("id").id}

    def new_invitation(self) -> dict[str, int]:
        self.send("POST", "/invitations/new", {"role": "editor"})
        return {"invitation_id": Invitation.objects.latest("id").id}

    def changed_source(self) -> str:
        return json.dumps(self.sizes.workflow() | {"description": f"Draft {next(self.numbers)}"})

    def typing(self) -> dict:
        """An edit from a tab of its own, so that it is not merged with the one before."""
        number = next(self.numbers)
        typed = {"op": "set", "path": "description", "values": [f"Draft {number}"], "tab": f"tab {number}"}
        return typed | {"selection": {"nodes": ["n1"]}}

    def new_case(self) -> str:
        return self.api(f"/workflows/{self.id}/cases", {"input": f"Case {next(self.numbers)}"})["id"]

    def request(self) -> dict:
        return {"input": self.sizes.text, "variables": self.sizes.orders}

    def finished_run(self) -> str:
        run = self.api(f"/workflows/{self.id}/runs", self.request() | {"wait": True})
        assert run["status"] == "finished", run["error"]
        return run["id"]

    def waiting_run(self) -> dict[str, str]:
        run = self.api(f"/workflows/{self.approval}/runs", {"input": self.sizes.text, "wait": True})
        return {"run_id": run["id"], "question_id": run["questions"][0]["id"]}

    def stopped_run(self) -> str:
        return self.api(f"/runs/{self.waiting_run()['run_id']}/stop", {})["id"]

    def publish(self, workflow: str, **settings: str) -> str:
        self.send("PUT", f"/api/v1/workflows/{workflow}/publication", settings, as_json=True)
        return workflow

    def published_run(self) -> dict[str, str]:
        page = self.send("POST", f"/use/{self.ids['key']}/", {"input": self.sizes.text})
        return {"run_id": page["Location"].split("/")[-2]}

    def chat(self, turns: int) -> str:
        message = {"input": self.sizes.text}
        url = self.send("POST", f"/workflows/{self.id}/chat/", message)["Location"]
        for _ in range(turns - 1):
            self.come_to_rest()
            self.send("POST", url, message)
        self.come_to_rest()
        return url.split("/")[-2]


class Refused(Exception):
    def __init__(self, response: HttpResponse) -> None:
        self.status = response.status_code
        is_json = "json" in response.get("Content-Type", "")
        super().__init__(
            f"{self.status} {response.content[:150].decode(errors='replace') if is_json else ''}"
        )
