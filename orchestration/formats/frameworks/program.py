"""What is gathered while one program is written: its workflows, names, features, notes and refusals."""

import builtins
import keyword
import re
from collections import ChainMap
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property

from orchestration.engine.scope import Scope
from orchestration.errors import BadInput
from orchestration.spec import SubWorkflow, WorkflowSpec
from orchestration.spec.checks import reachable

from .targets import Target

MOST_WORKFLOWS = 200
MOST_REFUSALS_TOLD = 5


class Names:
    """Python names for things with any name, none of them used twice."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {*taken, *keyword.kwlist, *dir(builtins), "l", "I", "O"}
        self._given: dict[Hashable, str] = {}
        self._last_number: dict[str, int] = {}

    def of(self, thing: Hashable, wanted: str, *, upper: bool = False) -> str:
        if thing not in self._given:
            stem = re.sub(r"[^a-z0-9]+", "_", wanted.lower())[:24].strip("_")
            stem = stem if stem[:1].isalpha() else f"node_{stem}".rstrip("_")
            name = stem = stem.upper() if upper else stem
            while name in self._taken:
                self._last_number[stem] = self._last_number.get(stem, 1) + 1
                name = f"{stem}_{self._last_number[stem]}"
            self._taken.add(name)
            self._given[thing] = name
        return self._given[thing]


class Program:
    def __init__(self, workflow: WorkflowSpec, target: Target, kinds: Mapping[str, str]) -> None:
        self.top = Scope(workflow)
        self.target = target
        self.kinds = kinds
        self.features: set[str] = set()
        self.environment: set[str] = set()
        self.secrets: dict[str, None] = {}
        self.names = Names(())
        self._notes: dict[str, None] = {}
        self._refusals: dict[str, None] = {}
        self._alike: dict[Hashable, Scope] = {}
        self._inner: dict[Scope, Scope] = {}

    @property
    def notes(self) -> list[str]:
        return list(self._notes)

    def note(self, sentence: str) -> None:
        self._notes[sentence] = None

    def runs_code_unsandboxed(self) -> None:
        self.note("Scripts and expressions run as ordinary Python, with no sandbox. Read them first.")

    def asks_at_terminal(self) -> None:
        self.note("People are asked at the terminal, and answer in one line.")

    def names_of(self, scope: Scope) -> tuple[str, str]:
        """What a full program calls a workflow, and the graph or function that runs its steps."""
        is_graph = self.target.key == "langgraph"
        if scope is self.top:
            return "workflow", "graph" if is_graph else "run_steps"
        name = self.names.of(scope, scope.workflow.name or "inner")
        return name, self.names.of((scope,), f"{name}_graph" if is_graph else f"run_{name}")

    def refuse(self, who: str, reason: str) -> None:
        self._refusals[f"{who}: {reason}"] = None

    def stop_if_refused(self) -> None:
        if reasons := list(self._refusals):
            told, untold = reasons[:MOST_REFUSALS_TOLD], reasons[MOST_REFUSALS_TOLD:]
            more = f" (And {len(untold)} more.)" if untold else ""
            raise BadInput(
                f"On {self.target.label} this workflow would do something else, so it was not exported. "
                f"{' '.join(told)}{more} The Python export carries everything."
            )

    @cached_property
    def scopes(self) -> dict[Scope, list[str]]:
        """Each workflow that a run can reach, with the ids of the nodes that it can reach there."""
        found: dict[Scope, list[str]] = {}
        pending = [self.top]
        for scope in pending:
            if scope in found:
                continue
            if len(found) == MOST_WORKFLOWS:
                raise BadInput(f"A program can hold at most {MOST_WORKFLOWS} workflows.")
            nodes = scope.workflow.nodes
            in_use = set(reachable(scope.workflow, scope.workflow.starts))
            found[scope] = [node_id for node_id in nodes if node_id in in_use]
            pending += [
                self.inner(scope, node)
                for node_id in found[scope]
                if isinstance(node := nodes[node_id], SubWorkflow)
            ]
        return found

    def inner(self, scope: Scope, node: SubWorkflow) -> Scope:
        """A workflow is written once for all the places where it inherits the same, so recursion ends."""
        inner = scope.inner(node)
        if inner not in self._inner:
            lineage = inner.lineage
            inherited = [
                frozenset((name, id(part)) for name, part in ChainMap(*parts).items())
                for kind in ("models", "workflows", "files", "commands")
                if (parts := [getattr(owner, kind) for owner in lineage])
            ]
            default_model = next((id(owner) for owner in lineage if owner.models), None)
            self._inner[inner] = self._alike.setdefault(
                (id(inner.workflow), default_model, *inherited), inner
            )
        return self._inner[inner]
