import asyncio
import gzip
import json
import socket
from urllib.parse import parse_qs

import pytest
from aiohttp import web as server

from orchestration.llm.types import Connection
from orchestration.spec import Http
from orchestration.tools import search, web
from orchestration.tools.host import Host, Secret
from orchestration.tools.pages import page_text
from tests.tools.helpers import Site, failure_of, renderer, wait_for

AWKWARD = 'a/b?c=d&e#f "g" 100%\r\nX-Extra: é'
KEY = "s3cret/+ key"


async def never(request):
    await asyncio.sleep(0.5)
    return server.Response()


@pytest.fixture
def site():
    with Site(
        go=lambda request: server.Response(
            status=int(request.query.get("status", 302)), headers={"Location": request.query["to"]}
        ),
        loop=lambda request: server.Response(status=302, headers={"Location": "/loop"}),
        missing=lambda request: server.Response(
            status=404, text=f"<h1>No {request.headers.get('X-Key', 'page')}</h1>", content_type="text/html"
        ),
        huge=lambda request: server.Response(
            body=gzip.compress(b"a" * 6_000_000), headers={"Content-Encoding": "gzip"}
        ),
        long=lambda request: server.Response(text="word " * 30_000),
        picture=lambda request: server.Response(body=b"\x89PNG\0\0", content_type="image/png"),
        latin=lambda request: server.Response(
            text="<p>café</p>", content_type="text/html", charset="latin-1"
        ),
        cookie=lambda request: server.Response(status=204, headers={"Set-Cookie": "who=first"}),
        slow=never,
    ) as site:
        yield site


def host_for(site, *others):
    return Host(allowed_hosts=[site.host, *others], secrets={"KEY": Secret(KEY, site.host)})


def form(values=None, **settings):
    return web.Form.of(Http(**settings), renderer(**values or {}))


def send(site, path, values=None, **settings):
    return web.request(form(values, url=site.origin + path, **settings), host_for(site))


def test_values_stay_inside_the_part_that_they_land_in(site):
    seen = wait_for(
        send(
            site,
            "/users/{{ id }}/posts?a={{ x }}",
            {"id": "a/b?c#d", "x": AWKWARD},
            query={"b": "{{ x }}", "unset": "{{ y }}"},
            headers={"X-Note": "{{ x }}"},
        )
    )
    assert seen["path"] == "/users/a%2Fb%3Fc%23d/posts"
    assert seen["query"] == {"a": AWKWARD, "b": AWKWARD}
    assert seen["headers"]["X-Note"] == AWKWARD.replace("\r\n", " ")
    assert "X-Extra" not in seen["headers"]
    assert "would name another page" in failure_of(send(site, "/users/{{ x }}/posts", {"x": ".."}))


def test_a_value_made_of_other_values_is_still_only_a_value(site):
    path = "/?a={% set both %}{{ x }}&{{ x }}{% endset %}{{ both ~ x }}"
    path += "{% for n in [1, 2] %}&n{{ n }}=y{% endfor %}"
    assert wait_for(send(site, path, {"x": "sKEY"}))["query"] == {"a": "sKEY&sKEYsKEY", "n1": "y", "n2": "y"}


def test_a_value_can_be_the_whole_address(site):
    request = form({"base": f" {site.origin}/a?b=1\n"}, url="{{ base }}", query={"c": "2"})
    assert wait_for(web.request(request, host_for(site)))["query"] == {"b": "1", "c": "2"}


def test_fields_are_sent_as_json_with_their_types(site):
    fields = {"n": "{{ n }}", "list": "{{ [n] }}", "text": "No. {{ n }}", "x": "{{ x }}", "unset": "{{ y }}"}
    seen = wait_for(send(site, "/", {"n": 2, "x": AWKWARD}, method="POST", fields=fields))
    assert json.loads(seen["body"]) == {"n": 2, "list": [2], "text": "No. 2", "x": AWKWARD}
    assert seen["headers"]["Content-Type"] == "application/json"


def test_values_in_a_typed_body_cannot_change_its_shape(site):
    values = {"x": AWKWARD, "n": 2}
    seen = wait_for(
        send(site, "/", values, method="PUT", body='{"in": "<{{ x }}>", "bare": {{ x }}, "n": {{ n }}}')
    )
    assert json.loads(seen["body"]) == {"in": f"<{AWKWARD}>", "bare": AWKWARD, "n": 2}
    as_form = {"content-type": "application/x-www-form-urlencoded"}
    assert (
        wait_for(send(site, "/", {"x": "a&b=c"}, method="POST", body="q={{ x }}", headers=as_form))["body"]
        == "q=a%26b%3Dc"
    )


def test_a_secret_reaches_its_host_and_appears_nowhere_else(site):
    settings = {
        "headers": {"X-Key": "{{ secrets.KEY }}"},
        "query": {"key": "{{secrets.KEY}}", "x": "{{ x }}"},
    }
    echoed = wait_for(send(site, "/{{ secrets.KEY }}", {"x": "{{ secrets.KEY }}"}, **settings))
    assert site.seen[0]["headers"]["X-Key"] == KEY
    assert site.seen[0]["query"] == {"key": KEY, "x": "{{ secrets.KEY }}"}
    assert "s3cret" not in json.dumps([echoed, form(url=site.origin, **settings).to_data()])
    assert (
        failure_of(send(site, "/missing", **settings))
        == "127.0.0.1 answered 404 Not Found: # No [secret KEY]"
    )


def test_a_secret_goes_to_no_other_host_by_value_or_by_redirect(site):
    headers = {"X-Key": "{{ secrets.KEY }}"}
    with Site() as other:
        host = host_for(site, other.host)
        chosen = form({"where": other.origin}, url="{{ where }}", headers=headers)
        assert "may only be sent to" in failure_of(web.request(chosen, host))
        moved = f"{site.origin}/go?status=307&to={other.origin}"
        in_body = form(url=moved, method="POST", fields={"key": "{{ secrets.KEY }}"})
        assert "where its secret may not go" in failure_of(web.request(in_body, host))
        assert other.seen == []
        wait_for(web.request(form(url=moved, headers=headers), host))
        assert "X-Key" not in other.seen[0]["headers"]
    wait_for(send(site, "/go?to=/here", headers=headers))
    assert site.seen[-1]["headers"]["X-Key"] == KEY


def test_a_secret_is_not_sent_unencrypted_to_a_host_that_was_not_allowed(site):
    host = Host(secrets={"KEY": Secret(KEY, site.host)})
    assert "unencrypted" in failure_of(
        web.request(form(url=site.origin, query={"k": "{{ secrets.KEY }}"}), host)
    )


@pytest.mark.parametrize(
    "name", ["127.0.0.1", "localhost", "127.1", "2130706433", "0x7f.0.0.1", "[::ffff:127.0.0.1]"]
)
def test_a_private_address_is_refused_however_it_is_spelled(site, name):
    assert "is a private address" in failure_of(web.request(form(url=f"http://{name}:{site.port}/"), Host()))
    assert site.seen == []


def test_each_redirect_is_judged(site):
    with Site() as other:
        assert "is a private address" in failure_of(send(site, f"/go?to={other.origin}"))
        assert other.seen == []


def test_a_name_is_resolved_once_and_that_address_is_used(site, monkeypatch):
    real, asked = socket.getaddrinfo, []

    def resolve(name, *arguments, **options):
        asked.append(name)
        return real("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    request = form(url=f"http://wiki.test:{site.port}/")
    assert wait_for(web.request(request, Host(allowed_hosts=["*.test"])))["headers"]["Host"].startswith(
        "wiki.test"
    )
    assert asked == ["wiki.test"]
    assert "wiki.test is a private address" in failure_of(web.request(request, Host()))


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("/loop", "redirected more than 10 times"),
        ("/go?to=file:///notes.txt", "is not a web address"),
        ("/huge", "more than 5 MB"),
        ("/picture", "image/png, which cannot be read as text"),
    ],
)
def test_an_unusable_answer_says_why(site, path, message):
    assert message in failure_of(send(site, path))


def test_a_slow_or_absent_server_and_a_bad_form_are_named(site):
    assert "within 0.05 seconds" in failure_of(
        web.request(form(url=f"{site.origin}/slow"), host_for(site), 0.05)
    )
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        assert "Nothing answers" in failure_of(
            web.request(form(url=f"http://{address}"), Host(allowed_hosts=[address]))
        )
    assert "is not a web address" in failure_of(web.request(form(url="the home page"), Host()))
    assert "cannot be set as a header" in failure_of(send(site, "/", headers={"Host": "other"}))


def test_cookies_do_not_pass_from_one_request_to_the_next(site):
    async def scenario():
        host = Host(allowed_hosts=["localhost"])
        assert await web.request(form(url=f"http://localhost:{site.port}/cookie"), host) == "204 No Content"
        return await web.request(form(url=f"http://localhost:{site.port}/"), host)

    assert "Cookie" not in wait_for(scenario())["headers"]


def test_a_page_reads_as_text():
    html = """<html><head><title>Tea</title><style>p {}</style></head><body><nav><a href="/">Home</a></nav>
        <h2>Brewing</h2><p>Use   <b>hot</b> water &amp; <a href="more">wait</a>.<script>alert(1)</script>
        <ul><li>One<li>Two</ul><pre>a\n  b</pre><table><tr><td>1<td>2</table>"""
    assert [line for line in page_text(html, "https://example.com/tea/").splitlines() if line] == [
        "Tea", "## Brewing", "Use hot water & wait (https://example.com/tea/more).",
        "- One", "- Two", "a", "  b", "| 1 | 2",
    ]  # fmt: skip


def test_a_page_is_read_in_its_own_encoding_and_a_long_one_says_that_it_was_cut(site):
    assert wait_for(web.read_page(form(url=f"{site.origin}/latin"), host_for(site))) == "café"
    assert wait_for(web.read_page(form(url=f"{site.origin}/long"), host_for(site))).endswith(
        "first 100,000 characters.]"
    )


def test_a_prompt_is_fetched_only_from_an_allowed_host(site):
    assert wait_for(web.fetch_text(f"{site.origin}/latin", host_for(site))) == "<p>café</p>"
    assert "only from allowed hosts" in failure_of(web.fetch_text(f"{site.origin}/latin", Host()))


RESULT = {"title": "Tea", "url": "https://example.com"}


@pytest.mark.parametrize(
    ("kind", "path", "header", "answer"),
    [
        ("searxng", "/search", ("Authorization", "Bearer key"), {"results": [RESULT | {"content": "A & B"}]}),
        ("tavily", "/search", ("Authorization", "Bearer key"), {"results": [RESULT | {"content": "A & B"}]}),
        (
            "brave",
            "/res/v1/web/search",
            ("X-Subscription-Token", "key"),
            {"web": {"results": [RESULT | {"description": "<strong>A</strong> &amp; B"}]}},
        ),
    ],
)
def test_each_search_service_gives_the_same_results(kind, path, header, answer):
    with Site(**{path.split("/")[1]: lambda request: server.json_response(answer)}) as service:
        found = wait_for(search.search("tea & cake", Connection("find", kind, f"{service.origin}/", "key")))
    assert found == [RESULT | {"snippet": "A & B"}]
    [seen] = service.seen
    assert (seen["path"], seen["headers"][header[0]]) == (path, header[1])
    assert (seen["query"].get("q") or json.loads(seen["body"])["query"]) == "tea & cake"


@pytest.mark.parametrize(
    ("kind", "status", "message"),
    [
        ("tavily", 401, "refused its key"),
        ("searxng", 403, "search.formats"),
        ("tavily", 200, "did not answer as Tavily"),
        ("tavily", 429, "answered 429"),
    ],
)
def test_a_search_that_fails_names_the_remedy(kind, status, message):
    with Site(search=lambda request: server.Response(status=status, text="no")) as service:
        assert message in failure_of(search.search("tea", Connection("find", kind, service.origin, "key")))


def test_yes_no_and_nested_values_are_sent_as_json_spells_them(site):
    values = {"yes": True, "no": False, "data": {"a": 1}}
    body = r'{"say \"": {{ yes }}, "\\": {{ no }}, "in": "{{ data }}"}'
    seen = wait_for(send(site, "/", values, method="POST", body=body))
    assert json.loads(seen["body"]) == {'say "': True, "\\": False, "in": '{"a": 1}'}
    as_form = {"content-type": "application/x-www-form-urlencoded"}
    fields = {"one": "{{ data }}", "many": "{{ [data, 2] }}"}
    seen = wait_for(send(site, "/", values, method="POST", fields=fields, headers=as_form))
    assert parse_qs(seen["body"]) == {"one": ['{"a": 1}'], "many": ['{"a": 1}', "2"]}


@pytest.mark.parametrize(
    "spelling", ["p@ss%2Bw/rd+%C3%A9", "p%40ss%2bw%2frd%20%c3%a9", r"p@ss\u002Bw\/rd \u00E9", "p@ss+w/rd é"]
)
def test_a_secret_is_hidden_whichever_of_its_characters_are_escaped(spelling):
    assert Host(secrets={"KEY": Secret("p@ss+w/rd é")}).scrub([f"k={spelling}&"]) == ["k=[secret KEY]&"]


def test_a_redirect_that_cannot_be_followed_does_not_show_half_a_secret(site):
    message = failure_of(send(site, "/go", query={"to": "app://" + "x" * 188 + "{{ secrets.KEY }}"}))
    assert "is not a web address" in message and "s3cret" not in message


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ('<meta charset="windows-1251"><p>чай'.encode("cp1251"), "чай"),
        (b"<META http-equiv=Content-Type content='text/html; charset=latin-1'>caf\xe9", "café"),
        ('<meta charset="windows-1251"><p>чай'.encode(), "чай"),
        (b"<meta charset=absent>caf\xe9", "caf\ufffd"),
        (b"<![odd[ x ]]>Tea<![ if x]>", "Tea"),
        (b"<nav><select><option>Menu</nav>Tea", "Tea"),
    ],
)
def test_an_old_or_careless_page_is_still_read(content, text):
    with Site(page=lambda request: server.Response(body=content, content_type="text/html")) as site:
        assert wait_for(web.read_page(form(url=f"{site.origin}/page"), host_for(site))) == text


@pytest.mark.parametrize("charset", ["absent", "idna"])
def test_an_unusable_encoding_is_named(charset):
    headers = {"Content-Type": f"text/plain; charset={charset}"}
    with Site(page=lambda request: server.Response(body=b"Tea", headers=headers)) as site:
        assert "no known encoding" in failure_of(send(site, "/page"))
