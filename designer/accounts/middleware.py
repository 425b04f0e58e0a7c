"""Refuses strangers everywhere, so that a new view is private unless it is marked public."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from designer.problems import is_api, problem

from .access import WorkspaceRequest, require
from .actions import digest
from .models import Membership, Role
from .views import signed_out


class WorkspaceMiddleware(MiddlewareMixin):
    def process_view(
        self, request: WorkspaceRequest, view: Callable[..., Any], *_: Any
    ) -> HttpResponse | None:
        if getattr(view, "public", False):
            return None
        membership = membership_of(request)
        if membership is None:
            return _refuse(request)
        request.user, request.workspace, request.role = membership.user, membership.workspace, membership.role
        if request.method not in ("GET", "HEAD", "OPTIONS") and not getattr(view, "checks_role", False):
            require(request, Role.EDITOR)
        return None


def membership_of(request: HttpRequest) -> Membership | None:
    members = Membership.objects.select_related("user", "workspace").filter(user__is_active=True)
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return members.filter(tokens__digest=digest(token.strip())).first()
    if not request.user.is_authenticated:
        return None
    own = list(members.filter(user=request.user.pk).order_by("id"))
    chosen = request.session.get("workspace")
    return next((member for member in own if str(member.workspace.id) == chosen), own[0] if own else None)


def _refuse(request: HttpRequest) -> HttpResponse:
    if not is_api(request) or request.path.endswith("/docs"):
        return signed_out(request)
    message = "Send a valid token as “Authorization: Bearer TOKEN”. To get one, run:"
    response = problem(request, 401, "A token is needed", message, command="callsheet token")
    response["WWW-Authenticate"] = "Bearer"
    return response
