"""What each of sqrlly's template names means at one place in a workflow."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from orchestration.spec.names import reference

from .schema import END, Node
from .wording import as_json, quoted

WHOLE_RESULT = "result"
BRANCH_VIEWS = ("branches", "branch_map", "branch_worktrees")
SAME_EVERYWHERE = {"_retry_reason": "feedback", "evals": "gates"}


class Graph:
    """A file's nodes, with who routes to whom."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = {node.id: node for node in nodes}
        self.routers: dict[str, list[str]] = defaultdict(list)
        for node in nodes:
            targets = [target for arm in node.route.arms for target in arm.goto] if node.route else []
            for target in dict.fromkeys(targets):
                if target != END:
                    self.routers[target].append(node.id)
        # The steps that are added to give a fan-out's results in sqrlly's forms, by the name of the form.
        self.views: dict[tuple[str, str], str] = {}
        self.used_views: set[tuple[str, str]] = set()

    def output(self, node_id: str) -> str:
        node = self.nodes[node_id]
        if node.execute.type if node.execute else not node.evaluation:
            return '""'
        several = node.execute and node.execute.params.outputs
        return reference(node_id) + (f"[{quoted(WHOLE_RESULT)}]" if several else "")

    def sender(self, node_id: str) -> str | None:
        """The routing node that came last before this one, where that is always the same."""
        found: set[str] = set()
        waiting, seen = [node_id], {node_id}
        for current in waiting:
            found.update(self.routers[current])
            earlier = [] if self.routers[current] else self.nodes[current].depends_on
            waiting += [name for name in earlier if name not in seen]
            seen.update(earlier)
        return next(iter(found), "") if len(found) < 2 else None


@dataclass(frozen=True)
class Scope:
    graph: Graph
    node: Node
    step_id: str
    inputs: frozenset[str]
    in_branch: bool = False
    in_judge: bool = False

    @property
    def dependencies(self) -> list[str]:
        return self.node.depends_on + [self.node.id] * (self.step_id != self.node.id)

    @property
    def follows_plain_steps(self) -> bool:
        """Whether the steps just before it are its dependencies, and give their outputs unchanged."""
        graph = self.graph
        return not graph.routers[self.node.id] and all(
            graph.output(name) == reference(name) and not graph.nodes[name].fan_out
            for name in self.dependencies
        )

    def for_judge(self) -> "Scope":
        return replace(self, in_judge=True)

    def outputs_json(self) -> str:
        return as_json({name: self.graph.output(name) for name in self.dependencies})

    def worktrees_json(self) -> str:
        return as_json({name: _worktree(quoted(name)) for name in self.dependencies})

    def __call__(self, name: str) -> str | None:
        if self.in_judge and name in ("output", "attempt", "node_id"):
            return quoted(self.step_id) if name == "node_id" else name
        known = self._shared(name)
        if not self.in_branch or name in SAME_EVERYWHERE:
            return known
        if name == "id":
            return "item.id if item is mapping else item"
        if known is None and name not in self.inputs:
            return f"item[{quoted(name)}]"
        return f"item[{quoted(name)}]|default({known or name})"

    def _shared(self, name: str) -> str | None:
        if name in self.graph.nodes:
            return self.graph.output(name)
        if name in ("sender", "sender_id", "sender_worktree"):
            return self._about_sender(name)
        if name in ("_deps", "_dep_worktrees"):
            return self.outputs_json() if name == "_deps" else self.worktrees_json()
        for place in (place for place, letter in enumerate(name) if letter == "_"):
            node, suffix = self.graph.nodes.get(name[:place]), name[place + 1 :]
            if node and node.execute and suffix in node.execute.params.outputs:
                return f"{reference(node.id)}[{quoted(suffix)}]"
            if node and suffix == "worktree":
                return _worktree(quoted(node.id))
            if node and (node.id, suffix) in self.graph.views:
                self.graph.used_views.add((node.id, suffix))
                return self.graph.views[node.id, suffix]
        return SAME_EVERYWHERE.get(name)

    def _about_sender(self, name: str) -> str:
        sender = self.graph.sender(self.node.id)
        which = "sender" if sender is None else quoted(sender)
        if name == "sender_id" or sender == "":
            return which
        if name == "sender_worktree":
            return _worktree(which)
        return self.graph.output(sender) if sender else "outputs[sender]"


def _worktree(which: str) -> str:
    return f'worktrees[{which}]|default("")'
