from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRefresh, retarget

from designer.accounts.access import WorkspaceRequest, has_role, needs, require_server_admin
from designer.pages import dialog, go_to
from orchestration.errors import BadInput
from orchestration.llm.probe import Probe
from orchestration.llm.providers import PROVIDERS, other_kinds

from . import actions, form, kinds, reach, testing
from .models import AllowedHost, AllowedProgram, Connection, Secret, WorkFolder

DROPPED = "The address changed, so the stored key and headers are dropped. Enter them again if it needs them."


@require_GET
def overview(request: WorkspaceRequest) -> HttpResponse:
    workspace = request.workspace
    preset = actions.default_preset(workspace)
    context: dict[str, Any] = {
        "connections": [
            (found, kinds.form_of(found.kind)) for found in Connection.objects.filter(workspace=workspace)
        ],
        "default": preset and preset.connection,
        "secrets": Secret.objects.filter(workspace=workspace),
        "hosts": AllowedHost.objects.filter(workspace=workspace),
        "is_admin": has_role(request, "admin"),
    }
    if request.user.is_superuser:
        context["programs"] = AllowedProgram.objects.filter(workspace=workspace)
        context["chosen_folder"] = WorkFolder.objects.filter(workspace=workspace).first()
        context["folder"] = actions.host_for(workspace).workdir
    return render(request, "connections/list.html", context)


@needs("admin")
@require_http_methods(["GET", "POST"])
def edit(request: WorkspaceRequest, connection_id: UUID | None = None) -> HttpResponse:
    """Only the form's result is ever redrawn, so a typed key is neither lost nor sent back."""
    connection = _find(request, connection_id) if connection_id else Connection(workspace=request.workspace)
    if request.method == "POST":
        return _submit(request, connection)
    context = {
        **form.provider_context(connection, request.GET.get("kind") or connection.kind or "openai"),
        "connection": connection,
        "is_new": connection_id is None,
        "providers": PROVIDERS,
        "search_services": kinds.SEARCH_FORMS,
        "other_kinds": other_kinds,
        "back": _local_url(request, "back"),
    }
    if request.htmx.target == "provider-fields":
        return render(request, "connections/form.html#provider", context)
    return dialog(request, "connections/form.html", context)


def _submit(request: WorkspaceRequest, connection: Connection) -> HttpResponse:
    action = request.POST.get("action", "save")
    context: dict[str, Any] = {}
    try:
        dropped = actions.apply(connection, form.read(request.POST), request.user)
        context["note"] = DROPPED if dropped else ""
        if action != "save_anyway":
            context["probe"] = probe = _try_out(connection, ask=action == "test")
            context |= {"model": connection.default_model, "listed": connection.listed_models}
            context["can_save_anyway"] = not probe.ok
            if action == "test" or not probe.ok:
                return _result(request, context)
        actions.save(connection)
    except BadInput as error:
        return _result(request, {"error": str(error)}, status=422)
    if dropped:
        messages.warning(request, DROPPED)
    return _done(request, connection)


def _result(request: WorkspaceRequest, context: dict[str, Any], status: int = 200) -> HttpResponse:
    return retarget(
        render(request, "connections/form.html#result", context, status=status), "#connection-result"
    )


def _try_out(connection: Connection, *, ask: bool) -> Probe:
    """Lists the models, which is free. Asks the chosen one for a word if told to, or if there is no list."""
    model = connection.default_model
    probe = testing.try_out(connection, model if ask else "")
    if model and not ask and not probe.ok:
        probe = testing.try_out(connection, model)
    connection.listed_models = probe.models or connection.listed_models
    if probe.ok and not model and not connection.is_search:
        connection.default_model = testing.likely_model(connection.kind, connection.listed_models)
    return probe


def _done(request: WorkspaceRequest, connection: Connection) -> HttpResponse:
    """Goes `back` to the dialog that led here, or on to the `next` page."""
    if back := _local_url(request, "back"):
        return redirect(back)
    messages.success(request, f"The connection “{connection.name}” is saved.")
    return go_to(request, _local_url(request, "next") or reverse("connections:list"))


@require_GET
def offers(request: WorkspaceRequest) -> HttpResponse:
    found = testing.offers_for(request.workspace) if request.user.is_superuser else {}
    shown = [(kind, PROVIDERS[kind].label, offer.default_model) for kind, offer in found.items()]
    return render(request, "connections/offers.html", {"offers": shown})


@needs("admin")
@require_POST
def adopt(request: WorkspaceRequest) -> HttpResponse:
    require_server_admin(request)
    if not (endpoint := testing.offers_for(request.workspace).get(request.POST.get("offer", ""))):
        raise BadInput("That is no longer on offer. Add the connection with the form.")
    connection = Connection(workspace=request.workspace)
    taken = {name: getattr(endpoint, name) for name in ("kind", "base_url", "api_key", "options")}
    actions.apply(connection, actions.Settings(**taken), request.user)
    if not (probe := _try_out(connection, ask=False)).ok:
        raise BadInput(f"{probe.message} You can also add the connection with the form.")
    actions.save(connection)
    return _done(request, connection)


@needs("admin")
@require_POST
def make_default(request: WorkspaceRequest, connection_id: UUID) -> HttpResponse:
    actions.make_default(_find(request, connection_id))
    return _changed(request)


@needs("admin")
@require_POST
def delete(request: WorkspaceRequest, connection_id: UUID) -> HttpResponse:
    _find(request, connection_id).delete()
    return _changed(request)


@needs("admin")
@require_POST
def secrets(request: WorkspaceRequest) -> HttpResponse:
    if "remove" in request.POST:
        Secret.objects.filter(workspace=request.workspace, id=_removed(request)).delete()
    else:
        reach.set_secret(
            request.workspace, *(request.POST.get(name, "") for name in ("name", "host", "value"))
        )
    return _changed(request)


@require_POST
def hosts(request: WorkspaceRequest) -> HttpResponse:
    require_server_admin(request)
    if "remove" in request.POST:
        AllowedHost.objects.filter(workspace=request.workspace, id=_removed(request)).delete()
    else:
        reach.allow_host(request, request.POST.get("host", ""))
    return _changed(request)


@require_POST
def programs(request: WorkspaceRequest) -> HttpResponse:
    require_server_admin(request)
    AllowedProgram.objects.filter(workspace=request.workspace, id=_removed(request)).delete()
    return _changed(request)


@require_POST
def folder(request: WorkspaceRequest) -> HttpResponse:
    reach.set_work_folder(request, request.POST.get("path", ""))
    messages.success(request, "The work folder is saved.")
    return _changed(request)


def _changed(request: WorkspaceRequest) -> HttpResponse:
    return HttpResponseClientRefresh() if request.htmx else redirect("connections:list")


def _removed(request: WorkspaceRequest) -> int:
    number = request.POST.get("remove", "")
    return int(number) if number.isdecimal() and len(number) < 18 else 0


def _find(request: WorkspaceRequest, connection_id: UUID) -> Connection:
    return get_object_or_404(Connection, id=connection_id, workspace=request.workspace)


def _local_url(request: WorkspaceRequest, name: str) -> str:
    url = request.GET.get(name, "")
    return url if url.startswith("/") and url_has_allowed_host_and_scheme(url, None) else ""
