"""Who is in a workspace: invitations, roles, removal, and resetting a member's password."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from orchestration.errors import BadInput

from .actions import LINK_LIFETIME, digest, new_secret
from .models import Invitation, Membership, ResetLink, Role, Workspace

INVITATION_LIFETIME = timedelta(days=7)


def invite(by: Membership, role: str, note: str = "") -> str:
    """The path of a link that lets one person join."""
    secret = new_secret()
    Invitation.objects.create(
        made_by=by,
        role=role,
        note=note,
        digest=digest(secret),
        expires_at=timezone.now() + INVITATION_LIFETIME,
    )
    return reverse("accounts:join", args=[secret])


def open_invitations() -> QuerySet[Invitation]:
    """An invitation is good for only as long as its maker could make it again."""
    return Invitation.objects.filter(
        expires_at__gt=timezone.now(), made_by__role=Role.ADMIN, made_by__user__is_active=True
    )


def find_invitation(secret: str) -> Invitation | None:
    return open_invitations().select_related("made_by__workspace").filter(digest=digest(secret)).first()


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    """Saves the user too, so that no account is left over if someone else was quicker."""
    if not Invitation.objects.filter(id=invitation.id).delete()[0]:
        raise BadInput("This invitation was just used. Ask for a new one.")
    user.save()
    Membership.objects.get_or_create(
        workspace=invitation.made_by.workspace, user=user, defaults={"role": invitation.role}
    )


@transaction.atomic
def change_role(by: User, member: Membership, role: str) -> None:
    if role != Role.ADMIN:
        _require_dispensable(by, member)
    Membership.objects.filter(id=member.id).update(role=role)


@transaction.atomic
def remove(by: User, member: Membership) -> None:
    """Their tokens, and the links that they made for others to get in, go with them."""
    _require_dispensable(by, member)
    member.delete()


def _require_dispensable(by: User, member: Membership) -> None:
    if member.user.is_superuser and not by.is_superuser:
        raise PermissionDenied("Only an admin of this server can demote or remove another.")
    # Locked, or two admins could each remove the other.
    workspace = Workspace.objects.select_for_update(no_key=True).get(id=member.workspace_id)
    admins = Membership.objects.filter(workspace=workspace, role=Role.ADMIN, user__is_active=True)
    if not admins.exclude(id=member.id).exists():
        raise BadInput("A workspace needs an admin. Make someone else an admin first.")


def resettable(by: Membership) -> QuerySet[Membership]:
    """Whoever holds a reset link can become its user, so it must lead nowhere that its maker cannot go."""
    members = Membership.objects.filter(workspace=by.workspace_id).exclude(id=by.id)
    if by.role != Role.ADMIN or not by.user.is_active:
        return members.none()
    if by.user.is_superuser:
        return members
    elsewhere = Membership.objects.exclude(workspace=by.workspace_id).values("user")
    return members.filter(user__is_superuser=False).exclude(user__in=elsewhere)


def new_reset_path(by: Membership, member: Membership) -> str:
    if not resettable(by).filter(id=member.id).exists():
        raise PermissionDenied(
            "This account reaches beyond this workspace, or is your own. An admin of the server can reset it."
        )
    secret = new_secret()
    link = {"made_by": by, "digest": digest(secret), "expires_at": timezone.now() + LINK_LIFETIME}
    ResetLink.objects.update_or_create(user=member.user, defaults=link)
    return reverse("accounts:reset", args=[secret])


def find_reset(secret: str) -> ResetLink | None:
    links = ResetLink.objects.filter(expires_at__gt=timezone.now(), user__is_active=True)
    link = links.filter(digest=digest(secret)).first()
    # Asked again: the account may have joined another workspace since.
    return link if link and resettable(link.made_by).filter(user=link.user).exists() else None
