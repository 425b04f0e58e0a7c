"""Answers that suit both htmx and a plain browser request."""

import hashlib
from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRedirect

from designer.accounts.access import WorkspaceRequest


def fingerprint(*shown: object) -> str:
    """A fragment that polls sends this back, and is left alone while it would show the same."""
    return hashlib.sha256(repr(shown).encode()).hexdigest()[:12]


def full_address(request: HttpRequest, path: str) -> str:
    """For a link that is handed to someone else."""
    return f"{settings.PUBLIC_URL}{path}" if settings.PUBLIC_URL else request.build_absolute_uri(path)


def go_to(request: WorkspaceRequest, url: str) -> HttpResponse:
    return HttpResponseClientRedirect(url) if request.htmx else redirect(url)


def dialog(
    request: WorkspaceRequest, template: str, context: Mapping[str, Any], status: int = 200
) -> HttpResponse:
    """A dialog for htmx to open, or else a page that opens it."""
    page = template if request.htmx else "dialog_page.html"
    response = render(request, page, {**context, "dialog_template": template}, status=status)
    response["Vary"] = "HX-Request"
    return response
