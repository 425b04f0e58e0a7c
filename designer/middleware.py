"""What every response gets, whichever app made it."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from designer.problems import HOLDS_NUL, refusal
from orchestration.errors import BadInput, CallsheetError

GetResponse = Callable[[HttpRequest], HttpResponse]


def content_security(get_response: GetResponse) -> GetResponse:
    def add_policy(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", settings.CONTENT_SECURITY_POLICY)
        return response

    return add_policy


def storable_text(get_response: GetResponse) -> GetResponse:
    """Refuses on SQLite too what PostgreSQL cannot hold, so that data can always move between them."""

    def check(execute: Callable[..., Any], sql: str, values: Any, many: bool, context: Any) -> Any:
        if values and not many:
            for value in values:
                if isinstance(value, str) and "\0" in value:
                    raise BadInput(HOLDS_NUL)
        return execute(sql, values, many, context)

    def checked(request: HttpRequest) -> HttpResponse:
        with connection.execute_wrapper(check):
            return get_response(request)

    return checked


class PlainErrorsMiddleware(MiddlewareMixin):
    """Shows an expected failure that no view dealt with as its message."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return refusal(request, error) if isinstance(error, CallsheetError) else None
