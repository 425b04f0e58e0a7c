"""What a card says about its node: a line on what it does, and a line of facts."""

from orchestration.spec.nodes import Agent, BaseNode, Decision, Fixed, Http, Mcp, Person, Program, Python
from orchestration.spec.workflow import SubWorkflow, WorkflowSpec
from orchestration.wording import counted

WEB_ACTIONS = {
    "request": "Makes a web request",
    "read_page": "Reads a web page",
    "search": "Searches the web",
}
AFTERWARDS = {"same": "", "copy": ", then copies", "best_reply": ", then its best reply"}
WANTS = {"approval": "Approve or reject", "choice": "Picks a choice", "text": "Types an answer"}


def inner_workflow(node: BaseNode | None, *around: WorkflowSpec) -> WorkflowSpec | None:
    """The workflow that a node runs, if it or one of the workflows around it holds that."""
    if not isinstance(node, SubWorkflow):
        return None
    if isinstance(node.workflow, WorkflowSpec):
        return node.workflow
    return next(
        (outer.workflows[node.workflow] for outer in around if node.workflow in outer.workflows), None
    )


def about(node: BaseNode, workflow: WorkflowSpec) -> str:
    if node.description:
        return node.description
    match node:
        case Agent():
            written = (node.persona and node.persona.title) or node.instructions or node.task
            unwritten = (
                "Plays for its reward" if workflow.simulation and node.reward else "No instructions yet"
            )
            return (written or node.instructions_file or node.task_file or unwritten).strip()
        case Fixed():
            return _fixed_move(node, workflow)
        case Python():
            return "Runs Python" if node.code else "No code yet"
        case Program():
            return node.script or " ".join(node.command) or node.preset or "No command yet"
        case Http():
            return WEB_ACTIONS[node.action]
        case Mcp():
            return "Offers a server’s tools"
        case Person():
            return node.ask or "A person decides"
        case Decision():
            return node.choose or "Chooses what comes next"
    inner = inner_workflow(node, workflow)
    return (inner and (inner.description or inner.name)) or "Runs another workflow"


def _fixed_move(node: Fixed, workflow: WorkflowSpec) -> str:
    label_of = workflow.simulation.label_of if workflow.simulation else str
    changes = ", ".join(f"{label_of(name)} {change:+g}" for name, change in node.changes.items())
    return f"{node.move or changes or 'Changes nothing'}{AFTERWARDS[node.afterwards]}"


def facts(node: BaseNode, workflow: WorkflowSpec) -> str:
    found = [_main_fact(node, workflow)]
    if node.for_each:
        found.append("each item")
    if node.gate:
        found.append("quality check")
    if isinstance(node, Agent):
        if node.must_hand_off:
            found.append("must hand off")
        if node.guardrails:
            found.append(counted(len(node.guardrails), "guardrail"))
    if node.needs_approval:
        found.append("asks first")
    return " · ".join(found)


def _main_fact(node: BaseNode, workflow: WorkflowSpec) -> str:
    match node:
        case Agent(coding_agent=None):
            preset = workflow.models.get(node.model or next(iter(workflow.models), ""))
            return (preset and preset.model) or node.model or "Default model"
        case Agent():
            return "Coding agent"
        case Person():
            return WANTS[node.wants or ("choice" if node.choices else "approval")]
        case Decision() if node.choose:
            return "A model chooses"
        case Mcp() if node.tools:
            return f"{node.noun} · {counted(len(node.tools), 'tool')}"
    inner = inner_workflow(node, workflow)
    return f"{node.noun} · {counted(len(inner.nodes), 'step')}" if inner else node.noun
