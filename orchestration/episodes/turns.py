"""One participant's turn in a round, whatever kind of node plays it."""

from collections import Counter
from dataclasses import replace
from typing import Any

from orchestration.engine.context import Context, Outcome, Turn
from orchestration.engine.prompts import paragraphs
from orchestration.engine.work import blame, perform, run_node
from orchestration.llm.samples import sample
from orchestration.spec import BaseNode, Fixed, Person, Simulation, SubWorkflow
from orchestration.spec.language import as_text

from .briefing import briefing
from .equilibrium import best_deviation
from .moves import BadMove, read_answer, schema_for
from .rounds import Rounds
from .rules import mean_of

ATTEMPTS = 3


class Participant:
    def __init__(self, rounds: Rounds, simulation: Simulation, node_id: str, node: BaseNode) -> None:
        self.rounds = rounds
        self.simulation = simulation
        self.id = node_id
        self.node = node
        self.named = simulation.moves_among(node.allowed_moves)
        self.schema = schema_for(simulation, self.named)

    async def take_turn(self, round_context: Context, number: int) -> Outcome:
        context = round_context.at_node(self.id)
        if not isinstance(self.node, Fixed):
            context = self._informed(context, number)
        outcome = await run_node(context, "step", work=self._answer)
        try:
            # An answer that a person changed for a rerun has not been read yet.
            return replace(outcome, output=self._read(outcome.output))
        except BadMove as failure:
            blame(failure, context)
            raise

    def _informed(self, context: Context, number: int) -> Context:
        environment, recall = self.rounds.environment, self.simulation.recall
        recent = self.rounds.trajectory[-recall:] if recall else []
        local = {
            **environment,
            "environment": environment,
            "round_number": number,
            "history": recent,
            "me": self.id,
            "moves": self.named,
        }
        told = briefing(context.scope.workflow, self.id, number, environment, recent)
        return replace(context, local=local, turn=Turn(number, told, self.schema))

    def _read(self, answer: Any) -> dict[str, Any]:
        return read_answer(self.simulation, self.named, answer)

    async def _answer(self, context: Context) -> Outcome:
        match self.node:
            case Fixed():
                return Outcome(self._read({"move": await self._fixed_move(self.node)}), context.state)
            case Person() if context.turn:
                question = context.render(self.node.ask) or "What is your move?"
                chosen = await context.ask("choice", question, context.turn.briefing, self.named)
                return Outcome(self._read(chosen["text"]), context.state)
            case SubWorkflow() if context.turn:
                return await self._from_workflow(context, context.turn.briefing)
        return self._checked(context, await perform(context))

    def _checked(self, context: Context, outcome: Outcome) -> Outcome:
        try:
            return replace(outcome, output=self._read(outcome.output))
        except BadMove:
            if not (context.run.rehearsal and "(Rehearsal" in as_text(outcome.output)):
                raise
            return replace(outcome, output=self._read(sample(self.schema, "")))

    async def _from_workflow(self, context: Context, told: str) -> Outcome:
        """A workflow answers in free text. What is not a move is sent back with the reason."""
        wanted = f"Answer with only a JSON object that fits this schema:\n{as_text(self.schema)}"
        attempts, problem = context.allowance("#move", ATTEMPTS), ""
        for number in range(1, attempts + 1):
            here = context.at(f"#ask{number}") if problem else context
            objection = problem and f"An earlier answer could not be used: {problem}"
            if problem:
                here.notice(f"The answer was sent back: {problem}")
            # A sub-workflow's request always ends with the feedback, even where the request is its own.
            local = {**here.local, "feedback": paragraphs(told, wanted, objection)}
            try:
                return self._checked(here, await perform(replace(here, local=local)))
            except BadMove as failure:
                problem = str(failure)
        raise context.reached("#move", f"It gave no usable move in {attempts} attempts. {problem}")

    async def _fixed_move(self, node: Fixed) -> Any:
        rounds = self.rounds
        if node.afterwards == "same" or not rounds.trajectory:
            return node.move if self.named else node.changes
        actions = rounds.trajectory[-1]["actions"]
        if node.afterwards == "best_reply":
            number = len(rounds.trajectory) + 1
            deviation = await best_deviation(rounds, self.id, rounds.environment, actions, number)
            return deviation["better"] if deviation else actions[self.id]
        others = [move for key, move in actions.items() if key != self.id]
        if self.named:
            playable = Counter(move for move in others if move in self.named)
            return playable.most_common(1)[0][0] if playable else actions[self.id]
        return mean_of(others) if others else actions[self.id]
