"""A person's own name, password and tokens."""

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from designer.pages import dialog

from .. import actions, forms, throttle
from ..access import WorkspaceRequest, in_person
from ..models import Token


@in_person("viewer")
@require_http_methods(["GET", "POST"])
def account(request: WorkspaceRequest) -> HttpResponse:
    # A copy, since a form changes its user even when it is refused.
    user = User.objects.get(pk=request.user.pk)
    sent = request.POST.get("form")
    profile = forms.Profile(request.POST if sent == "profile" else None, instance=user)
    kind = forms.ChangePassword if user.has_usable_password() else forms.SetPassword
    password = kind(user, request.POST if sent == "password" else None)
    if profile.is_valid():
        user.save(update_fields=["first_name", "username"])
        messages.success(request, "Your name is saved.")
        return redirect("accounts:account")
    if password.is_bound:
        throttle.guess(request, user.username, lambda: "old_password" not in password.errors)
    if password.is_valid():
        actions.set_password(user, password.cleaned_data["new_password1"])
        request.user = user
        update_session_auth_hash(request, user)
        messages.success(request, f"Your password is saved. You sign in as “{user.username}”.")
        return redirect("accounts:account")
    context = {"profile": profile, "password": password}
    return render(request, "accounts/account.html", context, status=422 if sent else 200)


@in_person("viewer")
@never_cache
@require_http_methods(["GET", "POST"])
def tokens(request: WorkspaceRequest) -> HttpResponse:
    form = forms.NewToken(request.POST if request.method == "POST" else None)
    if form.is_valid():
        context = {
            "title": "Your new token",
            "secret": actions.new_token(request.membership, **form.cleaned_data),
            "help": "Programs send it as their API key, or as “Authorization: Bearer …”.",
        }
        return dialog(request, "accounts/shown_once.html", context)
    if form.is_bound:
        raise forms.first_mistake(form)
    listed = actions.tokens_seen_by(request.membership).select_related("membership__user")
    return render(request, "accounts/tokens.html", {"form": form, "tokens": listed.order_by("-id")})


@in_person("viewer")
@require_POST
def revoke_token(request: WorkspaceRequest, token_id: int) -> HttpResponse:
    token: Token = get_object_or_404(actions.tokens_seen_by(request.membership), id=token_id)
    token.delete()
    messages.success(request, "The token is revoked.")
    return redirect("accounts:tokens")
