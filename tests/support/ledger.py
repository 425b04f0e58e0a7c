"""A model that signs each reply, so that a journal shows which of several attempts it recorded."""

import re
from collections import Counter

from tests.support.scripted import ScriptedServer, say
from tests.support.teams import chain, reaches, start, upload

STEPS = "abcde"


class Ledger(ScriptedServer):
    def __init__(self, latency=0.0):
        super().__init__(self._sign, record=False)
        self.latency = latency
        # By the run's input and the step.
        self.asked = Counter()
        self.holds = {}
        self.runs = {}

    def _sign(self, asked):
        key = re.search(r"job-\d+", asked.text)[0], re.search(r"You are (\w)\.", asked.system)[1]
        self.asked[key] += 1
        return say(f"attempt {self.asked[key]}", delay=self.latency, hold=self.holds.pop(key, None))

    def serve(self, app):
        self.workflow = upload(app, chain(*STEPS), self)

    def submit(self, app, **holds):
        """Starts a run of five calls. `b=hold` keeps back the first reply to its step b."""
        name = f"job-{len(self.runs)}"
        self.holds |= {(name, step): hold for step, hold in holds.items()}
        self.runs[name] = start(app, self.workflow, name)
        return self.runs[name]

    def check(self, app):
        """Every run finishes with a whole journal, and no call was made again once it had been recorded."""
        for name, run in self.runs.items():
            ended = reaches(app, run, "finished", "failed", "stopped", seconds=90)
            assert ended["status"] == "finished", ended["error"]
            assert ended["outputs"] == {step: f"attempt {self.asked[name, step]}" for step in STEPS}
            events = app.api(f"/runs/{run['id']}/events")
            assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
            assert [event["node"] for event in events if event["type"] == "effect_finished"] == list(STEPS)

    @property
    def repeated(self):
        return {key for key, times in self.asked.items() if times > 1}
