"""sqrlly's routes as arrows with conditions, and a budget for each loop."""

from orchestration.spec import WorkflowSpec
from orchestration.spec.plan import plan

from ..draft import Draft
from ..reading import BadFile
from .names import Graph
from .schema import END, Route
from .wording import translate_predicate

LOOP_BUDGET = 100
MAX_UNEVEN_CASES = 50


def add_route(draft: Draft, source: str, route: Route, graph: Graph) -> None:
    conditions = [_condition(case.when, graph) for case in route.cases]
    targets = [[name for name in arm.goto if name != END] for arm in route.arms]
    always, *cases, otherwise = targets
    if always and cases:
        raise BadFile("A route has either “goto” or “cases”, not both.")
    if not cases:
        for target in always + otherwise:
            draft.link(source, target)
    elif all(len(names) == 1 for names in cases) and len(otherwise) < 2:
        draft.nodes[source]["route"] = "first"
        for condition, [target] in zip(conditions, cases, strict=True):
            draft.link(source, target, **{"if": condition})
        for target in otherwise:
            draft.link(source, target, otherwise=True)
    elif len(cases) > MAX_UNEVEN_CASES:
        raise BadFile(f"A route in which a case ends or forks can have at most {MAX_UNEVEN_CASES} cases.")
    else:
        # A case with no target, or several, cannot be one arrow. Each condition rules out those before it.
        for place, names in enumerate([*cases, otherwise]):
            terms = [f"not ({earlier})" for earlier in conditions[:place]] + [
                f"({own})" for own in conditions[place : place + 1]
            ]
            for target in names:
                draft.link(source, target, **{"if": " and ".join(terms)})


def _condition(predicate: str, graph: Graph) -> str:
    try:
        return translate_predicate(
            predicate, lambda name: graph.output(name) if name in graph.nodes else None
        )
    except RecursionError:
        raise BadFile(f"The condition “{predicate[:80]}” is nested too deeply to be read.") from None


def budget_loops(workflow: WorkflowSpec) -> list[str]:
    """sqrlly's loops have no limit. Ours must, so each arrow that leads back gets a generous one."""
    notes = []
    for loop in plan(workflow).loops():
        for link in loop.back:
            link.arrow.loop = LOOP_BUDGET
        notes.append(f"The loop back to “{workflow.name_of(loop.head)}” repeats at most {LOOP_BUDGET} times.")
    return notes
