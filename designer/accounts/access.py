"""Who may use a view. Unless it says otherwise, viewers may read it and editors may post to it."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django_htmx.middleware import HtmxDetails

from .models import Membership, Role, Token, Workspace

View = TypeVar("View", bound=Callable[..., Any])


class WorkspaceRequest(HttpRequest):
    """A request that WorkspaceMiddleware has let through."""

    user: User
    workspace: Workspace
    role: str
    membership: Membership
    # A program has a token, and a person in a browser has workspaces to choose from.
    token: Token | None
    memberships: list[Membership]
    htmx: HtmxDetails


def has_role(request: WorkspaceRequest, role: str) -> bool:
    return Role.values.index(request.role) >= Role.values.index(role)


def require(request: WorkspaceRequest, role: str) -> None:
    if not has_role(request, role):
        raise PermissionDenied(f"This needs the {role} role, and yours is {request.role}. Ask an admin.")


def require_server_admin(request: WorkspaceRequest) -> None:
    """For what reaches beyond a workspace: this computer's programs, network and environment."""
    if not request.user.is_superuser:
        raise PermissionDenied("Only an admin of this server can do this.")


def needs(role: str) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @wraps(view)
        def checked(request: WorkspaceRequest, *args: Any, **kwargs: Any) -> Any:
            require(request, role)
            return view(request, *args, **kwargs)

        vars(checked)["checks_role"] = True
        return cast(View, checked)

    return decorate


def in_person(role: str) -> Callable[[View], View]:
    """Like `needs`, and closed to tokens: a leaked one must not make a way in that outlasts its revoking."""

    def decorate(view: View) -> View:
        @wraps(view)
        def checked(request: WorkspaceRequest, *args: Any, **kwargs: Any) -> Any:
            if request.token:
                raise PermissionDenied("A token cannot do this. Sign in with a browser.")
            return view(request, *args, **kwargs)

        return needs(role)(cast(View, checked))

    return decorate


def public(view: View) -> View:
    """Opens a view to strangers. It gets no workspace."""
    vars(view)["public"] = True
    return view
