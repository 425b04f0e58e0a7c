"""callsheet test"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from orchestration.errors import BadInput

from .options import load_workflow, run_options, shared_options

if TYPE_CHECKING:
    from orchestration.api import Workflow
    from orchestration.cases.case import Case
    from orchestration.cases.local import Outcome

A_CASE_FAILED = 1


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.argument("cases", type=click.Path(path_type=Path, exists=True, dir_okay=False))
@shared_options
@click.option("--at-once", type=click.IntRange(1, 100), default=4, help="How many cases run together.")
@click.option(
    "--logs", type=click.Path(path_type=Path, file_okay=False), help="Write each case's log to this folder."
)
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
def test(file: Path, cases: Path, **given: Any) -> None:
    """Run the test cases in a CSV or xlsx file. Exits with 1 if any fails."""
    from orchestration.api import background
    from orchestration.cases.checks import unreached
    from orchestration.cases.local import Suite
    from orchestration.drawing.tally import dollars
    from orchestration.wording import counted

    workflow = load_workflow(file, given)
    options = run_options(workflow, given)
    to_run = _read(cases, workflow, dict(options["variables"]))
    if given["rehearse"]:
        _say("Rehearsal: no model is used, so expectations are not checked.", err=True)
    if given["logs"]:
        try:
            given["logs"].mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"The folder {given['logs']} cannot be made: {error.strerror}.") from None
    suite = Suite(workflow, options, given["logs"], given["at_once"])
    report = (lambda _: None) if given["as_json"] else _report
    outcomes = background.wait_for(suite.run(to_run, report), suite.stop)

    passed, missed, usage = (
        sum(not each.faults for each in outcomes),
        unreached(workflow, suite.tally),
        suite.usage,
    )
    if given["as_json"]:
        results = [
            {
                "case": each.case.model_dump(),
                "passed": not each.faults,
                "faults": each.faults,
                "answer": each.answer,
            }
            for each in outcomes
        ]
        data = {"passed": passed, "total": len(outcomes), "results": results, "unreached": missed}
        click.echo(json.dumps(data | {"usage": asdict(usage)}, ensure_ascii=False, indent=2))
    else:
        if missed:
            _say("\n  ".join(["\nNo case takes these arrows:", *missed]))
        cost = "cost unknown" if usage.cost is None else dollars(usage.cost)
        tokens = counted(usage.input_tokens + usage.output_tokens, "token")
        ending = "rehearsed." if given["rehearse"] else f"passed. {tokens}, {cost}."
        _say(f"\n{passed:,} of {counted(len(outcomes), 'case')} {ending}")
    if passed < len(outcomes):
        raise SystemExit(A_CASE_FAILED)


def _read(file: Path, workflow: "Workflow", defaults: dict[str, Any]) -> "list[Case]":
    from orchestration.cases.sheets import read_cases
    from orchestration.formats.reading import MAX_FILE_BYTES

    try:
        with file.open("rb") as opened:
            cases, notes = read_cases(opened.read(MAX_FILE_BYTES + 1), workflow, defaults)
    except BadInput as error:
        raise BadInput(f"{file}: {error}") from None
    for note in notes:
        _say(f"Note: {note}", err=True)
    return cases


def _report(outcome: "Outcome") -> None:
    from orchestration.engine.values import shorten

    lines = [f"{'FAIL' if outcome.faults else 'ok  '}  {outcome.case.title}", *outcome.faults]
    if outcome.faults and outcome.answer:
        lines.append(f"Answer: {shorten(' '.join(outcome.answer.split()))}")
    if outcome.faults and outcome.log:
        lines.append(f"Log: {outcome.log}")
    _say("\n        ".join(lines))


def _say(text: str, *, err: bool = False) -> None:
    from orchestration.api.trace import printable

    click.echo(printable(text), err=err)
