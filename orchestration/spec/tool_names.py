"""What models call our tools: unique, ASCII, at most 64 characters, and the same in every run."""

import re
from hashlib import blake2b

LONGEST = 64
NOT_ALLOWED = re.compile(r"[^A-Za-z0-9_-]+")


def tool_name(prefix: str, wanted: str) -> str:
    """`prefix + wanted` if providers accept that. Otherwise a suffix keeps it apart from every other."""
    name = prefix + wanted
    if len(name) <= LONGEST and not NOT_ALLOWED.search(name):
        return name
    suffix = blake2b(name.encode(), digest_size=4).hexdigest()
    return f"{NOT_ALLOWED.sub('_', name).strip('_')[: LONGEST - len(suffix) - 1]}_{suffix}"
