import pytest

from tests.support.running import constant, flow, play, python, told
from tests.support.scripted import say


def test_a_judges_feedback_reaches_the_next_attempt_unasked():
    workflow = flow({"a": {"gate": {"judge": "It is polite.", "threshold": 0.8}}})
    result, requests = play(
        workflow, ["Go away", say({"score": 0.2, "feedback": "Rude."}), "Welcome", say({"score": 0.9})]
    )
    assert result.output == "Welcome"
    assert "It is polite." in requests[1].system and "Go away" in requests[1].last
    assert (
        requests[2].messages[-2]["content"] == "Go away"
        and "scored 0.2 and needs 0.8. Rude." in requests[2].last
    )


@pytest.mark.parametrize(
    ("gate", "output", "passes"),
    [
        ({"contains": ["refund", "sorry"]}, "Sorry, a REFUND is due", True),
        ({"contains": "refund", "threshold": 0}, "no", False),
        ({"min_length": 3, "max_length": 4}, "abc", True),
        ({"max_length": 2}, "abc", False),
        ({"valid_json": True}, '{"a": 1}', True),
        ({"valid_json": True}, "{a}", False),
        ({"python": "def main(output):\n    return len(output) / 10"}, "12345678", True),
        ({"python": "def main(text):\n    return text == 'x'"}, "y", False),
        (
            {
                "python": "def main(output):\n    return {'a': 0.9, 'b': 0.3}",
                "dimensions": {"a": 0.8, "b": 0.2},
            },
            "",
            True,
        ),
        (
            {"python": "def main(output):\n    return {'score': 1, 'a': 0.7}", "dimensions": {"a": 0.8}},
            "",
            False,
        ),
    ],
)
def test_checks_block_by_default(gate, output, passes):
    result, _ = play(flow({"a": constant(output, gate={**gate, "retries": 1})}))
    assert [event["passed"] for event in told(result, "gate")] == ([True] if passes else [False, False])
    assert result.status == ("finished" if passes else "failed")


@pytest.mark.parametrize(
    "body", ["return 1 / 0", "return 'good'", "return 7", "return None", "return {'other': 1}"]
)
def test_a_broken_scorer_is_an_error_not_a_zero(body):
    gate = {
        "python": f"def main(output):\n    {body}",
        "blocking": False,
        "dimensions": {"a": 0} if "other" in body else {},
    }
    result, _ = play(flow({"a": constant("x", gate=gate)}))
    assert result.status == "failed" and "quality check is broken" in result.error
    assert not told(result, "gate")


def test_conditions_see_scores_and_their_history():
    gate = {"python": "def main(output):\n    return output / 10", "blocking": False, "retries": 2}
    then = [{"to": "b", "if": "score == 0.3 and [r['score'] for r in gate_history['a']] == [0.1, 0.2, 0.3]"}]
    result, _ = play(
        flow({"a": python("return attempt", "attempt", gate=gate, then=then), "b": constant("reached")})
    )
    assert result.output == "reached"


def test_retries_wait_for_the_back_off():
    result, _ = play(flow({"a": constant("x", gate={"contains": "y", "retries": 2, "backoff": [0.05]})}))
    first, second, third = (event["t"] for event in told(result, "gate"))
    assert min(second - first, third - second) >= 0.045


def test_a_gate_on_a_sub_workflow_counts():
    sub = {"kind": "workflow", "workflow": {"nodes": {"x": constant("bad")}}, "gate": {"contains": "good"}}
    assert play(flow({"sub": sub}))[0].status == "failed"


def test_a_gate_counts_on_a_loops_second_pass():
    step = python(
        "return 'bad' if a else 'good'",
        "a",
        gate={"contains": "good"},
        then=[{"to": "a", "loop": 1, "carry_on": True}],
    )
    result, _ = play(flow({"a": step}))
    assert (result.status, result.path) == ("failed", ["a", "a"])
