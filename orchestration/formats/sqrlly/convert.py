"""A sqrlly file and its subgraphs as one workflow. Where sqrlly's defaults differ, they are written out."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any

from orchestration.errors import BadInput
from orchestration.spec import MAX_NODES
from orchestration.wording import suggestion

from ..bundle import MAX_WORKFLOWS
from ..draft import Draft
from ..folders import Folder
from ..keys import drop_keys
from ..reading import BadFile, Loaded, located
from ..recognise import is_sqrlly
from ..yaml_file import from_data, validate
from ..yaml_tree import line_of, read_tree
from . import fan_out
from .names import BRANCH_VIEWS, Graph, Scope
from .routes import add_route, budget_loops
from .schema import END, FanOut, File, Lenient, Node, Preset, Settings, Step
from .work import fields_of, model_settings

MAX_NESTING = 20
MEGABYTES = {"": 2**-20, "k": 2**-10, "m": 1, "g": 2**10, "t": 2**20}


@dataclass
class Options:
    """What one import shares among its files."""

    folder: Folder
    preset: str | None = None
    coding_agents: bool = True
    notes: list[str] = field(default_factory=list)
    workflows: dict[str, Any] = field(default_factory=dict)
    subgraphs: dict[tuple[str, str, frozenset[str]], tuple[str, str]] = field(default_factory=dict)


def read(tree: Any, name: str, options: Options) -> Loaded:
    data = Conversion(tree, name, options).convert()
    workflow, notes = from_data(data | {"workflows": options.workflows})
    notes += [note for one in (workflow, *workflow.workflows.values()) for note in budget_loops(one)]
    return Loaded(workflow, list(dict.fromkeys(options.notes + notes)))


class Conversion:
    def __init__(
        self,
        tree: Any,
        name: str,
        options: Options,
        parent: "Conversion | None" = None,
        inputs: frozenset[str] = frozenset(),
    ) -> None:
        self.name, self.options, self.inputs = name, options, inputs
        self.depth: int = parent.depth + 1 if parent else 0
        self.draft = Draft()
        self.draft.notes = options.notes
        if len(tree["nodes"]) > MAX_NODES:
            raise BadFile(f"A workflow can have at most {MAX_NODES:,} nodes.")
        self.source = validate(File, drop_keys(tree, options.notes))
        self.lines = [line_of(node) for node in tree["nodes"]]
        own = self.source.settings
        inherited = parent.settings if parent else Settings()
        self.settings: Settings = inherited.model_copy(
            update={key: getattr(own, key) for key in own.model_fields_set & Settings.model_fields.keys()}
        )
        self.graph = Graph(self.source.nodes)
        self.line: int | None = None
        self.preamble_to_repeat = ""
        self.exits: dict[str, str] = {}
        self.fan_outs: dict[str, tuple[str | None, str]] = {}
        llms = {key: preset for key, preset in self.settings.presets.items() if preset.kind == "llm"}
        marked = next((key for key, preset in llms.items() if preset.default), next(iter(llms), ""))
        self.default_preset = options.preset if options.preset and options.preset in llms else marked
        self.models = {
            key: model_settings(llms[key]) for key in sorted(llms, key=lambda key: key != self.default_preset)
        }

    @property
    def last_step(self) -> str:
        """Whose output is the file's: the last-listed node that nothing depends on."""
        needed = {name for node in self.source.nodes for name in node.depends_on}
        return next((node.id for node in reversed(self.source.nodes) if node.id not in needed), "")

    def convert(self) -> dict[str, Any]:
        draft, nodes = self.draft, self.source.nodes
        draft.taken |= {*self.graph.nodes, *self.inputs}
        self.add_settings()
        for node in nodes:
            views = BRANCH_VIEWS if node.fan_out else ()
            self.graph.views |= {(node.id, view): draft.new_name(f"{node.id} {view}") for view in views}
        self.for_each_node(self.check_node)
        self.refuse_circular_waits()
        for step in (self.add_node, self.add_views, self.add_arrows, self.outlast_failed_items):
            self.for_each_node(step)
        roots = [node.id for node in nodes if not (node.depends_on or self.graph.routers[node.id])]
        draft.data["start"] = roots or [next((node.id for node in nodes if not node.depends_on), nodes[0].id)]
        if self.depth and not any(node.route and node.route.cases for node in nodes):
            draft.data["result"] = self.last_step
        return draft.as_data()

    def for_each_node(self, step: Callable[[Node], None]) -> None:
        for node, line in zip(self.source.nodes, self.lines, strict=True):
            self.line = line
            try:
                step(node)
            except BadInput as error:
                if isinstance(error, BadFile) and error.file:
                    raise
                raise BadFile(f"In “{node.name or node.id}”: {error}", line) from None

    def refuse_circular_waits(self) -> None:
        try:
            TopologicalSorter({node.id: node.depends_on for node in self.source.nodes}).prepare()
        except CycleError as error:
            circle = error.args[1]
            line = self.lines[list(self.graph.nodes).index(circle[0])]
            raise BadFile(
                f"These nodes wait for each other: {' → '.join(circle)}. Use a route to loop.", line
            ) from None

    def add_settings(self) -> None:
        source, settings = self.source, self.settings
        self.report_extras(source, "the key")
        self.report_extras(source.settings, "the setting")
        for name, preset in source.settings.presets.items():
            self.report_extras(preset, f"the preset “{name}”'s setting")
        for name, model in list(self.models.items()):
            chain, own = settings.model_downgrade_chain, settings.presets[name].model
            model["fallbacks"] = (
                [self.model_called(other) for other in chain[chain.index(own) + 1 :]] if own in chain else []
            )
        preamble = self.text_of(settings.preamble_file) if settings.preamble_file else ""
        if re.search(r"\{[{%]", preamble):  # Its names mean something else in each node.
            preamble, self.preamble_to_repeat = "", preamble + "\n\n"
        self.draft.data |= {
            "name": source.name,
            "description": source.description,
            "models": self.models,
            "preamble": preamble,
            "unknown_names": "blank",
            "commands": {
                name: [one.command] for name, one in settings.presets.items() if one.kind == "command"
            },
            "limits": {
                "parallel": settings.max_parallel_jobs,
                "nesting": settings.max_subgraph_depth,
                "memory_percent": settings.memory_threshold_pct,
                "free_memory_mb": _megabytes(settings.memory_min_available_bytes),
            },
        }

    def check_node(self, node: Node) -> None:
        if self.graph.nodes[node.id] is not node:
            lines = [
                line for other, line in zip(self.source.nodes, self.lines, strict=True) if other.id == node.id
            ]
            raise BadFile(
                f"The id “{node.id}” is given twice, on lines {lines[0]} and {lines[1]}. Rename one."
            )
        targets = [name for arm in node.route.arms for name in arm.goto if name != END] if node.route else []
        for name in node.depends_on + targets:
            if name not in self.graph.nodes:
                raise BadFile(f"There is no node with the id “{name}”.{suggestion(name, self.graph.nodes)}")

    def add_node(self, node: Node) -> None:
        self.exits[node.id] = self.add_step(node.id, node, Scope(self.graph, node, node.id, self.inputs))
        if node.fan_out:
            self.add_fan_out(node, node.fan_out)

    def add_step(self, step_id: str, step: Step, scope: Scope) -> str:
        return self.draft.put(
            step_id, {"name": step.name, "description": step.description} | fields_of(self, step, scope)
        )

    def add_fan_out(self, node: Node, spread: FanOut) -> None:
        draft, name = self.draft, node.name or node.id
        steps, items = [node.id], None
        if node.execute:
            code = fan_out.read_manifest(node.id, has_file=bool(spread.manifest_path))
            items = draft.add(f"{node.id} items", kind="python", name=f"{name}: items", code=code)
            steps.append(items)
        each = draft.new_name(f"{node.id} each")
        work = spread.template.model_copy(update={"promote": spread.promote})
        fields = fields_of(self, work, Scope(self.graph, node, each, self.inputs, in_branch=True))
        source = {
            "in": items or ("" if spread.manifest_path else "[]"),
            "file": spread.manifest_path,
        }
        steps.append(draft.put(each, {"name": f"{name}: each item", **fields, "for_each": source}))
        self.fan_outs[node.id] = items, each
        for final in spread.final_nodes:
            step_id = draft.new_name(final.id)
            steps.append(self.add_step(step_id, final, Scope(self.graph, node, step_id, self.inputs)))
        draft.chain(steps)
        self.exits[node.id] = steps[-1]

    def add_views(self, node: Node) -> None:
        """Puts a step after the branches for each form of their results that a template asks for."""
        for view in BRANCH_VIEWS:
            if (node.id, view) in self.graph.used_views:
                items, each = self.fan_outs[node.id]
                code = fan_out.name_branches(node.id, items, each, view)
                fields = {"kind": "python", "name": f"{node.name or node.id}: results", "code": code}
                step_id = self.draft.put(
                    self.graph.views[node.id, view], fields | {"then": self.draft.nodes[each].pop("then", [])}
                )
                self.draft.link(each, step_id)
                if self.exits[node.id] == each:
                    self.exits[node.id] = step_id

    def add_arrows(self, node: Node) -> None:
        dependencies, waiter = list(dict.fromkeys(node.depends_on)), node.id
        if len(dependencies) > 1 and self.graph.routers[node.id]:
            # It runs after all its dependencies, and also whenever a route leads to it.
            waiter = self.draft.add(
                f"before {node.id}", kind="decision", name=f"Ready for {node.name or node.id}"
            )
            self.draft.link(waiter, node.id)
        if len(dependencies) > 1:
            self.draft.nodes[waiter]["join"] = "all"
        for dependency in dependencies:
            self.draft.link(self.exits[dependency], waiter)
        if node.route:
            add_route(self.draft, self.exits[node.id], node.route, self.graph)

    def outlast_failed_items(self, node: Node) -> None:
        """What follows a fan-out runs even if an item failed, and the run still fails."""
        each = self.fan_outs[node.id][1] if node.fan_out else ""
        fields = self.draft.nodes.get(each, {})
        if fields.get("then") and "route" not in fields:
            fields["for_each"]["carry_on"] = True
            name = f"{node.name or node.id}: an item failed"
            failure = self.draft.add(f"{node.id} failed", kind="python", name=name, code=fan_out.FAIL)
            self.draft.link(each, failure, when="an item failed", **{"if": "None in output"})

    def passing_evaluation(self, node_id: str) -> Iterator[str]:
        for router in self.graph.routers[node_id]:
            route = self.graph.nodes[router].route
            if route and any(arm.include_eval and node_id in arm.goto for arm in route.arms):
                yield router

    def model_called(self, model: str) -> str:
        default = self.settings.presets.get(self.default_preset, Preset())
        self.models.setdefault(model, model_settings(default, model))
        return model

    def report_extras(self, part: Lenient, what: str) -> None:
        for key in part.model_extra or {}:
            sentence = f"Callsheet has nothing like {what} “{key}”, so it was left out."
            self.draft.notes.append(
                located(sentence + suggestion(key, type(part).model_fields), self.line, self.name)
            )

    def text_of(self, name: str) -> str:
        return self.options.folder.text(self.options.folder.require(name, self.name, from_top=True))

    def subgraph(self, url: str, inputs: frozenset[str]) -> tuple[str, str]:
        """The name of the included workflow, and its last step. It inherits this file's settings."""
        options = self.options
        path = options.folder.require(url, self.name, from_top=True)
        key = (path, self.settings.model_dump_json(), inputs)
        if key in options.subgraphs:
            return options.subgraphs[key]
        if self.depth >= MAX_NESTING or len(options.workflows) >= MAX_WORKFLOWS:
            raise BadFile(f"The limit is {MAX_WORKFLOWS} subgraphs, nested {MAX_NESTING} deep.")
        name = path if path not in options.workflows else f"{path} ({len(options.workflows)})"
        try:
            tree = read_tree(options.folder.text(path))
            if not is_sqrlly(tree):
                raise BadFile("This is not a sqrlly workflow: it needs a list of nodes.")
            inner = Conversion(tree, path, options, self, inputs)
            options.subgraphs[key], options.workflows[name] = (name, inner.last_step), {}
            options.workflows[name] = inner.convert()
        except BadFile as error:
            raise error.within(path) from None
        return options.subgraphs[key]


def _megabytes(size: str) -> int | None:
    if not size:
        return None
    if not (found := re.fullmatch(r"(\d{1,20}(?:\.\d+)?)\s*([kmgt]?)i?b?", size.strip().lower())):
        raise BadFile(f"“memory_min_available_bytes” must be a size such as 4GB, not “{size}”.")
    return max(1, round(float(found[1]) * MEGABYTES[found[2]]))
