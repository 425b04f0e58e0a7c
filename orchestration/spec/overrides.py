"""Changes to a workflow's models that last for one run."""

from orchestration.errors import BadInput

from .presets import Preset
from .workflow import SubWorkflow, WorkflowSpec


def with_models(
    workflow: WorkflowSpec,
    *,
    model: str | None = None,
    connection: str | None = None,
    preset: str | None = None,
    default: Preset | None = None,
) -> WorkflowSpec:
    """`model` and `connection` replace every preset's; `preset` becomes the default.

    `default` stands in where the workflow has no preset.
    """
    presets = dict(workflow.models)
    if preset:
        if preset not in presets:
            raise BadInput(
                f"There is no model preset called “{preset}”. There are: {', '.join(presets) or 'none'}."
            )
        presets = {preset: presets[preset]} | presets
    changes = {key: value for key, value in {"model": model, "connection": connection}.items() if value}
    if not presets and (default or changes):
        presets = {"main": default or Preset()}
    return _replace(workflow.model_copy(update={"models": presets}), changes)


def _replace(workflow: WorkflowSpec, changes: dict[str, str]) -> WorkflowSpec:
    if not changes:
        return workflow

    def changed(preset: Preset) -> Preset:
        # Prices were given for the model that is being replaced.
        same_model = changes.get("model", preset.model) == preset.model
        return preset.model_copy(
            update={**changes, **({} if same_model else {"input_price": None, "output_price": None})}
        )

    inline = {
        node_id: node.model_copy(update={"workflow": _replace(node.workflow, changes)})
        for node_id, node in workflow.nodes.items()
        if isinstance(node, SubWorkflow) and isinstance(node.workflow, WorkflowSpec)
    }
    return workflow.model_copy(
        update={
            "models": {name: changed(preset) for name, preset in workflow.models.items()},
            "workflows": {name: _replace(inner, changes) for name, inner in workflow.workflows.items()},
            "nodes": workflow.nodes | inline,
        }
    )
