"""Web requests made from a form, pages read as text, and prompts kept at an address."""

import asyncio
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

import orjson

from orchestration.errors import Failure
from orchestration.spec.language import as_text
from orchestration.spec.nodes import Http

from . import filling, network
from .addresses import is_listed
from .filling import Pieces, Render
from .host import Host
from .network import Outgoing, Response
from .pages import page_text
from .secrets import names_in, templates_of

MAX_PAGE_CHARACTERS = 100_000
_HTML = ("text/html", "application/xhtml+xml")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# These say where a request goes and where it ends, which is not a workflow's to change.
_OWN_HEADERS = {"host", "content-length", "transfer-encoding"}
Reveal = Callable[[Pieces], Pieces]


@dataclass(frozen=True)
class Form:
    """A web tool's request with its templates filled in, and its secrets still named."""

    method: str
    url: Pieces
    query: Mapping[str, Pieces]
    headers: Mapping[str, Pieces]
    fields: Mapping[str, Any]
    body: Pieces | None
    templates: list[str]

    @classmethod
    def of(cls, node: Http, render: Render) -> "Form":
        def each(templates: Mapping[str, str]) -> dict[str, Pieces]:
            return {name: filling.fill(template, render) for name, template in templates.items()}

        def field(template: str) -> Any:
            if filling.is_lone(template):
                return _Data(filling.typed(template, render))
            return filling.fill(template, render)

        sends = node.action == "request"
        return cls(
            node.method if sends else "GET",
            filling.fill(node.url, render),
            # A value that a caller left out is left out of the request too.
            {
                name: value
                for name, value in each(node.query).items()
                if filling.as_text(value) or not node.query[name]
            },
            each(node.headers),
            {name: field(template) for name, template in node.fields.items() if sends},
            filling.fill(node.body, render) if sends and node.body else None,
            templates_of(node),
        )

    def to_data(self) -> dict[str, Any]:
        """What the journal records."""
        request = self._request(lambda pieces: pieces)
        return {
            "method": request.method,
            "url": request.url,
            "headers": request.headers,
            "body": request.body,
        }

    def outgoing(self, host: Host) -> Outgoing:
        check_secrets(self.templates, self.url, host)
        return self._request(lambda pieces: filling.revealed(pieces, host.secrets))

    def _request(self, reveal: Reveal) -> Outgoing:
        url = filling.as_url(reveal(self.url)).partition("#")[0]
        if query := {name: filling.as_text(reveal(value)) for name, value in self.query.items()}:
            url += ("&" if "?" in url else "?") + urlencode(query, quote_via=quote)
        headers = header_lines(self.headers, reveal)
        declared = next((value for name, value in headers.items() if name.lower() == "content-type"), "")
        body, media_type = self._body(reveal, declared.lower())
        if body is not None and not declared:
            headers["Content-Type"] = media_type
        sent = [self.url, self.body or [], *self.query.values(), *self.fields.values()]
        confidential = any(piece.secret for pieces in sent if isinstance(pieces, list) for piece in pieces)
        return Outgoing(url, self.method, headers, body, confidential)

    def _body(self, reveal: Reveal, declared: str) -> tuple[str | None, str]:
        as_form = "x-www-form-urlencoded" in declared
        if self.body is not None:
            pieces = reveal(self.body)
            if "json" in declared or (not declared and re.match(r'\s*(\{\s*"|\[\s*["{])', pieces[0].text)):
                return filling.as_json(pieces), "application/json"
            text = filling.as_form(pieces) if as_form else filling.as_text(pieces)
            return text, "text/plain; charset=utf-8"
        if not self.fields:
            return None, ""
        fields = {
            name: value.value if isinstance(value, _Data) else filling.as_text(reveal(value))
            for name, value in self.fields.items()
            if value != _Data(None)
        }
        return _form_body(fields) if as_form else json.dumps(fields, ensure_ascii=False), "application/json"


@dataclass(frozen=True)
class _Data:
    value: Any


def _form_body(fields: Mapping[str, Any]) -> str:
    """A list repeats its name. A form has no way to nest, so anything deeper is sent as JSON."""
    return urlencode(
        [
            (name, as_text(item) if isinstance(item, dict | list) else item)
            for name, value in fields.items()
            for item in (value if isinstance(value, list) else [value])
        ]
    )


def header_lines(headers: Mapping[str, Pieces], reveal: Reveal) -> dict[str, str]:
    lines = {
        name.strip().removesuffix(":"): filling.as_header(reveal(value)) for name, value in headers.items()
    }
    for name in lines:
        if not _HEADER_NAME.fullmatch(name) or name.lower() in _OWN_HEADERS:
            raise Failure(f"“{name}” cannot be set as a header. Use a name such as Authorization.")
    return lines


def check_secrets(templates: Iterable[str], url: Pieces, host: Host) -> None:
    """Raises unless every secret in the templates may go to this address."""
    templates = list(templates)
    address = network.web_address(filling.as_url(url))
    if problem := host.secret_problem(templates, str(address.origin())):
        raise Failure(problem)
    if names_in(templates) and address.scheme == "http" and not is_listed(str(address), host.allowed_hosts):
        raise Failure(f"A secret is not sent to {address.host} unencrypted. Start the address with https://.")


async def _answer(request: Outgoing, host: Host, seconds: float | None) -> Response:
    try:
        response = await network.send(request, host.allowed_hosts, seconds)
        if response.status >= 300:
            raise refused(response, host.scrub)
    except Failure as failure:
        raise Failure(host.scrub(str(failure))) from None
    if (
        b"\0" in response.content[:1000] and not response.charset
    ) or response.media_type == "application/pdf":
        raise Failure(
            f"{network.host_of(response.url)} sent {response.media_type}, which cannot be read as text."
        )
    return response


def refused(response: Response, scrub: Callable[[str], str]) -> Failure:
    # Hidden before it is cut short, or half a secret could get through.
    text = scrub(response.text)
    said = " ".join((page_text(text[:100_000]) if response.media_type in _HTML else text).split())[:500]
    answer = f"{network.host_of(response.url)} answered {response.status} {response.reason}".strip()
    return Failure(f"{answer}: {said}" if said else f"{answer}.")


async def request(form: Form, host: Host, seconds: float | None = None) -> Any:
    """The answer's data if it is JSON, else its text."""
    response = await _answer(form.outgoing(host), host, seconds)
    if response.media_type.endswith("json"):
        try:
            return host.scrub(orjson.loads(response.text))
        except (ValueError, RecursionError):
            pass
    return host.scrub(response.text) or f"{response.status} {response.reason}".strip()


async def read_page(form: Form, host: Host, seconds: float | None = None) -> str:
    response = await _answer(form.outgoing(host), host, seconds)
    text = response.text
    if response.media_type in _HTML:
        text = await asyncio.to_thread(page_text, text, response.url)
    text = str(host.scrub(text))
    if len(text) <= MAX_PAGE_CHARACTERS:
        return text
    note = f"[The page goes on. These are its first {MAX_PAGE_CHARACTERS:,} characters.]"
    return f"{text[:MAX_PAGE_CHARACTERS]}\n\n{note}"


async def fetch_text(url: str, host: Host) -> str:
    """A prompt kept at an address. Its author steers the agent, so even a public host must be allowed."""
    address = network.web_address(url)
    if not is_listed(str(address), host.allowed_hosts):
        how = network.HOW_TO_ALLOW.format(host=address.host)
        raise Failure(f"Prompts are fetched only from allowed hosts, and {address.host} is not one. {how}")
    return (await _answer(Outgoing(url), host, None)).text
