"""The work of each kind of node in a full program, as the expression that does it."""

from typing import Any

from orchestration.engine import prompts
from orchestration.engine.handoffs import all_exits
from orchestration.engine.kinds import Offer, decision, person, program, sub_workflow, web
from orchestration.engine.routing import label_of
from orchestration.engine.scope import Scope
from orchestration.engine.toolbox import describe
from orchestration.spec import (
    Agent,
    BaseNode,
    Call,
    Decision,
    Gate,
    Http,
    Mcp,
    Person,
    Program,
    Python,
    SubWorkflow,
    object_schema,
)
from orchestration.spec.language import is_template, template_names
from orchestration.spec.plan import team_of
from orchestration.spec.signatures import VARIABLES, read_main
from orchestration.spec.tool_names import tool_name
from orchestration.tools.commands import program_command

from . import outside, wording
from .layout import Code, Invoke, Later, call
from .models import endpoint
from .program import Program as Export
from .texts import Texts

CTX = Code("ctx")


class Work:
    """Writes the nodes of one workflow. `shared` collects the constants that they refer to."""

    def __init__(self, export: Export, scope: Scope, shared: dict[str, Any]) -> None:
        self.export, self.scope, self.shared = export, scope, shared
        self.workflow = scope.workflow
        self.texts = Texts(export, scope)

    def use(self, *features: str) -> None:
        self.export.features.update(features)

    def name(self, node_id: str) -> str:
        return self.export.names.of((self.scope, node_id), node_id)

    def share(self, thing: Any, wanted: str, value: Any) -> Code:
        name = self.export.names.of(thing, wanted, upper=True)
        self.shared[name] = value
        return Code(name)

    def model(self, name: str) -> Code:
        self.use("models")
        preset = self.scope.presets_for(name)[0]
        found = endpoint(self.export, preset)
        value = call(
            "Model",
            found.name,
            found.address or call("os.getenv", "OPENAI_BASE_URL"),
            key_variable=found.key_variable or None,
            needs_key=found.needs_key or None,
            settings=found.settings or None,
            timeout=preset.timeout,
        )
        return self.share(preset.model_dump_json(), f"{name}_model", value)

    def of(self, node_id: str, node: BaseNode) -> Invoke:
        match node:
            case Agent():
                return self._agent(node_id, node)
            case Python():
                return self.script(f"{node_id}_script", node.code)
            case Person():
                return self._person(node)
            case Decision():
                return self._decision(node)
            case SubWorkflow():
                return self._sub_workflow(node)
            case Program():
                return outside.program(self.texts, program_command(self.scope, node_id, node))
            case Http():
                return outside.request(self.texts, node)
            case Mcp():
                return outside.mcp_step(self.texts, self.scope, node_id, node)
        self.export.refuse(self.texts.who, f"A {node.noun.lower()} cannot be carried.")
        return call("pass_through", CTX)

    def script(self, wanted: str, code: str, answer_as: str | None = None) -> Invoke:
        self.export.runs_code_unsandboxed()
        names = frozenset(parameter.name for parameter in read_main(code).parameters)
        self.texts.reads(names)
        if VARIABLES in names:
            self.use("variables", "writes")
        return call("await run_script", CTX, self.share(("script", code), wanted, code), answer_as=answer_as)

    def judge(self, node: BaseNode, gate: Gate) -> Invoke:
        self.use("fields")
        criteria = prompts.paragraphs(self.scope.files.get(gate.judge_file, ""), gate.judge)
        return call(
            "await judge",
            CTX,
            self.model(gate.model),
            self.texts.text(criteria),
            task=self.texts.text(getattr(node, "task", "")) or None,
            shown="output" in template_names(criteria) or None,
        )

    def _agent(self, node_id: str, agent: Agent) -> Invoke:
        self.use("agents")
        texts, about = self.texts, (self.scope, agent)
        rules = prompts.rules(agent.guardrails)
        instructions = texts.joined(
            wording.instructions(*about), prompts.section("Rules that your answer must never break", rules)
        )
        if isinstance(instructions, Invoke):
            instructions = Later(instructions)
        sections = wording.own_part(*about)
        if any(map(is_template, sections.values())):
            parts = [call("section", heading, texts.text(text)) for heading, text in sections.items()]
            task: Any = call("paragraphs", *parts) if parts[1:] else parts[0]
        else:
            task = prompts.paragraphs(*(prompts.section(*entry) for entry in sections.items()))
        inserted = template_names(sections.get("Your task", "")) | template_names(agent.context or "")
        calls = self._calls(agent)
        settings = {
            "task": task,
            "inserted": sorted(inserted),
            "own_context": agent.context is not None,
            "fields": agent.output and object_schema(agent.output),
            "calls": calls,
            "one_by_one": bool(calls) and not agent.parallel_calls,
            "memories": list(agent.memories),
            "guardrails": rules and call("Guardrails", prompts.rule_names(agent.guardrails), rules),
            **self._team(node_id, agent),
            "max_turns": agent.max_turns,
        }
        settings = {name: value for name, value in settings.items() if value}
        for name in settings:
            self.use(*_AGENT_FEATURES.get(name, "").split())
        retries = None if agent.retries == Agent().retries else agent.retries
        model = self.model(agent.model)
        return call("await ask_agent", CTX, model, *filter(None, [instructions]), **settings, retries=retries)

    def _team(self, node_id: str, agent: Agent) -> dict[str, Any]:
        teamwork = self.workflow.teamwork
        if not agent.handoffs:
            return {}
        if not teamwork.hand_back:
            self.use("no_hand_back")
        handoffs = []
        for way in {way.name: way for way in all_exits(self.workflow, node_id, agent)}.values():
            schema = way.declaration()["function"]["parameters"]
            withheld = [cargo for cargo, travels in way.travels.items() if travels != "always"]
            handoffs.append(
                call(
                    "Handoff",
                    Code(self.name(way.to)),
                    way.name,
                    way.description,
                    self.share(repr(schema), "handoff_note", schema),
                    withholds=[cargo for cargo in withheld if cargo != "thinking"] or None,
                )
            )
        final = teamwork.final_agent
        return {
            "handoffs": handoffs,
            "must_hand_off": agent.must_hand_off,
            "topology": prompts.topology(self.workflow, node_id),
            "final_agent": final if final and final in team_of(self.workflow, node_id) else None,
        }

    def _calls(self, agent: Agent) -> list[Any]:
        taken: set[str] = set()

        def free(name: str) -> str:
            while name in taken:
                name = tool_name(name, " again")
            taken.add(name)
            return name

        arrows = [] if agent.for_each and agent.for_each.worker else agent.calls
        calls = [self._call(arrow, free(tool_name("call_", arrow.to))) for arrow in arrows]
        for memory in (name for name, access in agent.memories.items() if access == "write"):
            name, description = (
                free(tool_name("remember_in_", memory)),
                f"Add an entry to the shared memory “{memory}”.",
            )
            calls.append(call("remember", CTX, memory, name, description))
        return calls

    def _call(self, arrow: Call, name: str) -> Invoke:
        node, callee = self.workflow.nodes[arrow.to], Code(self.name(arrow.to))
        if node.needs_approval:
            self.use("approvals")
            self.export.asks_at_terminal()
        approval = node.needs_approval or None
        if isinstance(node, Mcp):
            server = outside.mcp_server(self.texts, self.scope, arrow.to, node)
            return call("*await mcp_calls", server, callee, name, node.tools, needs_approval=approval)
        offer = self._offer(arrow.to, node)
        description = describe(self.workflow, arrow.to, arrow.when, offer.description)
        is_agent = isinstance(node, Agent)
        return call(
            "Call",
            callee,
            name,
            description,
            Code("QUESTION") if is_agent else offer.parameters,
            kind=node.kind if is_agent or isinstance(node, SubWorkflow) else None,
            needs_approval=approval,
        )

    def _offer(self, node_id: str, node: BaseNode) -> Offer:
        match node:
            case Python():
                signature = read_main(node.code)
                return Offer(signature.tool_schema(), signature.description)
            case Person():
                return person.offer_of(node)
            case SubWorkflow():
                return sub_workflow.offer_of(node, self.scope.inner(node).workflow)
            case Http():
                return web.offer_of(node)
            case Program():
                return program.offer_of(node, program_command(self.scope, node_id, node))
        return Offer({})

    def _person(self, node: Person) -> Invoke:
        self.use("people")
        self.export.asks_at_terminal()
        asked = [CTX, self.texts.text(node.ask), self.texts.text(node.show) or call("subject_of", CTX)]
        wants = node.wants or ("choice" if node.choices else "")
        if wants == "choice":
            self.use("choices")
            choices = [*map(self.texts.text, node.choices)] or self._labels(node)
            return call("await ask_for_choice", *asked, choices)
        if wants != "text":
            self.use("rejections")
        return call(f"await ask_for_{wants or 'approval_or_text'}", *asked)

    def _labels(self, node: BaseNode) -> list[str]:
        return [label_of(arrow, self.workflow) for arrow in node.then if not arrow.otherwise]

    def _decision(self, node: Decision) -> Invoke:
        self.use("decisions")
        if not node.choose:
            return call("pass_through", CTX)
        self.use("choices", "fields")
        choices = [*dict.fromkeys(self._labels(node))]
        choices += [decision.NONE_OF_THESE] * any(arrow.otherwise for arrow in node.then)
        return call(
            "await let_model_choose", CTX, self.model(node.model), self.texts.text(node.choose), choices
        )

    def _sub_workflow(self, node: SubWorkflow) -> Invoke:
        self.use("workflows", *(["variables"] if node.inputs else []))
        inner = self.export.inner(self.scope, node)
        outputs = {name: self.texts.value(template) for name, template in node.outputs.items()}
        return call(
            "await run_workflow",
            CTX,
            *map(Code, self.export.names_of(inner)),
            self.texts.text(node.input) or call("subject_of", CTX),
            inputs={name: self.texts.value(template) for name, template in node.inputs.items()} or None,
            outputs=Later(outputs) if outputs else None,
        )


_AGENT_FEATURES = {
    "own_context": "own_context",
    "fields": "answer_fields fields",
    "calls": "calls tools",
    "one_by_one": "one_by_one",
    "memories": "memories variables writes",
    "guardrails": "guardrails fields",
    "handoffs": "handoffs tools",
    "final_agent": "final_agent",
}
