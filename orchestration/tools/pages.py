"""A web page as text that a model can read: headings, paragraphs, lists, tables and links."""

import re
from contextlib import suppress
from html.parser import HTMLParser
from urllib.parse import urljoin

_UNSEEN = {"script", "style", "noscript", "template", "svg", "iframe", "nav", "select"}
_BREAKS = {
    **dict.fromkeys(
        ("p", "ul", "ol", "table", "blockquote", "pre", "section", "article", "title", "hr"), "\n\n"
    ),
    **dict.fromkeys(("div", "br", "tr", "dt", "dd", "header", "footer", "main", "aside", "figcaption"), "\n"),
    **{f"h{level}": f"\n\n{'#' * level} " for level in range(1, 7)},
    "li": "\n- ",
    "td": " | ",
    "th": " | ",
}


class _Reader(HTMLParser):
    def __init__(self, url: str) -> None:
        super().__init__()
        self.url = url
        self.parts: list[str] = []
        # The outermost element that is left out, and how many of its kind are open.
        self.unseen_tag, self.unseen = "", 0
        self.preformatted = False
        self.link = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _UNSEEN and not self.unseen:
            self.unseen_tag = tag
        self.unseen += tag == self.unseen_tag
        if self.unseen:
            return
        self.parts.append(_BREAKS.get(tag, ""))
        self.preformatted |= tag == "pre"
        if tag == "a" and (target := dict(attrs).get("href")) and not target.startswith("#"):
            with suppress(ValueError):
                self.link = urljoin(self.url, target)

    def handle_endtag(self, tag: str) -> None:
        if self.unseen:
            self.unseen -= tag == self.unseen_tag
        elif tag == "a":
            self.parts.append(f" ({self.link})" if self.link.startswith("http") else "")
            self.link = ""
        elif tag not in ("li", "tr") and _BREAKS.get(tag, "").startswith("\n"):
            self.parts.append("\n")
            self.preformatted &= tag != "pre"

    def handle_data(self, data: str) -> None:
        if not self.unseen:
            # Indentation is kept as no-break spaces until the lines have been trimmed.
            self.parts.append(data.replace(" ", "\xa0") if self.preformatted else re.sub(r"\s+", " ", data))


def page_text(html: str, url: str = "") -> str:
    reader = _Reader(url)
    # Browsers take "<![" as the start of a comment, where this parser can raise.
    reader.feed(html.replace("<![", "<! ["))
    reader.close()
    lines = (re.sub(" +", " ", line).strip(" ") for line in "".join(reader.parts).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).replace("\xa0", " ").strip()
