from uuid import UUID

from django.shortcuts import get_object_or_404

from designer.accounts.access import WorkspaceRequest

from .models import Batch, StoredCase


def case_or_404(request: WorkspaceRequest, case_id: UUID) -> StoredCase:
    return get_object_or_404(
        StoredCase, id=case_id, workflow__workspace=request.workspace, workflow__deleted_at=None
    )


def batch_or_404(request: WorkspaceRequest, batch_id: UUID) -> Batch:
    return get_object_or_404(
        Batch, id=batch_id, workflow__workspace=request.workspace, workflow__deleted_at=None
    )
