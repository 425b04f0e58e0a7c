"""One workflow within a run. A sub-workflow inherits the presets, files and workflows it does not define."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from orchestration.errors import Failure
from orchestration.spec import Preset, SubWorkflow, WorkflowSpec
from orchestration.spec.plan import Plan, plan


@dataclass(eq=False)
class Scope:
    workflow: WorkflowSpec
    parent: "Scope | None" = None

    @cached_property
    def plan(self) -> Plan:
        return plan(self.workflow)

    @cached_property
    def lineage(self) -> list[WorkflowSpec]:
        return [self.workflow, *(self.parent.lineage if self.parent else ())]

    @property
    def depth(self) -> int:
        return len(self.lineage) - 1

    @cached_property
    def files(self) -> Mapping[str, str]:
        return ChainMap(*(workflow.files for workflow in self.lineage))

    @cached_property
    def commands(self) -> Mapping[str, list[str]]:
        return ChainMap(*(workflow.commands for workflow in self.lineage))

    @cached_property
    def _presets(self) -> dict[str, Preset]:
        presets: dict[str, Preset] = {}
        for workflow in self.lineage:
            presets |= {name: preset for name, preset in workflow.models.items() if name not in presets}
        return presets

    @cached_property
    def _children(self) -> "dict[int, Scope]":
        return {}

    def presets_for(self, name: str) -> list[Preset]:
        """The named preset, or the default one, followed by its fallbacks."""
        wanted = name or next(iter(self._presets), "")
        if name and name not in self._presets:
            raise Failure(f"There is no model preset called “{name}”.")
        preset = self._presets.get(wanted) or Preset()
        return [preset, *(self._presets[other] for other in preset.fallbacks if other in self._presets)]

    def inner(self, node: SubWorkflow) -> "Scope":
        if id(node) not in self._children:
            if not (workflow := node.find_among(self.lineage)):
                raise Failure(f"The workflow “{node.workflow}” cannot be found. Choose it again.")
            self._children[id(node)] = Scope(workflow, self)
        return self._children[id(node)]
