"""Reads the connection form. A secret field that is left empty keeps what is stored."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from orchestration.errors import BadInput
from orchestration.llm.providers import PROVIDERS

from . import kinds
from .actions import Settings
from .models import Connection

OTHER = "other"


def chosen_kind(entered: Mapping[str, Any]) -> str:
    kind = str(entered.get("kind", ""))
    return str(entered.get("other_kind", "")).strip().lower() if kind == OTHER else kind


def read(entered: Mapping[str, Any]) -> Settings:
    kind = chosen_kind(entered)
    forget = "forget" in entered
    values: dict[str, Any] = {
        "kind": kind,
        "base_url": "",
        "options": {},
        "timeout": entered.get("timeout") or 120,
        "max_parallel": entered.get("max_parallel") or None,
        "default_model": entered.get("default_model", ""),
    }
    if name := entered.get("name", "").strip():
        values["name"] = name
    for field in kinds.form_of(kind).fields:
        text = entered.get(field.name, "").strip()
        if text or forget or not field.secret:
            (values if field.name in ("api_key", "base_url") else values["options"])[field.name] = text
    if not any(field.name == "base_url" for field in kinds.form_of(kind).fields):
        values["base_url"] = entered.get("base_url", "")
    if entered.get("headers", "").strip() or forget:
        values["headers"] = _headers(entered.get("headers", ""))
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        raise BadInput(f"{Settings.model_fields[str(fault['loc'][0])].title}: {fault['msg']}.") from None


def _headers(text: str) -> dict[str, str]:
    headers = {}
    for number, line in enumerate(text.splitlines(), 1):
        name, colon, value = line.partition(":")
        if line.strip() and not (colon and name.strip()):
            raise BadInput(f"Line {number} of the extra headers should look like “Name: value”.")
        if colon:
            headers[name.strip()] = value.strip()
    return headers


def provider_context(connection: Connection, kind: str) -> dict[str, Any]:
    """What the form shows for one provider. It never holds a secret."""
    is_stored = kind == connection.kind
    private = connection.private if is_stored else {}
    stored = {
        "base_url": connection.base_url if is_stored else "",
        "api_key": private.get("api_key"),
        **private.get("options", {}),
    }
    form = kinds.form_of(kind)
    return {
        "kind": kind if kind in PROVIDERS or kind in kinds.SEARCH_FORMS else OTHER,
        "other_kind": "" if kind == OTHER else kind,
        "provider": form,
        "is_search": kind in kinds.SEARCH_FORMS,
        "fields": [
            {
                "field": field,
                "value": "" if field.secret else stored.get(field.name, ""),
                "is_kept": field.secret and bool(stored.get(field.name)),
            }
            for field in form.fields
        ],
        "unasked_address": ""
        if any(field.name == "base_url" for field in form.fields)
        else stored["base_url"],
        "model": connection.default_model if is_stored else "",
        "listed": connection.listed_models if is_stored else [],
    }
