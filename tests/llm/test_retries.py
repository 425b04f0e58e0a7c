import asyncio
import threading
import time
from email.utils import formatdate

import pytest

from orchestration.errors import Failure
from orchestration.llm import client
from orchestration.llm.client import Models
from orchestration.llm.refusals import refusal_from
from orchestration.spec import Preset
from tests.support.asking import Heard, ask, failure_of, request
from tests.support.scripted import Hold, Scripted, ScriptedServer, error, say


@pytest.fixture
def waits(monkeypatch):
    """The waits that the client took between tries, which here take no time."""
    taken, book = [], client._book_retry

    def booking(candidate, *arguments):
        if again := book(candidate, *arguments):
            taken.append(candidate.not_before - time.monotonic())
            candidate.not_before = time.monotonic()
        return again

    monkeypatch.setattr(client, "_book_retry", booking)
    return taken


@pytest.mark.parametrize("status", [408, 429, 500, 502, 503, 529])
def test_a_passing_fault_is_retried_with_longer_and_longer_waits(status, waits):
    with ScriptedServer([*[error(status)] * 3, "Fine."]) as server:
        assert ask(server)["text"] == "Fine."
    assert waits[0] < waits[1] < waits[2]


def test_the_wait_that_the_provider_asks_for_is_kept(waits):
    with ScriptedServer([error(429, {"Retry-After": "30"}), "Fine."]) as server:
        ask(server)
    assert waits == [pytest.approx(30, abs=5)]


def test_a_wait_may_be_a_date_or_milliseconds_and_nonsense_is_ignored():
    later = formatdate(time.time() + 600, usegmt=True)
    assert refusal_from(429, "", {"retry-after": later}).wait == pytest.approx(600, abs=60)
    assert refusal_from(429, "", {"retry-after-ms": "250"}).wait == 0.25
    assert refusal_from(429, "", {"retry-after": "soon: maybe"}).wait is None


@pytest.mark.parametrize(
    ("reply", "said", "fatal"),
    [
        (error(401), "needs a key", True),
        (error(429, code="insufficient_quota"), "no credit left", True),
        (error(429, {"Retry-After": "86400"}), "overloaded", False),
        (error(400), "refused the request", False),
        (error(400, message="This model's maximum context length is 8192 tokens."), "too long", False),
        (error(404, message="The model `x` does not exist"), "no model named “scripted”", False),
        (Scripted(body="<html><title>Welcome</title></html>"), "did not answer as a model service", False),
        (Scripted(body={"choices": "many"}), "did not answer as a model service", False),
        (Scripted(body=[1, 2]), "did not answer as a model service", False),
        (Scripted(body={"error": {"code": 400, "message": "Bad prompt"}}), "Bad prompt", False),
    ],
)
def test_what_cannot_succeed_is_tried_once_and_explained(reply, said, fatal):
    with ScriptedServer([reply]) as server:
        failure = failure_of(server.models("Office"))
    assert str(failure).startswith("The connection “Office” ")
    assert said in str(failure)
    assert failure.fatal == fatal


def test_a_failure_quotes_the_provider_and_hides_every_secret():
    secrets = {"api_key": "sk-0123456789", "headers": {"X-Team": "Token team-secret"}}
    with ScriptedServer(
        [error(403, message="No: sk-0123456789, team-secret, in-the-query. " * 50)]
    ) as server:
        message = str(failure_of(server.models(base_url=server.url + "?code=in-the-query", **secrets)))
    assert "It said (403): No: [hidden], [hidden], [hidden]." in message
    assert not any(part in message for part in ("sk-0", "team-s", "in-the"))
    assert len(message) < 600
    assert server.requests[0].headers["X-Team"] == "Token team-secret"


def test_a_dead_address_is_given_up_on_whatever_the_retry_count():
    with ScriptedServer() as server:
        pass
    assert f"could not be reached at {server.url}" in str(failure_of(server, retries=1000))


def test_https_to_a_plain_server_is_explained():
    with ScriptedServer() as server:
        assert "secure connection" in str(
            failure_of(server.models(base_url=server.url.replace("http", "https")))
        )


def test_a_silent_model_times_out_and_is_tried_only_once_more(waits):
    with ScriptedServer(say("Late.").held(Hold())) as server:
        assert "did not answer in time" in str(failure_of(server, timeout=0.2))
    assert len(waits) == 1


def test_a_reply_that_keeps_streaming_outlasts_the_timeout():
    with ScriptedServer([say("x" * 30).chunked(1, 0.05)]) as server:
        assert ask(server, timeout=1, on_text=Heard())["text"] == "x" * 30


@pytest.mark.parametrize(
    "broken",
    [
        say("x" * 100, break_after_chunks=3),
        say("", events=({"choices": [{"delta": {"content": "Half"}}]},)),
        say("", events=({"choices": [{"delta": {"content": "Half"}}]}, {"error": {"message": "Overloaded"}})),
    ],
)
def test_half_a_reply_is_taken_back_and_asked_for_again(broken, waits):
    heard = Heard()
    with ScriptedServer([broken, "Whole."]) as server:
        assert ask(server, on_text=heard)["text"] == heard.shown() == "Whole."


class OneReplyASocket(ScriptedServer):
    """Says nothing of closing, and hangs up on a socket's second request."""

    used = ()

    async def handle(self, request):
        if request.transport in self.used:
            request.transport.close()
            raise asyncio.CancelledError
        self.used = (*self.used, request.transport)
        return await super().handle(request)


def test_a_kept_socket_that_the_server_closed_costs_no_retry():
    async def twice(models):
        return [(await models.complete([Preset()], request(), retries=0))["text"] for _ in range(2)]

    with OneReplyASocket(["One.", "Two."]) as server:
        assert asyncio.run(twice(server.models())) == ["One.", "Two."]


def test_a_redirect_is_reported_and_the_key_stays_home():
    with ScriptedServer() as elsewhere:
        moved = error(307, {"Location": f"{elsewhere.url}/chat/completions?token=private"})
        with ScriptedServer([moved], key="sk-0123456789") as server:
            message = str(failure_of(server))
    assert elsewhere.url in message
    assert "private" not in message
    assert elsewhere.calls == 0


def with_fallback(first, second, retries=3):
    models = Models({"a": first.connection("a"), "b": second.connection("b")})
    presets = [Preset(connection="a", model="big"), Preset(connection="b", model="small", temperature=1)]
    return asyncio.run(models.complete(presets, request(), retries=retries))


def test_a_fallback_stands_in_at_once_with_its_own_settings():
    with ScriptedServer([error(503, {"Retry-After": "50"})]) as first, ScriptedServer(["Fine."]) as second:
        reply = with_fallback(first, second)
    assert (reply["connection"], reply["model"], second.requests[0]["temperature"]) == ("b", "small", 1)
    assert reply["notes"][0].startswith(
        "“small” answered in place of “big”. The connection “a” is overloaded"
    )


def test_a_refused_key_is_not_hidden_by_a_fallback():
    with (
        ScriptedServer([error(401)]) as first,
        ScriptedServer() as second,
        pytest.raises(Failure, match="“a”"),
    ):
        with_fallback(first, second)


def test_when_all_are_overloaded_each_gets_its_tries(waits):
    with (
        ScriptedServer([error(503)] * 2) as first,
        ScriptedServer([error(429)] * 2) as second,
        pytest.raises(Failure, match="No fallback"),
    ):
        with_fallback(first, second, retries=1)


def test_the_limit_on_parallel_calls_holds_across_runs_and_threads():
    async def run(server):
        models = server.models(max_parallel=3)
        await asyncio.gather(*(models.complete([Preset()], request()) for _ in range(6)))

    hold = Hold()
    with ScriptedServer(say("Fine.").held(hold)) as server:
        threads = [threading.Thread(target=asyncio.run, args=(run(server),)) for _ in range(3)]
        for thread in threads:
            thread.start()
        server.wait_until(lambda: server.in_flight >= 3)
        time.sleep(0.1)
        hold.release()
        for thread in threads:
            thread.join()
    assert (server.calls, server.most_in_flight) == (18, 3)


@pytest.mark.parametrize("on_text", [None, Heard()])
def test_cancelling_closes_the_request_and_frees_its_slot(on_text):
    hold = Hold()

    async def stop_then_ask(server):
        models = server.models(max_parallel=1)
        tasks = [
            asyncio.create_task(models.complete([Preset()], request(), on_text=on_text)) for _ in range(3)
        ]
        await hold.arrived()
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await asyncio.to_thread(server.wait_until, lambda: server.closed == 1)
        return await models.complete([Preset()], request())

    with ScriptedServer([say("Never ends " * 9).held(hold, after_chunks=2), "Next."]) as server:
        assert asyncio.run(stop_then_ask(server))["text"] == "Next."
