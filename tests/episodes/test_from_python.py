import asyncio
import subprocess
import sys
import tracemalloc

import pytest

from orchestration import Agent, Belief, CallsheetError, Episode, Plateau, Workflow
from orchestration.api import background
from tests.docs.reference import DOCS
from tests.docs.test_docs import blocks
from tests.episodes.games import DILEMMA, game, prices, pushes
from tests.support.running import python
from tests.support.scripted import ScriptedServer, call


def dilemma(environment, actions, number):
    return {"a": DILEMMA[actions["a"]][actions["b"]], "b": DILEMMA[actions["b"]][actions["a"]]}


class Advisers(Workflow):
    def __init__(self, server):
        super().__init__(name="Advisers")
        self.analyst = Agent(instructions="Analyse.", keeps_beliefs=True, then=["adviser"])
        self.adviser = Agent(instructions="Advise.", starting_beliefs=[Belief(name="mood", value="calm")])
        self.asked = 0
        self.send_with(connections=[server.connection()])

    def advise(self, question):
        self.asked += 1
        return self.send("adviser", self.send("analyst", question).output).output


def test_an_episode_of_callables_acts_on_copies_and_tells_a_plateau_from_an_equilibrium():
    def meddler(environment, number):
        environment["seen"].append("meddled")
        return "cooperate"

    async def honest(environment, number):
        return "defect" if "meddled" in environment["seen"] else "cooperate"

    heard = []
    episode = Episode(
        {"a": meddler, "b": honest},
        environment={"seen": []},
        reward=dilemma,
        update=lambda environment, actions, number: {"seen": [*environment["seen"], number]},
        stop=Plateau(),
        after_round=heard.append,
        moves=dict.fromkeys("ab", ("cooperate", "defect")),
    )
    assert episode.run() == heard
    assert [played["environment"]["seen"] for played in heard] == [[], [1], [1, 2]]
    summary = episode.summary()
    assert (summary["stop_reason"], summary["totals"]) == ("plateau", {"a": 9, "b": 9})
    assert [one["gain"] for one in summary["equilibrium"]["deviations"]] == [2, 2]


def test_an_episodes_fault_names_participant_and_round_and_it_can_go_on():
    rewards = iter([1, float("inf"), 2])
    episode = Episode({"a": lambda *_: 0}, reward=lambda *_: {"a": next(rewards)}, max_rounds=2)
    with pytest.raises(CallsheetError, match="Round 2: a: Its reward must be a finite number"):
        episode.run()
    assert [played["total"] for played in asyncio.run(episode.arun())] == [1, 2]


def test_a_blocking_call_in_an_async_participant_is_refused_rather_than_hanging():
    async def impatient(environment, number):
        return game({"a": python("return {}")}).run()

    with pytest.raises(CallsheetError, match="await asend or arun"):
        Episode({"a": impatient}, reward=dilemma).run()


def test_the_hook_updates_a_policy_once_for_each_round():
    workflow = game({"a": python("return {'price': bid}", "bid")}, settings={"variables": {"bid": 0}})
    heard = []

    @workflow.after_round
    def learn(played, variables):
        heard.append(played["round"])
        variables["bid"] += 2

    result = workflow.run()
    assert prices(result) == prices(workflow.run(resume=result)) == [50, 50, 52]
    assert heard == [1, 2, 3]


def test_a_subclass_sends_to_agents_that_each_keep_a_history_and_beliefs():
    noted = call("record_belief", about="the world", name="demand", value="high", confidence=1)
    with ScriptedServer({"Analyse.": [noted, "A1", "A2"], "Advise.": ["B1", "B2"]}) as server:
        team = Advisers(server)
        assert team.advise("Q1") == "B1"
        team.beliefs.observe("rate", 0.12)
        team.decay_beliefs(0.5)
        assert team.advise("Q2") == "B2"
    analyst, adviser = server.requests[-2:]
    assert [message["content"] for message in analyst.messages[1:]] == ["Q1", "A1", "Q2"]
    assert [message["content"] for message in adviser.messages[1:]] == ["A1", "B1", "A2"]
    assert "demand: high (confidence 0.50" in analyst.system
    assert "rate: 0.12" in adviser.system and "mood: calm (confidence 0.50" in adviser.system
    profile = team.profile("analyst")
    assert (team.asked, profile.calls, len(profile.history), profile.memory) == (2, 3, 4, None)
    assert profile.seconds > 0
    assert list(Workflow.parse(team.export("yaml").decode()).nodes) == ["analyst", "adviser"]


def test_memory_is_measured_only_for_a_send_that_ran_alone():
    async def both(team):
        await asyncio.gather(team.asend("analyst", "Q"), team.asend("adviser", "Q"))

    with ScriptedServer("Fine.") as server:
        team = Advisers(server)
        Advisers(server).send("analyst", "So that nothing is imported while tracing.")
        tracemalloc.start()
        try:
            team.send("analyst", "Q")
            assert team.profile("analyst").memory > 0
            background.wait_for(both(team))
        finally:
            tracemalloc.stop()
    assert team.profile("analyst").memory is team.profile("adviser").memory is None


def test_the_guides_programs_run(tmp_path):
    page = DOCS / "simulations.md"
    (tmp_path / "haggling.yaml").write_text(blocks(page, "yaml")[0])
    with ScriptedServer("Hold firm.") as server:
        done = subprocess.run(
            [sys.executable, "-c", "\n".join(blocks(page, "python"))],
            env={"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "key", "PYTHONUTF8": "1"},
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
        )
    assert done.returncode == 0, done.stderr
    assert done.stdout == "".join(blocks(page, "text"))


def test_the_next_turn_of_a_chat_gets_the_summary_and_not_every_round():
    result = game({"a": pushes(1), "b": pushes(2)}).run("Play")
    assert result.messages[-1]["content"] == result.output["summary"]
