"""Real runs, against the scripted model, for the player to play."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from orchestration import tools
from orchestration.assets import folder
from orchestration.engine.execution import Execution, Job
from orchestration.engine.logfile import MemoryStore
from orchestration.formats.load import load
from orchestration.formats.yaml_file import parse
from orchestration.llm import client
from orchestration.spec.presets import Preset
from orchestration.tools.host import Host
from tests.support.scripted import MODEL, ScriptedServer, call, say

TRIAGE_FILE = folder("fixtures") / "workflows/support-triage.yaml"
PRESET = Preset(connection="scripted", model=MODEL, input_price=2, output_price=10)
REQUEST = "The app crashes when I open it."
FINDING = "Version 4.2 crashes at launch when the saved login has expired. Fixed in 4.3."
ANSWER = "This is a **known problem** in version 4.2.\n\n1. Update to 4.3.\n2. Sign out and in again."

NEWSLETTER = """
name: Newsletter
nodes:
  topics:
    kind: python
    name: Pick topics
    code: |
      def main():
          return ["Tides", "Bees", "Maps"]
    then: [research]
  research:
    name: Research
    instructions: Look into the topic.
    for_each: topics
    then: [draft]
  draft:
    name: Draft
    instructions: Write the letter.
    gate: {contains: [Dear], retries: 1}
    then: [review]
  review:
    kind: workflow
    name: Review
    workflow:
      name: Editing desk
      nodes:
        facts: {name: Fact check, instructions: Check the facts., then: [editor]}
        editor: {name: Editor, instructions: Give a verdict.}
    then:
      - {to: draft, if: '"again" in output.lower()', loop: 2}
      - {to: legal, if: '"lawyer" in output'}
      - {to: approve, otherwise: true}
  legal: {name: Legal, instructions: Weigh the risk.}
  approve: {kind: person, name: Approve, ask: 'Send it?'}
"""


def on_scripted_model(workflow):
    if isinstance(workflow, str):
        workflow = parse(workflow).workflow
    return workflow.model_copy(update={"models": {"main": PRESET}})


def record(workflow, script=(), *, text=REQUEST, variables=None, rehearsal=False, history=(), **options):
    """The run's events. It runs in a thread, as asyncio.run cannot work beside Playwright."""
    store = MemoryStore()

    async def run(server):
        job = Job(workflow, input=text, variables=variables or {}, rehearsal=rehearsal)
        models = client.Models(rehearse=True) if rehearsal else server.models()
        try:
            await Execution(job, models=models, host=Host(), store=store, history=history, **options).run()
        finally:
            await client.close()
            await tools.close()

    with ScriptedServer(script) as server, ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, run(server)).result()
    return [*history, *store.events]


def triage_workflow():
    return on_scripted_model(load(TRIAGE_FILE).workflow)


def triage_script(delay=0.02):
    replies = [
        call("transfer_to_tech", reason="A crash is a technical problem."),
        call("call_researcher", input="Any known crashes at launch?"),
        say(FINDING, thinking="The symptom matches ticket 88.", tokens=(300, 80)),
        say(ANSWER),
    ]
    return [reply.after(delay) for reply in replies]


@cache
def triage():
    workflow = triage_workflow()
    return workflow, record(workflow, triage_script(), variables={"customer": "Customer 4711"})


@cache
def newsletter():
    """Fans out, retries under a gate, loops through a sub-workflow, and ends waiting for a person."""
    workflow = on_scripted_model(NEWSLETTER)
    script = {
        "Look into": lambda asked: say(f"Notes on {asked.last[-40:]}").after(0.03),
        "Write the letter": ["A curt note.", "Dear reader, first try.", "Dear reader, second try."],
        "Check the facts": "All true.",
        "Give a verdict": ["Write it again.", "Good to go."],
    }
    return workflow, record(workflow, script, text="This week’s letter")
