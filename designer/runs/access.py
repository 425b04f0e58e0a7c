from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from django.shortcuts import get_object_or_404

from designer.accounts.access import WorkspaceRequest
from designer.accounts.models import Workspace

from .models import UNDER_WAY, Question, Run


def run_or_404(request: WorkspaceRequest, run_id: UUID) -> Run:
    return get_object_or_404(Run, id=run_id, workspace=request.workspace)


def open_questions(workspace: Workspace) -> QuerySet[Question]:
    # Asked this way round, the database starts from the few questions and not from the many runs.
    run = Run.objects.filter(id=OuterRef("run"), workspace=workspace, status__in=UNDER_WAY, purpose="")
    return Question.objects.filter(Exists(run.filter(workflow__deleted_at=None)), answer="")
