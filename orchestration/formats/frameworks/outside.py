"""Programs, web requests and MCP servers in a full program."""

import re
from dataclasses import replace
from typing import Any

from orchestration.engine.scope import Scope
from orchestration.spec import Http, Mcp
from orchestration.spec.language import is_template
from orchestration.tools import interpreters
from orchestration.tools.commands import Command, server_command
from orchestration.tools.secrets import names_in, templates_of

from .layout import Code, Invoke, call
from .texts import Texts

CTX = Code("ctx")
_FIXED_HOST = re.compile(r"\s*https?://[^/?#{]+([/?#]|$)")
_FIRST_VALUE = re.compile(r"\s*\{\{.*?\}\}", re.DOTALL)


def _with_secrets(texts: Texts, template: str, jinja: Code | None = None) -> Any:
    filled = texts.text(template, jinja)
    if not texts.secrets_in([template]):
        return filled
    return call("render_with_secrets", CTX, template, jinja=jinja)


def _each(texts: Texts, templates: dict[str, str]) -> dict[str, Any] | None:
    return {name: _with_secrets(texts, template) for name, template in templates.items()} or None


def _scripts(texts: Texts, command: Command) -> dict[int, str]:
    """The workflow's own files that a command runs, by their place in it."""
    program = texts.program
    program.note("Programs start in the current folder, with no worktree, and nobody is asked first.")
    # Without its script, so that nothing on this computer is looked for.
    if problem := replace(command, script=command.script * is_template(command.script)).problem(None):
        program.refuse(texts.who, problem)
        return {}
    fixed = command.fixed_words
    named = {
        command.script,
        *(word for word in interpreters.code_words(fixed) if "/" in word or word != fixed[0]),
    }
    found = {
        place: command.files.get(word, command.files.get(word.removeprefix("./")))
        for place, word in enumerate(fixed)
        if word in named
    }
    if any(text is None and fixed[place] == command.script for place, text in found.items()):
        program.note(f"The script “{command.script}” is not in this file, and has to be there when it runs.")
    return {place: text for place, text in found.items() if text is not None}


def program(texts: Texts, command: Command, *, scores_for: str | None = None) -> Invoke:
    """`scores_for` is the workflow's name, if the command is a gate's scorer."""
    is_scorer = scores_for is not None
    return call(
        "await run_program",
        CTX,
        [texts.text(word) for word in command.words],
        stdin=Code('as_text(ctx["output"])') if is_scorer else texts.text(command.stdin) or None,
        env=call("scorer_environment", CTX, scores_for, _each(texts, dict(command.env)) or {})
        if is_scorer
        else _each(texts, dict(command.env)),
        scripts=_scripts(texts, command) or None,
    )


def _address(texts: Texts, url: str, templates: list[str]) -> Any:
    """A value that begins an address is taken as one. Any other stays inside its own part."""
    if names_in(templates) and not _FIXED_HOST.match(url):
        texts.program.refuse(texts.who, "It sends a secret to a host that is not written out.")
    if first := _FIRST_VALUE.match(url):
        rest = _with_secrets(texts, url[first.end() :], Code("ADDRESSES"))
        return call('"".join', [texts.text(first[0]), rest]) if rest else texts.text(first[0])
    return _with_secrets(texts, url, Code("ADDRESSES"))


def request(texts: Texts, node: Http) -> Invoke:
    export = texts.program
    export.environment.add("ALLOWED_HOSTS")
    export.note(
        "Web tools reach a private address only if ALLOWED_HOSTS names its host. They use no proxy, do not "
        "retry, and follow a redirect only for a GET with no headers."
    )
    if node.action == "search":
        export.refuse(texts.who, "Searching the web cannot be carried.")
    if any(
        name.strip(": ").lower() == "content-type" and "json" not in kind
        for name, kind in node.headers.items()
    ):
        export.refuse(texts.who, "Its fields can only be sent as JSON.")
    if is_page := node.action == "read_page":
        export.features.add("pages")
        export.note("A page is read as Markdown, so its text is laid out differently.")
    fields = {
        name: _with_secrets(texts, template) if names_in([template]) else texts.data(template)
        for name, template in node.fields.items()
    }
    return call(
        "await request_web",
        CTX,
        _address(texts, node.url, templates_of(node)) or call("chosen_address", CTX),
        method=None if is_page or node.method == "GET" else node.method,
        query=_each(texts, node.query),
        headers=_each(texts, {name.strip(": "): value for name, value in node.headers.items()}),
        fields=None if is_page else fields or None,
        as_page=is_page or None,
    )


def mcp_server(texts: Texts, scope: Scope, node_id: str, node: Mcp) -> Invoke:
    texts.program.features.add("mcp")
    command = server_command(scope, node_id, node.command, node.env)
    settings = [node.url, *node.headers.values(), *command.words, *node.env.values()]
    if any(is_template(re.sub(r"\{\{\s*secrets\.\w+\s*\}\}", "", text)) for text in settings):
        texts.program.refuse(texts.who, "An MCP server's settings can insert secrets, and nothing else.")
    if node.url:
        texts.program.note("An MCP server at an address has to speak streamable HTTP, not the older SSE.")
        return call("McpServer", url=_address(texts, node.url, settings), headers=_each(texts, node.headers))
    if _scripts(texts, command):
        texts.program.refuse(texts.who, "An MCP server cannot start from one of the workflow's own files.")
    return call("McpServer", command=list(command.words), env=_each(texts, node.env))


def mcp_step(texts: Texts, scope: Scope, node_id: str, node: Mcp) -> Invoke:
    server = mcp_server(texts, scope, node_id, node)
    return call(
        "await use_mcp", CTX, server, tool=node.tool or None, given=texts.data(node.arguments) or None
    )
