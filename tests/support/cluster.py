"""Several Callsheet processes on one database, on either stack."""

import subprocess
import sys
from contextlib import ExitStack

from tests.support.app import App


class Worker(App):
    """`callsheet worker`."""

    def start(self):
        with (self.data / "server.log").open("a") as log:
            program = [sys.executable, "-m", "designer", "worker"]
            self.process = subprocess.Popen(
                program, env=self.env, stdout=subprocess.PIPE, stderr=log, text=True
            )
        assert "is running" in self.process.stdout.readline(), f"The worker did not start:\n{self.log}"
        return self


class Cluster(ExitStack):
    """With Redis, a web process and separate workers. On SQLite each worker is a `callsheet serve`."""

    def __init__(self, data, **options):
        super().__init__()
        self.data, self.options = data, options
        # The web process that was started last.
        self.app = App(data, **options)
        self.has_broker = bool(self.app.env["CELERY_BROKER_URL"])

    def add_web(self):
        app = App(self.data, arguments=["--no-worker"] if self.has_broker else [], **self.options)
        app._token = self.app._token
        self.app = self.enter_context(app)
        return app

    def add_worker(self):
        if not self.has_broker:
            return self.add_web()
        if not self.app.process:
            self.add_web()
        return self.enter_context(Worker(self.data, **self.options))
