"""Standalone programs for other frameworks.

A workflow of agents alone is written in the framework's own terms (`plain`). Any other gets the rules that
it uses as Python around the framework's agents (`full`). Both are assembled from `fragments/`.
"""

from collections.abc import Mapping

from orchestration.errors import BadInput
from orchestration.spec import WorkflowSpec
from orchestration.spec.checks import check_with_included

from . import full, plain_targets
from .assembly import assemble
from .coverage import review
from .program import Program
from .shape import is_plain
from .targets import TARGETS


def write(workflow: WorkflowSpec, format: str, kinds: Mapping[str, str]) -> tuple[str, list[str]]:
    """The program, and a sentence for each thing that it does not carry."""
    program = Program(workflow, TARGETS[format], kinds)
    errors = [sentence for severity, sentence in check_with_included(workflow) if severity == "error"]
    if errors:
        more = f" (And {len(errors) - 1} more to mend.)" if errors[1:] else ""
        raise BadInput(f"Only a workflow that can run can be exported as a program. {errors[0]}{more}")
    review(program)
    program.stop_if_refused()
    body = (plain_targets if is_plain(program) else full).write(program)
    program.stop_if_refused()
    return assemble(program, body), program.notes
