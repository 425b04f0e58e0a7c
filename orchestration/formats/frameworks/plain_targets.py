"""How each framework spells a model, an agent, a team and a row of steps."""

from typing import Any

from orchestration.spec.plan import Step

from . import wiring
from .assembly import Body
from .layout import Code, Filled, Invoke, call, statement
from .models import Endpoint
from .plain import Plain
from .program import Program
from .shape import Member, Text


class OpenAIAgents(Plain):
    def client(self, found: Endpoint, connection: dict[str, Any], settings: Any) -> Invoke:
        return call("chat_model", found.name, call("AsyncOpenAI", **connection), settings)

    def agent(self, member: Member) -> Invoke:
        model = self.model(member)
        return call(
            "Agent",
            name=member.id,
            instructions=_text(member.instructions),
            tools=self.calls(member) or None,
            reset_tool_choice=False if member.must_hand_off else None,
            **{"**": model},
        )

    def team(self, agents: list[Member], opening: Any) -> None:
        for member in agents:
            if member.exits:
                ways = [
                    call("transfer", Code(self.name(way.to)), way.name, way.description)
                    for way in member.exits
                ]
                self.say(f"{self.name(member.id)}.handoffs = ", ways)
        first = Code(self.name(agents[0].id))
        self.say("return ", call("await run_team", first, opening, must_hand_off=self.may_not_answer(agents)))


class AutoGen(Plain):
    def client(self, found: Endpoint, connection: dict[str, Any], settings: Any) -> Invoke:
        return call(
            "OpenAIChatCompletionClient",
            model=found.name,
            **connection,
            model_info=Code("MODEL_INFO"),
            include_name_in_message=False,
            extra_body=settings,
        )

    def agent(self, member: Member) -> Invoke:
        ways = [
            call("Transfer", target=way.to, name=way.name, description=way.description)
            for way in member.exits
        ]
        return call(
            "AssistantAgent",
            member.id,
            self.model(member),
            system_message=_text(member.instructions) or Code("None"),
            tools=self.calls(member) or None,
            handoffs=ways or None,
            max_tool_iterations=Code("MAX_TURNS") if member.calls or ways else None,
        )

    def team(self, agents: list[Member], opening: Any) -> None:
        team = [Code(self.name(member.id)) for member in agents]
        self.say("return ", call("await run_team", team, opening, must_hand_off=self.may_not_answer(agents)))


class LangGraph(Plain):
    def client(self, found: Endpoint, connection: dict[str, Any], settings: Any) -> Invoke:
        return call(
            "ChatOpenAI", model=found.name, **connection, use_responses_api=False, extra_body=settings
        )

    def agent(self, member: Member) -> Invoke:
        ways = [call("transfer", way.to, way.name, way.description) for way in member.exits]
        return call(
            "create_agent",
            self.model(member),
            name=member.id,
            system_prompt=_text(member.instructions),
            tools=self.calls(member) + ways or None,
        )

    def team(self, agents: list[Member], opening: Any) -> None:
        self.may_not_answer(agents)
        self.lines += ["", "    builder = StateGraph(MessagesState)"]
        for member in agents:
            node = call("team_member", Code(self.name(member.id)), must_hand_off=member.must_hand_off or None)
            self.say(
                "",
                call(
                    "builder.add_node", member.id, node, destinations=[way.to for way in member.exits] or None
                ),
            )
        self.say("", call("builder.add_edge", Code("START"), agents[0].id))
        self.say("return ", call("await run_team", Code("builder.compile()"), opening))

    def pipeline(self) -> None:
        fields = [f'    {self.answer(step.id)}: str = ""' for step in self.steps]
        self.definitions.append("\n".join(["@dataclass", "class State:", "    request: str", *fields]))
        for step in self.steps:
            answers = {key: f"state.{self.answer(key)}" for key in self.earlier(step)}
            self.lines += ["", f"    async def {self._function(step)}(state: State) -> dict[str, str]:"]
            self.lines.append(statement("prompt = ", self.opening(step, answers, Code("state.request")), 2))
            answer = call("await step", Code(self.name(step.id)), Code("prompt"))
            self.lines.append(statement("return ", {self.answer(step.id): answer}, 2))
        self.lines += ["", "    builder = StateGraph(State)"]
        for step in self.steps:
            self.say("", call("builder.add_node", step.id, Code(self._function(step))))
        for step in self.steps:
            earlier = self.earlier(step)
            source = earlier if earlier[1:] else earlier[0] if earlier else Code("START")
            self.say("", call("builder.add_edge", source, step.id))
        limit = {"recursion_limit": len(self.steps) + 1}
        self.say("state = ", call("await builder.compile().ainvoke", Code("State(request)"), limit))
        self.lines.append("    state = State(**state)")
        self.say("return ", self.result(lambda key: f"state.{self.answer(key)}"))

    def _function(self, step: Step) -> str:
        return self.program.names.of(("function", step.id), f"{step.id}_step")


class CrewAI(Plain):
    is_async = False
    needs = ("crewai_model",)

    def client(self, found: Endpoint, connection: dict[str, Any], settings: Any) -> Invoke:
        return call("chat_model", found.name, settings, **connection)

    def agent(self, member: Member) -> Invoke:
        self.program.note("CrewAI puts words of its own around each agent's instructions and task.")
        ways = [
            call("Transfer", to=way.to, name=way.name, description=way.description) for way in member.exits
        ]
        return call(
            "make_agent",
            member.id,
            self.model(member),
            instructions=_text(member.instructions),
            tools=self.calls(member) + ways or None,
        )

    def team(self, agents: list[Member], opening: Any) -> None:
        team = [Code(self.name(member.id)) for member in agents]
        self.say("return ", call("run_team", team, opening, must_hand_off=self.may_not_answer(agents)))

    def pipeline(self) -> None:
        if any(layer[1:] for layer in wiring.layers(wiring.waits_for(self.steps))):
            self.program.note("Steps that could work side by side run one after another.")
        for step in self.steps:
            context = [Code(self._task(key)) for key in self.earlier(step)]
            task = call(
                "make_task", Code(self.name(step.id)), self.opening(step, {}), context=context or None
            )
            self.say(f"{self._task(step.id)} = ", task)
        self.say("", call("run_crew", [Code(self._task(step.id)) for step in self.steps]))
        self.say("return ", self.result(lambda key: f"answer_of({self._task(key)})"))

    def _task(self, node_id: str) -> str:
        return self.program.names.of(("task", node_id), f"{node_id}_task")


_WRITERS = {"openai_agents": OpenAIAgents, "autogen": AutoGen, "langgraph": LangGraph, "crewai": CrewAI}


def write(program: Program) -> Body:
    return _WRITERS[program.target.key](program).write()


def _text(parts: Text) -> Filled | None:
    return Filled(parts) if parts else None
