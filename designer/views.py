"""Pages that belong to no app: the health check, and what is shown when a request cannot be served."""

import sys

from django.core.exceptions import DisallowedHost
from django.db import DatabaseError, InterfaceError, OperationalError, connection
from django.http import HttpRequest, HttpResponse, JsonResponse

from designer.accounts.access import public
from designer.problems import problem


@public
def health(request: HttpRequest) -> HttpResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except DatabaseError:
        return JsonResponse({"status": "The database does not answer."}, status=503)
    return JsonResponse({"status": "ok"})


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        message = (
            "Callsheet does not answer under this name. Set CALLSHEET_URL to the address that people use."
        )
        return problem(request, 400, "Unknown address", message)
    return problem(request, 400, "That did not work", "The request could not be read. Reload and try again.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 403, "Not allowed", str(exception) or "You are not allowed to do this.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 404, "Nothing here", "This does not exist in your workspace, or it was deleted.")


def server_error(request: HttpRequest) -> HttpResponse:
    if isinstance(sys.exception(), OperationalError | InterfaceError):
        message = "The database does not answer, or its disk is full. Try again in a moment."
        return problem(request, 503, "Not just now", message)
    message = "Callsheet could not do that. Try again; the server's log has the details."
    return problem(request, 500, "Something went wrong", message)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = (
        "This page is out of date, or came from another site. Copy what you typed, reload and try again."
    )
    return problem(request, 403, "Reload the page", message)
