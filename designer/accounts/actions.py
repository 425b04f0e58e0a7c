import hashlib
import secrets
import unicodedata
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from .models import Attempt, Membership, ResetLink, Role, SignInLink, Token, Workspace

LINK_LIFETIME = timedelta(hours=24)


def digest(secret: str) -> str:
    # These secrets are long and random, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def new_secret() -> str:
    return secrets.token_urlsafe(24)


def plain_username(typed: str) -> str:
    return unicodedata.normalize("NFKC", typed).strip().lower()


@transaction.atomic
def owner() -> Membership:
    """The server's first admin in their workspace. Both are made on first use."""
    admins = Membership.objects.filter(user__is_superuser=True, user__is_active=True, role=Role.ADMIN)
    if found := admins.select_related("user", "workspace").order_by("id").first():
        return found
    user = User.objects.filter(is_superuser=True, is_active=True).order_by("id").first()
    user = user or User.objects.create_superuser("owner")
    return new_workspace(user, "My workspace")


@transaction.atomic
def new_workspace(user: User, name: str) -> Membership:
    workspace = Workspace.objects.create(name=name)
    return Membership.objects.create(workspace=workspace, user=user, role=Role.ADMIN)


@transaction.atomic
def set_password(user: User, password: str) -> None:
    """Ends their sessions, as Django does on any change, and every link that would let someone in as them."""
    user.set_password(password)
    user.save(update_fields=["password"])
    ResetLink.objects.filter(user=user).delete()
    SignInLink.objects.filter(user=user).delete()
    Attempt.objects.filter(name=digest(user.username)).delete()


def tokens_seen_by(membership: Membership) -> QuerySet[Token]:
    """One's own. An admin sees, and can revoke, all of the workspace's."""
    if membership.role == Role.ADMIN:
        return Token.objects.filter(membership__workspace=membership.workspace_id)
    return Token.objects.filter(membership=membership)


def new_token(membership: Membership, name: str = "", *, published_only: bool = False) -> str:
    secret = "cs_" + secrets.token_urlsafe(32)
    Token.objects.create(
        membership=membership, name=name, digest=digest(secret), published_only=published_only
    )
    return secret


def new_sign_in_path(user: User) -> str:
    secret = new_secret()
    now = timezone.now()
    SignInLink.objects.filter(expires_at__lt=now).delete()
    SignInLink.objects.create(user=user, digest=digest(secret), expires_at=now + LINK_LIFETIME)
    return reverse("accounts:link", args=[secret])


def redeem(secret: str) -> User | None:
    links = SignInLink.objects.filter(digest=digest(secret), expires_at__gt=timezone.now())
    link = links.filter(user__is_active=True).select_related("user").first()
    # Of two requests that bring the same link, only the one that deletes it gets in.
    return link.user if link and links.delete()[0] else None
