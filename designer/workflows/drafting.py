"""“Describe it”: a model drafts a workflow, or a change to one, and is sent back until the draft holds."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from orchestration.errors import BadInput
from orchestration.formats import yaml_file
from orchestration.formats.keys import without_keys
from orchestration.formats.shapes import Shape, settings_of
from orchestration.llm import client
from orchestration.llm.types import Message, Request
from orchestration.spec import NODE_TYPES, BaseNode, Part, Preset, WorkflowSpec
from orchestration.spec.checks import check

from .edits.slots import leaves

ATTEMPTS = 3
MOST_NODES = 150
# A draft never sees or sets these. They carry over from the workflow as it is.
KEPT = ("models", "files", "workflows", "commands")
FENCED = re.compile(r"^```\w*\n(.*)^```", re.DOTALL | re.MULTILINE)


async def draft(spec: WorkflowSpec, wish: str, models: client.Models, preset: Preset) -> WorkflowSpec:
    if len(spec.nodes) > MOST_NODES:
        raise BadInput(f"A workflow of more than {MOST_NODES} nodes is too large to change by description.")
    visible = without_keys(spec.model_copy(update={name: {} for name in KEPT})).workflow
    presets = f"\nModel presets that a node may name: {', '.join(spec.models)}." if spec.models else ""
    messages: list[Message] = [
        {"role": "system", "content": _instructions()},
        {
            "role": "user",
            "content": f"The workflow now:\n```yaml\n{yaml_file.dump(visible)}```{presets}\n\nWanted: {wish}",
        },
    ]
    try:
        for _ in range(ATTEMPTS):
            reply = await models.complete(
                [preset], Request(messages=messages, speaker="Describe it"), retries=1
            )
            try:
                return _checked(spec, reply["text"])
            except BadInput as error:
                fault = str(error)
            messages += [
                {"role": "assistant", "content": reply["text"] or "(nothing)"},
                {
                    "role": "user",
                    "content": f"That cannot be used. {fault}\nSend the whole file again, mended.",
                },
            ]
    finally:
        await client.close()
    raise BadInput(
        f"The model could not draft this in {ATTEMPTS} tries, so nothing was changed. "
        "Ask for a smaller change, or use a stronger model."
    )


def _checked(current: WorkflowSpec, reply: str) -> WorkflowSpec:
    fenced = FENCED.search(reply)
    drafted = yaml_file.parse(fenced[1] if fenced else reply).workflow
    if not drafted.nodes:
        raise BadInput("It has no nodes.")
    drafted = drafted.model_copy(update={name: getattr(current, name) for name in KEPT})
    known = {problem.sentence(current) for problem in check(current)}
    faults = [
        p
        for p in check(drafted)
        if p.sentence(drafted) not in known and (p.severity == "error" or p.code == "unreachable")
    ]
    if faults:
        raise BadInput(" ".join(problem.sentence(drafted) for problem in faults[:10]))
    return drafted


@cache
def _instructions() -> str:
    described: set[type[Part]] = set()
    lines = [*_reference("The file", WorkflowSpec, described), *_reference("Any node", BaseNode, described)]
    for kind, node_type in NODE_TYPES.items():
        lines += _reference(
            f"A node with kind: {kind}", node_type, described, without=tuple(BaseNode.model_fields)
        )
    return (Path(__file__).parent / "drafting.md").read_text(encoding="utf-8") + "\n".join(lines)


def _reference(
    title: str, part: type[Part], described: set[type[Part]], without: tuple[str, ...] = ()
) -> Iterator[str]:
    """The settings of a part, and of the parts inside it, in the spec's own words."""
    described.add(part)
    inner: dict[type[Part], str] = {}
    yield f"\n{title}:"
    for key, setting in settings_of(part).items():
        if key in (*without, *KEPT, "position", "kind", "callsheet"):
            continue
        choices = " | ".join(leaf for leaf in leaves(setting.info.annotation) if isinstance(leaf, str))
        form = choices or {"list": "list", "map": "by name"}.get(setting.shape.kind)
        yield f"- {key}{f' ({form})' if form else ''}: {setting.info.title}. {setting.info.description}"
        shape: Shape = setting.shape.item or setting.shape
        if shape.kind == "part":
            inner.setdefault(shape.part, key)
    for inner_part, key in inner.items():
        if inner_part not in described:
            yield from _reference(f"Inside {key}", inner_part, described)
