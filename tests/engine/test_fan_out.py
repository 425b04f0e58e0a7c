import pytest

from tests.support.running import asked_of, attempt, constant, flow, play, python
from tests.support.scripted import ScriptedServer, error, say


def over(source, step):
    return flow({"source": constant(source, then=["each"]), "each": step})


def test_results_keep_item_order_with_bounded_parallelism():
    workflow = over([5, 4, 3, 2, 1], {"task": "{{ item }}", "for_each": {"in": "source", "parallel": 2}})
    with ScriptedServer(lambda asked: say(asked.last[-1]).after(int(asked.last[-1]) / 50)) as server:
        result = attempt(workflow, server)
    assert (result.output, server.most_in_flight, result.path) == (list("54321"), 2, ["source", "each"])
    assert "[5" not in server.requests[0].text


@pytest.mark.parametrize(
    "source", [[1, 2], "[1, 2]", 'Here:\n```json\n{"items": [1, 2]}\n```', {"numbers": [1, 2]}]
)
def test_a_list_is_read_from_json_too(source):
    assert play(over(source, python("return item * 2", "item", for_each="source")))[0].output == [2, 4]


def test_a_list_is_read_from_a_manifest(tmp_path):
    (tmp_path / "list.json").write_text('[{"id": "a"}, {"id": "b"}]')
    workflow = flow({"each": python("return item['id']", "item", for_each={"file": "list.json"})})
    assert play(workflow, workdir=tmp_path)[0].output == ["a", "b"]


def test_an_empty_list_is_fine_and_an_unreadable_one_is_an_error():
    step = python("return item", "item", for_each="source")
    assert play(over([], step))[0].output == []
    assert "should be a list" in play(over("one, two", step))[0].error


def test_a_failed_item_fails_the_step_unless_it_carries_on():
    step = python("return 6 // item", "item")
    assert "Item 2 of 3" in play(over([1, 0, 2], {**step, "for_each": "source"}))[0].error
    assert play(over([1, 0, 2], {**step, "for_each": {"in": "source", "carry_on": True}}))[0].output == [
        6,
        None,
        3,
    ]


def test_resume_repeats_only_the_item_that_failed():
    workflow = over(["a", "b"], {"for_each": "source"})
    with ScriptedServer(lambda asked: error(400) if asked.last.endswith("b") else "A") as server:
        failed = attempt(workflow, server)
        server.play(["B"])
        assert attempt(workflow, server, resume=failed).output == ["A", "B"]


def test_each_item_has_its_own_gate():
    step = python("return item * attempt", "item, attempt", for_each="source", gate={"min_length": 2})
    assert play(over(["a", "bb"], step))[0].output == ["aa", "bb"]


def test_the_body_may_be_a_sub_workflow():
    body = {
        "kind": "workflow",
        "workflow": {"nodes": {"shout": python("return input.upper()", "input")}},
        "for_each": "source",
    }
    assert play(over(["a", "b"], body))[0].output == ["A", "B"]


@pytest.mark.parametrize("execution", ["parallel", "sequential"])
def test_a_manager_plans_again_after_a_bad_plan_and_the_synthesis_sees_every_result(execution):
    def plan(*workers):
        tasks = [
            {"worker": worker, "description": f"job for {worker}", "expected_output": "text"}
            for worker in workers
        ]
        return say({"execution": execution, "tasks": tasks})

    workflow = flow({"boss": {}, "x": {}, "y": {}}).wire("manager")
    result, requests = play(
        workflow,
        {"[boss]": [plan("nobody"), plan(), plan("x", "y"), "All done"], "[x]": "XDONE", "[y]": "YDONE"},
    )
    assert result.output == "All done"
    (second,) = asked_of(requests, "y")
    assert "job for y" in second.last and "job for x" not in second.last
    assert ("XDONE" in second.last) == (execution == "sequential")
    assert "XDONE" in requests[-1].last and "YDONE" in requests[-1].last
