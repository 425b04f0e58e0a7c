import json

import pytest

from orchestration.errors import BadInput
from orchestration.formats.load import default_workdir, load
from tests.formats.helpers import errors, imported, run, write

SAY = {"say.py": "import sys; print(*sys.argv[1:], end='')"}
PRESETS = """
settings:
  presets:
    quick: {transport: acp, provider: anthropic, model: haiku}
    usual: {transport: cli, provider: anthropic, model: sonnet, default: true}
"""


def says(node_id, *words, **more):
    return {
        "id": node_id,
        "name": node_id.title(),
        "execute": {"url": "say.py", "params": {"args": words}},
        **more,
    }


def run_nodes(folder, nodes, files=None, script=(), status="finished", **settings):
    path = write(
        folder,
        {
            "flow.yaml": json.dumps({"name": "Flow", "version": "1", "nodes": nodes, "settings": settings}),
            **SAY,
            **(files or {}),
        },
    )
    workflow = load(path, coding_agents=False).workflow
    assert errors(workflow) == []
    return run(workflow, script, workdir=folder, status=status)


def test_roots_start_together_and_a_join_waits_for_all(tmp_path):
    nodes = [
        says("left-arm", "L"),
        says("input", "R"),
        says("both", "{{ _deps }}|{{ input }}|{{ nobody }}|", depends_on=["left-arm", "input"]),
    ]
    summary, _ = run_nodes(tmp_path, nodes)
    dependencies, *rest = summary.output.split("|")
    assert (json.loads(dependencies), rest) == ({"left-arm": "L", "input": "R"}, ["R", "", ""])


@pytest.mark.parametrize(
    ("word", "taken"), [("stop", []), ("many", ["x", "y"]), ("more", ["y"]), ("else", ["z"])]
)
def test_only_the_first_true_case_is_taken(tmp_path, word, taken):
    cases = [
        {"when": "first == 'stop'", "goto": "__end__"},
        {"when": "state.node_outputs.first == 'many' and passed('first')", "goto": ["x", "y"]},
        {"when": "any(first.startswith(letter) for letter in 'sm')", "goto": "y"},
    ]
    router = {"id": "pick", "name": "Pick", "depends_on": ["first"], "route": {"cases": cases, "else": "z"}}
    summary, _ = run_nodes(
        tmp_path, [says("first", word), router, *(says(name, "{{ sender_id }}") for name in "xyz")]
    )
    assert sorted(summary.path[2:]) == taken
    assert {summary.outputs[name] for name in taken} <= {"pick"}


VALIDATOR = """
    import json, os, sys
    seen = {name: os.environ[name] for name in ["NODE_ID", "WORKFLOW_NAME", "WORKDIR", "DEPS_JSON"]}
    json.dump(seen | {"stdin": sys.stdin.read()}, open("seen.json", "w"))
    attempt = int(os.environ["ATTEMPT_NUMBER"])
    print(json.dumps({"wit": attempt / 10, "feedback": "Be wittier"}))
"""


def test_a_validator_works_unchanged_and_does_not_block(tmp_path):
    evaluation = {"validator": "check.py", "max_retries": 1, "dimensions": [{"field": "wit", "min": 0.9}]}
    when = (
        "scores('joke')['wit'] == 0.2 and history['joke'][0].result.score < score('joke') == evals.joke.score"
    )
    route = {"cases": [{"when": when, "goto": "after", "include_eval": True}], "else": "__end__"}
    joke = {
        "id": "joke",
        "name": "Joke",
        "depends_on": ["seed"],
        "execute": {"url": "joke.md"},
        "evaluation": evaluation,
        "route": route,
    }
    after = {"id": "after", "name": "After", "execute": {"url": "after.md"}}
    files = {
        "check.py": VALIDATOR,
        "joke.md": "About {{ seed|upper }}. <{{_retry_reason}}>",
        "after.md": "Heard {{ sender }}",
    }
    summary, requests = run_nodes(tmp_path, [says("seed", "cats"), joke, after], files, ["one", "two", "end"])
    assert summary.path == ["seed", "joke", "after"]
    assert "About CATS. <>" in requests[0].text
    assert "Be wittier" in requests[1].text.split("About CATS. <")[1].split(">")[0]
    assert "Evaluation of joke: score 0.2" in requests[2].text
    assert "Heard two" in requests[2].text
    seen = json.loads((tmp_path / "seen.json").read_text())
    assert json.loads(seen.pop("DEPS_JSON")) == {"seed": "cats"}
    assert seen == {"NODE_ID": "joke", "WORKFLOW_NAME": "Flow", "WORKDIR": str(tmp_path), "stdin": "two"}


def test_a_prompt_as_validator_sees_the_output(tmp_path):
    node = says("poem", "roses", evaluation={"validator": "judge.md", "threshold": 0.5, "blocking": True})
    files = {"judge.md": "Judge {{ node_id }} try {{ attempt }}: {{ output }}"}
    _, [request] = run_nodes(tmp_path, [node], files, ['{"score": 0.6, "feedback": ""}'])
    assert "Judge poem try 1: roses" in request.system + request.text


@pytest.mark.parametrize(
    "manifest",
    [
        '{"items": [{"id": "a", "n": 1}, {"id": "b", "n": 2}]}',
        '```json\n[{"id": "a", "n": 1}, {"id": "b", "n": 2}]\n```',
    ],
)
def test_a_fan_out_gives_each_item_its_keys_and_names_the_results(tmp_path, manifest):
    final = says("sum", "{{ list_branches }}")
    spread = {
        "template": {"execute": says("_", "{{ id }}{{ n }}{{ seed }}")["execute"]},
        "final_nodes": [final],
    }
    nodes = [
        says("seed", "!"),
        says("list", manifest, depends_on=["seed"], fan_out=spread),
        says("last", "x", depends_on=["list"]),
    ]
    summary, _ = run_nodes(tmp_path, nodes)
    assert json.loads(summary.outputs["sum"]) == {"list::a": "a1!", "list::b": "b2!"}
    assert summary.path[-2:] == ["sum", "last"]


def test_final_nodes_run_after_a_failed_item_and_the_run_still_fails(tmp_path):
    execute = {"url": "exit.py", "params": {"args": ["{{ id }}"]}}
    spread = {"template": {"execute": execute}, "final_nodes": [says("sum", "{{ make_branches }}")]}
    files = {"exit.py": "import sys; print('ok', end=''); sys.exit(int(sys.argv[1]))"}
    summary, _ = run_nodes(tmp_path, [says("make", "[0, 1]", fan_out=spread)], files, status="failed")
    assert json.loads(summary.outputs["sum"]) == {"make::0": "ok"}


def test_a_manifest_file_stands_in_when_the_output_is_no_list(tmp_path):
    spread = {"manifest_path": "items.json", "template": {"execute": says("_", "{{ id }}")["execute"]}}
    summary, _ = run_nodes(
        tmp_path, [says("make", "done", fan_out=spread)], {"items.json": '{"items": ["p", "q"]}'}
    )
    assert summary.output == ["p", "q"]


def test_a_loop_may_run_more_often_than_our_default(tmp_path):
    count = "with open('n', 'a') as tally: tally.write('x'); print(tally.tell(), end='')"
    route = {"cases": [{"when": "len(work) < 2 or work < '12'", "goto": "work"}], "else": "done"}
    nodes = [
        says("begin"),
        {"id": "work", "name": "Work", "depends_on": ["begin"], "execute": {"url": "count.py"}},
        {"id": "again", "name": "Again", "depends_on": ["work"], "route": route},
        says("done", "{{ work }}"),
    ]
    assert run_nodes(tmp_path, nodes, {"count.py": count})[0].output == "12"


def test_a_subgraph_takes_inputs_gives_outputs_and_inherits_settings(tmp_path):
    inner = [says("one", "{{ word }}1"), says("two", "{{ one }}2", depends_on=["one"])]
    inner[0]["execute"]["params"]["preset"] = "plain"
    params = {"inputs": {"word": "{{ seed }}"}, "outputs": {"early": "{{ one }}"}}
    part = {
        "id": "part",
        "name": "Part",
        "depends_on": ["seed"],
        "execute": {"url": "parts/inner.yaml", "params": params},
    }
    nodes = [says("seed", "w"), part, says("last", "{{ part }} {{ part_early }}", depends_on=["part"])]
    files = {"parts/inner.yaml": json.dumps({"name": "Inner", "version": "1", "nodes": inner})}
    presets = {"plain": {"kind": "command", "command": "python3 -B {{file}} {{args}}"}}
    assert run_nodes(tmp_path, nodes, files, presets=presets)[0].output == "w12 w1"


def test_presets_choose_the_coding_agent_and_paths_may_start_higher_up(tmp_path, monkeypatch):
    files = {
        "teams/a/flow.yaml": "nodes:\n- {id: ask, execute: {url: teams/a/ask.md}}" + PRESETS,
        "teams/a/ask.md": "Hello",
    }
    path = write(tmp_path, files)
    assert load(path).workflow.nodes["ask"].coding_agent.model == "sonnet"
    assert load(path, preset="quick").workflow.nodes["ask"].coding_agent.model == "haiku"
    assert load(path, coding_agents=False).workflow.nodes["ask"].coding_agent is None
    monkeypatch.chdir(tmp_path)
    assert default_workdir("teams/a/flow.yaml") == tmp_path


def test_settings_without_a_counterpart_are_reported():
    _, notes = imported("nodes: [{id: a}]\nsettings: {worktree: false, per_model_limits: {opus: 1}}")
    assert notes == ["pasted: Callsheet has nothing like the setting “per_model_limits”, so it was left out."]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("- id: draft\n- {id: b, depends_on: [drfat]}", "line 3: In “b”: .* Did you mean “draft”"),
        ("- id: a\n- id: b\n- id: a", "on lines 2 and 4"),
        ("- id: a\n  depend_on: [b]", "line 3: In “a”: .* Did you mean “depends_on”"),
        ("- {id: a, depends_on: [b]}\n- {id: b, depends_on: [a]}", "wait for each other"),
        (
            "- {id: a, route: {cases: [{when: 'a ==', goto: a}], else: __end__}}",
            "line 2: .* not valid Python",
        ),
        ("- {id: a, execute: {url: ../secret.md}}", "outside the workflow's folder"),
        ("- {id: a, execute: {url: 'file:///etc/motd.txt'}}", "outside the workflow's folder"),
        ("- {id: a, execute: {url: 'https://example.org/a.py'}}", "only prompts may be"),
    ],
)
def test_a_mistake_gets_its_line(nodes, message):
    with pytest.raises(BadInput, match=message):
        imported("nodes:\n" + nodes)
