"""callsheet run, which an exported Python file also is."""

import json
import os
import sys
import time
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from orchestration.errors import BadInput
from orchestration.wording import counted

from . import errors_as_one_line
from .options import F, load_workflow, run_options, shared_options

if TYPE_CHECKING:
    from orchestration.api import Result, Workflow

DID_NOT_FINISH = 1
UNFINISHED_LOGS_KEPT = 20

RUN_OPTIONS = [
    click.option("--input", "text", default="", help="The request. With -, it is read from standard input."),
    shared_options,
    click.option(
        "--log", type=click.Path(path_type=Path, dir_okay=False), help="Write the run's events to this file."
    ),
    click.option(
        "--resume", is_flag=True, help="Go on with the run in --log, or else this file's last unfinished run."
    ),
    click.option("--json", "as_json", is_flag=True, help="Print the whole run as JSON."),
    click.option(
        "--trajectory",
        type=click.Path(path_type=Path, dir_okay=False),
        help="Write a simulation's rounds to this .csv or .jsonl file.",
    ),
    click.option(
        "--trace",
        type=click.Choice(["none", "minimal", "detailed"]),
        default="minimal",
        help="How much progress to show.",
    ),
]


def _with_run_options(command: F) -> F:
    for option in reversed(RUN_OPTIONS):
        command = option(command)
    return command


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@_with_run_options
def run(file: Path, **given: Any) -> None:
    """Run a workflow and print its answer."""
    _run(load_workflow(file, given), file, given)


@click.command()
@click.argument("request", default="")
@_with_run_options
@click.pass_obj
def run_script(workflow: "Workflow", /, request: str, **given: Any) -> None:
    """Run this workflow on REQUEST and print its answer."""
    with errors_as_one_line():
        _run(workflow, Path(sys.argv[0]), given | {"text": request or given["text"]})


def _run(workflow: "Workflow", file: Path, given: dict[str, Any]) -> None:
    from orchestration.api import background
    from orchestration.episodes.trajectory import format_of

    if given["trajectory"] and format_of(given["trajectory"]) and not workflow.simulation:
        raise BadInput("Only a simulation has a trajectory, and this workflow is not one.")
    text = sys.stdin.read() if given["text"] == "-" else given["text"]
    options = run_options(workflow, given)
    options["log"] = log = given["log"] or _own_log(file, given)
    options["resume"] = given["resume"]
    options["trace"] = None if given["trace"] == "none" else given["trace"]
    if given["rehearse"]:
        click.echo("Rehearsal: no model is used, and the text is a placeholder.", err=True)
    runner = workflow.runner(text, options)
    with suppress(KeyboardInterrupt):
        background.wait_for(runner.run(), runner.stop)
    if not (result := runner.result):
        raise click.Abort
    if log and not given["log"] and result.status == "finished":
        log.unlink()
    _report(result, as_json=given["as_json"])
    if given["trajectory"]:
        result.save_trajectory(given["trajectory"])
    if result.status != "finished":
        raise SystemExit(DID_NOT_FINISH)


def _own_log(file: Path, given: dict[str, Any]) -> Path | None:
    """Without --log a run is still recorded, until it finishes, so that it can be resumed."""
    from platformdirs import user_data_path

    if given["rehearse"]:
        return None
    identity = blake2b(
        f"{file.resolve()}\n{Path(given['workdir'] or '.').resolve()}".encode(), digest_size=8
    ).hexdigest()
    folder = (
        Path(os.environ.get("CALLSHEET_DATA") or user_data_path("callsheet", appauthor=False)) / "unfinished"
    )
    earlier = sorted(folder.glob(f"{identity}-*.jsonl"))
    if given["resume"]:
        if not earlier:
            raise BadInput(
                f"There is no unfinished run of {file} to resume. If it had a log, name it with --log."
            )
        return earlier[-1]
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError:
        return None
    for stale in earlier[:-UNFINISHED_LOGS_KEPT]:
        stale.unlink(missing_ok=True)
    return folder / f"{identity}-{time.time_ns()}-{os.getpid()}.jsonl"


def _report(result: "Result", *, as_json: bool) -> None:
    from orchestration.api.trace import printable
    from orchestration.engine.values import as_text
    from orchestration.episodes.report import for_people

    if as_json:
        click.echo(json.dumps(result.to_data(), ensure_ascii=False, indent=2))
    elif result.output is not None:
        answer = as_text(for_people(result.output))
        click.echo(
            printable(answer) if sys.stdout.isatty() else answer, nl=not answer.endswith("\n"), color=True
        )
    if result.status == "waiting":
        click.echo("The run is waiting for a person. Run it again with --resume to answer.", err=True)
    elif result.error:
        click.echo(
            printable(f"{'Error' if result.status == 'failed' else 'Stopped'}: {result.error}"), err=True
        )
    usage = result.usage
    if usage.model_calls and not result.job.rehearsal:
        cost = "cost unknown" if usage.cost is None else f"${usage.cost:.4f}"
        calls = counted(usage.model_calls, "model call")
        click.echo(f"{calls}, {usage.input_tokens + usage.output_tokens:,} tokens, {cost}", err=True)
