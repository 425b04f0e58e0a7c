import pytest

from orchestration import BadInput, Beliefs
from tests.episodes.games import game, plays, prices, pushes
from tests.support.running import asked_of, flow, play
from tests.support.scripted import call, error, say

SELLER = {"reward": {"weights": {"price": 7}}}


def move(change, reason="Because."):
    return say({"reason": reason, "move": {"price": change}})


def believe(**more):
    return call(
        "record_belief", **{"about": "the world", "name": "demand", "value": "high", "confidence": 0.8} | more
    )


def text_of(request):
    return str(request.messages)


def test_a_model_sees_the_snapshot_and_its_own_reward_but_nobody_elses():
    workflow = game({"seller": SELLER, "buyer": {"reward": {"base": 4321}}}, max_rounds=2)
    result, requests = play(
        workflow, {"[seller]": [move(5), move(1)], "[buyer]": [move(-3, "A secret."), move(0)]}
    )
    assert prices(result) == [50, 51]
    first, second = map(text_of, asked_of(requests, "seller"))
    assert "Price (price): 50" in first and "7 × Price" in first and "Price -3" not in first
    assert "Price (price): 51" in second and "buyer: Price -3. You got 350." in second
    assert "4321" not in second and "A secret." not in second


@pytest.mark.parametrize("bad", [move(6), move("a lot"), say("Raise it."), say({"reason": "", "move": {}})])
def test_a_bad_move_is_sent_back(bad):
    result, requests = play(game({"seller": SELLER}, max_rounds=1), [bad, move(2)])
    assert result.output["environment"] == {"price": 52}
    assert "cannot be used" in requests[1].messages[-1]["content"]


def test_a_move_is_never_guessed():
    result, _ = play(game({"seller": SELLER | {"retries": 1}}), [move(1), move(9), move(9)])
    assert result.error.startswith("Round 2: seller: Its model gave no usable reply")
    assert prices(result) == [50]


def test_a_resumed_run_asks_only_for_the_moves_that_it_lacks():
    workflow = game({"a": SELLER, "b": SELLER}, max_rounds=2)
    failed, _ = play(workflow, {"[a]": [move(1), move(1)], "[b]": [move(3), error(401)]})
    result, requests = play(workflow, {"[b]": [move(5)]}, resume=failed)
    assert (len(requests), result.output["environment"]) == (1, {"price": 55})


def test_a_participant_can_get_help_and_hand_its_move_over():
    helpers = {"expert": {}, "deputy": {}}
    workflow = game(
        {"seller": SELLER | {"calls": ["expert"], "handoffs": ["deputy"]}}, helpers=helpers, max_rounds=1
    )
    script = {
        "[seller]": [call("call_expert", input="Well?"), call("transfer_to_deputy")],
        "[expert]": ["Go up."],
        "[deputy]": [move(4)],
    }
    assert play(workflow, script)[0].output["environment"] == {"price": 54}


def test_a_workflow_plays_and_its_bad_answer_is_sent_back():
    team = {"kind": "workflow", "workflow": flow({"speaker": {}}).to_data(), **SELLER}
    result, requests = play(game({"team": team}, max_rounds=1), ["Up a bit.", move(3)])
    assert result.output["environment"] == {"price": 53}
    assert "round 1 of at most 1" in text_of(requests[0])
    assert "“Up a bit.” is not a move" in text_of(requests[1])
    assert game({"team": team}).run(rehearse=True).output["stop_reason"] == "rehearsal"


def test_a_person_plays_round_by_round():
    nodes = {
        "you": {"kind": "person", "reward": plays("")["reward"]},
        "it": plays("cooperate", afterwards="copy"),
    }
    workflow = game(nodes, moves={"cooperate": {}, "defect": {}})
    waiting = workflow.run()
    assert list(waiting.questions[0].choices) == ["cooperate", "defect"]
    assert workflow.run(resume=waiting, ask=lambda question: "defect").output["totals"] == {"you": 7, "it": 2}


def test_beliefs_last_from_round_to_round_and_fade():
    workflow = game({"a": SELLER | {"keeps_beliefs": True}, "b": pushes(0)}, belief_decay=0.5)
    result, requests = play(workflow, [believe(about="b"), move(0), move(0), move(0)])
    assert "- b, demand: high (confidence 0.20, communication, step 1)" in requests[-1].system
    assert [played["beliefs"][0]["confidence"] for played in result.trajectory] == [0.8, 0.4, 0.2]


def test_in_an_ordinary_workflow_beliefs_are_private_unless_shared():
    nodes = {
        "a": {"keeps_beliefs": True, "then": ["b"]},
        "b": {"starting_beliefs": [{"name": "mood", "value": "calm"}]},
    }
    script = [
        believe(confidence=7),
        believe() + believe(name="supply", value="low", shared=True),
        "Done.",
        "Done.",
    ]
    result, requests = play(flow(nodes), script)
    assert "greater than the maximum" in text_of(requests[1])
    assert "demand: high" in requests[2].system and "mood" not in requests[2].system
    assert "supply: low" in requests[3].system and "mood: calm" in requests[3].system
    assert "demand" not in requests[3].system
    assert result.beliefs["a"].snapshot()["world"]["demand"]["confidence"] == 0.8
    assert result.variables == {}


def test_beliefs_are_observed_replaced_and_decayed():
    beliefs = Beliefs()
    beliefs.observe("rate", 1, confidence=0.2)
    beliefs.observe("rate", 2, step=3)
    beliefs.observe_agent("Canada", "stance", "wary", confidence=0.5)
    beliefs.decay()
    assert beliefs.snapshot() == {
        "world": {"rate": {"value": 2, "confidence": 0.95, "source": "observation", "step": 3}},
        "agents": {
            "Canada": {"stance": {"value": "wary", "confidence": 0.475, "source": "communication", "step": 0}}
        },
    }
    for mistake in (lambda: beliefs.observe("rate", 1, confidence=float("nan")), lambda: beliefs.decay(1.5)):
        with pytest.raises(BadInput, match="from 0 to 1"):
            mistake()
