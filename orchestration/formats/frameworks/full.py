"""Any workflow, as a function for each node, on the fragments that carry the engine's rules."""

from typing import Any

from orchestration.engine import activation, fan_out, guardrails, prompts, scoring, toolbox
from orchestration.engine.kinds import agent
from orchestration.engine.routing import label_of
from orchestration.spec import BaseNode, Decision, ForEach, Gate, Input, Person, Then
from orchestration.spec.arrows import DEFAULT_REPEATS
from orchestration.spec.language import expression_names
from orchestration.tools.commands import gate_command
from orchestration.tools.web import MAX_PAGE_CHARACTERS

from . import outside, wiring
from .assembly import Body, names_taken
from .layout import Code, Invoke, call, statement
from .program import Names, Program
from .work import Work

_FRAGMENTS = (
    "context steps inputs models crewai_model on_{} agents gates work people programs web mcp_servers"
)
_LOCAL_NAMES = ["workflow", "graph", "run_steps", "ctx", "state", "builder"]
_STATE_KEYS = ["depths", "signals", "steps", "repeats_left"]
_INPUT_TYPES = {"number": "float", "whole_number": "int", "yes_no": "bool", "list": "list"}
_TEXT_CHECKS = {"contains", "min_length", "max_length", "valid_json"}


def write(program: Program) -> Body:
    fragments = _FRAGMENTS.format(program.target.key).split()
    program.features.add("late_annotations")
    taken = [*names_taken(*fragments, "command_line"), *_constants(program), *_LOCAL_NAMES, *_STATE_KEYS]
    program.names = Names(taken)
    shared: dict[str, Any] = {}
    code = [
        source
        for scope, node_ids in reversed(program.scopes.items())
        for source in _Workflow(Work(program, scope, shared), node_ids).sources()
    ]
    heading = "# The workflow. Everything above is the rules that it runs by."
    first = "\n\n".join([heading, *(statement(f"{name} = ", value) for name, value in shared.items())])
    if "models" in program.features:
        program.note(
            "Models have to support tool calling and JSON schemas themselves, where the workflow uses them."
        )
    if program.target.key == "crewai" and "calls" in program.features:
        program.note("The calls of one turn run one after another.")
    constants = {name: statement(f"{name} = ", value) for name, value in _constants(program).items()}
    return Body(constants, fragments, [first, *code], ["command_line"])


def _constants(program: Program) -> dict[str, Any]:
    limits = program.top.workflow.limits
    return {
        "MAX_TURNS": limits.turns,
        "MAX_MODEL_CALLS": limits.model_calls,
        "MAX_CALL_DEPTH": limits.call_depth,
        "MAX_HANDOFFS": limits.handoffs,
        "MAX_AT_ONCE": limits.parallel,
        "MAX_NESTING": limits.nesting,
        "MAX_PAGE_CHARACTERS": MAX_PAGE_CHARACTERS,
        "MOST_EARLIER_RESULTS": fan_out.MOST_EARLIER_RESULTS,
        "GUARDRAIL_ATTEMPTS": guardrails.ATTEMPTS,
        "SECRETS": list(program.secrets),
        "CRITERIA": list(scoring.CRITERIA),
        "NO_OUTPUT": activation.NO_OUTPUT,
        "MUST_HAND_OFF": prompts.MUST_HAND_OFF,
        "MAY_HAND_OFF": prompts.MAY_HAND_OFF,
        "JUDGE": prompts.JUDGE,
        "GUARD": prompts.GUARD,
        "DECIDE": prompts.DECIDE,
        "QUESTION": agent.PARAMETERS,
        "MEMORY_ENTRY": toolbox.MEMORY_ENTRY,
    }


class _Workflow:
    def __init__(self, work: Work, node_ids: list[str]) -> None:
        self.work, self.node_ids = work, node_ids
        self.program, self.workflow, self.plan = work.export, work.workflow, work.scope.plan
        self.name = self.program.names_of(work.scope)[0]
        self.loop_arrows = {id(link.arrow) for link in self.plan.loop_arrows}
        self.called = {edge.arrow.to for edge in self.workflow.edges() if edge.kind == "calls"}
        self.has_workers = any(
            node.for_each and node.for_each.worker for node in self.workflow.nodes.values()
        )

    def sources(self) -> list[str]:
        workflow = self.workflow
        settings = self._chosen(
            result=workflow.result,
            inputs={name: _input(field) for name, field in workflow.inputs.items()},
            variables=workflow.variables,
        )
        if "inputs" in settings:
            self.work.use("variables")
        nodes = [source for node_id in self.node_ids for source in self._node(node_id)]
        if not workflow.teamwork.hand_back:
            self.work.use("no_hand_back")
            settings["hand_back"] = False
        head = statement(f"{self.name} = ", call("Workflow", start=workflow.starts, **settings))
        return [head, *nodes, *wiring.write(self.work)]

    def _chosen(self, **settings: Any) -> dict[str, Any]:
        """The settings that are in use. Each is a feature of the same name."""
        chosen = {name: value for name, value in settings.items() if value}
        self.work.use(*chosen)
        return chosen

    def _node(self, node_id: str) -> list[str]:
        node, work = self.workflow.nodes[node_id], self.work
        work.texts.who = self.workflow.name_of(node_id)
        step = self.plan.steps.get(node_id)
        scorers = self._scorers(node_id, node, node.gate) if node.gate else {}
        settings = self._chosen(
            then=[self._arrow(node, arrow) for arrow in node.then],
            arrows_of=step
            and [*dict.fromkeys(link.source for link in step.outgoing if link.source != node_id)],
            first_only=node.route == "first",
            join_all=node.join == "all",
            gate=node.gate and self._gate(node.gate, list(scorers)),
            for_each=node.for_each and self._for_each(node_id, node, node.for_each),
            save_as=node.save_as,
            timeout=not isinstance(node, Person) and node.timeout,
            pauses=self._pauses(node_id, node),
        )
        if node.save_as:
            work.use("variables", "writes")
        registration = call(f"@{self.name}.node", node_id, *filter(None, [node.name]), **settings)
        return [
            *(_function(name, "Any", scorer) for name, scorer in scorers.items()),
            statement("", registration)
            + "\n"
            + _function(work.name(node_id), "Result", work.of(node_id, node)),
        ]

    def _pauses(self, node_id: str, node: BaseNode) -> bool:
        """LangGraph runs a paused node again from its top, so only one that does nothing else may pause."""
        is_alone = not (node.gate or node.for_each or self.has_workers or node_id in self.called)
        is_outermost = self.work.scope is self.program.top
        return (
            self.program.target.key == "langgraph" and isinstance(node, Person) and is_alone and is_outermost
        )

    def _arrow(self, node: BaseNode, arrow: Then) -> Invoke:
        chooses = (isinstance(node, Decision) and node.choose) or (
            isinstance(node, Person) and (node.wants or (node.choices and "choice")) == "choice"
        )
        settings = self._chosen(
            only_if=arrow.if_ and self.work.texts.expression(arrow.if_),
            otherwise=arrow.otherwise,
            label=chooses and not arrow.otherwise and label_of(arrow, self.workflow),
        )
        if arrow.rejected:
            self.work.use("rejections", "people")
            settings["rejected"] = True
        if id(arrow) in self.loop_arrows:
            settings["repeats"] = DEFAULT_REPEATS if arrow.loop is None else arrow.loop
            settings["carry_on"] = arrow.carry_on or None
        return call("Then", arrow.to, **settings)

    def _scorers(self, node_id: str, node: BaseNode, gate: Gate) -> dict[str, Invoke]:
        work, scorers = self.work, {}
        if gate.python:
            scorers["score"] = work.script(
                f"{node_id}_scorer", gate.python, scoring.output_parameter(gate.python)
            )
        if gate.script:
            command = gate_command(work.scope, node_id, gate)
            scorers["check"] = outside.program(work.texts, command, scores_for=self.workflow.name)
        if gate.judge or gate.judge_file:
            scorers["judge"] = work.judge(node, gate)
        return {
            self.program.names.of((work.scope, node_id, verb), f"{verb}_{node_id}"): scorer
            for verb, scorer in scorers.items()
        }

    def _gate(self, gate: Gate, scorers: list[str]) -> Invoke:
        kept = {*_TEXT_CHECKS, "threshold", "dimensions", "retries", "backoff", "blocking"}
        settings = gate.model_dump(include=kept, exclude_defaults=True)
        self.work.use(
            *(["text_checks"] if settings.keys() & _TEXT_CHECKS else []), *settings.keys() & {"backoff"}
        )
        return call("Gate", scorers=[*map(Code, scorers)] or None, **settings)

    def _for_each(self, node_id: str, node: BaseNode, each: ForEach) -> Invoke:
        expression, workers = self.work.texts.expression, None
        if each.worker:
            workers = [arrow.to for arrow in getattr(node, "calls", ())]
            workers = workers or [other for other in self.node_ids if other != node_id]
        quoted = each.in_.replace('"', "'")
        sources = {*expression_names(each.in_), *(other for other in self.node_ids if repr(other) in quoted)}
        return call(
            "ForEach",
            expression(each.in_),
            sources=sorted(name for name in sources if name == "previous" or name in self.workflow.nodes)
            or None,
            parallel=each.parallel if each.parallel != 1 else None,
            in_order=each.parallel == 1 or None,
            carry_on=each.carry_on or None,
            **self._chosen(
                in_order_if=each.in_order_if and expression(each.in_order_if),
                worker=each.worker and expression(each.worker),
                workers=workers,
            ),
        )


def _function(name: str, returns: str, work: Invoke) -> str:
    return f"async def {name}(ctx: Context) -> {returns}:\n{statement('return ', work, 1)}"


def _input(field: Input) -> Invoke:
    kind = _INPUT_TYPES.get(field.type)
    choices = field.choices if field.type == "choice" else None
    return call("Input", kind=Code(kind) if kind else None, default=field.default, choices=choices)
