from uuid import UUID

from django.shortcuts import get_object_or_404

from designer.accounts.access import WorkspaceRequest

from .models import Workflow


def workflow_or_404(request: WorkspaceRequest, workflow_id: UUID | str, *, binned: bool = False) -> Workflow:
    """A workflow of the request's workspace: a live one, or with `binned` one in the bin."""
    workflows = Workflow.objects.select_related("head", "workspace").defer("head__delta")
    return get_object_or_404(
        workflows, id=workflow_id, workspace=request.workspace, deleted_at__isnull=not binned
    )
