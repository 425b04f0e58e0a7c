"""A workflow of agents alone, in each framework's own terms and little else."""

from typing import Any

from orchestration.spec import Preset
from orchestration.spec.plan import Step

from . import wiring
from .assembly import Body, names_taken
from .layout import Code, Filled, Invoke, call, statement
from .models import Endpoint, endpoint
from .program import Names, Program
from .shape import Member, Text, joined, members

_LOCAL_NAMES = [
    "run",
    "main",
    "request",
    "state",
    "builder",
    "team",
    "crew",
    "settings",
    "State",
    "answers",
    "prompt",
]
REQUEST = Code("request")


class Plain:
    """What the frameworks have in common. Steps are plain Python unless one has its own way."""

    is_async = True
    needs: tuple[str, ...] = ()

    def __init__(self, program: Program) -> None:
        self.program, self.workflow = program, program.top.workflow
        self.fragments = ["plain", *self.needs, f"plain_{program.target.key}"]
        program.names = Names([*names_taken(*self.fragments), *_LOCAL_NAMES])
        self.inputs = {name: program.names.of(("input", name), name) for name in self.workflow.inputs}
        self.members = {member.id: member for member in members(program)}
        self.steps = [unit for unit in program.top.plan.units if isinstance(unit, Step)]
        self.models: dict[str, str] = {}
        self.definitions: list[str] = []
        self.lines: list[str] = []

    def client(self, found: Endpoint, connection: dict[str, Any], settings: Any) -> Invoke:
        raise NotImplementedError

    def agent(self, member: Member) -> Invoke:
        raise NotImplementedError

    def team(self, agents: list[Member], opening: Any) -> None:
        raise NotImplementedError

    def write(self) -> Body:
        self.program.note(
            "The framework counts turns and handoffs, and treats a failed call, in its own way. There is no "
            "limit on model calls."
        )
        for member in self.members.values():
            self.say(f"{self.name(member.id)} = ", self.agent(member))
        called = {to for member in self.members.values() for to, _, _ in member.calls}
        if called:
            self.program.note("A called agent does not remember its earlier calls.")
        if any(member.exits for member in self.members.values()):
            self.program.note("At a handoff, the framework chooses how the conversation is passed on.")
            team = [member for member in self.members.values() if member.id not in called]
            team.sort(key=lambda member: member.id != self.steps[0].id)
            self.team(team, self.opening(self.steps[0], {}))
        else:
            self.pipeline()
        limits = self.workflow.limits
        constants = {"MAX_TURNS": limits.turns, "MAX_HANDOFFS": limits.handoffs}
        code = [*self.models.values(), *self.definitions, self._run(), self._main()]
        return Body(
            {name: f"{name} = {value}" for name, value in constants.items()}, self.fragments, code, []
        )

    def say(self, head: str, value: Any) -> None:
        self.lines.append(statement(head, value, 1))

    def name(self, node_id: str) -> str:
        return self.program.names.of(node_id, node_id)

    def answer(self, node_id: str) -> str:
        return self.program.names.of(("answer", node_id), f"{node_id}_answer")

    def calls(self, member: Member) -> list[Invoke]:
        return [call("as_tool", Code(self.name(to)), name, text) for to, name, text in member.calls]

    def may_not_answer(self, agents: list[Member]) -> list[str] | None:
        if ids := [member.id for member in agents if member.must_hand_off]:
            self.program.features.add("must_hand_off")
        return ids or None

    def model(self, member: Member, *, forcing: bool = True) -> Invoke:
        name = self.program.names.of(
            ("model", member.preset.model_dump_json()),
            f"{member.preset_name}_model" if member.preset_name else "model",
        )
        if name not in self.models:
            self.models[name] = self._model_function(name, member.preset)
        return call(name, tool_choice="required" if member.must_hand_off and forcing else None)

    def _model_function(self, name: str, preset: Preset) -> str:
        found = endpoint(self.program, preset)
        key: Any = call("required", found.key_variable)
        if not found.needs_key:
            key = Code(f'os.getenv("{found.key_variable}") or "none"') if found.key_variable else "none"
        address = found.address or call("required", "OPENAI_BASE_URL")
        connection = {"base_url": address, "api_key": key, "timeout": preset.timeout}
        lines = [statement("settings |= ", found.settings, 1)] if found.settings else []
        lines.append(statement("return ", self.client(found, connection, Code("settings")), 1))
        return "\n".join([f"def {name}(**settings: Any) -> Any:", *lines])

    def earlier(self, step: Step) -> list[str]:
        return [*dict.fromkeys(link.step for link in step.incoming if link.step in self.members)]

    def opening(self, step: Step, answers: dict[str, str], request: Code = REQUEST) -> Any:
        """The first message. `answers` holds the source that reads each earlier step's answer."""
        name_of, own = self.workflow.name_of, self.members[step.id].sections
        sections: list[Text] = [[f"From {name_of(key)}:\n", Code(source)] for key, source in answers.items()]
        for heading, text in own.items():
            sections.append([f"{heading}:\n", *text])
        if not sections:
            return Code(f'{request.source} or "Begin."')
        return Filled(joined([["The request:\n", request], *sections]))

    def result(self, source_of: Any) -> Any:
        lasts = [step.id for step in self.program.top.plan.steps.values() if not step.outgoing]
        lasts = [self.workflow.result] if self.workflow.result else lasts
        if not lasts[1:]:
            return Code(source_of(lasts[0]))
        return Filled(
            joined([[f"## {self.workflow.name_of(key)}\n\n", Code(source_of(key))] for key in lasts])
        )

    def pipeline(self) -> None:
        read = {link.step for step in self.steps for link in step.incoming}
        for layer in wiring.layers(wiring.waits_for(self.steps)):
            steps = [unit for unit in layer if isinstance(unit, Step)]
            asks = [
                [
                    Code(self.name(step.id)),
                    self.opening(step, {key: self.answer(key) for key in self.earlier(step)}),
                ]
                for step in steps
            ]
            names = [
                self.answer(step.id) if step.id in read or self.workflow.result in ("", step.id) else "_"
                for step in steps
            ]
            if steps == self.steps[-1:] and self.result(self.answer) == Code(names[0]):
                self.say("return ", call("await step", *asks[0]))
                return
            if not steps[1:]:
                self.say(f"{names[0]} = ", call("await step", *asks[0]))
                continue
            together = call("await asyncio.gather", *(call("step", *ask) for ask in asks))
            self.say("answers = ", together)
            self.lines += [
                f"    {name} = answers[{place}]" for place, name in enumerate(names) if name != "_"
            ]
        self.say("return ", self.result(self.answer))

    def _run(self) -> str:
        parameters = [Code(f"{name}: str") for name in ["request", *self.inputs.values()]]
        head = statement("", call(f"{'async ' * self.is_async}def run", *parameters))
        return "\n".join([f"{head} -> str:", *self.lines])

    def _main(self) -> str:
        lines = [
            "    parser = argparse.ArgumentParser()",
            '    parser.add_argument("request", nargs="?", default="", help="what to work on")',
        ]
        for name, field in self.workflow.inputs.items():
            option = call(
                "parser.add_argument",
                f"--{name}",
                dest=self.inputs[name] if self.inputs[name] != name else None,
                required=field.default is None or None,
                default=field.default,
                choices=field.choices if field.type == "choice" else None,
                help=(field.help or field.label).replace("%", "%%") or None,
            )
            lines.append(statement("", option, 1))
        running = "run(**vars(parser.parse_args()))"
        lines.append(f"    print(asyncio.run({running}))" if self.is_async else f"    print({running})")
        return "\n".join(["def main() -> None:", *lines])
