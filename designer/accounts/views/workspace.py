"""A workspace's members and settings, and moving between workspaces."""

from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from designer.pages import dialog, full_address, go_to
from orchestration.errors import BadInput

from .. import actions, budgets, forms, members
from ..access import WorkspaceRequest, has_role, in_person, require
from ..models import Membership, Role, Workspace


@in_person("viewer")
@require_GET
def people(request: WorkspaceRequest) -> HttpResponse:
    context = {
        "members": request.workspace.memberships.select_related("user").order_by("id"),
        "resettable": set(members.resettable(request.membership).values_list("id", flat=True)),
        "invitations": members.open_invitations().filter(made_by__workspace=request.workspace),
        "roles": Role.choices,
        "form": forms.Invite(),
        "is_admin": has_role(request, "admin"),
        "is_local": not settings.PUBLIC_URL,
    }
    return render(request, "accounts/members.html", context)


@in_person("admin")
@require_POST
def invite(request: WorkspaceRequest) -> HttpResponse:
    if not (form := forms.Invite(request.POST)).is_valid():
        raise forms.first_mistake(form)
    context = {
        "title": "Send this invitation",
        "secret": full_address(request, members.invite(request.membership, **form.cleaned_data)),
        "help": f"It lets one person join as {form.cleaned_data['role']}, within a week.",
    }
    return dialog(request, "accounts/shown_once.html", context)


@in_person("admin")
@require_POST
def withdraw(request: WorkspaceRequest, invitation_id: int) -> HttpResponse:
    own = members.open_invitations().filter(made_by__workspace=request.workspace)
    get_object_or_404(own, id=invitation_id).delete()
    return _changed(request, "The invitation is withdrawn.")


@in_person("admin")
@require_POST
def change_role(request: WorkspaceRequest, member_id: int) -> HttpResponse:
    member, role = _member(request, member_id), request.POST.get("role", "")
    if role not in Role.values:
        raise BadInput("A role is viewer, editor or admin.")
    try:
        members.change_role(request.user, member, role)
    except BadInput as error:
        # By way of a reload, which puts the menu back on the role that they still have.
        messages.error(request, str(error))
        return go_to(request, reverse("accounts:members"))
    return _changed(request, f"{member.name} now has the {role} role.")


@in_person("viewer")
@require_POST
def remove(request: WorkspaceRequest, member_id: int) -> HttpResponse:
    """Anyone may leave."""
    member = _member(request, member_id)
    if member != request.membership:
        require(request, "admin")
    members.remove(request.user, member)
    return _changed(request, f"{member.name} is no longer in “{request.workspace.name}”.")


@in_person("admin")
@require_POST
def reset_link(request: WorkspaceRequest, member_id: int) -> HttpResponse:
    member = _member(request, member_id)
    context = {
        "title": f"Send this link to {member.name}",
        "secret": full_address(request, members.new_reset_path(request.membership, member)),
        "help": "It lets whoever has it choose a new password for that account, once, within a day.",
    }
    return dialog(request, "accounts/shown_once.html", context)


@in_person("admin")
@require_http_methods(["GET", "POST"])
def change(request: WorkspaceRequest) -> HttpResponse:
    workspace = Workspace.objects.get(id=request.workspace.id)
    form = forms.WorkspaceSettings(request.POST if request.method == "POST" else None, instance=workspace)
    if form.is_valid():
        workspace.save(update_fields=form.fields)
        messages.success(request, "The workspace is saved.")
        return redirect("accounts:workspace")
    context = {
        "form": form,
        "new": forms.NewWorkspace(auto_id="new_%s"),
        "runs_today": budgets.runs_today(workspace),
        "dollars_today": budgets.dollars_today(workspace),
    }
    return render(request, "accounts/workspace.html", context, status=422 if form.is_bound else 200)


@in_person("admin")
@require_POST
def create(request: WorkspaceRequest) -> HttpResponse:
    if not (form := forms.NewWorkspace(request.POST)).is_valid():
        raise forms.first_mistake(form)
    return _enter(request, actions.new_workspace(request.user, form.cleaned_data["name"]))


@in_person("viewer")
@require_POST
def switch(request: WorkspaceRequest, workspace_id: UUID) -> HttpResponse:
    return _enter(request, get_object_or_404(Membership, workspace=workspace_id, user=request.user))


def _enter(request: WorkspaceRequest, membership: Membership) -> HttpResponse:
    request.session["workspace"] = str(membership.workspace_id)
    messages.success(request, f"You are now in “{membership.workspace.name}”.")
    return go_to(request, "/")


def _member(request: WorkspaceRequest, member_id: int) -> Membership:
    return get_object_or_404(Membership, id=member_id, workspace=request.workspace)


def _changed(request: WorkspaceRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return go_to(request, reverse("accounts:members"))
