"""A workflow as a file: the YAML tab, export and import."""

import base64
from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.cache import never_cache

from designer.accounts.access import WorkspaceRequest, has_role
from orchestration.drawing.svg import draw
from orchestration.errors import BadInput
from orchestration.formats import load, yaml_file
from orchestration.formats.export import FORMATS, Exported
from orchestration.formats.reading import MAX_TOTAL_BYTES, MEGABYTE

from .. import actions
from ..access import workflow_or_404
from ..edits.merge import Clash, merge
from ..models import Workflow

LONGEST_PREVIEW = 300_000


@never_cache
def source(request: WorkspaceRequest, workflow_id: UUID) -> HttpResponse:
    workflow = workflow_or_404(request, workflow_id)
    context: dict[str, Any] = {"workflow": workflow, "tab": "yaml", "can_edit": has_role(request, "editor")}
    if request.method != "POST":
        return render(
            request, "workflows/source.html", context | {"text": yaml_file.dump(workflow.head.spec())}
        )
    try:
        loaded = yaml_file.parse(request.POST.get("text", ""))
        with actions.editing(workflow) as latest:
            number = request.POST.get("revision", "")[:9]
            base = workflow.revisions.filter(number=number).first() if number.isdecimal() else None
            mine = loaded.workflow
            spec = merge(base.spec(), mine, latest) if base and "overwrite" not in request.POST else mine
            actions.save(workflow, spec, request.user, "Edited the YAML")
        context |= {
            "saved": True,
            "notes": loaded.notes,
            "text": "" if spec is mine else yaml_file.dump(spec),
        }
    except BadInput as error:
        context |= {
            "error": str(error),
            "line": getattr(error, "line", None),
            "clash": isinstance(error, Clash),
        }
    return render(request, "workflows/source.html#outcome", context)


def file_name(workflow: Workflow, format: str) -> str:
    stem = slugify(workflow.name, allow_unicode=True)[:80] or "workflow"
    if FORMATS[format].extension == "py":
        # With its format in the name, a script can never hide the library that it imports.
        stem = f"{stem}_{'workflow' if format == 'python' else format}".replace("-", "_")
    return f"{stem}.{FORMATS[format].extension}"


def as_download(workflow: Workflow, format: str, exported: Exported) -> HttpResponse:
    media_type = FORMATS[format].media_type + ("" if format == "png" else "; charset=utf-8")
    response = HttpResponse(exported.content, content_type=media_type)
    response["Content-Disposition"] = content_disposition_header(True, file_name(workflow, format)) or ""
    return response


def export(request: WorkspaceRequest, workflow_id: UUID, format: str) -> HttpResponse:
    workflow = workflow_or_404(request, workflow_id)
    if format not in FORMATS:
        raise Http404
    if "download" in request.GET:
        return as_download(workflow, format, actions.export(workflow, format))
    context: dict[str, Any] = {"workflow": workflow, "format": format, "label": FORMATS[format].label}
    try:
        content, notes = actions.export(workflow, format)
    except BadInput as error:
        return render(request, "workflows/export.html", context | {"error": str(error)})
    context |= {"notes": notes, "file_name": file_name(workflow, format)}
    if FORMATS[format].media_type.startswith("image/"):
        context["picture"] = f"data:{FORMATS[format].media_type};base64,{base64.b64encode(content).decode()}"
    if format != "png" and len(content) <= LONGEST_PREVIEW:
        context["text"] = content.decode()
    return render(request, "workflows/export.html", context)


def import_(request: WorkspaceRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "workflows/import.html#form")
    uploads, pasted = request.FILES.getlist("files"), request.POST.get("text", "")
    try:
        if sum(upload.size or 0 for upload in uploads) > MAX_TOTAL_BYTES:
            raise BadInput(
                f"Together these files are larger than the limit of {MAX_TOTAL_BYTES // MEGABYTE} MB."
            )
        if not uploads and not pasted.strip():
            raise BadInput("Choose a file, or paste its text.")
        files = {upload.name or "": upload.read() for upload in uploads} or {"Pasted text": pasted.encode()}
        spec, notes = load.read(files)
    except BadInput as error:
        return render(request, "workflows/import.html#problem", {"error": str(error)}, status=400)
    workflow = actions.create(
        request.workspace, spec, request.user, f"Imported from {', '.join(files)[:200]}"
    )
    if not notes:
        return HttpResponse(headers={"HX-Redirect": workflow.get_absolute_url()})
    context = {"workflow": workflow, "notes": notes, "drawing": draw(spec, small=True)}
    response = render(request, "workflows/import.html#report", context)
    response["HX-Retarget"] = "#dialog"
    return response
