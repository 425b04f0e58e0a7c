"""Each method is run twice, by Python and as an imported workflow, and must send and return the same."""

import re
from textwrap import dedent, indent
from types import SimpleNamespace

import pytest

from tests.formats.helpers import arrows, errors, imported, run

IMPORTS = "from choreo_mini import AgentNode, LLM, ServiceNode, Workflow\n"
PROGRAM = """
import re
ROUNDS = 3

def words(text):
    return re.findall(r"[a-z]+", text)

class Desk(Workflow):
    def __init__(self, llm=None):
        super().__init__("desk")
        self.writer = AgentNode(self, "Writer", role="Writes", llm=llm)
        self.critic = AgentNode(self, "Critic", system_prompt="Criticises", llm=llm)
        self.split = ServiceNode(self, "split", service_fn=words)
        self.mark = "!"
        self.count = 0

    def polish(self, text, twice=False):
        if twice:
            return self.send("Critic", self.send("Critic", text).content).content
        return text + self.mark

    def handle(self, question):
"""
METHODS = {
    "a chain": """
        draft = self.send("Writer", question)
        return self.send("Critic", f"Check {{this}} {{{{ too }}}}: {draft.content}").content
    """,
    "branches": """
        kind = self.send("Critic", question).content.strip().lower()
        if "9" in kind:
            reply = self.send("Writer", "nine").content
        elif "1" in kind:
            reply = self.send("Writer", "one " + kind).content
        else:
            return "nothing"
        return reply.upper()
    """,
    "a counted loop": """
        draft = question
        for _ in range(ROUNDS):
            draft = self.send("Writer", draft).content
        return draft
    """,
    "a loop left early": """
        draft = self.send("Writer", question).content
        for attempt in range(5):
            verdict = self.send("Critic", f"{attempt}: {draft}")
            if "4" in verdict.content:
                break
            draft = self.send("Writer", verdict.content).content
        return f"{draft} / {verdict.content}"
    """,
    "a while loop with a counter": """
        while self.count < 2:
            self.count += 1
            last = self.send("Writer", f"pass {self.count}")
        return last.content
    """,
    "a send in the loop's test": """
        while "3" not in self.send("Critic", question).content:
            continue
        return "passed"
    """,
    "a return from an endless loop": """
        while True:
            reply = self.send("Writer", question).content
            if reply.endswith("2"):
                return reply
    """,
    "items, a service and a list": """
        found = []
        for word in self.split.execute(self, question):
            if len(word) < 3:
                continue
            found.append(self.send("Writer", word).content)
        total = 0
        for one in found:
            total += len(one)
        return f"{total}: " + ", ".join(one.upper() for one in found)
    """,
    "nested loops": """
        for _ in range(2):
            for _ in range(2):
                question = self.send("Writer", question).content
            question = self.send("Critic", question).content
        return question
    """,
    "helpers and a receiver chosen while running": """
        who = "Critic" if "rivers" in question else "Writer"
        first = self.send(who, self.polish(question)).content
        return self.polish(first, twice=True)
    """,
}


def by_python(source, question):
    sent = []

    class Workflow:
        def __init__(self, name):
            pass

        def send(self, agent, text):
            sent.append((agent, text))
            return SimpleNamespace(content=f"reply {len(sent)}")

    def service(_workflow, _name, service_fn):
        return SimpleNamespace(execute=lambda _workflow, *given: service_fn(*given))

    names = {"Workflow": Workflow, "AgentNode": lambda *_, **__: None, "ServiceNode": service}
    exec(source, names)
    return names["Desk"]().handle(question), sent


@pytest.mark.parametrize("method", METHODS)
def test_the_imported_workflow_does_what_the_method_does(method):
    source = PROGRAM + indent(dedent(METHODS[method]), " " * 8)
    answer, sent = by_python(source, "on big rivers")
    workflow, notes = imported(IMPORTS + source)
    assert errors(workflow) == []
    assert not [note for note in notes if re.search("sandbox|This statement", note)]

    summary, requests = run(workflow, [f"reply {number + 1}" for number in range(len(sent))], "on big rivers")
    assert summary.output == answer
    for request, (agent, text) in zip(requests, sent, strict=True):
        assert {"Writer": "Writes", "Critic": "Criticises"}[agent] in request.system
        assert text in request.text


def test_a_plain_chain_is_drawn_as_just_its_agents():
    workflow, _ = imported(IMPORTS + PROGRAM + indent(dedent(METHODS["a chain"]), " " * 8))
    assert arrows(workflow) == [("writer", "then", "critic")]
    assert (workflow.name, workflow.nodes["writer"].task) == ("desk", "{{ input }}")


def test_a_workflow_built_in_a_function_is_read_with_its_model():
    workflow, notes = imported("""
        from choreo_mini import AgentNode, LLM, Workflow
        def main():
            flow = Workflow("ops")
            llm = LLM(endpoint="https://models.example.org/v1", model="small", api_key="hunter2")
            AgentNode(flow, "Clerk", role="Files things", llm=llm)
            request = input("What? ")
            flow.beliefs.observe("asked", request)
            names = [flow.send("Clerk", word) for word in request.split()]
            print(flow.send("Clerk", request).content)
    """)
    assert list(workflow.nodes) == ["clerk"]
    assert workflow.nodes["clerk"].task == "{{ input }}"
    assert workflow.models["small"].connection == "models.example.org"
    assert sorted(note[:6] for note in notes) == ["Line 4", "Line 4", "Line 7", "Line 8"]
