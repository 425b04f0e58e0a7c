"""Keeps what a listener has heard equal to the reply that is finally used."""

from typing import Literal

from .types import OnText


class Listener:
    """Passes streamed text on, and takes it back when the reply turns out to be another."""

    def __init__(self, on_text: OnText) -> None:
        self._on_text = on_text
        self._text: list[str] = []
        self._spoke = False

    def hear(self, kind: Literal["text", "thinking", "restart"], text: str) -> None:
        self._spoke = True
        if kind == "text":
            self._text.append(text)
        self._on_text(kind, text)

    def hear_thinking(self, kind: Literal["text", "thinking", "restart"], text: str) -> None:
        if kind == "thinking":
            self.hear(kind, text)

    def restart(self) -> None:
        if self._spoke:
            self._on_text("restart", "")
        self._text, self._spoke = [], False

    def settle(self, text: str) -> None:
        """Makes what was heard equal to the final text."""
        if not text.startswith("".join(self._text)):
            self.restart()
        if rest := text[sum(map(len, self._text)) :]:
            self.hear("text", rest)
