"""Secrets that workflows use by name. Each goes to one host, or else only to allowed programs."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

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
    longest_first = sorted(secrets, key=lambda name: len(secrets[name].value), reverse=True)
    if not (names := [name for name in longest_first if secrets[name].value]):
        return value
    # The empty group after each secret tells which one was found.
    pattern = re.compile("|".join("".join(map(_spellings, secrets[name].value)) + "()" for name in names))

    def hidden(found: re.Match[str]) -> str:
        return placeholder(names[(found.lastindex or 1) - 1])

    def clean(part: Any) -> Any:
        if isinstance(part, dict):
            return {clean(key): clean(item) for key, item in part.items()}
        if isinstance(part, list):
            return [clean(item) for item in part]
        if isinstance(part, str):
            return pattern.sub(hidden, part)
        return hidden(found) if (found := pattern.fullmatch(str(part))) else part

    return clean(value)


@cache
def _spellings(character: str) -> str:
    """A pattern for one character, because encoders disagree about which ones to escape."""
    if character.isascii() and character.isalnum():
        return character
    in_url = "".join(f"%{byte:02x}" for byte in character.encode())
    in_json = f"\\u{ord(character):04x}" if character.isascii() else json.dumps(character)[1:-1]
    short = {" ": "+", "/": "\\/"}.get(character) or json.dumps(character, ensure_ascii=False)[1:-1]
    plain = "|".join(map(re.escape, dict.fromkeys([short, character])))
    return f"(?:(?i:{in_url}|{re.escape(in_json)})|{plain})"
