from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_GET

from designer.problems import problem

from . import actions
from .access import public


@public
@require_GET
def follow_link(request: HttpRequest, secret: str) -> HttpResponse:
    if user := actions.redeem(secret):
        login(request, user)
    elif not request.user.is_authenticated:
        return signed_out(request, "This sign-in link was already used, or is more than a day old.")
    return redirect("/")


def signed_out(request: HttpRequest, reason: str = "You are not signed in.") -> HttpResponse:
    message = f"{reason} For a new sign-in link, run this on the computer where Callsheet runs:"
    return problem(request, 401, "Sign in to Callsheet", message, command="callsheet link")
