"""Encrypts what must not be readable in the database or its backups, with the server's secret key."""

import base64
import json
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


def _cipher() -> Fernet:
    key = salted_hmac("callsheet.sealing", "", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))


def seal(values: dict[str, Any]) -> str:
    return _cipher().encrypt(json.dumps(values).encode()).decode()


def unseal(sealed: str) -> dict[str, Any] | None:
    """None if it was sealed under another secret key."""
    try:
        return dict(json.loads(_cipher().decrypt(sealed))) if sealed else {}
    except InvalidToken:
        return None
