"""Secrets that workflows use by name. Each goes to one host, or else only to allowed programs."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, quote_plus

from orchestration.spec.nodes import Http, Mcp

from .addresses import names_host

PREFIX = "CALLSHEET_SECRET_"
REFERENCE = re.compile(r"\{\{\s*secrets\.(\w+)\s*\}\}")
_OTHER_USE = re.compile(r"\{[{%][^}]*(?<![\w.\"'])secrets\b")


@dataclass(frozen=True)
class Secret:
    """`host` is where it may be sent. Without one, only an allowed program's environment can hold it."""

    value: str = field(repr=False)
    host: str = ""

    def may_go_to(self, url: str) -> bool:
        return names_host(self.host, url)


def from_environment(environment: Mapping[str, str] = os.environ) -> dict[str, Secret]:
    """CALLSHEET_SECRET_<NAME> holds a secret, and CALLSHEET_SECRET_<NAME>_HOST names its host."""
    given = {key.removeprefix(PREFIX): environment[key] for key in environment if key.startswith(PREFIX)}
    return {
        name: Secret(value.strip(), given.get(f"{name}_HOST", ""))
        for name, value in given.items()
        if not (name.endswith("_HOST") and name.removesuffix("_HOST") in given)
    }


def templates_of(node: Http | Mcp) -> list[str]:
    """The settings of a node that are sent to its address."""
    sent = [node.body, *node.query.values(), *node.fields.values()] if isinstance(node, Http) else []
    return [node.url, *node.headers.values(), *sent]


def names_in(templates: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for template in templates for name in REFERENCE.findall(template)))


def is_misused(template: str) -> bool:
    """A secret that was cut or filtered could no longer be recognised and hidden."""
    return bool(_OTHER_USE.search(REFERENCE.sub("", template)))


def placeholder(name: str) -> str:
    return f"[secret {name}]"


def scrub(value: Any, secrets: Mapping[str, Secret]) -> Any:
    """The text or data with every secret hidden, as it is and as a URL or JSON would spell it."""
    hidden = {
        spelling: placeholder(name)
        for name, secret in secrets.items()
        for spelling in _spellings(secret.value)
        if spelling
    }
    if not hidden:
        return value
    pattern = re.compile("|".join(map(re.escape, sorted(hidden, key=len, reverse=True))))

    def clean(part: Any) -> Any:
        if isinstance(part, dict):
            return {clean(key): clean(item) for key, item in part.items()}
        if isinstance(part, list):
            return [clean(item) for item in part]
        if isinstance(part, str):
            return pattern.sub(lambda found: hidden[found[0]], part)
        return hidden.get(str(part), part)

    return clean(value)


def _spellings(text: str) -> set[str]:
    in_json = json.dumps(text)[1:-1]
    return {text, quote(text), quote(text, safe=""), quote_plus(text), in_json, in_json.replace("/", "\\/")}
