"""The ways in and out, which strangers can reach."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import login, logout
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import User
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from designer.problems import Refused, is_for_a_script, problem

from .. import actions, forms, members, throttle
from ..access import public
from ..models import Membership


@public
@require_GET
def follow_link(request: HttpRequest, secret: str) -> HttpResponse:
    if user := actions.redeem(secret):
        login(request, user)
    elif not request.user.is_authenticated:
        return signed_out(request, "This sign-in link was already used, or is more than a day old.", then="/")
    return redirect("/")


def signed_out(request: HttpRequest, reason: str = "", *, then: str = "") -> HttpResponse:
    """Asks for a password, unless nobody has one: that is someone alone on their own computer."""
    if not User.objects.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).exists():
        how = "For a new sign-in link, run this on the computer where Callsheet runs:"
        message = f"{reason or 'You are not signed in.'} {how}"
        return problem(request, 401, "Sign in to Callsheet", message, command="callsheet link")
    if is_for_a_script(request):
        return problem(request, 401, "Sign in", "You are signed out. Sign in again in another tab.")
    then = then or (request.get_full_path() if request.method == "GET" else "/")
    return _sign_in_page(request, forms.SignIn(request), then, reason, status=401)


def without_a_workspace(request: HttpRequest) -> HttpResponse:
    if is_for_a_script(request):
        return problem(request, 403, "Not allowed", "You are no longer in this workspace.")
    return render(request, "accounts/no_workspace.html", status=403)


@public
@never_cache
@require_http_methods(["GET", "POST"])
def sign_in(request: HttpRequest) -> HttpResponse:
    then = request.POST.get("next") or request.GET.get("next", "")
    then = then if then.startswith("/") and url_has_allowed_host_and_scheme(then, None) else "/"
    if request.method == "GET":
        return _sign_in_page(request, forms.SignIn(request), then)
    form, username = forms.SignIn(request, request.POST), request.POST.get("username", "")[:150]
    try:
        if not throttle.guess(request, actions.plain_username(username), form.is_valid):
            return _sign_in_page(request, form, then, status=401)
    except Refused as refusal:
        blank = forms.SignIn(request, initial={"username": username})
        return refusal.mark(_sign_in_page(request, blank, then, str(refusal)))
    login(request, form.get_user())
    return redirect(then)


def _sign_in_page(
    request: HttpRequest, form: forms.SignIn, then: str, reason: str = "", status: int = 200
) -> HttpResponse:
    context = {"form": form, "next": then, "reason": reason}
    return render(request, "accounts/sign_in.html", context, status=status)


@public
@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    logout(request)
    return redirect("accounts:sign_in")


@public
@never_cache
@require_http_methods(["GET", "POST"])
def join(request: HttpRequest, secret: str) -> HttpResponse:
    if (invitation := members.find_invitation(secret)) is None:
        message = "It was used, withdrawn, or is more than a week old. Ask for a new one."
        return problem(request, 404, "This invitation no longer works", message)
    workspace, posted = invitation.made_by.workspace, request.method == "POST"
    context: dict[str, Any] = {"invitation": invitation, "joining": workspace}
    user = request.user if isinstance(request.user, User) else None
    if user:
        # A member who only tries the link must not use it up.
        context["is_member"] = Membership.objects.filter(workspace=workspace, user=user).exists()
        if not posted or context["is_member"]:
            return render(request, "accounts/join.html", context)
    else:
        context["form"] = form = forms.NewAccount(request.POST if posted else None)
        if not form.is_valid():
            return render(request, "accounts/join.html", context, status=422 if posted else 200)
        user = form.save(commit=False)
    try:
        members.accept(invitation, user)
    except IntegrityError:
        context["form"].add_error("username", "Someone has just taken this username.")
        return render(request, "accounts/join.html", context, status=422)
    login(request, user)
    request.session["workspace"] = str(workspace.id)
    messages.success(request, f"You have joined “{workspace.name}”.")
    return redirect("/")


@public
@never_cache
@require_http_methods(["GET", "POST"])
def reset(request: HttpRequest, secret: str) -> HttpResponse:
    if (link := members.find_reset(secret)) is None:
        message = "It was used, replaced, or is more than a day old. Ask an admin for a new one."
        return problem(request, 404, "This link no longer works", message)
    posted = request.method == "POST"
    form = forms.SetPassword(link.user, request.POST if posted else None)
    if not form.is_valid():
        return render(request, "accounts/reset.html", {"form": form}, status=422 if posted else 200)
    actions.set_password(link.user, form.cleaned_data["new_password1"])
    login(request, link.user)
    messages.success(request, "Your password is changed.")
    return redirect("/")
