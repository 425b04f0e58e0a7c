"""Two runs, step by step."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

from orchestration.engine import paths
from orchestration.engine.history import History
from orchestration.engine.summary import Usage, summarize
from orchestration.engine.values import as_text, shorten
from orchestration.episodes.report import for_people

from . import jobs
from .models import Run

SHOWN_CHARACTERS = 6_000
# Matching takes time that grows with the square of the words, so a page has an allowance.
MOST_WORD_PAIRS = 3_000_000
# Below this, marking the differences would mark nearly everything.
LEAST_LIKENESS = 0.4

Marked = list[tuple[str, bool]]


class Work(NamedTuple):
    """What one node did in one run. `text` is its last answer or error."""

    text: str
    failed: bool
    reused: bool
    tokens: int
    cost: float | None
    seconds: float
    seq: int


class Side:
    def __init__(self, run: Run) -> None:
        self.run, self.events = run, run.events()
        self.job = jobs.job_of(run, self.events)
        self.summary = summarize(self.events)
        self.tokens = self.summary.usage.input_tokens + self.summary.usage.output_tokens
        self.seconds = History(self.events).seconds
        self.answer = self.summary.error or as_text(for_people(self.summary.output))
        self.answered_by = self.job.workflow.name_of(self.summary.answered_by or "")
        calls = [
            each for each in self.events if each["type"] == "effect_finished" and each["effect"] == "model"
        ]
        self.models = ", ".join(dict.fromkeys(call["outcome"]["model"] for call in calls))
        self.saved = Usage()
        for call in calls:
            if call.get("reused"):
                self.saved.add(call["outcome"]["usage"])

    @property
    def request(self) -> str:
        inputs = self.job.workflow.inputs
        given = [
            f"{inputs[name].label or name if name in inputs else name}: {as_text(value)}"
            for name, value in self.job.variables.items()
        ]
        return "\n".join([as_text(self.job.input), *given])

    def work(self) -> dict[str, Work]:
        """By node, in the order that they started."""
        said: dict[str, tuple[str, bool, int]] = {}
        handed_on, reused = set(), set()
        for event in self.events:
            node, path, seq = event.get("node", ""), event.get("path", ""), event["seq"]
            if paths.in_sub_workflow(path):
                continue
            match event["type"]:
                case "node_started":
                    said.setdefault(node, ("Has not finished.", False, seq))
                case "handoff":
                    handed_on.add(node)
                    said[node] = (
                        f"Hands off to {self.job.workflow.name_of(event['to'])}. {event['reason']}",
                        False,
                        seq,
                    )
                case "node_finished" if node not in handed_on or event["answered_by"] == node:
                    if event["output"] is not None or node not in handed_on:
                        said[node] = (as_text(for_people(event["output"])), False, seq)
                case "node_failed" if not event.get("upstream"):
                    said[node] = (event["error"], True, seq)
                case "effect_finished" if event.get("reused"):
                    reused.add(node)
        done = {}
        for node, (text, failed, seq) in said.items():
            usage = self.summary.by_node[node]
            tokens = usage.input_tokens + usage.output_tokens
            done[node] = Work(
                text, failed, node in reused and not tokens, tokens, usage.cost, usage.seconds, seq
            )
        return done


@dataclass
class Line:
    name: str
    is_same: bool
    # For each run: its text with the words that differ marked, and the node's work. None if it did not run.
    cells: list[tuple[Marked, Work | None] | None]


class Comparison:
    def __init__(self, first: Side, second: Side, renamed: dict[str, str]) -> None:
        self.sides = first, second
        self._word_pairs = MOST_WORD_PAIRS
        self.request = self._line("Request", first.request, second.request)
        self.answer = self._line("Answer", first.answer, second.answer)
        before = {renamed.get(node, node): work for node, work in first.work().items()}
        after = second.work()
        self.steps = []
        for node in before | after:
            named_by = second if node in second.job.workflow.nodes else first
            self.steps.append(
                self._line(named_by.job.workflow.name_of(node), before.get(node), after.get(node))
            )

    def _line(self, name: str, *given: Work | str | None) -> Line:
        texts = [each.text if isinstance(each, Work) else each for each in given]
        marked = self._marked(*(shorten(text or "", SHOWN_CHARACTERS) for text in texts))
        cells = [
            None if each is None else (words, each if isinstance(each, Work) else None)
            for each, words in zip(given, marked, strict=True)
        ]
        return Line(name, texts[0] == texts[1], cells)

    def _marked(self, one: str, other: str) -> tuple[Marked, Marked]:
        left, right = (re.findall(r"\s+|\S+\s*", text) for text in (one, other))
        if one != other and len(left) * len(right) <= self._word_pairs:
            self._word_pairs -= len(left) * len(right)
            matcher = SequenceMatcher(None, [*map(str.strip, left)], [*map(str.strip, right)])
            if matcher.ratio() >= LEAST_LIKENESS:
                runs = matcher.get_opcodes()
                return (
                    [
                        ("".join(left[start:end]), tag != "equal")
                        for tag, start, end, _, _ in runs
                        if start < end
                    ],
                    [
                        ("".join(right[start:end]), tag != "equal")
                        for tag, _, _, start, end in runs
                        if start < end
                    ],
                )
        return [(one, False)], [(other, False)]
