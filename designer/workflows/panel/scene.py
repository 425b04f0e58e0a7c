"""What the panel's menus offer: the names, models and workflows within reach of one node."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from designer.connections.actions import model_connections
from designer.connections.models import Connection, Secret
from orchestration.llm.client import Models
from orchestration.spec import Agent, BaseNode, Http, Mcp, Person, Preset, Program, WorkflowSpec
from orchestration.spec.names import BUILT_IN_NAMES, earlier_steps, names_for, reference, variable_names
from orchestration.tools.search_services import SEARCH_SERVICES

from ..models import Workflow

# Menus list the nearest earlier steps. Others can still be typed by name.
LONGEST_MENU = 150


class Option(NamedTuple):
    value: str
    label: str
    help: str = ""
    # The values that it is known to take.
    choices: tuple[str, ...] = ()


@dataclass
class Scene:
    workflow: Workflow
    spec: WorkflowSpec
    node_id: str = ""

    @property
    def node(self) -> BaseNode | None:
        return self.spec.nodes.get(self.node_id)

    @cached_property
    def connections(self) -> list[Connection]:
        """Those that offer models."""
        return list(model_connections(self.workflow.workspace))

    @property
    def search_services(self) -> list[Connection]:
        return list(Connection.objects.filter(workspace=self.workflow.workspace, kind__in=SEARCH_SERVICES))

    @cached_property
    def models(self) -> Models:
        return Models({connection.name: connection.endpoint() for connection in self.connections})

    @cached_property
    def workflows(self) -> list[Option]:
        stored = Workflow.objects.filter(workspace=self.workflow.workspace, deleted_at=None)
        included = [
            Option(key, f"{inner.name or key} (included)") for key, inner in self.spec.workflows.items()
        ]
        return included + [
            Option(str(key), name) for key, name in stored.order_by("name").values_list("id", "name")
        ]

    @cached_property
    def _steps(self) -> list[str]:
        return earlier_steps(self.spec, self.node_id)[-LONGEST_MENU:] if self.node else []

    @cached_property
    def insertable(self) -> list[Option]:
        """What a text can show, as a template names it."""
        if self.node:
            return [Option(*available) for available in names_for(self.spec, self.node_id)] + self._secrets()
        return [
            Option(*pair) for pair in ({"input": BUILT_IN_NAMES["input"]} | variable_names(self.spec)).items()
        ]

    @property
    def insert_menu(self) -> list[Option]:
        return list(dict.fromkeys(self.insertable[:LONGEST_MENU] + self.insertable[-LONGEST_MENU:]))

    @cached_property
    def subjects(self) -> list[Option]:
        """What a condition on an arrow from this node can test."""
        node = self.node
        options = [
            Option("output", "Its answer", choices=tuple(node.choices) if isinstance(node, Person) else ())
        ]
        options += self._fields(self.node_id, "output")
        if node and node.gate:
            options.append(Option("score", "Its quality score"))
        if isinstance(node, Agent) and node.handoffs:
            options.append(Option("answered_by", "Who answered", choices=tuple(a.to for a in node.handoffs)))
        options += [*self._scores(self.node_id), Option("input", BUILT_IN_NAMES["input"])]
        for name, label in variable_names(self.spec).items():
            choices = tuple(self.spec.inputs[name].choices) if name in self.spec.inputs else ()
            options.append(Option(name, label, choices=choices))
        for step in self._steps:
            options.append(Option(reference(step), f"{self.spec.name_of(step)}’s answer"))
            options += [*self._fields(step, reference(step)), *self._scores(step)]
        return list({option.value: option for option in options}.values())

    @cached_property
    def lists(self) -> list[Option]:
        """What a step can be repeated over."""
        spec = self.spec
        options = [Option(name, name) for name, value in spec.variables.items() if isinstance(value, list)]
        options += [
            Option(name, asked.label or name) for name, asked in spec.inputs.items() if asked.type == "list"
        ]
        for step in self._steps:
            fields = list(self._fields(step, reference(step), only="list"))
            options += fields or [Option(reference(step), f"The list from {spec.name_of(step)}")]
        texts = {"input": "the request", "previous": "what the step before produced"}
        texts |= {
            name: asked.label or name for name, asked in spec.inputs.items() if asked.type == "long_text"
        }
        return options + [
            Option(f"[line for line in str({name}).splitlines() if line.strip()]", f"The lines of {label}")
            for name, label in texts.items()
        ]

    @cached_property
    def presets(self) -> list[Option]:
        return [
            Option(name, f"{name} · {self.describe(preset)}") for name, preset in self.spec.models.items()
        ]

    @cached_property
    def workspace_preset(self) -> Preset | None:
        usable = (c for c in self.connections if c.default_model)
        return next((Preset(connection=c.name, model=c.default_model) for c in usable), None)

    def describe(self, preset: Preset) -> str:
        return ", ".join(filter(None, [preset.connection, preset.model])) or "the workspace’s model"

    def _secrets(self) -> list[Option]:
        if not isinstance(self.node, Http | Mcp | Program):
            return []
        names = Secret.objects.filter(workspace=self.workflow.workspace).values_list("name", flat=True)
        return [Option(f"secrets.{name}", f"Secret: {name}") for name in names]

    def _fields(self, node_id: str, answer: str, *, only: str = "") -> Iterator[Option]:
        node, name = self.spec.nodes.get(node_id), self.spec.name_of(node_id)
        for field in node.output if isinstance(node, Agent) and not node.for_each else []:
            if only in ("", field.type):
                yield Option(
                    f"{answer}[{field.name!r}]", f"{name}: {field.name}", choices=tuple(field.choices)
                )

    def _scores(self, node_id: str) -> Iterator[Option]:
        node, name = self.spec.nodes.get(node_id), self.spec.name_of(node_id)
        if node is None or node.gate is None:
            return
        if node_id != self.node_id:
            yield Option(f"gates[{node_id!r}]['score']", f"{name}: quality score")
        for quality in node.gate.dimensions:
            yield Option(f"gates[{node_id!r}]['scores'][{quality!r}]", f"{name}: score for {quality}")
        yield Option(f"len(gate_history[{node_id!r}])", f"{name}: checks so far")
