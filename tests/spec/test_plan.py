import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestration.spec.plan import Step, plan
from tests.support.running import flow, play
from tests.support.scripted import walk

APPROVE = {"kind": "person"}
IDS = "abcde"
TARGETS = st.lists(st.sampled_from(IDS), max_size=2, unique=True)


def only_if(to, condition="'x' in output"):
    return {"to": to, "if": condition}


def test_an_agent_whose_own_step_comes_only_after_its_handoff_takes_its_arrows():
    nodes = {
        "triage": {"handoffs": "billing"},
        "billing": {"then": "approve"},
        "approve": {**APPROVE, "then": [{"to": "billing", "rejected": True}, only_if("triage")]},
    }
    result, _ = play(flow(nodes), walk(), ask=lambda _: True)
    assert (result.path, result.output) == (["triage", "billing", "approve"], "Done.")


@given(
    st.fixed_dictionaries({key: st.fixed_dictionaries({"handoffs": TARGETS, "then": TARGETS}) for key in IDS})
)
def test_no_step_waits_for_one_that_is_never_scheduled(nodes):
    planned = plan(flow(nodes))
    units = [*planned.units, *(unit for loop in planned.loops() for unit in loop.body)]
    assert sorted(unit.id for unit in units if isinstance(unit, Step)) == sorted(planned.steps)


SOMETIMES_A_STEP = {
    "triage": {"handoffs": "billing", "then": only_if("billing")},
    "billing": {"then": "approve"},
    "approve": APPROVE,
}
AN_EARLIER_STEP = {
    "writer": {"then": "approve"},
    "approve": {**APPROVE, "then": "editor"},
    "editor": {"handoffs": "writer"},
}


@pytest.mark.parametrize(
    ("nodes", "sender", "receiver"),
    [(SOMETIMES_A_STEP, "triage", "billing"), (AN_EARLIER_STEP, "editor", "writer")],
)
def test_an_answer_that_would_miss_its_next_step_gets_a_warning(nodes, sender, receiver):
    (problem,) = flow(nodes).check()
    assert (problem.severity, problem.node, problem.edge) == ("warning", receiver, f"then:0:{receiver}")
    assert f"takes over from {sender} and answers, its arrow to approve is not taken" in problem.message
    assert play(flow(nodes), walk(), ask=lambda _: True)[0].path[-2:] == [sender, receiver]


REVIEWS = {
    "hands back for a last fix": {"writer": {"then": "reviewer"}, "reviewer": {"handoffs": "writer"}},
    "hands back within a loop": {
        "writer": {"then": "reviewer"},
        "reviewer": {"handoffs": "writer", "then": only_if("writer")},
    },
    "hands on within a loop": {
        "writer": {"handoffs": "reviewer", "then": "reviewer"},
        "reviewer": {"then": only_if("writer")},
    },
    "has its own step after the loop": {
        "writer": {"then": "reviewer"},
        "reviewer": {"handoffs": "editor", "then": [only_if("writer"), {"to": "editor", "otherwise": True}]},
        "editor": {"then": "approve"},
        "approve": APPROVE,
    },
    "has its own step after an approval": {
        "writer": {"handoffs": "editor", "then": "approve"},
        "approve": {**APPROVE, "then": ["editor", {"to": "writer", "rejected": True}]},
        "editor": {"then": "send"},
        "send": {},
    },
    "never answers": SOMETIMES_A_STEP
    | {"billing": {"then": "approve", "handoffs": "clerk", "must_hand_off": True}, "clerk": {}},
    "has the arrow that the warning asks for": SOMETIMES_A_STEP
    | {
        "triage": {
            "handoffs": "billing",
            "then": [only_if("billing"), only_if("approve", "answered_by == 'billing'")],
        }
    },
}


@pytest.mark.parametrize("nodes", REVIEWS.values(), ids=REVIEWS)
def test_arrows_that_wait_and_lose_nothing_get_no_warning(nodes):
    assert plan(flow(nodes)).deferred
    assert flow(nodes, result=next(iter(nodes))).check() == []
