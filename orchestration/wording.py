"""Pieces of the sentences that people read."""

from collections.abc import Iterable
from difflib import get_close_matches


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A question to append to a message, if one of the choices is spelled much like `word`."""
    spellings = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower(), spellings, n=1, cutoff=0.65)
    return f" Did you mean “{spellings[close[0]]}”?" if close else ""
