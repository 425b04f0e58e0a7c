"""What becomes of each setting in an export. One that is set, and named nowhere here, is refused."""

from collections.abc import Iterator

from orchestration import spec
from orchestration.engine.preflight import presets_used_by
from orchestration.engine.scope import Scope
from orchestration.spec import Part, Preset, WorkflowSpec
from orchestration.spec.nodes import WorksInFolder

from .program import Program

# Written into the program, or with no bearing on what a run does.
CARRIED: dict[type[Part], str] = {
    WorkflowSpec: "callsheet name description sample_input inputs variables models preamble preamble_file "
    "start result teamwork limits commands unknown_names direction nodes workflows files",
    spec.Limits: "handoffs call_depth turns model_calls nesting",
    spec.Teamwork: "conversation notes earlier_calls carries show_topology hand_back final_agent",
    spec.Input: "label help type choices default",
    spec.OutputField: "name type description choices required at_least fields",
    Preset: "connection model temperature max_tokens timeout top_p frequency_penalty presence_penalty stop "
    "extra input_price output_price",
    spec.BaseNode: "kind name description gate for_each save_as needs_approval timeout join route then "
    "position",
    spec.Agent: "instructions model persona task expected_output context output guardrails memories "
    "must_hand_off parallel_calls max_turns retries instructions_file task_file calls handoffs",
    spec.Persona: "title objective expertise tone language",
    spec.Guardrail: "name rule severity",
    spec.Python: "code",
    spec.Program: "command script args stdin env preset parameters",
    spec.Http: "action url method query headers fields parameters",
    spec.Mcp: "url command tools headers env tool arguments",
    spec.Person: "ask wants choices show",
    spec.Decision: "choose model",
    spec.SubWorkflow: "workflow input inputs outputs",
    spec.Gate: "judge contains min_length max_length valid_json threshold retries blocking dimensions "
    "backoff model judge_file python script env",
    spec.ForEach: "in_ worker parallel in_order_if carry_on",
    spec.Arrow: "to when",
    spec.Handoff: "conversation notes earlier_calls",
    spec.Then: "if_ otherwise rejected loop carry_on",
}

_THINKING = "A model's thinking does not travel with a handoff."
_MEMORY = "Programs start however little memory is free."
# Left out, and said so.
LISTED: dict[type[Part], dict[str, str]] = {
    spec.Limits: {
        "minutes": "The limit on minutes is not kept.",
        "dollars": "The limit on dollars is not kept.",
        "parallel": "The limit on work at once holds for each list of items, not for the whole run.",
        "memory_percent": _MEMORY,
        "free_memory_mb": _MEMORY,
    },
    spec.Teamwork: {"thinking": _THINKING},
    spec.Handoff: {"thinking": _THINKING},
    Preset: {
        "fallbacks": "An overloaded model does not fall back to another.",
        "context_size": "The context size is the one that the model's server chooses.",
    },
}

# Known, and refused like any unknown setting.
REFUSED: dict[type[Part], str] = {
    WorkflowSpec: "simulation starting_beliefs",
    Preset: "tool_choice",
    spec.BaseNode: "required_files reward allowed_moves",
    WorksInFolder: "worktree worktree_group keep_changes",
    spec.Agent: "web_search coding_agent candidates keeps_beliefs starting_beliefs",
    spec.Fixed: "move changes afterwards",
    spec.Http: "body connection search_for",
    spec.ForEach: "file",
}

# These hold parts that are reviewed only where a run can reach them.
_REVIEWED_APART = {"nodes", "workflows", "workflow", "models"}
_AS_IN_AN_EXPORT = {("worktree", "off"), ("thinking", "never")}


def is_carried(kind: type[Part], field: str) -> bool:
    return any(field in CARRIED.get(base, "").split() for base in kind.__mro__)


def settings_of(part: Part) -> Iterator[tuple[Part, str]]:
    """Each setting that is not at its default, with the part that holds it."""
    for name, field in type(part).model_fields.items():
        value = getattr(part, name)
        if value == field.default or (isinstance(value, str) and (name, value) in _AS_IN_AN_EXPORT):
            continue
        yield part, name
        if name not in _REVIEWED_APART and is_carried(type(part), name):
            for item in (
                value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
            ):
                if isinstance(item, Part):
                    yield from settings_of(item)


def review(program: Program) -> None:
    program.note(
        "A run answers one request and ends at its first failure. It keeps no journal, cannot be resumed, "
        "and has no limit on minutes or dollars."
    )
    for scope, node_ids in program.scopes.items():
        workflow = scope.workflow
        _review(program, scope, workflow.name or "The workflow", workflow)
        if workflow.simulation:
            continue
        for node_id in node_ids:
            node = workflow.nodes[node_id]
            presets = [scope.presets_for(name)[0] for name in presets_used_by(node)]
            for part in (node, *presets):
                _review(program, scope, workflow.name_of(node_id), part)
        if unused := len(workflow.nodes) - len(node_ids):
            program.note(f"Nodes that no run reaches are left out ({unused}).")


def _review(program: Program, scope: Scope, who: str, whole: Part) -> None:
    for part, name in settings_of(whole):
        if note := LISTED.get(type(part), {}).get(name):
            program.note(note)
        elif not is_carried(type(part), name):
            program.refuse(who, f"“{type(part).model_fields[name].title or name}” cannot be carried.")
        elif name.endswith("_file") and (file := getattr(part, name)) not in scope.files:
            program.refuse(who, f"The text of “{file}” is not in the workflow. Paste it in.")
