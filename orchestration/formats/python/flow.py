"""Turns a function into steps: each send is an agent, each if a decision and each loop a loop arrow."""

import ast
from collections.abc import Sequence
from copy import deepcopy

from .frames import LOOPS, Exit, Frame, changed_in, own_nodes
from .program import defaults_of
from .rewriting import Rewriter, Unreadable, name
from .sends import SET_UP, Loop, Sends
from .values import Function, Made, Scope

LOOP_BUDGET = 100
LONGEST_TITLE = 40
BOOKKEEPING = {
    "beliefs",
    "decay_all_beliefs",
    "get_agent_belief",
    "update_agent_belief",
    "clear_history",
    "get_profile",
    "close",
}


class Flow(Sends):
    def compile(self, scope: Scope) -> None:
        frame, self.scope = Frame(scope), scope
        definition = scope.definition
        parameters = definition.args.args + definition.args.kwonlyargs if definition else []
        defaults = defaults_of(definition) if definition else {}
        for parameter in [one.arg for one in parameters if not isinstance(scope.names.get(one.arg), Made)]:
            given = "input"
            if self.has_request:
                default = self.static(defaults[parameter], frame) if parameter in defaults else None
                self.answers.add(given := self.draft.new_name(parameter, "value"))
                kind = {bool: "yes_no", int: "whole_number", float: "number"}.get(type(default), "text")
                usable = isinstance(default, str | int | float)
                self.draft.data.setdefault("inputs", {})[given] = {
                    "type": kind,
                    "default": default if usable else None,
                }
            self.has_request = True
            self.bind(frame, parameter, name(given))
        self.block(scope.body, frame)
        self.flush()

    def block(self, statements: Sequence[ast.stmt], frame: Frame) -> None:
        for statement in statements:
            if not (self.open or self.unfinished):
                return
            self.reading.program.spend(10, statement.lineno)
            try:
                self.statement(statement, frame)
            except Unreadable as error:
                self.draft.note(f"This statement was left out. {error.problem}", error.line)

    def statement(self, statement: ast.stmt, frame: Frame) -> None:
        jumps = (
            (ast.Return, ast.Raise)
            if isinstance(statement, LOOPS)
            else (ast.Return, ast.Raise, ast.Break, ast.Continue)
        )
        plain = not self.has_steps(statement, frame) and not any(
            isinstance(one, jumps) for one in own_nodes([statement])
        )
        match statement:
            case ast.Pass() | ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant()) | ast.ClassDef():
                pass
            case ast.FunctionDef(own) | ast.AsyncFunctionDef(own):
                frame.scope.names[own] = Function(statement, frame.scope)
            case ast.If(ast.Compare(ast.Name("__name__")), body):
                self.block(body, frame)
            case ast.Assign(value=ast.Call(ast.Name(kind))) if kind in SET_UP or kind == self.team.kind:
                pass
            case ast.Expr(ast.Call(ast.Name(kind))) if kind in SET_UP:
                pass
            case ast.Expr(
                ast.Call(ast.Name("print") | ast.Attribute(ast.Name("logging" | "logger" | "log")), shown)
            ):
                for value in [one for one in shown if self.has_steps(one, frame)]:
                    self.rewritten(value, frame)
            case ast.Expr() if plain and any(
                getattr(one, "attr", "") in BOOKKEEPING for one in ast.walk(statement)
            ):
                self.draft.note("Beliefs, history and profiling were left out.", statement.lineno)
            case ast.Assign([ast.Name(local)], value) | ast.AnnAssign(
                ast.Name(local), value=ast.expr() as value
            ):
                self.assign(local, value, frame)
            case ast.Return(value):
                self.give(self.rewritten(value, frame) if value else None, frame)
            case ast.Raise():
                self.add_script("Fail", [self.rewritten(statement, frame)])
                self.open = []
            case ast.Break() | ast.Continue() if self.loops:
                loop = self.loops[-1]
                (loop.breaks if isinstance(statement, ast.Break) else loop.continues).extend(
                    self.take_exits()
                )
            case ast.If() if not plain:
                self.branch(statement, frame)
            case ast.While() | ast.For() if not plain:
                self.loop(statement, frame)
            case ast.Try() | ast.With() | ast.AsyncWith() if not plain:
                self.draft.note(
                    "Only the body of this block was imported. A step that fails ends the run.",
                    statement.lineno,
                )
                self.block(
                    [
                        *statement.body,
                        *getattr(statement, "orelse", ()),
                        *getattr(statement, "finalbody", ()),
                    ],
                    frame,
                )
            case ast.Expr() | ast.Assign() | ast.AugAssign():
                if not isinstance(
                    getattr(done := self.rewritten(statement, frame), "value", None), ast.Name
                ) or not isinstance(done, ast.Expr):
                    self.run(done)
            case _ if plain:
                rewriter = Rewriter(self, frame)
                rewriter.own = {
                    one
                    for one in changed_in([statement])
                    if one not in self.answers
                    and one not in frame.variables
                    and one not in frame.meanings
                    and frame.only_within(one, statement, statement)
                }
                self.run(rewriter.visit(deepcopy(statement)))
            case _:
                raise Unreadable("Sends can be read inside if, for and while only.", statement.lineno)

    def assign(self, local: str, value: ast.expr, frame: Frame) -> None:
        if not (isinstance(value, ast.IfExp) and self.has_steps(value, frame)):
            self.bind(frame, local, self.rewritten(value, frame))
            return
        frame.changing.add(local)
        target = ast.Name(local, ast.Store())
        yes, no = (ast.Assign([target], arm, lineno=value.lineno) for arm in (value.body, value.orelse))
        self.branch(ast.If(value.test, [yes], [no]), frame)

    def give(self, value: ast.expr | None, frame: Frame) -> None:
        if frame.result and value:
            self.set(frame.result, value)
        elif value and not self.just_ran(value):
            self.compute("Answer", value)
        frame.returns += self.take_exits()

    def branch(self, statement: ast.If, frame: Frame) -> None:
        test = self.rewritten(statement.test, frame)
        _, self.open, otherwise = self.decide(_question(statement.test), test)
        self.block(statement.body, frame)
        ends, self.open = self.take_exits(), otherwise
        self.block(statement.orelse, frame)
        self.open = ends + self.take_exits()

    def loop(self, statement: ast.While | ast.For, frame: Frame) -> None:
        times = self.times(statement, frame) if isinstance(statement, ast.For) else None
        done: list[Exit] = []
        if times:
            head = self.add("repeat", kind="decision", name=f"Repeat {times} times")
        elif isinstance(statement, ast.For):
            left = self.new_variable("items left")
            self.set(left, ast.Call(name("list"), [self.rewritten(statement.iter, frame)], []))
            head, self.open, done = self.decide("Any left?", name(left))
            frame.changing |= set(changed_in([statement.target]))
            target = self.rewritten(statement.target, frame)
            self.run(ast.Assign([target], ast.parse(f"{left}.pop(0)", mode="eval").body, lineno=0))
        elif self.has_steps(statement.test, frame) or isinstance(statement.test, ast.Constant):
            head = self.add("repeat", kind="decision", name="Repeat")
            if not isinstance(statement.test, ast.Constant):
                _, self.open, done = self.decide(
                    _question(statement.test), self.rewritten(statement.test, frame)
                )
        else:
            head, self.open, done = self.decide(
                _question(statement.test), self.rewritten(statement.test, frame)
            )
        self.loops.append(loop := Loop())
        self.block(statement.body, frame)
        self.loops.pop()
        self.open = self.take_exits() + loop.continues
        if times and self.open:
            done = [(self.add("again", kind="decision", name="Again?"), {})]
            self.lead(done, head, loop=times - 1, carry_on=True)
        elif self.open:
            self.lead(self.open, head, loop=LOOP_BUDGET)
            self.draft.note(f"This loop repeats at most {LOOP_BUDGET} times.", statement.lineno)
        self.open = done
        self.block(statement.orelse, frame)
        self.open = self.take_exits() + loop.breaks

    def times(self, statement: ast.For, frame: Frame) -> int | None:
        """How often a loop runs, if that is fixed and its counter is not used."""
        match statement:
            case ast.For(ast.Name(counter), ast.Call(ast.Name("range"), [count])) if not self.has_steps(
                count, frame
            ):
                is_used = any(
                    getattr(node, "id", "") == counter for one in statement.body for node in ast.walk(one)
                )
                limit = getattr(self.rewritten(count, frame), "value", None)
                return limit if isinstance(limit, int) and limit > 0 and not is_used else None
        return None


def _question(test: ast.expr) -> str:
    text = ast.unparse(test).replace(".content", "")
    return f"{text[:LONGEST_TITLE]}{'…' * (len(text) > LONGEST_TITLE)}?"
