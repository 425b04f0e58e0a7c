"""Slows the guessing of passwords. Attempts are counted in the database, so that every process agrees."""

from collections.abc import Callable
from datetime import timedelta

from django.http import HttpRequest
from django.utils import timezone

from designer.problems import Refused

from .actions import digest
from .budgets import try_again
from .models import Attempt

WINDOW = timedelta(minutes=15)
# The first is the lowest, so that a guesser at one address does not lock the account's owner out.
MOST_FAILURES = {("name", "address"): 10, ("name",): 50, ("address",): 100}


def guess(request: HttpRequest, username: str, is_right: Callable[[], bool]) -> bool:
    """Asks `is_right`, unless there were too many wrong passwords lately. Then it raises Refused."""
    now = timezone.now()
    Attempt.objects.filter(made_at__lte=now - WINDOW).delete()
    # As a digest, since people do type their password for their name.
    who = {"name": digest(username), "address": request.META.get("REMOTE_ADDR", "")[:100]}
    # Recorded before it is judged, so that guesses sent together count one another.
    attempt = Attempt.objects.create(made_at=now, **who)
    for fields, most in MOST_FAILURES.items():
        alike = Attempt.objects.filter(**{field: who[field] for field in fields}).order_by("-made_at")
        if over := alike[most : most + 1].first():
            attempt.delete()
            seconds = int((over.made_at + WINDOW - now).total_seconds()) + 1
            raise Refused(429, f"There were too many wrong passwords. {try_again(seconds)}", seconds)
    if not is_right():
        return False
    Attempt.objects.filter(**who).delete()
    return True
