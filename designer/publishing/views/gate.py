"""Who may open a published page."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse

from designer.accounts.access import public
from designer.accounts.views.entering import signed_out
from designer.problems import problem

from .. import using
from ..models import Audience, Publication


@dataclass(frozen=True)
class Visit:
    publication: Publication
    # None for anyone from outside its workspace.
    member: User | None


def visited(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Turns the key in the address into a Visit, for those whom the publication is open to."""

    @public
    @wraps(view)
    def checked(request: HttpRequest, key: str, **rest: Any) -> HttpResponse:
        if (publication := using.ready_to_run().filter(key=key).first()) is None:
            return gone(request)
        members = User.objects.filter(memberships__workspace=publication.workspace_id)
        member = members.filter(id=request.user.pk).first() if request.user.is_authenticated else None
        if member or publication.audience == Audience.LINK:
            return unlisted(view(request, Visit(publication, member), **rest))
        if request.user.is_authenticated:
            return problem(request, 403, "Not allowed", "This page is for the members of another workspace.")
        return signed_out(request)

    return checked


def gone(request: HttpRequest) -> HttpResponse:
    return problem(request, 404, "This link no longer works", "Ask whoever sent it for a new one.")


def unlisted(response: HttpResponse) -> HttpResponse:
    response["X-Robots-Tag"] = "noindex"
    return response
