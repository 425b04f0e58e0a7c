"""Checks every name that a template, a condition or a script uses."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from orchestration.errors import BadInput
from orchestration.wording import suggestion

from . import language
from .names import (
    BUILT_IN_NAMES,
    CONDITION_NAMES,
    Ancestry,
    Written,
    prompt_files,
    round_names,
    variable_names,
    written_in,
)
from .nodes import BaseNode, Python
from .plan import team_of
from .problems import Problem, error
from .signatures import VARIABLES, read_main
from .simulation import ENDING_NAMES, REWARD_NAMES
from .workflow import WorkflowSpec, edge_id

TAKES_SECRETS = frozenset(
    {"url", "query", "headers", "fields", "body", "env", "gate.env", "coding_agent.env"}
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
        for field, file in prompt_files(node).items():
            yield from self.check_file(node_id, field, file)
        if isinstance(node, Python):
            yield from self._check_script(
                node_id, "code", node.code, takes=None if node_id in self.called else 0
            )
        if node.gate and node.gate.python:
            yield from self._check_script(node_id, "gate.python", node.gate.python, takes=1)

    def check_file(self, node_id: str | None, field: str, file: str) -> Iterator[Problem]:
        if file in self.files:
            for problem in self.check(node_id, Written(field, "template", self.files[file])):
                # A preamble file with such a name runs, and leaves it blank.
                is_harmless = node_id is None and problem.code == "unknown_name"
                yield replace(problem, severity="warning") if is_harmless else problem
        elif not file.startswith(("http://", "https://")):
            message = f"The file “{file}” is not part of this workflow. Add it under Files."
            yield error("incomplete", message, node_id, field)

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
