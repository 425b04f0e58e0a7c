import re

import pytest

from designer.workflows import actions
from orchestration import Workflow
from orchestration.formats import yaml_file
from orchestration.spec import Fixed, Move, Quantity, Reward, Simulation
from tests.episodes.games import example
from tests.workflows.conftest import Tab


@pytest.fixture
def open_tab(client, workspace, user):
    return lambda source: Tab(
        client, actions.create(workspace, yaml_file.parse(source).workflow, user), "tab"
    )


def fields_in(answer):
    return set(re.findall(r'data-(?:field|path)="([^"]+)"', answer["panel"]))


def test_a_game_is_set_up_by_form_alone(open_tab):
    tab = open_tab("nodes: {}")
    assert "nothing to do yet" in tab.do("simulate")["problems"]
    for place, name in enumerate(["hawk", "dove"]):
        tab.do("add_entry", path="simulation.moves")
        tab.set("", f"simulation.moves.{place}!", name)
    tab.set("participant_1", "move", "hawk")
    tab.set("participant_1", "reward.payoffs", "hawk", "hawk", "-2", "hawk", "dove", "4", "dove", "hawk", "-")
    tab.do("delete", "participant_2")
    tab.do("duplicate", "participant_1")
    assert tab.spec.nodes["participant_1"].reward.payoffs == {"hawk": {"hawk": -2, "dove": 4}}
    deviations = Workflow.from_spec(tab.spec).run().output["equilibrium"]["deviations"]
    assert [(one["better"], one["gain"]) for one in deviations] == [("dove", 2), ("dove", 2)]


def test_every_setting_is_in_the_panel_once_it_applies(open_tab):
    tab = open_tab("{simulation: {environment: {x: 1}}, nodes: {it: {kind: fixed}}}")
    shown = fields_in(tab.do("look", "it"))
    tab.do("add_entry", path="simulation.moves")
    shown |= fields_in(tab.do("look", "it"))
    for path, value in [("stop", "plateau"), ("stop", "condition"), ("update", "python")]:
        shown |= fields_in(tab.set("", f"simulation.{path}", value))
    leads = {
        "simulation.": Simulation,
        "simulation.environment.0.": Quantity,
        "simulation.moves.0.": Move,
        "reward.": Reward,
    }
    wanted = {lead + name for lead, part in leads.items() for name in part.model_fields}
    assert wanted | {"allowed_moves", *Fixed.__annotations__.keys() - {"kind"}} <= shown


def test_a_value_is_followed_when_it_is_renamed_and_forgotten_when_it_is_removed(open_tab):
    tab = open_tab(example("trade-negotiation").read_text())
    tab.set("usa", "reward.formula", "tariff_rate - environment['tariff_rate']")
    before = Workflow.from_spec(tab.spec).run().output["totals"]
    tab.set("", "simulation.environment.0.label", "Import duty")
    tab.set("usa", "name", "United States")
    assert tab.spec.nodes["united_states"].reward.formula == "import_duty - environment['import_duty']"
    assert [*Workflow.from_spec(tab.spec).run().output["totals"].values()] == [*before.values()]
    tab.do("remove_entry", path="simulation.environment.1")
    assert Workflow.from_spec(tab.spec).check() == []


def test_moves_and_participants_are_followed_when_they_are_renamed(open_tab):
    tab = open_tab(example("prisoners-dilemma").read_text())
    tab.set("mirror", "reward.formula", "10 * (opportunist == 'cooperate')")
    tab.set("", "simulation.stop", "condition")
    tab.set("", "simulation.until", "totals['opportunist'] > 8")
    tab.set("", "simulation.moves.0!", "stay silent")
    tab.set("opportunist", "name", "Bo")
    assert Workflow.from_spec(tab.spec).run().output["totals"] == {"mirror": 14, "bo": 9}


@pytest.mark.parametrize("name", ["trade-negotiation", "prisoners-dilemma"])
def test_a_participant_keeps_its_reward_whoever_plays_it(open_tab, name):
    tab = open_tab(example(name).read_text())
    who = tab.spec.participants[0]
    reward = tab.spec.nodes[who].reward
    for kind in ("agent", "workflow", "person", "fixed", "python"):
        tab.do("play_as", who, kind=kind)
    tab.set("", "simulation.update", "python")
    tab.do("add_participant")
    assert tab.spec.nodes[who].reward == reward
    assert Workflow.from_spec(tab.spec).run().status == "finished"


def test_a_simulation_stays_one_when_its_last_value_is_removed(open_tab):
    tab = open_tab("{simulation: {environment: {x: 1}}, nodes: {it: {}}}")
    tab.do("remove_entry", path="simulation.environment.0")
    assert tab.spec.simulation == Simulation()
    tab.do("remove_entry", path="simulation")
    assert tab.spec.simulation is None


def test_what_is_no_number_is_refused_and_changes_nothing(open_tab):
    tab = open_tab(example("trade-negotiation").read_text())
    before = tab.spec
    for typed in ("lots", "nan", "1e999"):
        assert (
            "needs a number"
            in tab.send("set", "usa", path="changes", values=["env_score", "", typed])["refused"]
        )
    assert tab.spec == before
