"""Runs a step once for each item of a list."""

import asyncio
from dataclasses import replace
from typing import Any

from orchestration.errors import Failure
from orchestration.spec import ForEach, edge_id
from orchestration.spec.language import expression_names

from .context import Context, Outcome, Produced
from .state import State, merge
from .values import as_text, read_json, shorten
from .work import perform, run_node

MAX_ITEMS = 100_000
MOST_EARLIER_RESULTS = 20


async def fan_out(context: Context) -> Outcome:
    each = context.scope.workflow.nodes[context.node_id].for_each
    assert each
    items = await _items(context, each)
    context.note("fan_out", count=len(items))
    in_order = each.parallel == 1 or bool(each.in_order_if and await context.evaluate(each.in_order_if))
    # The list itself is not repeated to every item, or a run would grow with the square of its length.
    previous = [produced for produced in context.previous if not _is_source(produced, each, items)]
    results: dict[int, Outcome] = {}
    failures: dict[int, Failure] = {}
    pending = iter(enumerate(items))

    async def take_items() -> None:
        state = context.state
        for index, item in pending:
            if failures:
                return
            here = replace(
                context,
                previous=list(previous),
                state=state,
                local={**context.local, "item": item, "index": index},
            )
            try:
                results[index] = outcome = await _run_item(here, each, index)
            except Failure as failure:
                if failure.fatal or not each.carry_on:
                    failures[index] = failure
                continue
            if in_order:
                state = outcome.state
                previous.append(Produced(outcome.answered_by or context.node_id, outcome.output))
                del previous[:-MOST_EARLIER_RESULTS]

    async with asyncio.TaskGroup() as group:
        for _ in range(1 if in_order else min(len(items), each.parallel or context.run.limits.parallel)):
            group.create_task(take_items())
    if failures:
        index, failure = min(failures.items())
        failure.args = (f"{failure} (Item {index + 1} of {len(items)}.)",)
        raise failure
    outputs = [results[index].output if index in results else None for index in range(len(items))]
    return Outcome(outputs, _joined(context, dict(sorted(results.items())), in_order=in_order))


def _is_source(produced: Produced, each: ForEach, items: list[Any]) -> bool:
    names = expression_names(each.in_) if each.in_ else frozenset()
    return (
        produced.node in names
        or "previous" in names
        or repr(produced.node) in each.in_.replace('"', "'")
        or produced.output == items
    )


async def _items(context: Context, each: ForEach) -> list[Any]:
    try:
        source = await context.evaluate(each.in_) if each.in_ else None
        if source is None and each.file and not context.run.rehearsal:
            from .kinds.files import read_file

            source = await read_file(context.at("#manifest"), context.render(each.file))
        return _as_list(source, each.in_ or each.file)
    except Failure:
        if not context.run.rehearsal:
            raise
    context.notice("A rehearsal has no real list, so it used two placeholder items.")
    return ["(Rehearsal: first item)", "(Rehearsal: second item)"]


def _as_list(source: Any, name: str) -> list[Any]:
    try:
        value = read_json(source) if isinstance(source, str) else source
    except ValueError:
        value = None
    if isinstance(value, dict):
        lists = [entry for entry in value.values() if isinstance(entry, list)]
        value = value.get("items", lists[0] if len(lists) == 1 else None)
    if not isinstance(value, list):
        found = f"it is “{shorten(source, 80)}”" if as_text(source).strip() else "it is empty"
        raise Failure(
            f"“{name}” should be a list to repeat over, but {found}. "
            "An agent can answer in fields, with a list among them."
        )
    if len(value) > MAX_ITEMS:
        raise Failure(f"“{name}” has {len(value):,} items. A step can repeat over at most {MAX_ITEMS:,}.")
    return value


async def _run_item(context: Context, each: ForEach, index: int) -> Outcome:
    told = {"item": context.local["item"], "index": index}
    if each.worker:
        worker, edge = await _worker(context, each)
        context, told = (
            context.at_node(worker, f"#item{index + 1}"),
            told | {"source": context.node_id, "edge": edge},
        )
    else:
        context = context.at(f"#item{index + 1}")
    return await run_node(context, "item", forgiven=each.carry_on, work=_refusing_rejections, **told)


async def _refusing_rejections(context: Context) -> Outcome:
    outcome = await perform(context)
    if outcome.rejected:
        raise Failure(as_text(outcome.output))
    return outcome


async def _worker(context: Context, each: ForEach) -> tuple[str, str | None]:
    """The node that an item names, by id or by name, and the arrow that leads to it."""
    workflow = context.scope.workflow
    calls = getattr(workflow.nodes[context.node_id], "calls", ())
    workers: dict[str, str | None] = {
        call.to: edge_id(context.node_id, "calls", place) for place, call in enumerate(calls)
    }
    workers = workers or {node_id: None for node_id in workflow.nodes if node_id != context.node_id}
    wanted = as_text(await context.evaluate(each.worker)).strip()
    if wanted in workers:
        return wanted, workers[wanted]
    for node_id, edge in workers.items():
        if wanted.casefold() in (node_id.casefold(), workflow.name_of(node_id).casefold()):
            return node_id, edge
    raise Failure(
        f"There is no worker called “{wanted}”. There are: {', '.join(map(workflow.name_of, workers))}."
    )


def _joined(context: Context, results: dict[int, Outcome], *, in_order: bool) -> State:
    """The items' variables, merged. Their gate results and worktrees are kept under this step's id."""
    before, step = context.state, context.node_id
    states = [outcome.state for outcome in results.values()]
    joined = merge([before, *(states[-1:] if in_order else states)])
    if conflict := joined.conflict():
        raise Failure(conflict)
    known = len(before.gates.get(step, ()))
    scored = [
        result
        for state in (states[-1:] if in_order else states)
        for result in state.gates.get(step, ())[known:]
    ]
    folders = {
        f"{step}/{index}{key.removeprefix(step) if key.startswith(step) else '/' + key}": folder
        for index, outcome in results.items()
        for key, folder in outcome.state.worktrees.items()
        if before.worktrees.get(key) != folder
    }
    return replace(
        joined, outputs=before.outputs, gates=before.gates, worktrees={**before.worktrees, **folders}
    ).with_gate_results(step, *scored)
