"""What docs/other-systems.md promises to someone who comes from squadria."""

from functools import partial, wraps

import pytest

from tests.support.running import flow, play
from tests.support.scripted import ScriptedServer, call, error


def test_every_model_parameter_is_sent_and_an_extra_one_wins():
    parameters = {
        "max_tokens": 1200,
        "top_p": 0.9,
        "frequency_penalty": 0.1,
        "presence_penalty": 0.3,
        "stop": ["END"],
    }
    preset = {**parameters, "temperature": 0.2, "extra": {"temperature": 1, "seed": 7}}
    _, (request,) = play(flow({"a": {}}, models={"main": preset}), ["ok"])
    assert request.items() >= {**parameters, "temperature": 1, "seed": 7}.items()


def test_parallel_jobs_share_nothing_and_come_back_in_job_order():
    workflow = flow({"benefits": {"name": "Benefits"}, "risks": {"name": "Risks"}}).wire("parallel")
    result, requests = play(workflow, {"[benefits]": "Fast", "[risks]": "Costly"})
    assert result.output == "## Benefits\n\nFast\n\n## Risks\n\nCostly"
    assert [request.last for request in requests] == ["the request"] * 2


def test_a_job_sees_the_one_before_it_and_a_second_run_nothing_of_the_first():
    workflow = flow({"a": {}, "b": {}, "c": {}}).wire("sequential")
    for run in "12":
        _, requests = play(workflow, [f"A{run}", f"B{run}", "C"])
        assert requests[2].last == f"The request:\nthe request\n\nFrom b:\nB{run}"


def test_a_jobs_retries_bound_its_attempts():
    result, requests = play(flow({"a": {"retries": 1}}), error(503, {"Retry-After": "0"}))
    assert (result.status, result.output, len(requests)) == ("failed", None, 2)


def test_a_trace_is_printed_only_when_asked_for_and_in_the_detail_asked_for(capsys):
    printed = {}
    for detail in (None, "minimal", "detailed"):
        play(flow({"a": {}}), ["Hello"], trace=detail)
        printed[detail] = capsys.readouterr().err
    assert (printed[None], printed["minimal"]) == ("", "a starts\na is done\n")
    assert "tokens in" in printed["detailed"] and "Reply: Hello" in printed["detailed"]


def test_a_client_can_be_an_object_that_returns_a_providers_response():
    class Gateway:
        async def __call__(self, request):
            return {"choices": [{"message": {"role": "assistant", "content": request["model"]}}]}

    workflow = flow({"a": {}}, models={"main": {"connection": "mine", "model": "large"}})
    assert workflow.use_client("mine", Gateway()).run("x").output == "large"


def test_an_address_and_a_key_can_be_given_with_the_run():
    with ScriptedServer(["ok"], key="secret") as server:
        result = flow({"a": {}}).run("x", base_url=server.url, api_key="secret", model="small")
    assert (result.output, server.requests[0]["model"]) == ("ok", "small")


def multiply(factor: int, number: "int", /) -> int:
    """Doubles."""
    return factor * number


class Doubler:
    """Doubles."""

    async def __call__(self, number: int) -> int:
        return 2 * number


async def double(number: int, deps: "KnownToTheTypeCheckerOnly") -> int:  # noqa: F821
    """Doubles."""
    return 2 * number


@wraps(double)
def decorated(**arguments):
    return double(**arguments)


@pytest.mark.parametrize(
    ("plugin", "name"),
    [(partial(multiply, 2), "multiply"), (Doubler(), "Doubler"), (double, "double"), (decorated, "double")],
)
def test_any_callable_can_be_a_plugin(plugin, name):
    workflow = flow({"a": {}})
    workflow.tool(plugin)
    _, requests = play(workflow, [call(name, number=21), "ok"])
    declared = requests[0]["tools"][0]["function"]
    assert (declared["description"], declared["parameters"]["required"]) == ("Doubles.", ["number"])
    assert requests[1].results == ["42"]
