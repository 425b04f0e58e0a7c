"""An agent, and the chain of handoffs that follows from it. The whole chain is one step."""

from collections.abc import Sequence
from dataclasses import replace

from orchestration.engine import prompts
from orchestration.engine.activation import Activation, user
from orchestration.engine.context import Context, Outcome, Produced
from orchestration.engine.extensions import HandoffContext
from orchestration.engine.transfer import Said, Transfer
from orchestration.engine.values import as_text
from orchestration.engine.work import blame, checked, replacement_for, with_answer_saved
from orchestration.errors import Failure
from orchestration.llm.types import Message
from orchestration.spec import Agent
from orchestration.spec.plan import team_of

from . import Offer, kind_of

PARAMETERS = {
    "type": "object",
    "properties": {
        "input": {"type": "string", "description": "What you want from them. They see nothing else."},
        "remember": {
            "type": "boolean",
            "description": "False makes them answer without your earlier calls to them.",
        },
    },
    "required": ["input"],
}


async def offer(context: Context, node: Agent) -> list[Offer]:
    return [Offer(PARAMETERS)]


async def perform(context: Context, node: Agent) -> Outcome:
    opening = user(await prompts.opening(context, node))
    return await Chain(context, [*context.conversation, opening]).follow(node)


class Chain:
    def __init__(self, context: Context, opening: Sequence[Message]) -> None:
        self.start = context
        self.opening = opening
        self.workflow = context.scope.workflow
        self.visited = [context.node_id]
        self.receivers: list[Context] = []
        self.known: list[Said] = []
        final = self.workflow.teamwork.final_agent
        leads_to_final = (
            final and context.arguments is None and final in team_of(self.workflow, context.node_id)
        )
        self.final = final if leads_to_final else None

    async def follow(self, starter: Agent) -> Outcome:
        try:
            outcome = first = await self._begin(starter)
            while outcome.handoff:
                outcome = await self._hand_over(outcome, outcome.handoff)
        except Failure as failure:
            for receiver in reversed(self.receivers):
                blame(failure, receiver)
            raise
        for receiver in reversed(self.receivers):
            is_finisher = receiver is self.receivers[-1]
            receiver.note(
                "node_finished",
                output=outcome.output if is_finisher else None,
                answered_by=outcome.answered_by,
            )
        if self.receivers:
            outcome = with_answer_saved(self.receivers[-1], outcome)
        # If the starter's gate objects, the agent that began is the one who tries again.
        return replace(outcome, transcript=first.transcript)

    async def _begin(self, starter: Agent) -> Outcome:
        holder = self.start.holder
        if not holder:
            return await self._activate(self.start, starter, self.opening)
        self.visited = [holder]
        return await self._take_over(self.start.at_node(holder, "#hop0"), [])

    async def _hand_over(self, outcome: Outcome, transfer: Transfer) -> Outcome:
        sender = self.receivers[-1] if self.receivers else self.start
        number = len(self.visited)
        limit = self.start.scope.lineage[-1].limits.handoffs
        if number > self.start.allowance("#handoffs", limit):
            is_checked = self._agent(sender).guardrails or self._agent(sender).gate
            kept = None if is_checked else outcome.output or transfer.note
            raise self.start.reached(
                "#handoffs", self._limit_message(limit, transfer.to), stops=True, partial=kept
            )
        sender.note(
            "handoff",
            to=transfer.to,
            edge=transfer.edge,
            reason=transfer.reason,
            note=transfer.note,
            offered=transfer.offered,
            ignored=transfer.ignored,
            travels=[cargo for cargo, goes in transfer.travels.items() if goes],
        )
        self.visited.append(transfer.to)
        self.known = [*transfer.filter(self.known), Said("notes", self._announce(sender, transfer))]
        pieces = [said.text for said in self.known]
        if build := self.start.run.extensions.handoff_builder:
            pieces = [
                build(HandoffContext(sender.node_id, transfer.to, transfer.reason, transfer.note, pieces))
            ]
        local = {**self.start.local, "sender": sender.node_id}
        receiver = self.start.at_node(
            transfer.to, f"#hop{number}", state=outcome.state, local=local, retry_of=None
        )
        if self.start.retry_of:
            pieces.append(self.start.local["feedback"])
        return await self._take_over(receiver, pieces)

    async def _take_over(self, receiver: Context, pieces: list[str]) -> Outcome:
        self.receivers.append(receiver)
        receiver.note("node_started", via="handoff")
        agent = self._agent(receiver)
        is_starter = receiver.node_id == self.start.node_id

        async def attempt(context: Context) -> Outcome:
            if agent.coding_agent:
                handed = Produced(context.local.get("sender", context.node_id), prompts.paragraphs(*pieces))
                return await kind_of(agent).perform(
                    replace(context, previous=[*context.previous, handed]), agent
                )
            own = "" if is_starter else await prompts.own_part(context, agent)
            return await self._activate(
                context, agent, [*self.opening, *(user(text) for text in (*pieces, own) if text)]
            )

        # The starter's own gate and timeout are around the whole chain.
        outcome = replacement_for(receiver) or await (
            attempt(receiver) if is_starter else checked(receiver, agent, attempt)
        )
        return outcome if outcome.handoff else replace(outcome, answered_by=receiver.node_id)

    async def _activate(self, context: Context, agent: Agent, brief: Sequence[Message]) -> Outcome:
        may_finish = self.final in (None, context.node_id)
        activation = Activation(context, agent, brief, self.visited, may_finish=may_finish)
        if self.final and not may_finish and not activation.exits and not context.run.rehearsal:
            raise Failure(
                f"Only {self.workflow.name_of(self.final)} may answer, and there is nobody "
                "left to hand off to."
            )
        return await activation.run()

    def _agent(self, context: Context) -> Agent:
        agent = self.workflow.nodes[context.node_id]
        assert isinstance(agent, Agent)
        return agent

    def _announce(self, sender: Context, transfer: Transfer) -> str:
        lines = [f"{sender.name} handed this over to {self.workflow.name_of(transfer.to)}."]
        lines += [
            f"{label}: {as_text(text)}"
            for label, text in (("Reason", transfer.reason), ("Note", transfer.note))
            if text
        ]
        return "\n".join(lines)

    def _limit_message(self, limit: int, next_id: str) -> str:
        repeats = next_id in self.visited
        since = len(self.visited) - 1 - self.visited[::-1].index(next_id) if repeats else -3
        route = " → ".join(self.workflow.name_of(agent_id) for agent_id in [*self.visited[since:], next_id])
        how = f"going round in a circle: {route}" if repeats else f"ending {route}"
        return f"The team reached its limit of {limit} handoffs, {how}. Resume to allow as many again."
