"""The calls in a choreo-mini function that become steps: sends, questions, and helpers that send."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from orchestration.wording import suggestion

from ..reading import BadFile
from .frames import Exit, Frame, own_nodes
from .program import MAX_CALL_DEPTH, defaults_of
from .reading import Reading
from .rewriting import Rewriter, Unreadable, name
from .scripts import free_names
from .steps import IN_CONDITIONS, Steps
from .values import Function, Made

SENDS = ("send", "send_async")
SET_UP = {"Workflow", "AgentNode", "ServiceNode", "LLM", "CustomLLM"}


@dataclass
class Loop:
    breaks: list[Exit] = field(default_factory=list)
    continues: list[Exit] = field(default_factory=list)


class Sends(Steps, ABC):
    def __init__(self, reading: Reading, team: Made, agents: dict[str, dict[str, Any]]) -> None:
        super().__init__(reading)
        self.team, self.agents = team, agents
        self.sent_to: set[str] = set()
        self.attributes: dict[str, str] = {}
        self.loops: list[Loop] = []
        self.inside: list[Any] = []
        self.has_request = False
        self._sends: dict[ast.AST, bool] = {}

    @abstractmethod
    def block(self, statements: Sequence[ast.stmt], frame: Frame) -> None: ...

    def static(self, node: ast.expr, frame: Frame) -> Any:
        """What a name or a dotted name stood for when the workflow was set up."""
        root = node
        while isinstance(root, ast.Attribute):
            root = root.value
        return (
            self.reading.program.value(node, frame.scope)
            if isinstance(root, ast.Name | ast.Constant)
            else None
        )

    def variable(self, frame: Frame, local: str) -> str:
        if local not in frame.variables:
            frame.variables[local] = self.new_variable(local)
        return frame.variables[local]

    def attribute(self, written: str, first_value: Any) -> str:
        if written not in self.attributes:
            plain = self.reading.obstacle_in(first_value) is None
            self.attributes[written] = self.new_variable(
                written.partition(".")[2], first_value if plain else None
            )
        return self.attributes[written]

    def helper(self, value: Any, wanted: str) -> str:
        same = (
            key
            for key, other in self.helpers.items()
            if getattr(other, "definition", other) is getattr(value, "definition", value)
        )
        self.helpers[key := next(same, None) or self.draft.new_name(wanted, "helper")] = value
        return key

    def send_in(self, node: ast.AST, frame: Frame) -> tuple[ast.expr, ast.expr] | None:
        """Whom a call sends to, and what."""
        if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)):
            return None
        owner, given = (
            self.static(node.func.value, frame),
            [*node.args, *(one.value for one in sorted(node.keywords, key=lambda one: one.arg or ""))],
        )
        if node.func.attr in SENDS and owner is self.team and len(given) == 2:
            return given[0], given[1]
        if (
            node.func.attr in ("execute", "execute_async")
            and isinstance(owner, Made)
            and owner.kind == "AgentNode"
            and given
        ):
            return ast.Constant(owner.get("name", 1)), given[0]
        return None

    def sending_helper(self, node: ast.AST, frame: Frame) -> Function | None:
        function = self.static(node.func, frame) if isinstance(node, ast.Call) else None
        if not isinstance(function, Function):
            return None
        if function.definition not in self._sends:
            self._sends[function.definition] = False
            inside = Frame(self.reading.program.scope_of(function, [], {}))
            calls = [one for one in ast.walk(function.definition) if isinstance(one, ast.Call)]
            self._sends[function.definition] = any(
                getattr(one.func, "attr", "") in SENDS or self.has_steps(one, inside) for one in calls
            )
        return function if self._sends[function.definition] else None

    def has_steps(self, tree: ast.AST, frame: Frame) -> bool:
        calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
        return any(
            self.send_in(call, frame)
            or getattr(call.func, "id", "") == "input"
            or self.sending_helper(call, frame)
            for call in calls
        )

    def rewritten(self, node: Any, frame: Frame) -> Any:
        return Rewriter(self, frame).visit(deepcopy(node))

    def send(self, receiver: ast.expr, message: ast.expr, frame: Frame, line: int) -> str:
        if (
            isinstance(receiver, ast.Attribute)
            and receiver.attr == "name"
            and isinstance(agent := self.static(receiver.value, frame), Made)
        ):
            receiver = ast.Constant(agent.get("name", 1))
        who = self.rewritten(receiver, frame)
        task = self.text("Message", self.rewritten(message, frame))
        if isinstance(who, ast.Constant):
            return self.add_agent(str(who.value), task, line)
        reply, chooser, ends = self.new_variable("reply"), self.compute("Which agent?", who), []
        for agent_name in self.agents:
            self.open = [(chooser, {"if": f"output == {agent_name!r}"})]
            self.set(reply, name(self.add_agent(agent_name, task, line)))
            ends += self.take_exits()
        self.open = ends
        return reply

    def add_agent(self, agent: str, task: str, line: int) -> str:
        if agent not in self.agents:
            raise BadFile(f"There is no agent called “{agent}”.{suggestion(agent, self.agents)}", line)
        if agent in self.sent_to or self.loops:
            self.draft.note(f"“{agent}” starts each step afresh. Put in its task what it should remember.")
        self.sent_to.add(agent)
        return self.add(agent, **self.agents[agent], task=task, context="")

    def ask(self, call: ast.Call, frame: Frame) -> str:
        if not (self.has_request or self.loops):
            self.has_request = True
            return "input"
        question = self.text("Question", self.rewritten(call.args[0], frame)) if call.args else "What next?"
        return self.add("ask", kind="person", name="Ask", wants="text", ask=question)

    def inline(self, function: Function, call: ast.Call, caller: Frame) -> ast.expr:
        definition = function.definition
        if definition in self.inside or len(self.inside) >= MAX_CALL_DEPTH:
            raise Unreadable(
                "A function that sends and calls itself cannot be drawn. Write it as a loop.", call.lineno
            )
        names = [one.arg for one in definition.args.args][bool(function.instance) :]
        given = (
            defaults_of(definition)
            | dict(zip(names, call.args, strict=False))
            | {one.arg: one.value for one in call.keywords if one.arg}
        )
        objects = {
            key: value
            for key, node in given.items()
            if isinstance(value := self.static(node, caller), Made)
            and (value is self.team or value.kind in SET_UP)
        }
        frame = Frame(self.reading.program.scope_of(function, [], objects))
        for parameter in [key for key in given if key not in objects]:
            self.bind(frame, parameter, self.rewritten(given[parameter], caller))
        *body, last = definition.body
        self.inside.append(definition)
        if (
            isinstance(last, ast.Return)
            and last.value
            and not any(isinstance(one, ast.Return) for one in own_nodes(body))
        ):
            self.block(body, frame)
            result: ast.expr = self.rewritten(last.value, frame)
        else:
            frame.result = self.new_variable(f"{definition.name} result")
            self.block(definition.body, frame)
            self.open, result = self.take_exits() + frame.returns, name(frame.result)
        self.inside.pop()
        return result

    def bind(self, frame: Frame, local: str, value: ast.expr) -> None:
        if local in frame.changing:
            self.set(self.variable(frame, local), value)
        elif free_names(value).keys() <= self.answers | IN_CONDITIONS | {"list", "range", "sorted", "set"}:
            frame.meanings[local] = value
        else:
            frame.meanings[local] = name(self.compute(local.replace("_", " ").strip().capitalize(), value))
