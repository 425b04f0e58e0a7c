"""Pages and API operations. Those that read are found in the URL table; those that write need a body."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.urls import get_resolver

from designer.api import api
from orchestration.formats.export import FORMATS

from . import Operation
from .workspace import Workspace

WORKFLOW, RUN = "/workflows/{workflow_id}", "/runs/{run_id}"
API = "/api/v1"


def _paths(patterns: list, prefix: str = "/") -> Iterator[str]:
    for pattern in patterns:
        path = prefix + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", str(pattern.pattern))
        yield from _paths(pattern.url_patterns, path) if hasattr(pattern, "url_patterns") else [path]


def routes() -> list[str]:
    """Each API operation, and each page's path, which does not say what methods it takes."""
    schema = api.get_openapi_schema()["paths"]
    pages = [path for path in _paths(get_resolver().url_patterns) if not path.startswith(API)]
    return [f"{method.upper()} {path}" for path in schema for method in schema[path]] + pages


def _reads(space: Workspace) -> dict[str, Callable[[], dict]]:
    reads: dict[str, Callable[[], dict]] = {}
    for route in routes():
        method, _, path = route.rpartition(" ")
        if method in ("GET", "") and set(re.findall(r"{(\w+)}", path)) <= space.ids.keys():
            reads[f"GET {path}"] = dict
    for format in FORMATS:
        reads[f"GET {WORKFLOW}/export/{{format}} ({format})"] = partial(dict, format=format)
    for format in ("csv", "xlsx"):
        reads[f"GET {WORKFLOW}/tests/cases.{{format}} ({format})"] = partial(dict, format=format)
    return reads | {
        "GET / (search)": lambda: {"form": {"q": "N2"}},
        f"GET {WORKFLOW}/runs/ (search)": lambda: {"form": {"q": "invoice"}},
        f"GET {RUN}/turn": lambda: {"run_id": space.ids["chat_id"]},
        f"GET {WORKFLOW}/runs/compare": lambda: {
            "form": {"run": [space.ids["run_id"], space.ids["chat_id"]]}
        },
        f"GET {API}/published-runs/{{run_id}}": space.published_run,
        "GET /use/{key}/{run_id}/": space.published_run,
        "GET /use/{key}/{run_id}/turn": space.published_run,
        f"GET {RUN}/rounds.{{ending}}": lambda: {"run_id": space.simulated_run(), "ending": "csv"},
        "GET /playback/{key}": lambda: {"key": space.playback_key},
    }


def _writes(space: Workspace) -> dict[str, Callable[[], dict]]:
    """What to send, and any ids to use instead of the usual. Those that change the workflow come last."""
    text, source = space.sizes.text, space.source

    def cases_file() -> dict:
        return {"form": {"file": SimpleUploadedFile("cases.csv", space.sizes.cases_file())}}

    def after_typing(command: dict) -> dict:
        space.send("POST", f"/workflows/{space.id}/change", space.typing(), as_json=True)
        return {"json": command}

    def mcp(method: str, **params: object) -> dict:
        return {"json": {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}}

    first = {"selection": {"nodes": ["n0"]}}
    return {
        f"POST {API}{WORKFLOW}/runs": lambda: {"json": space.request()},
        f"POST {API}{WORKFLOW}/runs (wait)": lambda: {"json": space.request() | {"wait": True}},
        f"POST {API}{RUN}/rerun": lambda: {"json": {}},
        f"POST {API}{RUN}/answer": lambda: space.waiting_run() | {"json": {}},
        f"POST {API}{RUN}/stop": space.waiting_run,
        f"POST {API}{RUN}/resume": lambda: {"run_id": space.stopped_run(), "json": {}},
        f"DELETE {API}{RUN}": lambda: {"run_id": space.finished_run()},
        f"POST {WORKFLOW}/runs/new": lambda: {"form": {"input": text}},
        f"POST {WORKFLOW}/chat/": lambda: {"form": {"input": text}},
        f"POST {WORKFLOW}/chat/{{chat_id}}/": lambda: {"form": {"input": text}},
        f"POST {RUN}/rerun": dict,
        f"POST {RUN}/questions/{{question_id}}": space.waiting_run,
        f"POST {RUN}/stop": space.waiting_run,
        f"POST {RUN}/resume": lambda: {"run_id": space.stopped_run()},
        f"POST {RUN}/delete": lambda: {"run_id": space.finished_run()},
        f"POST {API}/published/{{name}}/runs (wait)": lambda: {"json": {"input": text, "wait": True}},
        f"POST {API}/published-runs/{{run_id}}/stop": space.published_run,
        f"POST {API}/openai/chat/completions (wait)": lambda: {
            "json": {"model": space.ids["name"], "messages": [{"role": "user", "content": text}]}
        },
        f"POST {API}/mcp (list)": partial(mcp, "tools/list"),
        f"POST {API}/mcp (wait)": partial(
            mcp, "tools/call", name=space.ids["name"], arguments={"input": text}
        ),
        "POST /use/{key}/": lambda: {"form": {"input": text}},
        "POST /use/{key}/{run_id}/stop": space.published_run,
        f"PUT {API}{WORKFLOW}/publication": lambda: {"json": {}},
        f"PATCH {API}{WORKFLOW}/publication": lambda: {"json": {"runs_per_day": 4000}},
        f"DELETE {API}{WORKFLOW}/publication": lambda: {"workflow_id": space.publish(space.new_workflow())},
        f"POST {API}{WORKFLOW}/tests": lambda: {"json": {}},
        f"POST {API}/tests/{{batch_id}}/stop": dict,
        f"POST {API}{WORKFLOW}/cases": lambda: {"json": {"input": text}},
        f"POST {API}{WORKFLOW}/cases/file": cases_file,
        f"PUT {API}/cases/{{case_id}}": lambda: {"json": {"input": text}},
        f"DELETE {API}/cases/{{case_id}}": lambda: {"case_id": space.new_case()},
        f"POST {WORKFLOW}/tests/upload": cases_file,
        "POST /tests/{batch_id}/stop": dict,
        "POST /cases/{case_id}/delete": lambda: {"case_id": space.new_case()},
        f"POST {API}/connections": lambda: {"json": space.connection()},
        f"PATCH {API}/connections/{{connection_id}}": lambda: {"json": {"timeout": 60}},
        f"POST {API}/connections/{{connection_id}}/test": dict,
        f"DELETE {API}/connections/{{connection_id}}": lambda: {"connection_id": space.new_connection()},
        "POST /connections/{connection_id}/default": dict,
        "POST /connections/{connection_id}/delete": lambda: {"connection_id": space.new_connection()},
        "POST /connections/secrets": lambda: {"form": {"name": f"KEY_{next(space.numbers)}", "value": text}},
        "POST /connections/hosts": lambda: {"form": {"host": f"host{next(space.numbers)}.test"}},
        "POST /connections/folder": dict,
        "POST /invitations/new": lambda: {"form": {"role": "editor"}},
        "POST /invitations/{invitation_id}/withdraw": space.new_invitation,
        "POST /members/{member_id}/role": lambda: space.new_member() | {"form": {"role": "viewer"}},
        "POST /members/{member_id}/reset": space.new_member,
        "POST /members/{member_id}/remove": space.new_member,
        "POST /tokens/{token_id}/revoke": space.new_token,
        "POST /bin/empty": space.fill_bin,
        f"POST {WORKFLOW}/open": lambda: {"workflow_id": space.nesting_workflow(), "form": {"node": "inner"}},
        f"POST {API}/workflows": lambda: {"json": {"source": source}},
        f"DELETE {API}{WORKFLOW}": lambda: {"workflow_id": space.new_workflow()},
        "POST /workflows/new": dict,
        "POST /workflows/import": lambda: {"form": {"text": source}},
        "POST /examples/{slug}": lambda: {"slug": "support-triage"},
        f"POST {WORKFLOW}/duplicate": dict,
        f"POST {WORKFLOW}/discard": lambda: {"workflow_id": space.new_workflow()},
        f"POST {WORKFLOW}/restore": lambda: {"workflow_id": space.binned_workflow()},
        f"POST {WORKFLOW}/change (select)": lambda: {"json": {"showing": first["selection"]}},
        f"POST {WORKFLOW}/change (type)": lambda: {"json": space.typing()},
        f"POST {WORKFLOW}/change (add)": lambda: {"json": first | {"op": "add_connected"}},
        f"POST {WORKFLOW}/change (undo)": lambda: after_typing({"op": "undo"}),
        f"POST {WORKFLOW}/rename": lambda: {"form": {"name": f"Orders {next(space.numbers)}"}},
        f"POST {WORKFLOW}/history/{{number}}/name": lambda: {"form": {"name": "A version"}},
        f"POST {WORKFLOW}/history/{{number}}/restore": dict,
        f"POST {WORKFLOW}/yaml/": lambda: {"form": {"text": space.changed_source()}},
        f"PUT {API}{WORKFLOW}": lambda: {"json": {"source": space.changed_source()}},
    }


def _prepare(space: Workspace, name: str, details: Callable[[], dict]) -> Callable[[], int | None]:
    method, template, *_ = name.split()
    space.come_to_rest()
    given = details()
    path, body = template.format_map(space.ids | given), given.get("json", given.get("form"))
    space.come_to_rest()

    def request() -> int | None:
        queries = []

        def note(execute: Callable, *query: Any) -> Any:
            queries.append(query[0])
            return execute(*query)

        with connection.execute_wrapper(note):
            space.send(method, path, body, as_json="json" in given)
        # One that waits looks at the run once a second, so its count says nothing about rows.
        return None if name.endswith("(wait)") else len(queries)

    return request


def operations(space: Workspace) -> list[Operation]:
    requests = _reads(space) | _writes(space)
    return [Operation(name, partial(_prepare, space, name, details)) for name, details in requests.items()]
