"""What a sqrlly node does, and how it is judged, as the fields of one of our nodes."""

import posixpath
import shlex
from typing import TYPE_CHECKING, Any

from orchestration.spec.names import reference
from orchestration.wording import suggestion

from ..draft import Slot, template
from ..reading import BadFile
from .names import WHOLE_RESULT, Scope
from .schema import Evaluation, Execute, Preset, Work
from .wording import quoted, translate_template

if TYPE_CHECKING:
    from .convert import Conversion

MODES = {".md": "prompt", ".txt": "prompt", ".prompt": "prompt", ".yaml": "subgraph", ".yml": "subgraph"}
SCRIPTS = (".py", ".js", ".mjs", ".ts", ".sh")
INTERPRETERS = {"python": "python3", "node": "node", "tsx": "tsx", "bash": "bash"}
ADAPTERS = {"anthropic": "@zed-industries/claude-code-acp", "openai": "@zed-industries/codex-acp"}
# Claude Code takes these short names, but the API does not.
API_MODELS = {"opus": "claude-opus-4-5", "sonnet": "claude-sonnet-4-5", "haiku": "claude-haiku-4-5"}
EVALUATION = (
    "{% if sender == ROUTER and gates[sender] %}Evaluation of {{ sender }}: score {{ gates[sender].score }}. "
    "{{ gates[sender].feedback }}\n\n{% endif %}"
)


def model_settings(preset: Preset, model: str = "") -> dict[str, Any]:
    model = model or preset.model
    return {"connection": preset.provider, "model": API_MODELS.get(model, model)}


def fields_of(file: "Conversion", work: Work, scope: Scope) -> dict[str, Any]:
    execute, settings = work.execute, file.settings
    if execute and execute.url:
        fields = _executed(file, execute, scope)
        if fields["kind"] != "workflow":  # A subgraph's own nodes have the timeouts.
            own = execute.params.timeout or work.timeout or scope.node.timeout
            fields["timeout"] = own or settings.default_timeout
    elif work.evaluation:
        text = "" if execute else f"[gate-only] {scope.step_id}"
        fields = {"kind": "python", "code": f"def main():\n    return {quoted(text)}\n"}
    else:
        fields = {"kind": "decision"}
    if fields["kind"] == "program" or "coding_agent" in fields:
        fields["worktree"] = work.worktree or settings.worktree
        fields["worktree_group"] = work.worktree_group or ("" if work.worktree else settings.worktree_group)
        fields["keep_changes"] = work.promote
    if contract := work.output_contract:
        paths = [posixpath.join(contract.base_directory, name) for name in contract.required_files]
        fields["required_files"] = [translate_template(path, scope) for path in paths]
    if work.evaluation:
        fields["gate"] = _gate(file, work.evaluation, scope)
    return fields


def _executed(file: "Conversion", execute: Execute, scope: Scope) -> dict[str, Any]:
    url, params = _address(file.settings.base_url, execute.url), execute.params
    extension = posixpath.splitext(url.split("?")[0])[1].lower()
    mode = execute.mode or MODES.get(extension)
    file.report_extras(params, "this node's parameter")
    if mode == "prompt":
        return _agent(file, url, params.preset, scope)
    if _is_remote(url):
        raise BadFile(f"“{url}” is a web address, and only prompts may be. Save it beside the workflow.")

    def translated(texts: dict[str, str]) -> dict[str, str]:
        return {name: translate_template(text, scope) for name, text in texts.items()}

    if mode == "subgraph":
        name, last = file.subgraph(url, frozenset(params.inputs))
        outputs = params.outputs
        if outputs and last:
            outputs = {WHOLE_RESULT: template(Slot(reference(last)))} | outputs
        return {"kind": "workflow", "workflow": name, "inputs": translated(params.inputs), "outputs": outputs}
    file.draft.note(
        "Programs get a minimal environment. Name any other variable that one needs in its “env”."
    )
    fields: dict[str, Any] = {
        "kind": "program",
        "args": [translate_template(word, scope) for word in params.args],
        "env": translated(params.env),
    }
    if params.preset:
        fields["preset"] = _preset_name(file, params.preset, "command")
    elif mode in INTERPRETERS:
        fields["command"] = [INTERPRETERS[mode]]
    elif posixpath.isabs(url) and extension not in SCRIPTS:
        return fields | {"command": [shlex.quote(url)]}
    return fields | {"script": url}


def _address(base: str, url: str) -> str:
    url = url.removeprefix("file://")
    return url if _is_remote(url) or not base else posixpath.join(base.removeprefix("file://"), url)


def _is_remote(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def _preset_name(file: "Conversion", name: str, kind: str) -> str:
    names = [key for key, preset in file.settings.presets.items() if preset.kind == kind]
    if name not in names:
        raise BadFile(f"There is no {kind} preset called “{name}”.{suggestion(name, names)}")
    return name


def _agent(file: "Conversion", url: str, preset_name: str, scope: Scope) -> dict[str, Any]:
    fields: dict[str, Any] = {"kind": "agent", "context": "", "retries": file.settings.backend_max_retries}
    if _is_remote(url):
        fields["task_file"], prompt = url, ""
        file.draft.note(f"{url} is fetched during the run, so it has to use Callsheet's template names.")
    else:
        prompt = file.text_of(url)
    evaluations = [
        EVALUATION.replace("ROUTER", quoted(router)) for router in file.passing_evaluation(scope.step_id)
    ]
    fields["task"] = "".join(evaluations) + translate_template(file.preamble_to_repeat + prompt, scope)
    if preset_name:
        fields["model"] = _preset_name(file, preset_name, "llm")
    preset = file.settings.presets.get(preset_name or file.default_preset)
    if preset and file.options.coding_agents and preset.provider in ADAPTERS:
        command = ["npx", ADAPTERS[preset.provider]]
        fields["coding_agent"] = {"command": command, "model": preset.model, "env": preset.env}
        file.draft.note(
            "Prompts go to a coding agent on this computer, over ACP. To use a plain model instead, "
            "clear each agent's “Coding agent”, or run the sqrlly file with --model."
        )
    return fields


def _gate(file: "Conversion", evaluation: Evaluation, scope: Scope) -> dict[str, Any]:
    settings = file.settings
    dimensions = {
        one.field: one.min if one.threshold is None else one.threshold for one in evaluation.dimensions
    }
    gate = {
        "threshold": 0 if dimensions else evaluation.threshold,
        "dimensions": dimensions,
        "blocking": evaluation.blocking,
        "retries": settings.max_retries if evaluation.max_retries is None else evaluation.max_retries,
        "backoff": settings.retry_backoff,
    }
    if evaluation.validator.lower().endswith(".md"):
        file.draft.note(
            "A validator that is a prompt goes to a model through a connection, not to a coding agent."
        )
        judge = translate_template(file.text_of(evaluation.validator), scope.for_judge())
        return gate | {
            "judge": judge,
            "model": file.model_called(evaluation.model) if evaluation.model else "",
        }
    # Scoring scripts get sqrlly's variables anyway. These two differ where the import added steps.
    env = {}
    if scope.in_branch:
        env["NODE_ID"] = template(scope.node.id, "::", Slot(str(scope("id"))))
    if scope.dependencies and not scope.follows_plain_steps:
        env["DEPS_JSON"] = template(Slot(scope.outputs_json()))
    return gate | {"script": evaluation.validator, "env": env}
