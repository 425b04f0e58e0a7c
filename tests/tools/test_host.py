import shlex

import pytest

from orchestration.llm.types import Connection
from orchestration.tools import search_services, secrets
from orchestration.tools.addresses import is_listed, is_public
from orchestration.tools.host import Host, Secret, allow, programs_of
from tests.tools.helpers import workflow_of


def program(**settings):
    return workflow_of({"step": {"kind": "program", **settings}})


def problems(workflow, **host):
    return " ".join(Host(**{"allows_program": allow, **host}).problems(workflow))


def test_every_kind_of_program_is_listed_through_sub_workflows():
    inner = {
        "nodes": {
            "deep": {"kind": "program", "preset": "lint", "args": ["src"]},
            "again": {"kind": "workflow", "workflow": "inner"},
        }
    }
    workflow = workflow_of(
        {
            "coder": {"coding_agent": {"command": "claude-code-acp"}, "gate": {"script": "score.py"}},
            "files": {"kind": "mcp", "command": ["npx", "files"], "env": {"ROOT": "a b"}},
            "remote": {"kind": "mcp", "url": "https://example.com/mcp"},
            "inline": {
                "kind": "workflow",
                "workflow": {"nodes": {"say": {"kind": "program", "command": "echo hi"}}},
            },
            "included": {"kind": "workflow", "workflow": "inner"},
        },
        workflows={"inner": inner},
        commands={"lint": "ruff check {{args}} --quiet"},
        files={"score.py": "print(1)"},
    )
    found = programs_of(workflow)
    assert [(each.node, each.label) for each in found] == [
        ("coder", "claude-code-acp"),
        ("coder", "python3 score.py"),
        ("files", "ROOT='a b' npx files"),
        ("say", "echo hi"),
        ("deep", "ruff check src --quiet"),
    ]
    assert found[1].source == "print(1)"
    assert len(Host().problems(workflow)) == 5
    assert problems(workflow) == ""


@pytest.mark.parametrize(
    ("settings", "label"),
    [
        ({"script": "a.py", "args": ["x"]}, "python3 a.py x"),
        ({"script": "a.JS"}, "node a.JS"),
        ({"script": "a.mjs"}, "node a.mjs"),
        ({"script": "a.ts"}, "tsx a.ts"),
        ({"script": "a.sh"}, "bash a.sh"),
        ({"script": "bin/tool"}, "bin/tool"),
        (
            {"command": "grep -c 'two words' {{ input | default('a b') }}"},
            shlex.join(["grep", "-c", "two words", "{{ input | default('a b') }}"]),
        ),
        ({"script": "a.py", "args": ["x", "y"], "preset": "plain"}, "uv run a.py x y"),
        ({"script": "a.py", "args": ["x", "y"], "preset": "placed"}, "tool x y --on a.py"),
    ],
)
def test_the_command_is_worked_out_from_the_script_or_preset(settings, label):
    commands = {"plain": "uv run", "placed": ["tool", "{{args}}", "--on", "{{ file }}"]}
    assert (
        programs_of(workflow_of({"step": {"kind": "program", **settings}}, commands=commands))[0].label
        == label
    )


def test_any_change_to_what_runs_gives_another_fingerprint(tmp_path):
    script = tmp_path / "a.py"
    script.write_text("print(1)")
    (tmp_path / "data.txt").write_text("1")
    base = {"command": ["python3", "a.py", "data.txt"], "env": {"A": "1"}}

    def fingerprint(**changes):
        return programs_of(program(**base | changes), tmp_path)[0].fingerprint

    first = fingerprint()
    (tmp_path / "data.txt").write_text("2")
    assert fingerprint(name="Renamed", timeout=5) == first
    others = [
        fingerprint(args=["x"]),
        fingerprint(env={"B": "1"}),
        fingerprint(env={"A": "2"}),
        fingerprint(stdin="x"),
    ]
    script.write_text("print(2)")
    assert len({first, *others, fingerprint()}) == 6


@pytest.mark.parametrize(
    "line",
    [
        "{{x}}",
        "bin/{{x}} a",
        "sh -c {{x}}",
        "/bin/bash -ec 'echo {{x}}'",
        "bash -o pipefail -c {{x}}",
        "bash {{x}}",
        "python3.12 -c 'print({{x}})'",
        "python -c{{x}}",
        "python -W ignore {{x}}",
        "python -m {{x}}",
        "node --eval={{x}}",
        "node -e 1 {{x}}",
        "node --require setup.js {{x}}",
        "perl -e {{x}}",
        "awk {{x}} file",
        "deno eval {{x}}",
        "env A=1 {{x}}",
        "timeout 5 sh -c {{x}}",
        "uv run {{x}}",
        "uv run --with rich python {{x}}",
        "docker run image sh -c {{x}}",
        "find . -exec {{x}}",
        "ssh server echo {{x}}",
        "cmd.exe /c echo {{x}}",
    ],
)
def test_a_template_cannot_fill_the_program_or_its_code(line):
    assert "template" in problems(program(command=shlex.split(line)))


@pytest.mark.parametrize(
    "line",
    [
        "echo {{x}}",
        "grep python {{x}}",
        "sh -c 'echo \"$1\"' _ {{x}}",
        "bash -e run.sh {{x}}",
        "python -c 'import sys' {{x}}",
        "python -u a.py --name={{x}}",
        "python -m json.tool {{x}}",
        "node -e 1 -- {{x}}",
        "env A=1 timeout 5 node a.js {{x}}",
        "uv run a.py {{x}}",
    ],
)
def test_a_template_can_fill_an_argument(line):
    assert problems(program(command=shlex.split(line))) == ""


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "no command or script"),
        ({"command": "bash", "stdin": "{{ input }}"}, "would run as code"),
        ({"script": "{{ input }}.py"}, "not the program"),
        ({"command": "ls", "env": {"LD_PRELOAD": "{{ input }}"}}, "decides which code runs"),
        ({"command": "ls", "env": {"A=B": "1"}}, "cannot be a name"),
        ({"command": "ls | wc"}, "“|” needs a shell"),
        ({"command": "echo 'a"}, "never closed"),
        ({"script": "gone.py"}, "“gone.py” is not in the workflow's folder"),
        ({"script": "a.py", "preset": "gone"}, "no named command “gone”"),
        ({"command": ["curl", "{{ secrets.KEY }}"]}, "Put the secret in its environment"),
        ({"command": "ls", "env": {"A": "{{ secrets.GONE }}"}}, "set CALLSHEET_SECRET_GONE"),
        ({"command": "ls", "env": {"A": "{{ secrets.WEB }}"}}, "may only be sent to example.com"),
        ({"command": "ls", "env": {"A": "{{ secrets.KEY[:3] }}"}}, "inserted whole"),
    ],
)
def test_a_program_that_cannot_run_says_why_beforehand(settings, message):
    assert message in problems(
        program(**settings), secrets={"KEY": Secret("k"), "WEB": Secret("w", "example.com")}
    )


def test_only_a_script_inside_the_folder_is_shown(tmp_path):
    (folder := tmp_path / "work").mkdir()
    (folder / "a.sh").write_text("inside")
    (tmp_path / "b.sh").write_text("outside")
    assert [programs_of(program(script=name), folder)[0].source for name in ("a.sh", "../b.sh")] == [
        "inside",
        "",
    ]


def test_web_tools_are_checked_beforehand():
    headers = {"Authorization": "Bearer {{ secrets.KEY }}"}
    call = workflow_of({"call": {"kind": "http", "url": "https://example.com/a", "headers": headers}})
    assert problems(call, secrets={"KEY": Secret("k", "https://Example.com/")}) == ""
    assert "only be sent to example.org" in problems(call, secrets={"KEY": Secret("k", "example.org")})
    assert "CALLSHEET_SECRET_KEY_HOST" in problems(call, secrets={"KEY": Secret("k")})
    search = workflow_of({"find": {"kind": "http", "action": "search"}})
    assert "no search service" in problems(search, connections={"main": Connection("main", "openai")})
    assert problems(search, connections=search_services.from_environment({"BRAVE_API_KEY": "k"})) == ""


def test_secrets_come_from_the_environment_with_their_hosts():
    environment = {
        "CALLSHEET_SECRET_A": "hunter2\n",
        "CALLSHEET_SECRET_A_HOST": "example.com",
        "CALLSHEET_SECRET_DB_HOST": "two",
        "B": "x",
    }
    assert secrets.from_environment(environment) == {
        "A": Secret("hunter2", "example.com"),
        "DB_HOST": Secret("two"),
    }
    assert "hunter2" not in repr(Host(secrets=secrets.from_environment(environment)))


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1", "127.9.9.9", "0.0.0.0", "10.0.0.1", "172.16.0.1", "192.168.1.1", "169.254.1.1",
        "100.64.0.1", "192.0.0.9", "198.18.0.1", "224.0.0.1", "255.255.255.255", "::", "::1", "fe80::1%1",
        "fd00::1", "fec0::1", "ff02::1", "::ffff:127.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1",
        "2002:a00:1::1",
    ],
)  # fmt: skip
def test_private_addresses_are_known_in_every_spelling(address):
    assert not is_public(address)


@pytest.mark.parametrize(
    "address", ["93.184.216.34", "172.32.0.1", "2606:2800:220:1::1", "64:ff9b::93.184.216.34"]
)
def test_public_addresses_are_public(address):
    assert is_public(address)


@pytest.mark.parametrize(
    ("entry", "url", "listed"),
    [
        (" Wiki.Example.com. ", "http://wiki.example.com:8080/a", True),
        ("https://wiki.example.com/page", "https://wiki.example.com/other", True),
        ("*.example.com", "https://a.example.com", True),
        ("bücher.example", "https://xn--bcher-kva.example", True),
        ("::1", "http://[::1]:80", True),
        ("example.com:8080", "http://example.com:8081", False),
        ("example.com", "https://example.com.example.org", False),
        ("example.com", "https://example.com@example.org", False),
        ("*.example.com", "https://badexample.com", False),
        ("", "https://example.com", False),
    ],
)
def test_an_allowed_host_covers_just_that_host(entry, url, listed):
    assert is_listed(url, [entry]) is listed
