"""Runs Graphviz, here or in a helper process. The helper is this file, so it imports nothing of ours."""

import atexit
import contextlib
import json
import subprocess
import sys
import threading

_graphviz_lock = threading.Lock()


def run_dot(source: str) -> str:
    """The layout in Graphviz's "plain" format."""
    import pygraphviz

    with _graphviz_lock:
        plain: bytes = pygraphviz.AGraph(string=source).draw(format="plain", prog="dot")
    return plain.decode()


class Helper:
    """Starts when first needed and stays, as starting takes longer than most layouts."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        atexit.register(self.stop)

    def run_dot(self, source: str, seconds: float) -> str:
        with self._lock:
            if not self._process or self._process.poll() is not None:
                self.stop()
                self._process = subprocess.Popen(
                    [sys.executable, "-P", __file__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    text=True,
                )
            process = self._process
            assert process.stdin and process.stdout
            deadline = threading.Timer(seconds, process.kill)
            deadline.start()
            try:
                print(json.dumps(source), file=process.stdin, flush=True)
                return str(json.loads(process.stdout.readline()))
            except (OSError, ValueError):
                self.stop()
                raise TimeoutError(f"the helper process gave no answer within {seconds:g} seconds") from None
            finally:
                deadline.cancel()

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(OSError), process:
                process.kill()
            process.wait()


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(run_dot(json.loads(line))), flush=True)
