"""Makes this version's samples, which every later version must open: python -m tests.versions.make

Run it for each release that changes a format. It replaces the folder of the current version only.
"""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from tests.support.app import App
from tests.support.scripted import ScriptedServer, call
from tests.support.stacks import SQLITE
from tests.support.teams import connect, start

HERE = Path(__file__).parent
KEY = "sk-sample"
WORKFLOW = """\
callsheet: 1
name: Support triage
inputs:
  customer: {label: Customer name, default: the customer}
models:
  main: {connection: sample, model: scripted, temperature: 0.2}
nodes:
  triage:
    name: Triage 受付
    instructions: You are triage. Work out what {{ customer }} needs.
    handoffs:
    - {to: billing, when: refunds and invoices}
  billing:
    instructions: You are billing.
    calls: [word_count]
    gate:
      python: |
        def main(output):
            return 1
    then:
    - {to: approve, if: '"refund" in output.lower()'}
  word_count:
    kind: python
    code: |
      def main(text: str) -> int:
          return len(text.split())
  approve:
    kind: person
    ask: Send this reply?
"""
SCRIPT = {
    "are triage": call("transfer_to_billing"),
    "are billing": lambda asked: "Refund of €5." if asked.results[-1:] == ["2"] else COUNT,
    "": "Hello.",
}
COUNT = call("call_word_count", text="two words")


def fill(app, model, folder):
    """Uses the app as a team would. Returns the addresses that show what it then holds."""
    connect(app, model, name="sample", api_key=KEY)
    workflow = app.api("/workflows", {"source": WORKFLOW.replace("triage\n", "draft\n", 1)})["id"]
    app.api(f"/workflows/{workflow}", {"source": WORKFLOW}, method="PUT")
    finished, waiting = (start(app, workflow, "I paid twice.", wait=True)["id"] for _ in range(2))
    assert app.api(f"/runs/{finished}/answer", {"wait": True})["output"] == "Refund of €5."
    events = app.api(f"/runs/{finished}/events")
    (folder / "run.jsonl").write_text("".join(f"{json.dumps(event)}\n" for event in events))

    greeter = app.api("/workflows", {"source": "name: Greeter\nnodes: {greeter: {instructions: Greet.}}"})[
        "id"
    ]
    app.api(f"/workflows/{greeter}/cases", {"input": "Hi", "contains": ["Hello"]})
    tests = app.api(f"/workflows/{greeter}/tests", {"wait": True})["id"]
    app.api(f"/workflows/{greeter}/publication", {}, method="PUT")
    return [
        *("/connections", "/workflows", "/questions", "/published", f"/tests/{tests}"),
        *(f"/workflows/{workflow}", f"/workflows/{workflow}/runs", f"/workflows/{greeter}/cases"),
        *(f"/runs/{finished}", f"/runs/{waiting}"),
    ]


def shown(app, path):
    return json.loads(app.request(path)[1].replace(app.url, ""))


def keep_small(database, copy):
    with closing(sqlite3.connect(database, isolation_level=None)) as original:
        # The worker's name holds the machine's.
        original.execute("UPDATE runs_run SET worker = ''")
        original.executescript("PRAGMA journal_mode=DELETE; PRAGMA page_size=512; VACUUM")
    shutil.copy(database, copy)


def main():
    folder = HERE / version("callsheet")
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "data").mkdir(parents=True)
    (folder / "workflow.yaml").write_text(WORKFLOW)
    with tempfile.TemporaryDirectory() as data, ScriptedServer(SCRIPT, key=KEY) as model:
        app = App(data, stack=SQLITE)
        (app.data / "secret.key").write_text("only for this sample")
        with app:
            answers = {path: shown(app, path) for path in fill(app, model, folder)}
        keep_small(app.data / "callsheet.sqlite3", folder / "data")
        shutil.copy(app.data / "secret.key", folder / "data")
    expected = {"token": app.token, "answers": answers}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1, ensure_ascii=False) + "\n")
    print(f"Made {folder}.")


if __name__ == "__main__":
    main()
