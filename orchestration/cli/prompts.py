"""Questions put to the person at the terminal. They go to standard error, so the answer can be piped."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from orchestration.api.result import Question
from orchestration.api.trace import printable
from orchestration.spec import WorkflowSpec
from orchestration.tools.host import HostProgram, programs_of


def say(text: str) -> None:
    click.echo(printable(text), err=True)


def read_line(prompt: str) -> str:
    click.echo(prompt, err=True, nl=False)
    if not (line := sys.stdin.readline()):
        click.echo(err=True)
        raise EOFError
    return line.strip()


def ask_to_allow_programs(workflow: WorkflowSpec, workdir: Path | None) -> Callable[[HostProgram], bool]:
    programs = programs_of(workflow, workdir or Path())
    if programs:
        say("This workflow starts programs on this computer:")
        for program in programs:
            say(f"  {program.label}")
    allowed = (
        {program.fingerprint for program in programs}
        if programs and click.confirm("Allow them?", err=True)
        else set()
    )
    return lambda program: program.fingerprint in allowed


def ask_in_terminal(question: Question) -> dict[str, Any] | None:
    """None if standard input has ended: the run then waits, to be resumed."""
    say(f"\n{question.show}\n\n{question.ask}" if question.show else f"\n{question.ask}")
    try:
        if question.wants == "approval":
            return _approval()
        return {"text": _choice(question) if question.wants == "choice" else read_line("> ")}
    except EOFError:
        return None


def _approval() -> dict[str, Any]:
    while True:
        answer = read_line("[y]es, [n]o or [e]dit: ").lower()
        if answer in ("y", "yes", "approve"):
            return {"approved": True}
        if answer in ("e", "edit"):
            return {"approved": True, "text": read_line("The text to use instead: ")}
        if answer in ("n", "no", "reject"):
            return {
                "approved": False,
                "text": read_line("Why not? (optional) ") if sys.stdin.isatty() else "",
            }


def _choice(question: Question) -> str:
    for number, choice in enumerate(question.choices, 1):
        say(f"  {number}. {choice}")
    by_answer = {str(number): choice for number, choice in enumerate(question.choices, 1)}
    by_answer |= {choice.lower(): choice for choice in question.choices}
    while (answer := read_line("Your choice: ").lower()) not in by_answer:
        say(f"Type a number from 1 to {len(question.choices)}.")
    return by_answer[answer]
