"""Reads Graphviz DOT. Graphviz's own parser is not used, since it sets no limits and prints its errors."""

import re
from collections.abc import Iterator
from html import unescape
from itertools import pairwise
from typing import NamedTuple

from .diagram import ARROW_WORDS, Diagram, kind_among, plain_text, skeleton
from .reading import MAX_DEPTH, TOO_DEEP, BadFile, Loaded

GAP = r"(?:\s|//[^\n]*|#[^\n]*|/\*.*?\*/)*+"
OPENING = re.compile(
    rf'{GAP}(?:strict\s+)?(?:di)?graph\b{GAP}(?:[\w.]+|"[^"]*")?{GAP}\{{', re.DOTALL | re.IGNORECASE
)
TOKEN = re.compile(
    rf'(?P<gap>{GAP})(?:"(?P<quoted>(?:[^"\\]|\\.)*+)"|(?P<word>-?[\w.]+)|(?P<sign>->|--|[^\s"])|\Z)',
    re.DOTALL,
)
ANGLE = re.compile(r"[<>]")


class Token(NamedTuple):
    kind: str
    text: str
    line: int


def is_dot(text: str) -> bool:
    return bool(OPENING.match(text))


def parse(text: str) -> Loaded:
    parser = _Parser(text)
    parser.keyword("strict")
    parser.advance()
    parser.diagram.name = "" if parser.at("{") else parser.name()
    parser.body({"node": {}, "edge": {}}, 1)
    if parser.token.kind != "end":
        raise BadFile(
            "There is more after the graph's closing brace. Keep one graph in each file.", parser.token.line
        )
    return skeleton(parser.diagram)


def _tokens(text: str) -> Iterator[Token]:
    at, line = 0, 1
    while True:
        found = TOKEN.match(text, at)
        if not found:
            raise BadFile(
                "A quote opens here and never closes.", text.count("\n", 0, text.index('"', at)) + 1
            )
        line += found["gap"].count("\n")
        start, at = found.end("gap"), found.end()
        if found["sign"] == "<":
            depth = 1
            while depth and (angle := ANGLE.search(text, at)):
                depth, at = depth + (1 if angle[0] == "<" else -1), angle.end()
            yield Token("quoted", plain_text(text[start + 1 : at - 1]).replace("\\", "\\\\"), line)
        elif found.lastgroup in ("quoted", "word", "sign"):
            yield Token(found.lastgroup, found[found.lastgroup], line)
        else:
            yield Token("end", "", line)
        line += text.count("\n", start, at)


def _label(written: str, key: str = "") -> str:
    escapes = {"n": " ", "l": " ", "r": " ", "\n": "", "N": key}
    text = re.sub(r"\\(.)", lambda found: escapes.get(found[1], found[1]), written, flags=re.DOTALL)
    return " ".join(unescape(text).split())


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = _tokens(text)
        self.token = next(self.tokens)
        self.diagram = Diagram()

    def advance(self) -> Token:
        token, self.token = self.token, next(self.tokens)
        return token

    def at(self, *signs: str) -> bool:
        return self.token.kind == "sign" and self.token.text in signs

    def sign(self, *signs: str) -> bool:
        return self.at(*signs) and bool(self.advance())

    def keyword(self, *words: str) -> str:
        return (
            self.advance().text.lower()
            if self.token.kind == "word" and self.token.text.lower() in words
            else ""
        )

    def missing(self, wanted: str) -> BadFile:
        place = "at the end" if self.token.kind == "end" else f"before “{self.token.text[:30]}”"
        return BadFile(f"{wanted} is missing {place}.", self.token.line)

    def name(self) -> str:
        if self.token.kind not in ("word", "quoted"):
            raise self.missing("A closing brace or bracket" if self.token.kind == "end" else "A name")
        text = self.advance().text
        while self.sign("+"):
            text += self.advance().text
        return text

    def attributes(self) -> dict[str, str]:
        found = {}
        while self.sign("["):
            while not self.sign("]"):
                key = self.name()
                if not self.sign("="):
                    raise self.missing("“=” or “]”")
                found[key] = self.name()
                self.sign(",", ";")
        return found

    def body(self, inherited: dict[str, dict[str, str]], depth: int) -> list[str]:
        if depth > MAX_DEPTH:
            raise BadFile(TOO_DEEP, self.token.line)
        if not self.sign("{"):
            raise self.missing("“{”")
        defaults = {"node": dict(inherited["node"]), "edge": dict(inherited["edge"]), "graph": {}}
        members: list[str] = []
        while not self.sign("}"):
            if scope := self.keyword("node", "edge", "graph"):
                defaults[scope] |= self.attributes()
            elif not self.sign(";"):
                members += self.statement(defaults, depth)
        if depth == 1:
            self.diagram.name = _label(defaults["graph"].get("label", self.diagram.name))
            self.diagram.direction = (
                "LR" if defaults["graph"].get("rankdir", "").upper() in ("LR", "RL") else "TB"
            )
        return list(dict.fromkeys(members))

    def statement(self, defaults: dict[str, dict[str, str]], depth: int) -> list[str]:
        line = self.token.line
        ends = [self.end(defaults, depth)]
        while self.sign("->", "--"):
            ends.append(self.end(defaults, depth))
        attributes = self.attributes()
        if len(ends) == 1:
            for key in ends[0]:
                self.describe(key, attributes)
        attributes = defaults["edge"] | attributes
        style = attributes.get("style", "")
        label, dotted = (
            _label(attributes.get("label", attributes.get("xlabel", ""))),
            "dotted" in style or "dashed" in style,
        )
        if (words := ARROW_WORDS.get(attributes.get("class", ""))) and not label.startswith(words):
            label = f"{words}: {label}" if label else words
        for sources, targets in pairwise(ends) if "invis" not in style else ():
            if attributes.get("dir") != "back":
                self.diagram.join(sources, targets, label, dotted, line)
            if attributes.get("dir") in ("back", "both"):
                self.diagram.join(targets, sources, label, dotted, line)
        return [key for keys in ends for key in keys]

    def end(self, defaults: dict[str, dict[str, str]], depth: int) -> list[str]:
        if self.keyword("subgraph") and not self.at("{"):
            self.name()
        if self.at("{"):
            return self.body(defaults, depth + 1)
        keys: list[str] = []
        while not keys or self.sign(","):
            line, key = self.token.line, self.name()
            if self.sign("="):
                defaults["graph"][key] = self.name()
                return []
            while self.sign(":"):
                self.name()
            if key not in self.diagram.boxes:
                self.diagram.box(key, line).label = _label(key)
                self.describe(key, defaults["node"])
            keys.append(key)
        return keys

    def describe(self, key: str, attributes: dict[str, str]) -> None:
        box = self.diagram.boxes[key]
        box.label = _label(attributes.get("label", ""), key) or box.label
        if "shape" in attributes:
            box.kind = "decision" if attributes["shape"] == "diamond" else "agent"
        box.kind = kind_among(attributes.get("class", "")) or box.kind
