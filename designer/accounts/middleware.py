"""Refuses strangers everywhere, so that a new view is private unless it is marked public."""

from collections.abc import Callable
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from designer.problems import is_api, problem

from .access import WorkspaceRequest, require
from .actions import digest
from .models import Membership, Role, Token
from .views.entering import signed_out, without_a_workspace

# The API's operations whose URL names start with this only use what is published. Any token may call them.
PUBLISHED = "published_"


class WorkspaceMiddleware(MiddlewareMixin):
    def process_view(
        self, request: WorkspaceRequest, view: Callable[..., Any], *_: Any
    ) -> HttpResponse | None:
        if getattr(view, "public", False):
            return None
        scheme, _space, secret = request.headers.get("Authorization", "").partition(" ")
        request.token, request.memberships = None, []
        if scheme.lower() == "bearer":
            request.token = _token(secret)
            if request.token is None:
                return _refuse(request)
            membership = request.token.membership
        elif not request.user.is_authenticated:
            return _refuse(request)
        else:
            own = Membership.objects.select_related("user", "workspace").filter(user=request.user.pk)
            request.memberships = list(own.order_by("id"))
            if not request.memberships:
                return without_a_workspace(request)
            membership = _chosen(request)
        request.membership = membership
        request.user, request.workspace, request.role = membership.user, membership.workspace, membership.role
        _authorise(request, view)
        return None


def _token(secret: str) -> Token | None:
    tokens = Token.objects.select_related("membership__user", "membership__workspace")
    return tokens.filter(digest=digest(secret.strip()), membership__user__is_active=True).first()


def _chosen(request: WorkspaceRequest) -> Membership:
    own, chosen = request.memberships, request.session.get("workspace")
    return next((member for member in own if str(member.workspace_id) == chosen), own[0])


def _authorise(request: WorkspaceRequest, view: Callable[..., Any]) -> None:
    if request.resolver_match and (request.resolver_match.url_name or "").startswith(PUBLISHED):
        return
    if request.token and request.token.published_only:
        raise PermissionDenied("This token is only for published workflows.")
    if request.method not in ("GET", "HEAD", "OPTIONS") and not getattr(view, "checks_role", False):
        require(request, Role.EDITOR)


def _refuse(request: HttpRequest) -> HttpResponse:
    if not is_api(request) or request.path.endswith("/docs"):
        return signed_out(request)
    message = "Send a valid token as “Authorization: Bearer TOKEN”. Make one under API tokens, or run:"
    response = problem(request, 401, "A token is needed", message, command="callsheet token")
    response["WWW-Authenticate"] = "Bearer"
    return response
