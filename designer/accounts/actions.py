import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from .models import Membership, Role, SignInLink, Token, Workspace

LINK_LIFETIME = timedelta(hours=24)


def digest(secret: str) -> str:
    # These secrets are long and random, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


@transaction.atomic
def owner() -> Membership:
    """The server's first admin in their workspace. Both are made on first use."""
    admins = Membership.objects.filter(user__is_superuser=True, user__is_active=True, role=Role.ADMIN)
    if found := admins.select_related("user", "workspace").order_by("id").first():
        return found
    user = User.objects.filter(is_superuser=True, is_active=True).order_by("id").first()
    user = user or User.objects.create_superuser("owner")
    workspace = Workspace.objects.create(name="My workspace")
    return Membership.objects.create(workspace=workspace, user=user, role=Role.ADMIN)


def new_token(membership: Membership, name: str = "") -> str:
    secret = "cs_" + secrets.token_urlsafe(32)
    Token.objects.create(membership=membership, name=name, digest=digest(secret))
    return secret


def new_sign_in_path(user: User) -> str:
    secret = secrets.token_urlsafe(24)
    now = timezone.now()
    SignInLink.objects.filter(expires_at__lt=now).delete()
    SignInLink.objects.create(user=user, digest=digest(secret), expires_at=now + LINK_LIFETIME)
    return reverse("accounts:link", args=[secret])


def redeem(secret: str) -> User | None:
    links = SignInLink.objects.filter(digest=digest(secret), expires_at__gt=timezone.now())
    link = links.filter(user__is_active=True).select_related("user").first()
    # Of two requests that bring the same link, only the one that deletes it gets in.
    return link.user if link and links.delete()[0] else None
