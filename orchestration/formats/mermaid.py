"""Mermaid flowcharts, written and read."""

import re

from orchestration.spec import Edge, Then, WorkflowSpec

from .diagram import ARROW_WORDS, Diagram, kind_among, plain_text, skeleton
from .reading import MAX_DEPTH, BadFile, Loaded

BRACKETS = {"agent": "()", "decision": "{}", "workflow": "[[]]", "person": "([])"}
STROKES = {"then": "-->", "calls": "-.->", "handoffs": "==>"}

OPENING = re.compile(
    r"^[ \t]*(?:flowchart(?:-elk)?|graph)(?:[ \t]+(TB|TD|BT|LR|RL))?[ \t]*(?:;|$|(?=%%))",
    re.MULTILINE | re.IGNORECASE,
)
OTHER_DIAGRAM = re.compile(r"^[ \t]*(\w+Diagram(?:-v2)?|gantt|mindmap|journey)[ \t]*$", re.MULTILINE)
GAP = re.compile(r"(?:[\s;]+|%%[^\n]*)*")
END_OF_STATEMENT = re.compile(r"[ \t]*(?:;|\n|%%|\Z)")
DECORATION = re.compile(
    r"(?:classDef|class|style|linkStyle|direction)[ \t]+\w[^\n;]*|(?:click[ \t]+\w|accTitle|accDescr)[^\n]*"
)
SUBGRAPH = re.compile(r"subgraph\b[ \t]*([^\[\n;]*)[^\n;]*")
SUBGRAPH_END = re.compile(r"end(?=[ \t]*(?:;|\n|%%|\Z))")
BOX_ID = re.compile(r"\s*((?:[\w\\]|[-.:](?=\w))+)[ \t]*")
SHAPE = re.compile(r"\(\(\(|\(\(|\(\[|\[\[|\[\(|\{\{|\[[/\\]|[\[({>]")
CLOSING = {
    "(((": r"\)\)\)", "((": r"\)\)", "([": r"\]\)", "[[": r"\]\]", "[(": r"\)\]", "{{": r"\}\}",
    "[/": r"[/\\]\]", "[\\": r"[/\\]\]", "[": r"\]", "(": r"\)", "{": r"\}", ">": r"\]",
}  # fmt: skip
LABELS = {
    opening: re.compile(rf'[ \t]*"([^"]*)"[ \t]*{closing}|([^\n]*?){closing}')
    for opening, closing in CLOSING.items()
}
PROPERTIES = re.compile(r'@\{((?:"[^"]*"|[^}"])*)\}')
CLASS = re.compile(r":::([\w-]*\w)")
AND = re.compile(r"[ \t]*&")
LINK = re.compile(
    r"\s*(?:\w+@)?(?P<back><)?(?:(?P<stroke>-{2,}+>|-{2,}+[ox]|-{3,}|={2,}+[>ox]|={3,}|-\.+-[>ox]?|~{3,})"
    r'(?:[ \t]*\|(?P<piped>"[^"]*"|[^|\n]*)\|)?'
    r'|(?P<opening>--|==|-\.)(?P<inline>[ \t]*"[^"]*"[ \t]*|[^\n]{1,1000}?)'
    r"(?:-{2,}[>ox-]|={2,}[>ox=]|\.+-[>ox]?))"
)


def dump(workflow: WorkflowSpec) -> str:
    keys = {node_id: f"n{place}" for place, node_id in enumerate(workflow.nodes, 1)}
    lines = [f"flowchart {workflow.direction}", '    __start__(("Start"))']
    for node_id, node in workflow.nodes.items():
        brackets = BRACKETS.get(node.kind, "[]")
        half = len(brackets) // 2
        box = f"{keys[node_id]}{brackets[:half]}{_quoted(workflow.name_of(node_id))}{brackets[half:]}"
        lines.append(f"    {box}" if node.kind == "agent" else f"    {box}:::{node.kind}")
    lines += [f"    __start__ --> {keys[start]}" for start in workflow.starts if start in keys]
    for edge in workflow.edges():
        if edge.arrow.to in keys:
            label = f"|{_quoted(text)}|" if (text := _edge_label(edge)) else ""
            lines.append(f"    {keys[edge.source]} {STROKES[edge.kind]}{label} {keys[edge.arrow.to]}")
    return "\n".join(lines) + "\n"


def _edge_label(edge: Edge) -> str:
    arrow = edge.arrow
    if not isinstance(arrow, Then):
        return ": ".join(filter(None, [ARROW_WORDS[edge.kind], arrow.when]))
    return (
        arrow.when
        or (arrow.if_ and f"if {arrow.if_}")
        or "otherwise" * arrow.otherwise
        or "rejected" * arrow.rejected
    )


def _quoted(text: str) -> str:
    return (
        '"'
        + re.sub(r'["#&<>`|%\\$*]', lambda found: f"#{ord(found[0])};", " ".join(text.split()) or " ")
        + '"'
    )


def is_mermaid(text: str) -> bool:
    """Whether a diagram opens the text, or a fenced block in it, after any front matter and comments."""
    start = text.find("```mermaid")
    body = text[start + len("```mermaid") :] if start >= 0 and not re.search(r"^nodes:", text, re.M) else text
    body = re.sub(r"\A\s*(```\w*\n)?\s*(---\n.*?\n---\n)?", "", body, flags=re.DOTALL)
    first = next(
        (line for line in body.split("\n") if line.strip() and not line.lstrip().startswith("%%")), ""
    )
    return bool(OPENING.match(first) or OTHER_DIAGRAM.match(first))


def parse(text: str) -> Loaded:
    opening = OPENING.search(text)
    if not opening:
        raise BadFile("Only Mermaid flowcharts can be read. They start with “flowchart” or “graph”.")
    title = re.search(r"^title:(.*)", text[: opening.start()], re.MULTILINE)
    diagram = Diagram(
        title[1].strip(" \"'") if title else "", "LR" if (opening[1] or "").upper() in ("LR", "RL") else "TB"
    )
    fence = re.compile(r"^[ \t]*```", re.MULTILINE).search(text, opening.end())
    _Parser(text[: fence.start() if fence else None], opening.end(), diagram).read()
    return skeleton(diagram)


def _label(written: str) -> str:
    text = written.strip().removeprefix('"').removesuffix('"')
    if text.startswith("`"):
        text = text.strip("`").replace("**", "")
    return plain_text(re.sub(r"(?<!&)#(\w+);", lambda found: f"&{'#' * found[1].isdigit()}{found[1]};", text))


class _Parser:
    def __init__(self, text: str, start: int, diagram: Diagram) -> None:
        self.text, self.at, self.diagram = text, start, diagram
        self.line = text.count("\n", 0, start) + 1
        self.groups: dict[str, list[str]] = {}
        self.open_groups: list[str] = []

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
            self.line += found[0].count("\n")
        return found

    def stuck(self, wanted: str) -> BadFile:
        rest = self.text[self.at : self.at + 30].split("\n")[0].strip()
        return BadFile(f"{wanted} {f'before “{rest}”' if rest else 'at the end of the line'}.", self.line)

    def read(self) -> None:
        while self.take(GAP) and self.at < len(self.text):
            if group := self.take(SUBGRAPH):
                if len(self.open_groups) >= MAX_DEPTH:
                    raise BadFile(f"Groups can be nested at most {MAX_DEPTH} deep.", self.line)
                self.open_groups.append(group[1].strip())
                self.groups[group[1].strip()] = []
                self.diagram.draft.note("The steps of this group are kept, but not the group.", self.line)
            elif self.open_groups and self.take(SUBGRAPH_END):
                self.open_groups.pop()
            elif not self.take(DECORATION):
                self.statement()
        self.dissolve_groups()

    def statement(self) -> None:
        sources = self.boxes()
        while link := self.take(LINK):
            targets, stroke = self.boxes(), link["stroke"] or link["opening"]
            label = _label(link["piped"] or link["inline"] or "")
            if "~" not in stroke:
                self.diagram.join(sources, targets, label, "." in stroke, self.line)
            if link["back"]:
                self.diagram.join(targets, sources, label, "." in stroke, self.line)
            sources = targets
        if not END_OF_STATEMENT.match(self.text, self.at):
            raise self.stuck("An arrow such as --> is missing")

    def boxes(self) -> list[str]:
        keys = [self.box()]
        while self.take(AND):
            keys.append(self.box())
        return keys

    def box(self) -> str:
        if not (found := self.take(BOX_ID)):
            raise self.stuck("A step's name is missing")
        box = self.diagram.box(found[1], self.line)
        if shape := self.take(SHAPE):
            if not (label := self.take(LABELS[shape[0]])):
                raise BadFile(f"The bracket after “{found[1]}” never closes.", self.line)
            box.label = _label(label[1] or label[2] or "") or found[1]
            box.kind = "decision" if shape[0] == "{" else "agent"
        elif properties := self.take(PROPERTIES):
            if label := re.search(r'label:\s*("[^"]*"|[^,]*)', properties[1]):
                box.label = _label(label[1])
            if re.search(r'shape:\s*"?(diam|decision|question)', properties[1]):
                box.kind = "decision"
        if style := self.take(CLASS):
            box.kind = kind_among(style[1]) or box.kind
        for group in self.open_groups:
            self.groups[group].append(found[1])
        return found[1]

    def dissolve_groups(self) -> None:
        """An arrow to a group leads to its first steps, and one from it leaves its last steps."""
        diagram = self.diagram
        for group in reversed([group for group in self.groups if group in diagram.boxes]):
            members = [
                key for key in dict.fromkeys(self.groups[group]) if key in diagram.boxes and key != group
            ]
            if not members:
                continue
            inside = set(members)
            inner = [line for line in diagram.lines if line.source in inside and line.target in inside]
            entered, left = {line.target for line in inner}, {line.source for line in inner}
            first = [key for key in members if key not in entered] or members[:1]
            last = [key for key in members if key not in left] or members[-1:]
            touching = [line for line in diagram.lines if group in line[:2]]
            diagram.lines = [line for line in diagram.lines if group not in line[:2]]
            for source, target, label, dotted in touching:
                sources, targets = (
                    last if source == group else [source],
                    first if target == group else [target],
                )
                diagram.join(sources, targets, label, dotted, self.line)
            del diagram.boxes[group]
