import csv
import io
import json
import re
import subprocess
import sys

import pytest

from orchestration import BadInput, RunFailed, Workflow
from orchestration.drawing.player import player_html
from orchestration.episodes.trajectory import as_csv
from tests.episodes.games import example, game, plays, prices, pushes
from tests.support.running import python

CHOICES = {"cooperate": {}, "defect": {}}


def failure_of(workflow):
    with pytest.raises(RunFailed) as failure:
        workflow.run()
    return failure.value.result


def test_the_trade_negotiation_gives_its_table_on_the_command_line(tmp_path):
    arguments = [
        "run",
        example("trade-negotiation"),
        "--json",
        "--log",
        "log",
        "--trajectory",
        "rounds.jsonl",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "designer", *arguments], cwd=tmp_path, capture_output=True, check=True
    )
    output = json.loads(done.stdout)["output"]
    table = {
        played["round"]: [*played["rewards"].values(), played["total"]] for played in output["trajectory"]
    }
    assert table[1] == [0.67, 0.683, 0.529, 1.882]
    assert table[2] == [0.6765, 0.7, 0.538, 1.9145]
    assert table[20] == [0.744, 0.9527, 0.685, 2.3817]
    assert table[40] == [0.784, 1, 0.665, 2.449]
    assert (output["rounds"], output["stop_reason"], output["equilibrium"]["nash"]) == (40, "cap", None)
    assert list(output["environment"].values()) == [0, 1, 0.75, 0.62, 1]
    assert re.search(r"It ended at .+ 0, .+ 1, .+ 0\.75, .+ 0\.62, .+ 1\. ", output["summary"])
    saved = [json.loads(line) for line in (tmp_path / "rounds.jsonl").read_text().splitlines()]
    assert saved == [played | {"beliefs": []} for played in output["trajectory"]]


def test_uncapped_it_reaches_a_plateau_and_does_not_call_that_an_equilibrium():
    workflow = Workflow.load(example("trade-negotiation"))
    workflow.simulation.max_rounds = 1000
    output = workflow.run().output
    assert (output["rounds"], output["stop_reason"]) == (93, "plateau")
    assert list(output["trajectory"][-1]["rewards"].values()) == [0.886, 1, 0.614]
    assert "not checked for a Nash equilibrium" in output["summary"]


@pytest.mark.parametrize("name", ["trade-negotiation", "trade-talks", "prisoners-dilemma"])
def test_an_example_has_no_problems_rehearses_and_survives_export(name):
    workflow = Workflow.load(example(name))
    assert workflow.check() == []
    assert workflow.run(rehearse=True).output["rounds"] >= 3
    for format in ("yaml", "python"):
        assert Workflow.parse(workflow.export(format).decode()).to_data() == workflow.to_data()


def test_the_exported_program_plays_the_same_rounds():
    workflow, program = Workflow.load(example("prisoners-dilemma")), {"__name__": "exported"}
    exec(workflow.export("python"), program)
    assert program["workflow"].run().output == workflow.run().output


def test_a_file_can_give_a_value_by_its_start_and_a_move_by_its_name():
    simulation = Workflow.parse(
        "simulation:\n  environment: {x: 1.5, y: }\n  moves:\n    no:\nnodes: {a: {}}"
    ).simulation
    assert simulation.to_data() == {"environment": {"x": {"start": 1.5}, "y": {}}, "moves": {"no": {}}}


def test_the_prisoners_dilemma_ends_at_its_equilibrium():
    output = Workflow.load(example("prisoners-dilemma")).run().output
    assert [list(played["rewards"].values()) for played in output["trajectory"]] == [[3, 3], [0, 5], [1, 1]]
    assert (output["stop_reason"], output["equilibrium"]["nash"]) == ("equilibrium", True)


def test_a_plateau_that_is_no_equilibrium_says_who_gains_and_how_much():
    output = game({"a": plays("cooperate"), "b": plays("defect")}, moves=CHOICES, stop="plateau").run().output
    assert output["stop_reason"] == "plateau"
    assert output["equilibrium"]["deviations"] == [
        {"participant": "a", "played": "cooperate", "better": "defect", "gain": 1}
    ]
    assert "not a Nash equilibrium. a would gain 1 by playing “defect”" in output["summary"]


def test_a_move_that_is_not_allowed_is_no_deviation():
    bound = plays("cooperate", allowed_moves=["cooperate"])
    assert game({"a": bound, "b": plays("defect")}, moves=CHOICES).run().output["equilibrium"]["nash"]


def test_the_check_sees_a_gain_that_comes_through_the_environment():
    moves = {"hold": {}, "raise": {"changes": {"price": 4}}}
    nodes = {
        who: {"kind": "fixed", "move": "hold", "reward": {"weights": {"price": weight}}}
        for who, weight in (("seller", 1), ("buyer", -1))
    }
    [deviation] = (
        game(nodes, moves=moves, environment={"price": 10}).run().output["equilibrium"]["deviations"]
    )
    assert (deviation["participant"], deviation["gain"]) == ("seller", 2)


def test_rules_that_fail_on_an_unplayed_move_leave_it_unchecked():
    node = {"kind": "fixed", "move": "defect", "reward": {"formula": "{'defect': 1}[move]"}}
    result = game({"a": node}, moves=CHOICES).run()
    assert (result.status, result.output["equilibrium"]["nash"]) == ("finished", None)


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({}, [50, 52, 54]),
        ({"update": "sum"}, [50, 54, 58]),
        ({"update": "sum", "environment": {"price": {"start": 50, "max": 55}}}, [50, 54, 55]),
        ({"stop": "condition", "until": "price >= 54 and totals['a'] > 100", "max_rounds": 9}, [50, 52]),
        (
            {
                "update": "python",
                "update_code": "def main(actions): return {'price': 50 * actions['a']['price']}",
            },
            [50, 100, 100],
        ),
    ],
)
def test_the_environment_follows_its_rule_within_bounds(rules, expected):
    assert prices(game({"a": pushes(5), "b": pushes(-1)}, **rules).run()) == expected


def test_a_strategy_sees_the_snapshot_and_only_earlier_rounds():
    body = "return {'price': len(history) + (price == environment['price'])}"
    result = game(
        {"a": pushes(0), "b": python(body, "price, environment, history")}, recall=1, update="sum"
    ).run()
    assert [played["actions"]["b"]["price"] for played in result.trajectory] == [1, 2, 2]


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (pushes(1, formula="1 / (3 - round_number)"), "division by zero"),
        (pushes(1, formula="1 if round_number < 3 else environment['cost']"), "no key 'cost'"),
        (pushes(1, formula="1 if round_number < 3 else float('nan')"), "too large or undefined"),
        (pushes(1, formula="1 if round_number < 3 else '7'"), "must be a finite number, and was “7”"),
        (pushes(1, formula="0 if round_number < 3 else 1e308", base=8e307), "finite number"),
        (
            python("return {'price': 2 * round_number}", "round_number"),
            "by 6, and the most that one move may is 5",
        ),
        (python("return {'prise': 1} if round_number == 3 else {}", "round_number"), "Did you mean “price”?"),
    ],
)
def test_a_fault_names_the_participant_and_the_round_and_keeps_earlier_rounds(node, message):
    result = failure_of(game({"a": pushes(1), "b": node | {"name": "Bea"}}))
    assert result.error.startswith("Round 3: Bea: ")
    assert message in result.error
    assert (result.output["rounds"], result.output["stop_reason"], len(result.trajectory)) == (2, None, 2)


def test_a_mended_simulation_resumes_to_the_same_end_as_a_fresh_one():
    failed = failure_of(game({"a": pushes(1, formula="1 / (3 - round_number)")}))
    mended = game({"a": pushes(2)})
    resumed = mended.run(resume=failed)
    assert (resumed.output, resumed.trajectory) == (mended.run().output, mended.run().trajectory)
    assert len(game({"a": pushes(2)}, max_rounds=1).run(resume=failed).trajectory) == 1


def test_a_stopped_run_keeps_its_rounds_and_resumes_without_repeating_them(tmp_path):
    workflow, log = game({"a": pushes(0.001)}, max_rounds=10_000), tmp_path / "log"
    for event in workflow.stream(log=log):
        if event["type"] == "round":
            break
    ending = json.loads(log.read_text().splitlines()[-1])
    assert ending["status"] == "stopped"
    workflow.simulation.max_rounds = count = ending["output"]["rounds"] + 2
    resumed = workflow.run(log=log, resume=True)
    assert [event["round"] for event in resumed.events if event["type"] == "round"] == [*range(1, count + 1)]


def test_a_simulation_can_be_a_step():
    inner = game({"a": pushes(1)}).to_data()
    nodes = {
        "play": {"kind": "workflow", "workflow": inner, "then": ["read"]},
        "read": python("return play['totals']", "play"),
    }
    assert Workflow.model_validate({"nodes": nodes}).run().output == {"a": 153}


@pytest.mark.parametrize(
    ("workflow", "message"),
    [
        (
            game({"a": pushes(1, formula="prise * 2")}),
            "a: “prise” is not in the environment.*Did you mean “price”",
        ),
        (game({"a": pushes(1, formula="price *")}), "a: .* is not valid Python"),
        (game({"a": pushes(1, weights={"cost": 1})}), "no value called “cost”"),
        (game({"a": pushes(6)}), "the most that one move may is 5"),
        (game({"a": pushes(1)}, environment={"price": {"start": 5, "max": 1}}), "starts at 5"),
        (game({"a": pushes(1)}, environment={"price": 1, "a": 1}), "already means something"),
        (game({"a": pushes(1)}, stop="equilibrium"), "only be checked among named moves"),
        (game({"a": pushes(1)}, stop="condition", until="cost > 1"), "“cost” is not in the environment"),
        (game({"a": pushes(1)}, update="python", update_code="def main(env): pass"), "cannot take “env”"),
        (game({"a": plays("defekt")}, moves=CHOICES), "Did you mean “defect”"),
        (game({"a": plays("defect")}, moves={"defect": {}}), "no move called “cooperate”"),
        (game({"a": {"then": ["b"]}, "b": {}}), "nothing can follow it"),
        (Workflow.model_validate({"nodes": {"a": {"kind": "fixed"}}}), "only be a participant"),
    ],
)
def test_a_mistake_is_found_before_the_run(workflow, message):
    with pytest.raises(BadInput, match=message):
        workflow.run(rehearse=True)


def test_no_cell_of_the_csv_is_a_formula():
    nodes = {"=a": plays("=1+1", {"=1+1": {"@x": -2}}), "b": plays("@x", {})}
    [row, *_] = csv.DictReader(
        io.StringIO(as_csv(game(nodes, moves={"=1+1": {}, "@x": {}}).run().trajectory))
    )
    assert list(row.items())[1:] == [
        ("move.=a", "'=1+1"),
        ("move.b", "'@x"),
        ("reward.=a", "-2.0"),
        ("reward.b", "0.0"),
        ("total", "-2.0"),
    ]


def test_a_shared_playback_has_the_rounds_but_no_beliefs_or_reward_rules():
    workflow = Workflow.load(example("trade-talks"))
    html = player_html(workflow, workflow.run(rehearse=True).events, public=True)
    assert '"rewards":{"usa":0.67' in html
    assert "resist stricter" not in html
    assert "weights" not in html


def test_no_formula_appears_where_a_spreadsheet_splits_at_semicolons():
    played = {"round": 1, "environment": {}, "actions": {"a;=1": "x;=2"}, "rewards": {}, "total": 0}
    assert as_csv([played]).splitlines() == ["\ufeffround,move.a;'=1,total", "1,x;'=2,0"]
