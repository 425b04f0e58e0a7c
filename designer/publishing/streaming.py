"""Picks out, from all that a run's models write, the words that are sure to be its answer.

Streamed text cannot be taken back. So it comes only from the one step that ends the workflow, from a model
call with no tools (or the words might be a remark before using one), under no gate, and never where a person
has a say. Every other answer is sent whole, at the end.
"""

import re
from collections import defaultdict
from typing import Any

from orchestration.engine import paths
from orchestration.spec import Agent, Person, WorkflowSpec
from orchestration.spec.plan import plan

# After the step's own part: any handoffs, and then the model call.
ANSWERING = re.compile(r"(/#hop\d+/[^/]+)*/#turn\d+")


def closing_step(workflow: WorkflowSpec) -> str | None:
    """The path of the step whose words may be streamed, if there is one."""
    if workflow.teamwork.final_agent or any(isinstance(node, Person) for node in workflow.nodes.values()):
        return None
    last = [step for step in plan(workflow).steps if not workflow.nodes[step].then]
    if len(last) != 1 or workflow.result not in ("", last[0]):
        return None
    return paths.part_for(last[0]) if isinstance(workflow.nodes[last[0]], Agent) else None


class SureWords:
    def __init__(self, workflow: WorkflowSpec) -> None:
        self.sent = ""
        self._step = closing_step(workflow)
        self._is_named_result = bool(workflow.result)
        self._fired_at: set[str] = set()
        self._call: str | None = None
        self._heard: dict[str, str] = defaultdict(str)

    def take(self, news: dict[str, Any]) -> str:
        """What can be sent, of the news from runs.watching."""
        for event in news["events"]:
            if self._call is None and self._is_the_answer(event):
                self._call = event["path"]
            if event["type"] == "run_resumed" or self._ends_another_branch(event):
                self._step = None
        for note in news["texts"]:
            if note["kind"] == "restart":
                self._heard[note["path"]] = ""
            elif note["kind"] == "text":
                self._heard[note["path"]] += note["text"]
        # Space at either end is held back, since the answer may come without it.
        return (self.rest_of(self._heard[self._call].strip()) or "") if self._step and self._call else ""

    def rest_of(self, text: str) -> str | None:
        """What is yet to be sent of `text`. None if a model began again, and said something else."""
        text = text.lstrip() if self.sent else text
        if not text.startswith(self.sent):
            return None
        rest, self.sent = text[len(self.sent) :], text
        return rest

    def _ends_another_branch(self, event: dict[str, Any]) -> bool:
        """A step that leads nowhere shares the answer. Every such step ends before the last begins."""
        if self._is_named_result or paths.in_sub_workflow(event.get("path", "")):
            return False
        if event["type"] == "routed":
            fired = {arrow["to"] for arrow in event["arrows"] if arrow["fired"]}
            self._fired_at |= fired
            return not fired
        return event["type"] == "node_skipped" and event["node"] in self._fired_at

    def _is_the_answer(self, event: dict[str, Any]) -> bool:
        if event["type"] != "effect_started" or event["effect"] != "model":
            return False
        step, slash, rest = event["path"].partition("/")
        request = event["request"]
        is_plain = request["purpose"] == "agent" and not request["tools"] and not request["schema"]
        return is_plain and step == self._step and bool(ANSWERING.fullmatch(slash + rest))
