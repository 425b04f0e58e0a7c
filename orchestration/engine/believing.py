"""Beliefs in a run. Observations travel in the state as a shared memory does, so branches join cleanly."""

from typing import Any

from orchestration.spec import Agent
from orchestration.spec.language import as_text

from .beliefs import SHARED, WORLD, Entry, Minds, starting_entries
from .context import Context, Outcome
from .state import MEMORY

OBSERVED = "#beliefs"
TOOL = "record_belief"
TOOL_HELP = "Record or revise something that you believe. You see your beliefs in later turns."
THE_WORLD = "the world"


def minds_in(context: Context, *owners: str) -> Minds:
    """What is believed here, by everyone or at least by the owners named."""
    given = [] if context.scope.parent else context.run.extensions.beliefs
    starting = starting_entries(context.scope.workflow, *owners)
    return Minds([*starting, *given, *context.state.memory(OBSERVED)])


def in_prompt(context: Context) -> dict[str, str]:
    """The beliefs that an agent sees, under their headings."""
    minds, name_of = minds_in(context, SHARED, context.node_id), context.scope.workflow.name_of

    def line(belief: Entry) -> str:
        about = f"{name_of(belief['about'])}, " if belief["about"] else ""
        standing = f"confidence {belief['confidence']:.2f}, {belief['source']}, step {belief['step']}"
        return f"- {about}{belief['name']}: {as_text(belief['value'])} ({standing})"

    headings = {SHARED: "What the team believes", context.node_id: "What you believe"}
    return {heading: "\n".join(map(line, minds[owner])) for owner, heading in headings.items()}


def tool_parameters(context: Context) -> dict[str, Any]:
    workflow = context.scope.workflow
    participants = workflow.participants
    others = [
        key
        for key, node in workflow.nodes.items()
        if key != context.node_id and (isinstance(node, Agent) or key in participants)
    ]
    properties = {
        "about": {"type": "string", "enum": [THE_WORLD, *others]},
        "name": {"type": "string", "minLength": 1, "maxLength": 200, "description": "A short subject."},
        "value": {"type": "string", "maxLength": 2000, "description": "What you believe about it."},
        "confidence": {"type": "number", "minimum": 0, "maximum": 1},
        "shared": {"type": "boolean", "description": "True lets the other agents see it too."},
    }
    return {"type": "object", "properties": properties, "required": ["about", "name", "value", "confidence"]}


async def record(context: Context, arguments: dict[str, Any]) -> Outcome:
    about = WORLD if arguments["about"] == THE_WORLD else arguments["about"]
    entry = {
        "owner": SHARED if arguments.get("shared") else context.node_id,
        "about": about,
        **{key: arguments[key] for key in ("name", "value", "confidence")},
        "source": "communication" if about else "observation",
        "step": context.turn.number if context.turn else context.state.clock + 1,
    }
    context.note("belief", belief=entry)
    observed = {MEMORY + OBSERVED: [*context.state.memory(OBSERVED), entry]}
    return Outcome(
        "Recorded.", context.state.with_variables(observed, writer=context.name, path=context.path)
    )
