"""troop's and Swarm's Agent. A function that returns an agent is a handoff, and any other is a tool."""

import ast
from typing import Any

from ..draft import template
from .reading import Reading
from .scripts import add_tool, copy_of
from .values import Function, Made, RunVariables, Text

THEIR_VARIABLES = "context_variables"
DEFAULTS = {"name": "Agent", "model": "gpt-4o", "instructions": "You are a helpful agent."}


def read(reading: Reading) -> bool:
    program, draft = reading.program, reading.draft
    agents = program.find("Agent")
    if not agents:
        return False
    runs = [run for run in program.find("run", "run_demo_loop") if _first_agent(run) in agents]
    variables = RunVariables()
    override = reading.text(runs[0], "model_override") if runs else ""
    for agent in agents:
        name = reading.text(agent, "name") or agent.variable or DEFAULTS["name"]
        choice: dict[str, Any] = {"tool_choice": reading.plain(agent, "tool_choice")}
        model = draft.preset(override or reading.text(agent, "model") or DEFAULTS["model"], **choice)
        instructions = _instructions(reading, agent, variables)
        # troop makes one turn's calls in order, so that each sees the variables that the last one set.
        agent.get("parallel_tool_calls")
        reading.ids[agent] = draft.add(
            name, name=name, instructions=instructions, model=model, parallel_calls=False
        )
    for agent in agents:
        for function in reading.each(agent, "functions"):
            if isinstance(function, Function):
                _add_function(reading, reading.ids[agent], function)
            else:
                reading.unreadable("One of the functions", function, agent.line)
    draft.data["variables"] = variables.read
    if runs:
        _read_run(reading, runs[0])
    else:
        targets = {arrow["to"] for node in draft.nodes.values() for arrow in node.get("handoffs", ())}
        draft.data["start"] = [
            next((key for key in reading.ids.values() if key not in targets), reading.ids[agents[0]])
        ]
    return True


def _first_agent(run: Made) -> Any:
    return run.get("agent", 0) or run.get("starting_agent")


def _read_run(reading: Reading, run: Made) -> None:
    data = reading.draft.data
    data["start"] = [reading.ids[_first_agent(run)]]
    if isinstance(given := reading.plain(run, THEIR_VARIABLES, 2 if run.kind == "run" else 1), dict):
        data["variables"] |= given
    if isinstance(turns := reading.plain(run, "max_turns"), int):
        data["limits"] = {"model_calls": turns}
    match run.get("messages", 1):
        case [*_, {"content": str(request)}]:
            data["sample_input"] = request


def _instructions(reading: Reading, agent: Made, variables: RunVariables) -> str:
    given = agent.get("instructions")
    if not isinstance(given, Function):
        return DEFAULTS["instructions"] if given is None else reading.words(agent, "instructions")
    text = reading.program.call_function(given, [variables], {}, agent.line)
    if isinstance(text, str | Text):
        return template(*text.pieces) if isinstance(text, Text) else template(text)
    reading.unreadable("What this function gives as instructions", text, given.definition.lineno)
    return ""


def _add_function(reading: Reading, source: str, function: Function) -> None:
    main = copy_of(function, "main")
    docstring = ast.get_docstring(main) or ""
    statements = main.body[bool(docstring) :]
    only_returns = len(statements) == 1 and isinstance(statements[0], ast.Return)
    rewrite = _AsTool(reading, function)
    main = rewrite.visit(main)
    for target in dict.fromkeys(rewrite.targets):
        reading.draft.link(source, target, "handoffs", when=" ".join(docstring.split()))
    if rewrite.targets and only_returns and not rewrite.updates:
        return
    if rewrite.targets:
        sentence = (
            "This function works and also hands off. It became a tool and a handoff, each the model's choice."
        )
        reading.draft.note(sentence, function.definition.lineno)
    if rewrite.updates and "variables" not in [
        parameter.arg for parameter in main.args.args + main.args.kwonlyargs
    ]:
        main.args.args.insert(0, ast.arg("variables"))
    reading.draft.link(source, add_tool(reading, function, main), "calls")


class _AsTool(ast.NodeTransformer):
    """Takes the agents out of what a function returns, and gives it Callsheet's name for the variables."""

    def __init__(self, reading: Reading, function: Function) -> None:
        self.reading, self.function = reading, function
        self.targets: list[str] = []
        self.updates = False

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg("variables") if node.arg == THEIR_VARIABLES else node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return (
            ast.copy_location(ast.Name("variables", node.ctx), node) if node.id == THEIR_VARIABLES else node
        )

    def visit_Return(self, node: ast.Return) -> list[ast.stmt]:
        self.generic_visit(node)
        match node.value:
            case ast.Call(ast.Name("Result") | ast.Attribute(attr="Result"), _, keywords):
                parts = {keyword.arg: keyword.value for keyword in keywords}
                passed_on = self.without_agents(parts["agent"]) if "agent" in parts else ast.Constant("")
                returns = ast.Return(parts.get("value", passed_on))
                if THEIR_VARIABLES not in parts:
                    return [returns]
                self.updates = True
                return [*ast.parse(f"variables.update({ast.unparse(parts[THEIR_VARIABLES])})").body, returns]
        return [ast.Return(node.value and self.without_agents(node.value))]

    def without_agents(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.IfExp):
            return ast.IfExp(node.test, self.without_agents(node.body), self.without_agents(node.orelse))
        is_reference = isinstance(node, ast.Name | ast.Attribute | ast.Subscript)
        agent = self.reading.program.value(node, self.function.scope) if is_reference else None
        if not (isinstance(agent, Made) and agent in self.reading.ids):
            return node
        self.targets.append(node_id := self.reading.ids[agent])
        return ast.Constant(f"Now hand off to {self.reading.draft.nodes[node_id].get('name', node_id)}.")
