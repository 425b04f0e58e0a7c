"""What docs/other-systems.md promises to someone who comes from sqrlly."""

from click.testing import CliRunner

from orchestration.cli.run import run
from tests.support.running import constant, flow, play
from tests.support.scripted import say

FILE = """\
name: Jokes
version: "1"
nodes:
  - {id: make, name: Make, execute: {url: make.sh}}
  - {id: pick, name: Pick, depends_on: [make], execute: {url: pick.md}}
settings:
  presets:
    default: {transport: acp, provider: anthropic, model: sonnet, default: true}
    quick: {transport: acp, provider: anthropic, model: haiku}
"""


def test_a_dry_run_takes_the_same_flags_and_starts_nothing(tmp_path):
    (tmp_path / "jokes.yaml").write_text(FILE)
    (tmp_path / "make.sh").write_text(f"touch '{tmp_path}/ran'")
    (tmp_path / "pick.md").write_text("Pick from {{make}}")
    log = tmp_path / "run.jsonl"
    flags = ["--dry-run", "-w", str(tmp_path), "-p", "quick", "--log", str(log), "--allow-programs"]
    done = CliRunner().invoke(run, [str(tmp_path / "jokes.yaml"), *flags])
    assert done.exit_code == 0, done.output
    assert '"pick"' in log.read_text() and not (tmp_path / "ran").exists()


def test_a_judge_reads_its_criteria_from_a_file_and_each_dimension_must_pass():
    gate = {"judge_file": "judge.md", "dimensions": {"wit": 0.8, "taste": 0.5}, "retries": 1}
    workflow = flow(
        {"a": {"gate": gate, "task": "Joke. {{ feedback }}"}}, files={"judge.md": "Is it about {{ input }}?"}
    )

    def verdict(wit):
        def reply(asked):
            assert "Is it about the request?" in asked.text
            return say(
                {
                    "score": 1,
                    "feedback": "",
                    "wit": wit,
                    "wit_reason": "Too flat.",
                    "taste": 0.5,
                    "taste_reason": "",
                }
            )

        return reply

    result, requests = play(workflow, ["one", verdict(0.7), "two", verdict(0.8)])
    assert result.output == "two" and "Too flat." in requests[2].last


def test_a_step_knows_which_one_led_to_it():
    nodes = {
        "sort": constant(
            "urgent", then=[{"to": "fast", "if": "output == 'urgent'"}, {"to": "slow", "otherwise": True}]
        ),
        "fast": constant("F", then="report"),
        "slow": constant("S", then="report"),
        "report": {"task": "{{ sender }} said {{ outputs[sender] }}."},
    }
    assert "fast said F." in play(flow(nodes), ["ok"])[1][0].last
