"""Checks each node's own settings: what is missing, and every name that its text uses."""

from collections.abc import Collection, Iterator, Sequence

from orchestration.errors import BadInput
from orchestration.wording import suggestion

from . import language
from .guardrails import BUILT_IN_RULES
from .names import BUILT_IN_NAMES, CONDITION_NAMES, Ancestry, Written, round_names, variable_names, written_in
from .nodes import Agent, BaseNode, Decision, Http, Mcp, Person, Program, Python
from .plan import team_of
from .problems import Problem, error, warning
from .signatures import VARIABLES, read_main
from .simulation import ENDING_NAMES, REWARD_NAMES
from .workflow import SubWorkflow, WorkflowSpec, edge_id

TAKES_SECRETS = frozenset(
    {"url", "query", "headers", "fields", "body", "env", "gate.env", "coding_agent.env"}
)


def check_shared_settings(workflow: WorkflowSpec, outer: Sequence[WorkflowSpec]) -> Iterator[Problem]:
    presets = _presets(workflow, outer)
    for name, preset in workflow.models.items():
        for other in preset.fallbacks:
            if other not in presets:
                yield error(
                    "unknown_preset",
                    f"The model “{name}” falls back to “{other}”, which does not "
                    f"exist.{suggestion(other, presets)}",
                    field="models",
                )
    for name in variable_names(workflow):
        if name in BUILT_IN_NAMES or name in workflow.nodes:
            meaning = "a node's id" if name in workflow.nodes else "a name that Callsheet uses"
            kind = error if name in ("input", "previous") else warning
            yield kind(
                "clashing_name",
                f"The input or variable “{name}” is also {meaning}, and hides it. Rename it.",
                field="inputs",
                name=name,
            )


def check_settings(
    workflow: WorkflowSpec, outer: Sequence[WorkflowSpec], given: Collection[str]
) -> Iterator[Problem]:
    names = Names(workflow, outer, given)
    presets = _presets(workflow, outer)
    yield from names.check(None, Written("preamble", "template", workflow.preamble))
    if workflow.simulation and workflow.simulation.until.strip():
        yield from names.check(None, Written("simulation.until", "expression", workflow.simulation.until))
    for node_id, node in workflow.nodes.items():
        if missing := _missing(node):
            yield error("incomplete", missing[1], node_id, missing[0])
        yield from _check_kind(workflow, node_id, node)
        for field, preset in (
            ("model", getattr(node, "model", "")),
            ("gate.model", node.gate and node.gate.model),
        ):
            if preset and preset not in presets:
                remedy = suggestion(preset, presets) or " Add it under Models, or choose another."
                yield error(
                    "unknown_preset",
                    f"There is no model preset called “{preset}”.{remedy}",
                    node_id,
                    field,
                    name=preset,
                )
        yield from names.check_node(node_id, node)


def _presets(workflow: WorkflowSpec, outer: Sequence[WorkflowSpec]) -> list[str]:
    return [name for owner in (workflow, *outer) for name in owner.models]


def _missing(node: BaseNode) -> tuple[str, str] | None:
    if node.for_each and not (node.for_each.in_ or node.for_each.file):
        return "for_each.in", "Choose the list that it repeats over."
    match node:
        case Agent(coding_agent=coding) if coding and not coding.command:
            return "coding_agent.command", "Give the command that starts the coding agent."
        case Program(command=[], script="", preset=""):
            return "command", "Give a command or a script to run."
        case Http(action="request", url=""):
            return "url", "Give the address to send the request to."
        case Mcp(url="", command=[]):
            return "url", "Give the server's address, or a command that starts it."
        case Person(wants="choice", choices=[], then=[]):
            return "choices", "Give the choices, or draw an arrow for each."
        case Decision(choose=question) if question and all(arrow.otherwise for arrow in node.then):
            return "choose", "Draw the arrows that the model chooses among."
        case SubWorkflow(workflow=""):
            return "workflow", "Choose the workflow to run."
    return None


def _check_kind(workflow: WorkflowSpec, node_id: str, node: BaseNode) -> Iterator[Problem]:
    if isinstance(node, Agent):
        if node.candidates:
            yield error(
                "needs_agent",
                f"Choose who does it: {', '.join(map(workflow.name_of, node.candidates))}.",
                node_id,
                "candidates",
            )
        told = (
            node.instructions,
            node.task,
            node.persona,
            node.instructions_file,
            node.task_file,
            node.for_each and node.for_each.worker,
        )
        if not any(told) and node_id not in workflow.participants:
            yield warning("no_instructions", "It has no instructions yet.", node_id, "instructions")
        for guardrail in node.guardrails:
            if not guardrail.text and guardrail.name:
                remedy = (
                    suggestion(guardrail.name, BUILT_IN_RULES)
                    or f" Write its rule, or use one of: {', '.join(BUILT_IN_RULES)}."
                )
                yield error(
                    "incomplete",
                    f"“{guardrail.name}” is not a built-in guardrail.{remedy}",
                    node_id,
                    "guardrails",
                )
            elif not guardrail.text:
                yield error("incomplete", "A guardrail has no rule yet.", node_id, "guardrails")
    gate = node.gate
    if gate and not any((gate.judge, gate.judge_file, gate.python, gate.script)):
        if gate.dimensions:
            yield error(
                "incomplete",
                "Separate scores need a judge or a scorer to give them.",
                node_id,
                "gate.dimensions",
            )
        elif not (gate.contains or gate.valid_json) and gate.min_length is None and gate.max_length is None:
            yield warning("incomplete", "Its quality check does not check anything yet.", node_id, "gate")
    for place, arrow in enumerate(node.then):
        if arrow.rejected and not isinstance(node, Person):
            yield error(
                "wrong_arrow",
                "Only a person can reject, so this arrow is never taken.",
                node_id,
                "then",
                edge_id(node_id, "then", place),
            )


class Names:
    """Knows which names mean something where."""

    def __init__(self, workflow: WorkflowSpec, outer: Sequence[WorkflowSpec], given: Collection[str]) -> None:
        self.workflow = workflow
        self.everywhere = {*BUILT_IN_NAMES, *variable_names(workflow), *given}
        self.files = {
            name: text for owner in reversed((workflow, *outer)) for name, text in owner.files.items()
        }
        self.called = {edge.arrow.to for edge in workflow.edges() if edge.kind == "calls"}
        self.earlier = Ancestry(workflow)
        self.in_round = {member for key in workflow.participants for member in team_of(workflow, key)}

    def check_node(self, node_id: str, node: BaseNode) -> Iterator[Problem]:
        for written in written_in(node):
            unused = written.field == "reward.formula" and not self.workflow.simulation
            if written.language != "node" and not (unused or written.field.startswith(("then.", "outputs"))):
                yield from self.check(node_id, written)
        for place, arrow in enumerate(node.then):
            if arrow.if_:
                yield from self.check(
                    node_id, Written("then.if", "expression", arrow.if_), edge_id(node_id, "then", place)
                )
        prompts = {
            "instructions_file": getattr(node, "instructions_file", ""),
            "task_file": getattr(node, "task_file", ""),
            "gate.judge_file": node.gate and node.gate.judge_file,
        }
        for field, file in prompts.items():
            if file and file in self.files:
                yield from self.check(node_id, Written(field, "template", self.files[file]))
            elif file and not file.startswith(("http://", "https://")):
                yield error(
                    "incomplete",
                    f"The file “{file}” is not part of this workflow. Add it under Files.",
                    node_id,
                    field,
                )
        if isinstance(node, Python):
            yield from self._check_script(
                node_id, "code", node.code, takes=None if node_id in self.called else 0
            )
        if node.gate and node.gate.python:
            yield from self._check_script(node_id, "gate.python", node.gate.python, takes=1)

    def _check_script(self, node_id: str, field: str, code: str, takes: int | None) -> Iterator[Problem]:
        """`takes` is how many leading parameters are filled by place. None: a caller fills them all."""
        try:
            parameters = read_main(code).parameters
        except BadInput as mistake:
            yield error("bad_code", str(mistake), node_id, field)
            return
        if takes is not None:
            needed = {parameter.name for parameter in parameters[takes:] if parameter.required} - {VARIABLES}
            yield from self._check_names(node_id, field, needed, None)

    def check(self, node_id: str | None, written: Written, edge: str | None = None) -> Iterator[Problem]:
        try:
            if written.language == "template":
                used = language.template_names(written.text) - language.TEMPLATE_FUNCTIONS
            else:
                used = language.expression_names(written.text) - (
                    language.PYTHON_FUNCTIONS - self.workflow.nodes.keys()
                )
        except BadInput as mistake:
            yield error(
                "bad_template" if written.language == "template" else "bad_code",
                str(mistake),
                node_id,
                written.field,
                edge,
            )
            return
        yield from self._check_names(node_id, written.field, used, edge)

    def _in_rounds(self, node_id: str | None, field: str) -> set[str]:
        workflow = self.workflow
        if not (simulation := workflow.simulation):
            return set()
        if field in ("reward.formula", "simulation.until"):
            own = REWARD_NAMES if node_id else ENDING_NAMES
            return {*own, *simulation.environment, *workflow.participants}
        return set(round_names(workflow)) if node_id is None or node_id in self.in_round else set()

    def _check_names(
        self, node_id: str | None, field: str, used: Collection[str], edge: str | None
    ) -> Iterator[Problem]:
        if not used or self.workflow.unknown_names == "blank":
            return
        node = self.workflow.nodes.get(node_id or "")
        here = {parameter.name for parameter in getattr(node, "parameters", ())}
        here |= (
            set(CONDITION_NAMES) if field == "then.if" else {"output"} if field.startswith("gate.") else set()
        )
        here |= {"secrets"} if field in TAKES_SECRETS else set()
        here |= self._in_rounds(node_id, field)
        for name in sorted(set(used) - self.everywhere - here):
            if name not in self.workflow.nodes:
                remedy = (
                    suggestion(name, [*self.everywhere, *self.workflow.nodes, *here])
                    or " Add it as an input, or remove it."
                )
                known = (
                    "in the environment, and is not an input or a variable"
                    if self.workflow.simulation
                    else "an input, a variable or an earlier step"
                )
                yield error(
                    "unknown_name",
                    f"“{name}” is not {known}.{remedy}",
                    node_id,
                    field,
                    edge,
                    name,
                )
            elif node_id and not (name == node_id and edge) and not self.earlier.includes(node_id, name):
                message = (
                    f"{self.workflow.name_of(name)} does not come before it, so “{name}” would be "
                    "empty. Draw a “then” arrow from there."
                )
                yield error("not_earlier", message, node_id, field, edge, name)
