"""The REST API. Each app adds a router, whose paths are written in full below /api/v1."""

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI, Swagger
from ninja.errors import ValidationError
from ninja.security import HttpBearer

from designer import views
from designer.problems import problem, refusal
from orchestration.errors import CallsheetError


class Token(HttpBearer):
    """WorkspaceMiddleware has checked the token. Insisting on one keeps a browser's cookie out of the API."""

    def authenticate(self, request: HttpRequest, token: str) -> object:
        return request.user if request.user.is_authenticated else None


api = NinjaAPI(
    title="Callsheet",
    version="1",
    description="Make a token under API tokens, or with `callsheet token`, then press Authorize.",
    urls_namespace="api",
    auth=Token(),
    docs=Swagger(settings={"validatorUrl": None}),
)
api.exception_handler(Http404)(views.not_found)
api.exception_handler(PermissionDenied)(views.forbidden)
api.exception_handler(CallsheetError)(refusal)


@api.exception_handler(ValidationError)
def refuse_shape(request: HttpRequest, error: ValidationError) -> HttpResponse:
    # Names and reasons only: the values may hold a key.
    faults = (
        f"{'.'.join(map(str, fault['loc'][2:] or fault['loc'][:1]))}: {fault['msg']}."
        for fault in error.errors
    )
    return problem(request, 422, "That did not work", " ".join(faults))


api.add_router("", "designer.connections.api.router")
api.add_router("", "designer.workflows.api.router")
api.add_router("", "designer.runs.api.router")
api.add_router("", "designer.cases.api.router")
api.add_router("", "designer.publishing.api.rest.router")
api.add_router("", "designer.publishing.api.chat.router")
api.add_router("", "designer.publishing.api.mcp.router")
