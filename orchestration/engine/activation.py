"""One agent at work: turns with its model until it answers or hands off."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, Literal

from orchestration.errors import Failure, Halt
from orchestration.llm.messages import assistant_message
from orchestration.llm.types import Message, Reply, Request, ToolCall
from orchestration.spec import Agent, object_schema

from . import guardrails, prompts
from .context import Context, Outcome
from .extensions import PromptContext
from .handoffs import exits_for
from .model import call_model, problem_with, problem_with_fields
from .state import State, merge
from .toolbox import Tool, tools_for
from .transfer import Said, Transfer
from .values import as_text

NO_OUTPUT = "(no output)"


def user(text: str) -> Message:
    return {"role": "user", "content": text}


class Activation:
    def __init__(
        self,
        context: Context,
        agent: Agent,
        brief: Sequence[Message],
        visited: Collection[str],
        *,
        may_finish: bool,
    ) -> None:
        self.context = context
        self.agent = agent
        self.brief = brief
        self.exits = exits_for(context, agent, visited)
        self.must_hand_off = bool(self.exits) and (agent.must_hand_off or not may_finish)
        self.schema = object_schema(agent.output) if agent.output and not self.must_hand_off else None
        if context.turn and context.arguments is None and not self.must_hand_off:
            self.schema = context.turn.schema
        self.tools: dict[str, Tool] = {}
        self.turns: list[Message] = list(context.retry_of.transcript) if context.retry_of else []
        self.said: list[Said] = []
        self.remembered: dict[str, list[Message]] = defaultdict(list)
        self.slips = 0
        self.answers_checked = 0

    async def run(self) -> Outcome:
        self.tools = await tools_for(self.context, self.agent)
        if self.context.retry_of:
            self.turns.append(user(self._gate_feedback(self.context.retry_of)))
        limit = self.agent.max_turns or self.context.scope.lineage[-1].limits.turns
        for number in range(1, self.context.allowance("#turns", limit) + 1):
            turn = f"#turn{number}"
            request = await self._request(is_first=number == 1)
            reply = await call_model(
                self.context.at(turn),
                self.agent.model,
                request,
                retries=self.agent.retries,
                streams=not self.agent.guardrails,
            )
            self.turns.append(assistant_message(reply))
            if outcome := await (
                self._act(reply, turn) if reply["tool_calls"] else self._answer(reply, turn)
            ):
                return outcome
        message = f"It took {limit} turns without finishing. Raise its turn limit, or make its task smaller."
        raise self.context.reached("#turns", message, stops=not self.context.call_depth)

    def _gate_feedback(self, earlier: Outcome) -> str:
        answer = "" if earlier.answered_by in (None, self.context.node_id) else as_text(earlier.output)
        return prompts.paragraphs(
            prompts.section("The team's answer was", answer), self.context.local["feedback"], "Try again."
        )

    async def _request(self, *, is_first: bool) -> Request:
        context, agent = self.context, self.agent
        system = await prompts.standing_instructions(context, agent)
        if self.exits:
            system = prompts.paragraphs(
                system,
                prompts.teamwork(context.scope.workflow, context.node_id, must_hand_off=self.must_hand_off),
            )
        if build := context.run.extensions.prompt_builder:
            calls, handoffs = [call.to for call in agent.calls], [way.to for way in self.exits.values()]
            system = build(
                PromptContext(context.node_id, agent, calls, handoffs, context.state.values(), system)
            )
        tools = [tool.declaration() for tool in self.tools.values()] + [
            way.declaration() for way in self.exits.values()
        ]
        choice: Literal["auto", "required", "none"] = "auto"
        if self.must_hand_off:
            choice = "required"
        elif tools and is_first:
            choice = context.scope.presets_for(agent.model)[0].tool_choice
        messages = [{"role": "system", "content": system}, *self.brief, *self.turns]
        return Request(
            messages, tools, choice, agent.parallel_calls, self.schema, agent.web_search, context.name
        )

    async def _answer(self, reply: Reply, turn: str) -> Outcome | None:
        context = self.context
        if self.must_hand_off:
            return self._send_back(turn, f"it must hand off, with one of: {', '.join(self.exits)}.")
        if self.schema and (problem := problem_with_fields(reply, self.schema)):
            return self._send_back(turn, problem)
        output = reply["data"] if self.schema else reply["text"]
        if self.agent.guardrails:
            self.answers_checked += 1
            objection = await guardrails.objection_to(
                context, self.agent, output, attempt=self.answers_checked, at=context.at(turn, "#guard")
            )
            if objection:
                self.turns.append(user(objection))
                return None
        if not as_text(output).strip():
            context.notice("The model's answer was empty.")
        return Outcome(output, context.state, context.node_id, transcript=self.turns)

    def _send_back(self, turn: str, problem: str) -> Outcome | None:
        self._slip(turn, problem)
        self.turns.append(user(f"That reply cannot be used: {problem} Try again."))
        return None

    def _slip(self, turn: str, problem: str) -> None:
        self.slips += 1
        attempts = self.context.allowance("#unusable", self.agent.retries + 1)
        if self.slips >= attempts:
            raise self.context.reached(
                "#unusable", f"Its model gave no usable reply in {attempts} attempts: {problem}"
            )
        self.context.at(turn).notice(f"The reply was sent back: {problem}")

    async def _act(self, reply: Reply, turn: str) -> Outcome | None:
        """Calls finish first, then the first handoff wins. Every tool call gets a result."""
        context, calls = self.context, reply["tool_calls"]
        if context.run.extensions.stop_before_tools:
            raise Halt(
                "It stopped before its tools ran, as asked.",
                partial=None if self.agent.guardrails else reply["text"],
            )
        self._record_words(reply)
        problems = {
            place: problem for place, call in enumerate(calls) if (problem := self._problem_with(call))
        }
        if problems:
            self._slip(turn, next(iter(problems.values())))
        uses = [
            (place, call)
            for place, call in enumerate(calls)
            if place not in problems and call["name"] in self.tools
        ]
        outcomes = dict(zip(dict(uses), await self._use_all(uses, turn), strict=True))

        transfers: list[Transfer] = []
        for place, call in enumerate(calls):
            if place in problems:
                result = f"Error: {problems[place]}"
            elif outcome := outcomes.get(place):
                result = as_text(outcome.output).strip() or NO_OUTPUT
                self._record_call(call, result)
                transfers += [outcome.handoff] if outcome.handoff else []
            else:
                transfers.append(self.exits[call["name"]].transfer(call["arguments"]))
                result = f"{context.scope.workflow.name_of(transfers[0].to)} has taken over."
            self.turns.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        if not transfers:
            return None
        offered = [way.to for way in self.exits.values()]
        transfer = replace(
            transfers[0], offered=offered, ignored=[other.to for other in transfers[1:]], said=self.said
        )
        return Outcome(reply["text"], self.context.state, transcript=self.turns, handoff=transfer)

    def _problem_with(self, call: ToolCall) -> str | None:
        name = call["name"]
        if name not in self.tools and name not in self.exits:
            return (
                f"there is no tool called {name}. The tools are: "
                f"{', '.join([*self.tools, *self.exits]) or 'none'}."
            )
        if problem := call.get("problem"):
            return problem
        if name in self.exits:
            return self.exits[name].problem_with(call["arguments"])
        return (
            None if self._called_agent(call) else problem_with(call["arguments"], self.tools[name].parameters)
        )

    def _called_agent(self, call: ToolCall) -> str | None:
        callee = self.tools[call["name"]].callee
        return callee if callee and isinstance(self.context.scope.workflow.nodes[callee], Agent) else None

    async def _use_all(self, uses: list[tuple[int, ToolCall]], turn: str) -> list[Outcome]:
        results: list[Outcome | Failure] = []
        if self.agent.parallel_calls and len(uses) > 1:
            async with asyncio.TaskGroup() as group:
                tasks = [
                    group.create_task(self._use(call, turn, place, self.context.state))
                    for place, call in uses
                ]
            results = [task.result() for task in tasks]
        else:
            state = self.context.state
            for place, call in uses:
                results.append(result := await self._use(call, turn, place, state))
                if isinstance(result, Failure):
                    break
                state = result.state
        outcomes = []
        for result in results:
            if isinstance(result, Failure):
                raise result
            outcomes.append(result)
        self.context = self.context.having(
            merge([self.context.state, *(outcome.state for outcome in outcomes)], last_wins=True)
        )
        return outcomes

    async def _use(self, call: ToolCall, turn: str, place: int, state: State) -> Outcome | Failure:
        """A fatal failure is returned, not raised, so that the other calls of the turn can finish."""
        arguments = call["arguments"]
        if callee := self._called_agent(call):
            remembered = self.remembered[callee] if arguments.get("remember") is not False else []
            arguments = {"input": self._question_in(call), "remembered": tuple(remembered)}
        try:
            return await self.tools[call["name"]].use(
                self.context.at(turn, f"#call{place + 1}").having(state), arguments
            )
        except Failure as failure:
            return failure if failure.fatal else Outcome(f"Error: {failure}", state)

    def _question_in(self, call: ToolCall) -> str:
        others: dict[str, Any] = {
            name: value for name, value in call["arguments"].items() if name != "remember"
        }
        return as_text(others.get("input") or others or self.context.input)

    def _record_words(self, reply: Reply) -> None:
        if reply["thinking"].strip():
            self.said.append(Said("thinking", f"{self.context.name} thought:\n{reply['thinking']}"))
        if reply["text"].strip():
            self.said.append(Said("conversation", f"{self.context.name} said:\n{reply['text']}"))

    def _record_call(self, call: ToolCall, result: str) -> None:
        callee = self.tools[call["name"]].callee
        asked = as_text(call["arguments"])
        if agent_id := self._called_agent(call):
            asked = self._question_in(call)
            memory = self.remembered[agent_id]
            if call["arguments"].get("remember") is not False or not memory:
                memory += [user(asked), {"role": "assistant", "content": result}]
        whom = self.context.scope.workflow.name_of(callee) if callee else call["name"]
        self.said.append(
            Said(
                "conversation",
                f"{self.context.name} asked {whom}:\n{asked}\n\n{whom} answered:\n{result}",
                callee,
            )
        )
