"""What docs/other-systems.md promises to someone who comes from choreo-mini."""

import pytest

from orchestration import Episode, RunFailed
from tests.support.running import flow
from tests.support.scripted import ScriptedServer, error


def test_a_connections_own_headers_are_sent_and_win_over_its_key():
    with ScriptedServer(["ok"]) as server:
        headers = {"Authorization": "Token other", "anthropic-version": "2023-06-01"}
        team = flow({"adviser": {}}).send_with(
            connections=[server.connection(api_key="key", headers=headers)]
        )
        team.send("adviser", "Q")
    assert {name: server.requests[0].headers.getall(name) for name in headers} == {
        name: [value] for name, value in headers.items()
    }


def test_a_failed_send_quotes_the_provider_and_leaves_the_history_as_it_was():
    with ScriptedServer([error(400, message="No such region."), "A2"]) as server:
        team = flow({"adviser": {}}).send_with(base_url=server.url, model="small")
        with pytest.raises(RunFailed, match="No such region"):
            team.send("adviser", "Q1")
        team.send("adviser", "Q2")
    assert [message["content"] for message in team.profile("adviser").history] == ["Q2", "A2"]


def test_a_workflows_method_plays_an_episode_and_is_rewarded_before_the_update():
    with ScriptedServer(["1", "2"]) as server:
        team = flow({"usa": {}}).send_with(connections=[server.connection()])
        episode = Episode(
            {"usa": lambda environment, number: team.send("usa", f"Round {number}").output},
            environment={"rate": 10},
            reward=lambda environment, actions, number: {"usa": environment["rate"]},
            update=lambda environment, actions, number: {"rate": environment["rate"] + int(actions["usa"])},
            max_rounds=2,
        )
        played = episode.run()
    assert [(one["round"], one["actions"], one["rewards"]) for one in played] == [
        (1, {"usa": "1"}, {"usa": 10}),
        (2, {"usa": "2"}, {"usa": 11}),
    ]
    assert (episode.environment, episode.summary()["totals"]) == ({"rate": 13}, {"usa": 21})
