"""Lets a caller repeat a request without its work being started twice."""

import json
from collections.abc import Callable
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from designer.problems import Refused
from orchestration.errors import BadInput

from .actions import digest
from .models import UsedKey

KEY_LIFETIME = timedelta(hours=24)
LONGEST_KEY = 255


def once(caller: str, key: str | None, asked: object, start: Callable[[], UUID]) -> UUID:
    """The id of what `start` made, now or when this caller first sent the key. A refusal uses up no key."""
    if key is None:
        return start()
    if not 0 < len(key) <= LONGEST_KEY:
        raise BadInput(f"An idempotency key has from 1 to {LONGEST_KEY} characters.")
    fingerprint = digest(json.dumps(asked, sort_keys=True, default=str))
    with transaction.atomic():
        UsedKey.objects.filter(used_at__lt=timezone.now() - KEY_LIFETIME).delete()
        # A duplicate that arrives meanwhile waits here, on the primary key, until this one commits.
        used, _ = UsedKey.objects.get_or_create(
            digest=digest(json.dumps([caller, key])), defaults={"fingerprint": fingerprint}
        )
        if used.fingerprint != fingerprint:
            raise Refused(422, "This idempotency key was already used for another request. Send a new key.")
        if used.made is None:
            used.made = start()
            used.save(update_fields=["made"])
        return used.made
