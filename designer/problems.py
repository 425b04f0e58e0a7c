"""One way to refuse: JSON for the API, a line of text for a script on a page, and a page for a person."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string


def is_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


def problem(
    request: HttpRequest, status: int, title: str, message: str, *, command: str = ""
) -> HttpResponse:
    line = f"{message} {command}".strip()
    if is_api(request) and "text/html" not in request.headers.get("Accept", ""):
        return JsonResponse({"detail": line}, status=status)
    if "HX-Request" in request.headers or request.headers.get("Sec-Fetch-Dest") == "empty":
        return HttpResponse(line, status=status, content_type="text/plain; charset=utf-8")
    context = {"title": title, "message": message, "command": command, "status": status}
    return HttpResponse(render_to_string("problem.html", context), status=status)
