"""One way to refuse: JSON for the API, a line of text for a script on a page, and a page for a person."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from orchestration.errors import CallsheetError

HOLDS_NUL = "The text holds an invisible NUL character, which cannot be stored. Remove it and try again."


class Refused(CallsheetError):
    """A refusal with a status of its own, such as 429 for a limit."""

    def __init__(self, status: int, message: str, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after

    def mark(self, response: HttpResponse) -> HttpResponse:
        response.status_code = self.status
        if self.retry_after:
            response["Retry-After"] = self.retry_after
        return response


def is_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


def is_for_a_script(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers or request.headers.get("Sec-Fetch-Dest") == "empty"


def refusal(request: HttpRequest, error: CallsheetError) -> HttpResponse:
    response = problem(request, 400, "That did not work", str(error))
    return error.mark(response) if isinstance(error, Refused) else response


def problem(
    request: HttpRequest, status: int, title: str, message: str, *, command: str = ""
) -> HttpResponse:
    line = f"{message} {command}".strip()
    if is_api(request) and "text/html" not in request.headers.get("Accept", ""):
        # OpenAI's clients look for the message in a place of their own.
        is_openai = request.path.startswith("/api/v1/openai/")
        return JsonResponse({"error": {"message": line}} if is_openai else {"detail": line}, status=status)
    if is_for_a_script(request):
        return HttpResponse(line, status=status, content_type="text/plain; charset=utf-8")
    context = {"title": title, "message": message, "command": command, "status": status}
    return HttpResponse(render_to_string("problem.html", context), status=status)
