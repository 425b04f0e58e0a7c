import pytest

from tests.support.running import attempt, constant, flow, play, python, told
from tests.support.scripted import Hold, ScriptedServer, say

DECISION = {"kind": "decision"}


def test_a_join_waits_for_the_slow_arm_of_a_route_and_runs_once():
    nodes = {
        "fast": constant("F", then=["summary"]),
        "route": {
            **DECISION,
            "then": [{"to": "slow", "if": "'req' in input"}, {"to": "other", "otherwise": True}],
        },
        "slow": {"then": ["summary"]},
        "other": constant("O", then=["summary"]),
        "summary": python("return [fast, slow, other]", "fast, slow, other"),
    }
    result, _ = play(flow(nodes, start=["fast", "route"]), [say("S").after(0.1)])
    assert result.output == ["F", "S", None]
    assert result.path.count("summary") == 1
    assert [event["node"] for event in told(result, "node_skipped")] == ["other"]


def test_a_slow_step_holds_up_only_what_follows_it():
    hold = Hold()
    nodes = {"slow": {}, "a": {"then": ["b"]}, "b": {}}
    script = {"[slow]": say("late").held(hold), "[a]": "a", "[b]": lambda _: hold.release() or "b"}
    assert play(flow(nodes, start=["slow", "a"]), script)[0].output == "## slow\n\nlate\n\n## b\n\nb"


@pytest.mark.parametrize(
    ("route", "number", "taken"),
    [("all", 20, ["big", "any"]), ("first", 20, ["big"]), ("all", 5, ["any"]), ("all", 0, ["none"])],
)
def test_conditions_cases_and_otherwise(route, number, taken):
    then = [
        {"to": "none", "otherwise": True},
        {"to": "big", "if": "output > 10"},
        {"to": "any", "if": "output > 0"},
    ]
    nodes = {
        "n": constant(number, then=then, route=route),
        "big": DECISION,
        "any": DECISION,
        "none": DECISION,
    }
    assert play(flow(nodes))[0].path == ["n", *taken]


def test_join_all_is_skipped_unless_every_arrow_fired():
    nodes = {
        "a": constant("A", then=["both"]),
        "b": constant("B", then=[{"to": "both", "if": "False"}]),
        "both": {**DECISION, "join": "all"},
    }
    result, _ = play(flow(nodes, start=["a", "b"]))
    assert (result.path, result.output) == (["a", "b"], "## a\n\nA\n\n## b\n\nB")


def test_a_failure_fails_what_depends_on_it_while_other_branches_finish():
    nodes = {
        "bad": python("return 1 / 0", then=["after"]),
        "good": constant(1, then=["after", "fine"]),
        "after": DECISION,
        "fine": constant(2),
    }
    result, _ = play(flow(nodes, start=["bad", "good"]))
    assert (result.status, result.outputs) == ("failed", {"good": 1, "fine": 2})
    assert result.error.startswith("bad: ")


def test_a_broken_condition_fails_its_step():
    result, _ = play(flow({"a": constant("x", then=[{"to": "b", "if": "output > 1"}]), "b": DECISION}))
    assert result.status == "failed" and "a: “output > 1”" in result.error


def counter(**arrow):
    then = [{"to": "count", "if": "output < 4", **arrow}, "after"]
    return flow(
        {
            "count": python("return (count or 0) + 1", "count", then=then),
            "after": python("return count * 10", "count"),
        }
    )


def test_a_loop_repeats_and_what_leaves_it_fires_once_afterwards():
    result, _ = play(counter())
    assert (result.path, result.output) == (["count"] * 4 + ["after"], 40)


def test_a_spent_loop_fails_and_names_itself_and_resume_renews_it():
    failed, _ = play(counter(loop=2))
    assert (failed.status, failed.path) == ("failed", ["count"] * 3)
    assert "from count back to count used up its 2 repeats" in failed.error
    assert play(counter(loop=2), resume=failed)[0].output == 40


def test_a_spent_loop_can_carry_on():
    assert play(counter(loop=1, carry_on=True))[0].output == 20


def test_loops_nest_and_each_entry_has_a_fresh_budget():
    nodes = {
        "outer": python("return (outer or 0) + 1", "outer", then=["inner"]),
        "inner": python(
            "return (inner or 0) + 1", "inner", then=[{"to": "inner", "if": "output % 3", "loop": 2}, "check"]
        ),
        "check": {**DECISION, "then": [{"to": "outer", "if": "outer < 2"}]},
    }
    result, _ = play(flow(nodes))
    assert (result.path, result.output) == (["outer", "inner", "inner", "inner", "check"] * 2, 6)


def test_a_review_loop_shows_the_writer_its_draft_and_the_review():
    workflow = flow({"writer": {}, "reviewer": {}}).wire("review_loop")
    script = [
        "v1",
        say({"approved": False, "feedback": "Shorter."}),
        "v2",
        say({"approved": True, "feedback": ""}),
    ]
    result, requests = play(workflow, script)
    assert (result.output, result.answered_by) == ("v2", "writer")
    assert "Your previous version:\nv1" in requests[2].last and "Shorter." in requests[2].last


def test_a_model_chooses_among_labelled_arrows_and_thinking_aloud_does_not_fool_it():
    then = [{"to": "a", "when": "sales"}, {"to": "b", "when": "support"}, {"to": "c", "otherwise": True}]
    workflow = flow(
        {"pick": {**DECISION, "choose": "Which?", "then": then}, "a": DECISION, "b": DECISION, "c": DECISION}
    )
    musing = (
        '<think>{"choice": "sales"}</think>\n```json\n{"choice": "support", "reason": "see ```this```"}\n```'
    )
    assert play(workflow, [musing])[0].path == ["pick", "b"]
    assert play(workflow, [say({"choice": "none of these"})])[0].path == ["pick", "c"]
    assert play(workflow, [say({"choice": "legal"}), "no idea"])[0].status == "failed"


def test_parallel_writes_append_to_lists_and_conflict_otherwise():
    def writers(write):
        nodes = {
            name: python(write.format(name=name), "variables", then=["join"]) for name in ("left", "right")
        }
        return flow(
            nodes | {"join": python("return seen", "seen")},
            start=["right", "left"],
            variables={"seen": ["first"]},
        )

    assert play(writers("variables['seen'].append('{name}')"))[0].output == ["first", "left", "right"]
    failed, _ = play(writers("variables['seen'] = '{name}'"))
    assert "left and right both set “seen”" in failed.error


def test_a_timeout_fails_the_step_and_closes_the_request():
    with ScriptedServer(say("late").held(Hold())) as server:
        result = attempt(flow({"a": {"timeout": 0.2}}), server)
        server.wait_until(lambda: server.closed)
    assert result.error == "a: It took longer than its timeout of 0.2 seconds."


def test_a_long_chain_does_not_exhaust_the_stack():
    nodes = {
        f"n{number}": {**DECISION, "then": [f"n{number + 1}"] * (number < 1999)} for number in range(2000)
    }
    assert play(flow(nodes))[0].output == "the request"


INNER = {
    "inputs": {"times": {"type": "whole_number"}},
    "nodes": {"repeat": python("return input * times", "input, times")},
}


def test_a_sub_workflow_takes_inputs_and_gives_its_result_or_named_outputs():
    sub = {"kind": "workflow", "workflow": "inner", "inputs": {"times": "2"}}
    nodes = {"first": constant("ab", then=["sub"]), "sub": sub}
    result, _ = play(flow(nodes, workflows={"inner": INNER}))
    assert (result.output, result.path) == ("abab", ["first", "sub"])
    nodes["sub"] = {**sub, "outputs": {"loud": "{{ repeat | upper }}"}}
    assert play(flow(nodes, workflows={"inner": INNER}))[0].output == {"loud": "ABAB"}


def test_recursion_is_bounded():
    again = {"nodes": {"again": {"kind": "workflow", "workflow": "self"}}}
    result, _ = play(flow(again["nodes"], workflows={"self": again}, limits={"nesting": 20}))
    assert result.status == "failed" and "more than 20 deep" in result.error
