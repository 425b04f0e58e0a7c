"""Scores an output for a gate. A scorer that breaks is an error, never a score of zero."""

from dataclasses import dataclass, field
from typing import Any

import orjson

from orchestration.errors import Failure
from orchestration.llm.types import Request
from orchestration.spec import Gate
from orchestration.spec.language import template_names
from orchestration.spec.signatures import read_main

from . import prompts
from .context import Context
from .kinds import script
from .model import ask_for_fields
from .values import as_text, read_json, shorten

CRITERIA = ("pass_criteria_met", "pass_criteria_unmet")


@dataclass
class Verdict:
    score: float
    feedback: str = ""
    scores: dict[str, float] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    criteria: dict[str, list[str]] = field(default_factory=dict)


async def score(context: Context, gate: Gate, output: Any) -> dict[str, Any]:
    if context.run.rehearsal:
        return _result(
            gate, [Verdict(1, "Rehearsal: the check was not made.", dict.fromkeys(gate.dimensions, 1))]
        )
    # The free checks come first: an answer that fails them is not worth a judge's fee.
    if faults := simple_faults(gate, as_text(output)):
        return _result(gate, [Verdict(0, " ".join(faults))]) | {"passed": False}
    verdicts = []
    try:
        if gate.python:
            arguments = script.values_for(context, gate.python) | {output_parameter(gate.python): output}
            verdicts.append(
                read_verdict((await script.run_main(context.at("#python"), gate.python, arguments))["value"])
            )
        if gate.script:
            from .kinds.program import run_scorer

            verdicts.append(read_verdict(await run_scorer(context.at("#script"), gate, as_text(output))))
        if gate.judge or gate.judge_file:
            verdicts.append(read_verdict(await _judge(context, gate, output)))
        if missing := [
            name for name in gate.dimensions if not any(name in verdict.scores for verdict in verdicts)
        ]:
            raise Failure(f"It gave no score for “{missing[0]}”.")
    except Failure as failure:
        if failure.fatal:
            raise
        raise Failure(f"Its quality check is broken. {failure}") from None
    return _result(gate, verdicts or [Verdict(1)])


def output_parameter(code: str) -> str:
    """A scorer gets the answer as `output`, or else as its first parameter."""
    names = [parameter.name for parameter in read_main(code).parameters]
    return names[0] if names and "output" not in names else "output"


def simple_faults(gate: Gate, text: str) -> list[str]:
    faults = [
        f"It must contain “{words}”." for words in gate.contains if words.casefold() not in text.casefold()
    ]
    length = len(text.strip())
    if gate.min_length is not None and length < gate.min_length:
        faults.append(f"It has {length:,} characters, and must have at least {gate.min_length:,}.")
    if gate.max_length is not None and length > gate.max_length:
        faults.append(f"It has {length:,} characters, and must have at most {gate.max_length:,}.")
    if gate.valid_json:
        try:
            orjson.loads(text)
        except ValueError as error:
            faults.append(f"It must be valid JSON and nothing else ({error}).")
    return faults


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def read_verdict(given: Any) -> Verdict:
    """A number, true or false, or a mapping with `score`, `feedback` and a number for each dimension."""
    try:
        data = read_json(given) if isinstance(given, str) else given
    except ValueError:
        data = None
    data = data if isinstance(data, dict) else {"score": data}
    scores = {name: value for name, value in data.items() if name != "score" and _is_number(value)}
    overall = data.get("score", min(scores.values(), default=None))
    if not isinstance(overall, int | float) or not 0 <= overall <= 1:
        raise Failure(f"It should give a score from 0 to 1, but gave “{shorten(given)}”.")
    reasons = {name: as_text(data[f"{name}_reason"]) for name in scores if data.get(f"{name}_reason")}
    criteria = {
        key: [as_text(entry) for entry in data[key]] for key in CRITERIA if isinstance(data.get(key), list)
    }
    return Verdict(float(overall), as_text(data.get("feedback")), scores, reasons, criteria)


def _result(gate: Gate, verdicts: list[Verdict]) -> dict[str, Any]:
    lowest_last = sorted(verdicts, key=lambda verdict: -verdict.score)
    scores: dict[str, float] = {}
    for verdict in verdicts:
        scores |= {name: min(value, scores.get(name, value)) for name, value in verdict.scores.items()}
    if gate.dimensions:
        plain_pass = all(verdict.scores or verdict.score >= gate.threshold for verdict in verdicts)
        passed = plain_pass and all(scores.get(name, 0) >= least for name, least in gate.dimensions.items())
    else:
        passed = lowest_last[-1].score >= gate.threshold
    return {
        "score": lowest_last[-1].score,
        "threshold": gate.threshold,
        "scores": scores,
        "thresholds": gate.dimensions,
        "feedback": " ".join(verdict.feedback for verdict in verdicts if verdict.feedback),
        "reasons": {name: reason for verdict in lowest_last for name, reason in verdict.reasons.items()},
        "passed": passed,
        **{
            key: [entry for verdict in verdicts for entry in verdict.criteria.get(key, ())]
            for key in CRITERIA
        },
    }


def feedback_for(result: dict[str, Any]) -> str:
    """What the next attempt is told."""
    shortfalls = [
        f"“{name}” scored {result['scores'][name]:g} and needs {least:g}. {result['reasons'].get(name, '')}"
        for name, least in result["thresholds"].items()
        if result["scores"].get(name, 1) < least
    ] or [f"The answer scored {result['score']:g} and needs {result['threshold']:g}."]
    unmet = [f"Not met: {criterion}." for criterion in result["pass_criteria_unmet"]]
    return " ".join(text.strip() for text in [*shortfalls, result["feedback"], *unmet] if text)


async def _judge(context: Context, gate: Gate, output: Any) -> dict[str, Any]:
    criteria = prompts.paragraphs(await context.text_of(gate.judge_file), gate.judge)
    number = {"type": "number", "minimum": 0, "maximum": 1}
    properties = {"feedback": {"type": "string"}, **dict.fromkeys(gate.dimensions or ["score"], number)}
    schema = {"type": "object", "properties": properties, "required": list(gate.dimensions or ["score"])}
    node = context.scope.workflow.nodes[context.node_id]
    material = prompts.paragraphs(
        prompts.section("The request", as_text(context.values(["input"])["input"])),
        prompts.section("The task", context.render(getattr(node, "task", ""))),
        prompts.section("The item", as_text(context.local.get("item"))),
        "" if "output" in template_names(criteria) else f"The answer to judge:\n{as_text(output)}",
    )
    messages = [
        {
            "role": "system",
            "content": prompts.paragraphs(
                prompts.JUDGE, prompts.section("Criteria", context.render(criteria, output=output))
            ),
        },
        {"role": "user", "content": material or "Judge it."},
    ]
    return await ask_for_fields(
        context,
        gate.model,
        Request(messages, schema=schema, speaker=context.name, purpose="judge"),
        "The judge",
    )
