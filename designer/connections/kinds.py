"""Model providers and search services, in the one shape that the form needs."""

from urllib.parse import urlsplit

from orchestration.errors import BadInput
from orchestration.llm.providers import COMPATIBLE, Field, Provider, is_kind, provider
from orchestration.tools.search_services import SEARCH_SERVICES

_KEY = Field("api_key", "API key", required=True, secret=True)
_ADDRESS = Field("base_url", "Address", required=True, placeholder="http://localhost:8080")
SEARCH_FORMS = {
    kind: Provider(service.label, service.help, (_KEY if service.base_url else _ADDRESS,), service.base_url)
    for kind, service in SEARCH_SERVICES.items()
}


def form_of(kind: str) -> Provider:
    return SEARCH_FORMS.get(kind) or provider(kind)


def require_known(kind: str) -> None:
    if not kind:
        raise BadInput("Say which provider the connection is for, such as openai or openai_compatible.")
    if kind not in SEARCH_FORMS and not is_kind(kind):
        raise BadInput(
            f"There is no provider called “{kind}”. For any OpenAI-compatible address, use {COMPATIBLE}."
        )


def usual_name(kind: str, address: str) -> str:
    """A provider's own name, so that an exported workflow finds its key in the environment."""
    return urlsplit(address).netloc[:100] or kind if kind == COMPATIBLE else kind
