import pytest
from click.testing import CliRunner

from orchestration.cli import cli
from orchestration.drawing.overlay import Tally, draw_comparison, draw_overlay
from orchestration.drawing.player import present
from orchestration.drawing.viewer import viewer_html
from orchestration.engine.summary import summarize
from tests.drawing.test_drawing import having, words
from tests.player.journals import TRIAGE_FILE, newsletter, on_scripted_model, record, triage
from tests.support.scripted import call, error


def callsheet(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)))


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "run.jsonl"
    assert callsheet("run", TRIAGE_FILE, "--input", "It crashes.", "--rehearse", "--log", path).exit_code == 0
    return path


def test_the_triage_run_is_under_200_kb():
    assert len(viewer_html(*triage()).encode()) < 200_000


def test_view_writes_a_workflow_in_either_direction(tmp_path):
    assert 'data-direction="LR"' in callsheet("view", TRIAGE_FILE).stdout
    assert callsheet("view", TRIAGE_FILE, "--direction", "tb", "-o", tmp_path / "v.html").exit_code == 0
    assert 'data-direction="TB"' in (tmp_path / "v.html").read_text(encoding="utf-8")


def test_view_plays_a_log_on_the_workflow_as_it_ran(log, tmp_path):
    assert callsheet("view", TRIAGE_FILE, "--log", log).stderr == ""
    (tmp_path / "edited.yaml").write_text("nodes: {other: {}}")
    result = callsheet("view", tmp_path / "edited.yaml", "--log", log)
    assert 'data-node="triage"' in result.stdout and "It crashes." in result.stdout
    assert "as it ran" in result.stderr


def test_view_plays_a_log_that_ends_in_mid_line(log):
    log.write_bytes(log.read_bytes()[:-30])
    assert '"status":"running"' in callsheet("view", TRIAGE_FILE, "--log", log).stdout


def test_view_says_when_a_file_is_no_log():
    result = callsheet("view", TRIAGE_FILE, "--log", TRIAGE_FILE)
    assert result.exit_code == 2 and "is not a Callsheet run log" in result.stderr


def test_a_typed_key_is_in_no_viewer():
    key = "sk-" + "a1B2" * 8
    workflow = on_scripted_model("nodes: {a: {}, web: {kind: http, url: 'https://example.com'}}")
    workflow.nodes["a"].instructions = f"Use {key}."
    workflow.nodes["web"].headers = {"Authorization": "Bearer letmein"}
    html = viewer_html(workflow, record(workflow, "Done."))
    assert "Use KEY-REMOVED" in html
    assert key not in html and "letmein" not in html


@pytest.mark.parametrize(
    ("run", "private"),
    [
        (triage, ["pass the request to the right", "Customer 4711", "ticket 88", "Any known crashes"]),
        (newsletter, ["Write the letter", "Check the facts", "def main", "It must contain"]),
    ],
)
def test_a_public_viewer_holds_no_prompt_variable_or_thinking(run, private):
    whole, public = viewer_html(*run()), viewer_html(*run(), public=True)
    assert [text for text in private if text in whole] == private
    assert [text for text in private if text in public] == []


@pytest.mark.parametrize("blocking", ["true", "false"])
def test_a_public_viewer_does_not_tell_what_a_failed_check_wanted(blocking):
    workflow = on_scripted_model(
        "nodes: {a: {gate: {contains: SECRET, retries: 0, blocking: " + blocking + "}}}"
    )
    events = record(workflow, "x")
    assert any("SECRET" in event.get("text", "") for event in events)
    assert "SECRET" not in viewer_html(workflow, events, public=True)


def test_html_in_a_log_is_never_trusted():
    [event] = present([{**triage()[1][-1], "output": "plain", "html": "<img src=x>"}])
    assert "html" not in event


def test_two_runs_paths_share_one_drawing():
    workflow, to_tech = triage()
    to_billing = record(workflow, [call("transfer_to_billing"), "Refunded."])
    cards = having(draw_comparison(workflow, to_tech, to_billing), "data-node")
    assert {key: card.get("class").split()[-1] for key, card in cards.items()} == {
        "triage": "both",
        "billing": "second-only",
        "tech": "first-only",
        "researcher": "first-only",
    }


def test_the_overlay_shows_counts_money_and_failures():
    workflow, finished = triage()
    failed = record(workflow, [call("transfer_to_tech"), error(401)])
    svg = draw_overlay(workflow, Tally().add(finished).add(finished).add(failed))
    cards, arrows = having(svg, "data-node"), having(svg, "data-edge")
    assert words(cards["researcher"], "badge") == "2× · $0.0028"
    assert words(cards["tech"], "badge").endswith("1 failed")
    assert words(arrows["handoffs:0:triage"], "label").startswith("3×")
    assert "unused" in arrows["handoffs:1:triage"].get("class")


def test_a_tally_counts_passes_and_all_that_a_sub_workflow_spent():
    _, events = newsletter()
    tally, usage = Tally().add(events), summarize(events).to_data()["usage"]
    assert (tally.counts["research"], tally.counts["draft"], tally.counts["then:0:review"]) == (1, 2, 1)
    assert set(tally.tokens) == {"research", "draft", "review"}
    assert tally.tokens.total() == usage["input_tokens"] + usage["output_tokens"]
